package commit

import (
	"context"
	"errors"
	"slices"

	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/options"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// The checks here keep a key in one bucket, and a file where readers look for it.

// normal spells the partition of a table without partitions as manifests do.
func (b Bucket) normal() Bucket {
	if b.Partition == "" {
		b.Partition = string(binrow.Empty)
	}
	return b
}

func countsDiffer(a, b int32) bool { return a > 0 && b > 0 && a != b }

// checkCounts refuses live files that were spread over another number of buckets than the view's.
func checkCounts(ctx context.Context, v *gate.View, req plan.Request) error {
	for e, err := range plan.Entries(ctx, v, req) {
		if err != nil {
			return err
		}
		if countsDiffer(e.TotalBuckets, v.Options.Bucket) {
			return errOtherCount(v, e, v.Options.Bucket)
		}
	}
	return nil
}

func errOtherCount(v *gate.View, live *manifest.Entry, count int32) error {
	where := "the table"
	if dir, err := meta.PartitionPath(v.Schema, v.Options, live.Partition); err == nil && dir != "" {
		where = "partition " + dir
	}
	return errs.New(errs.Conflict, "%s has files for %d buckets, and the new rows are for %d: rescale it (tarn compact --buckets %[3]d), overwrite it with all of its rows (tarn load --overwrite), or set the option bucket back to %[2]d",
		where, live.TotalBuckets, count)
}

// checkCountsBySchema is checkCounts that opens no manifest unless the option bucket has changed. A
// list row has the highest schema id of its entries, so a manifest is beyond suspicion if all
// schemas up to that one have the view's count.
func checkCountsBySchema(ctx context.Context, v *gate.View, req plan.Request) error {
	for id := range req.Snapshot.SchemaID + 1 {
		o, err := v.OptionsByID(ctx, id)
		switch {
		case err == nil && o.Bucket == v.Options.Bucket:
			continue
		case err != nil && !errors.Is(err, errs.Unsupported) && !errors.Is(err, errs.Corrupt):
			return err // an old schema that cannot be used is only a reason to look
		}
		manifests, err := plan.Choose(ctx, v, req)
		if err != nil || !slices.ContainsFunc(manifests, func(m manifest.Meta) bool { return m.SchemaID >= id }) {
			return err
		}
		return checkCounts(ctx, v, req)
	}
	return nil
}

// checkLayout refuses files that a writer placed by rules that the latest schema no longer has.
func (c *committer) checkLayout(ctx context.Context, v *gate.View) error {
	checked := v.Schema.ID
	for i := range c.Added {
		e := &c.Added[i]
		if count := v.Options.Bucket; e.TotalBuckets != count && (count > 0 || e.TotalBuckets > 0) {
			return errs.New(errs.Conflict, "the option bucket changed from %d to %d after the rows were written: write them again", e.TotalBuckets, count)
		}
		if e.File.SchemaID == checked {
			continue
		}
		checked = e.File.SchemaID
		then, err := c.permit.SchemaByID(ctx, checked)
		if err != nil {
			return err
		}
		o, err := c.permit.OptionsByID(ctx, checked)
		if err != nil {
			return err
		}
		if what := LayoutChange(then, v.Schema, o, v.Options); what != "" {
			return errs.New(errs.Conflict, "%s changed after the rows were written: write them again", what)
		}
		if now := v.Options; now.Lookup && !o.Lookup || now.HidesLevelZero && !o.HidesLevelZero || now.Changelog.Input && !o.Changelog.Input {
			return errs.New(errs.Conflict, "lookups or a changelog were switched on after the rows were written: write them again")
		}
	}
	return nil
}

// LayoutChange names what keeps files of one schema from being found under another, if anything does.
func LayoutChange(then, now *meta.Schema, was, is *options.Options) string {
	same := func(a, b types.Field) bool { return a.ID == b.ID && a.Type.Required().Equal(b.Type.Required()) }
	switch {
	case !slices.EqualFunc(then.KeyFields(), now.KeyFields(), same):
		return "the primary key"
	case !slices.EqualFunc(then.PartitionFields(), now.PartitionFields(), same):
		return "the partitioning"
	case !slices.EqualFunc(then.BucketFields(), now.BucketFields(), same) || was.BucketFunction != is.BucketFunction:
		return "the bucket key or its hash function"
	case was.DataDirectory != is.DataDirectory, len(now.PartitionKeys) > 0 &&
		(was.LegacyPartitionNames != is.LegacyPartitionNames || was.DefaultPartitionName != is.DefaultPartitionName):
		return "the naming of data directories"
	}
	return ""
}
