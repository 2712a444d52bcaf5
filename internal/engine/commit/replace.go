package commit

import (
	"context"
	"slices"

	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// tier is one level of one bucket.
type tier struct {
	Bucket
	level int32
}

// checkReplacement checks that every deleted file is live, and that the added files fit among
// those that stay. It returns the live entries of the deleted files, whole whatever the caller kept.
func (c *committer) checkReplacement(ctx context.Context, v *gate.View, latest *meta.Snapshot) ([]manifest.Entry, error) {
	unmatched := map[manifest.Identity]int{}
	for i := range c.Deleted {
		unmatched[c.Deleted[i].Identity()] = i
	}
	if len(unmatched) < len(c.Deleted) {
		return nil, errs.New(errs.Invalid, "the commit deletes a file twice")
	}
	tiers, counts := map[tier][]*manifest.Entry{}, map[string]int32{}
	for i := range c.Added {
		e := &c.Added[i]
		if _, ok := unmatched[e.Identity()]; ok {
			return nil, errs.New(errs.Invalid, "the commit deletes %s and adds it on the same level, which would hide it", e.File.Name)
		}
		counts[string(e.Partition)] = e.TotalBuckets
		if t := (tier{BucketOf(e), e.File.Level}); t.level > 0 && v.Schema.Keyed() {
			tiers[t] = append(tiers[t], e)
		}
	}

	req := partitionsOf(latest, c.buckets)
	req.KeepStats, req.RealBuckets = true, false
	deleted := make([]manifest.Entry, len(c.Deleted))
	for e, err := range plan.Entries(ctx, v, req) {
		if err != nil {
			return nil, err
		}
		identity := e.Identity()
		if i, ok := unmatched[identity]; ok {
			delete(unmatched, identity)
			deleted[i] = e.Clone()
			continue
		}
		if c.names[e.File.Name] {
			return nil, c.errCommitted(e.File.Name)
		}
		if count := counts[string(e.Partition)]; countsDiffer(e.TotalBuckets, count) {
			return nil, errOtherCount(v, e, count)
		}
		if t := (tier{BucketOf(e), e.File.Level}); tiers[t] != nil {
			tiers[t] = append(tiers[t], new(e.Clone()))
		}
	}
	if i := slices.IndexFunc(deleted, func(e manifest.Entry) bool { return e.File.Name == "" }); i >= 0 {
		f := &c.Deleted[i].File
		return nil, errs.New(errs.Conflict, "%s is no longer on level %d: another commit compacted or overwrote it", f.Name, f.Level)
	}
	return deleted, checkTiers(v.Schema, tiers)
}

func checkTiers(s *meta.Schema, tiers map[tier][]*manifest.Entry) error {
	for t, entries := range tiers {
		a, b, err := findOverlap(s.KeyFields(), entries)
		if err != nil {
			return err
		}
		if a != nil {
			return errs.New(errs.Conflict, "the keys of %s and %s would overlap on level %d", a.File.Name, b.File.Name, t.level)
		}
	}
	return nil
}

// replacesTable reports whether the commit overwrites all partitions, rather than those it writes to.
func (c *committer) replacesTable(v *gate.View) bool {
	return c.Overwrite && (len(v.Schema.PartitionKeys) == 0 || !v.Options.DynamicPartitionOverwrite)
}

// overwritten asks for the files that an overwrite takes away. The writer's options decide its reach.
func (c *committer) overwritten(latest *meta.Snapshot) plan.Request {
	req := plan.Request{Snapshot: latest, KeepStats: true}
	if !c.replacesTable(c.permit.View) {
		req.Partitions = partitionsOf(latest, c.buckets).Partitions
	}
	return req
}

// upgrade puts the files of an overwrite on the top level, in each bucket where they form one
// sorted run. Readers then need no merge, and the files no lift.
func (c *committer) upgrade(v *gate.View) error {
	if !c.Overwrite || !v.Schema.Keyed() || !v.Options.OverwriteUpgrade && !v.Options.Lookup {
		return nil
	}
	key := v.Schema.KeyFields()
	for _, files := range c.inBucket {
		entries := make([]*manifest.Entry, len(files))
		for n, i := range files {
			entries[n] = &c.Added[i]
		}
		overlapping, _, err := findOverlap(key, entries)
		if err != nil {
			return err
		}
		if overlapping == nil {
			for _, e := range entries {
				e.File.Level = v.Options.TopLevel
			}
		}
	}
	return nil
}
