package mutate

import (
	"context"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/commit"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/engine/read"
	"github.com/tarnlake/tarn/internal/engine/write"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/expr"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// edit changes the rows of a batch that a bitmap marks. The batch has the given fields.
type edit func(fields []types.Field, b column.Batch, marked []byte) column.Batch

// replace is for a keyed table whose merge rules would alter or ignore a new version. It compacts
// all versions of each key that passes the filter, and edits the result on its way, so that nothing
// is left to merge it with. Rows keep their sequence numbers, so later writes still come after them.
func (r *run) replace(ctx context.Context, filter *expr.Predicate, batchRows int, change edit) (total int64, err error) {
	if o := r.permit.Options.Changelog; o.Input || o.Lookup {
		return 0, errs.New(errs.Unsupported, "under this table's merge rules the change would rewrite files, which changelog-producer would not report; write the rows instead")
	}
	groups, err := r.groupsFor(ctx, filter)
	if err != nil {
		return 0, err
	}
	deletions, err := plan.Deletions(ctx, r.permit.View, r.base)
	if err != nil {
		return 0, err
	}
	out, fields := write.NewRewriter(r.permit, r.permit.Schema), r.permit.Schema.FileFields(true)
	for _, group := range groups {
		var count int64
		for b, err := range r.readGroup(ctx, group, deletions, r.reading(nil, filter)) {
			if err != nil {
				return 0, err
			}
			count += int64(b.Rows)
		}
		if count == 0 {
			continue
		}
		rows := mapped(inPieces(r.readGroup(ctx, group, deletions, r.reading(fields, nil)), batchRows), func(b column.Batch) column.Batch {
			return change(fields, b, passing(filter, fields, b))
		})
		first := group[0]
		to := write.Target{Partition: first.Partition, Bucket: first.Bucket, TotalBuckets: first.TotalBuckets, Level: r.permit.Options.TopLevel}
		added, err := out.Write(ctx, to, rows, r.Memory/4)
		if err != nil {
			return 0, err
		}
		r.changes.Added, r.changes.Deleted = append(r.changes.Added, added...), append(r.changes.Deleted, group...)
		total += count
	}
	if total == 0 {
		return 0, nil
	}
	var spent []write.Vector
	for _, e := range r.changes.Deleted {
		if _, ok := deletions[e.File.Name]; ok {
			spent = append(spent, write.Vector{Partition: e.Partition, Bucket: e.Bucket, File: e.File.Name})
		}
	}
	if r.changes.AddedIndexes, r.changes.DeletedIndexes, err = write.Vectors(ctx, r.permit, r.base, spent); err != nil {
		return 0, err
	}
	return total, r.guardKeys(ctx, r.changes.Deleted)
}

// groupsFor returns the groups of files that may hold a row which passes the filter. Each shares no
// key with any file outside it, so it has files that the filter alone would have pruned.
func (r *run) groupsFor(ctx context.Context, filter *expr.Predicate) (groups [][]manifest.Entry, err error) {
	req := plan.Request{Snapshot: r.base, RealBuckets: true, Partitions: [][]byte{}}
	suspects, files := map[string]bool{}, map[commit.Bucket][]*manifest.File{}
	var buckets []commit.Bucket
	for split, err := range r.splits(ctx, filter) {
		if err != nil {
			return nil, err
		}
		bucket := commit.Bucket{Partition: string(split.Partition), Number: split.Bucket}
		req.Partitions, buckets, files[bucket] = append(req.Partitions, split.Partition), append(buckets, bucket), nil
		for _, f := range split.Files {
			suspects[f.Name] = true
		}
	}
	entries := map[*manifest.File]*manifest.Entry{}
	for e, err := range plan.Entries(ctx, r.permit.View, req) {
		if err != nil {
			return nil, err
		}
		bucket := commit.Bucket{Partition: string(e.Partition), Number: e.Bucket}
		if others, wanted := files[bucket]; wanted {
			kept := new(e.Clone())
			files[bucket], entries[&kept.File] = append(others, &kept.File), kept
		}
	}
	for _, bucket := range buckets {
		disjoint, err := read.Disjoint(r.permit.Schema.KeyFields(), files[bucket])
		if err != nil {
			return nil, err
		}
		for _, members := range disjoint {
			if slices.ContainsFunc(members, func(f *manifest.File) bool { return suspects[f.Name] }) {
				group := make([]manifest.Entry, len(members))
				for i, f := range members {
					group[i] = *entries[f]
				}
				groups = append(groups, group)
			}
		}
	}
	return groups, nil
}

func (r *run) readGroup(ctx context.Context, group []manifest.Entry, deletions map[string]plan.Deletion, req read.Request) iter.Seq2[column.Batch, error] {
	split := plan.Split{Partition: group[0].Partition, Bucket: group[0].Bucket, Deletions: deletions}
	for i := range group {
		split.Files = append(split.Files, &group[i].File)
	}
	return read.Batches(ctx, r.permit.View, plan.Given(split), req)
}

func passing(filter *expr.Predicate, fields []types.Field, b column.Batch) []byte {
	if filter == nil {
		return slices.Repeat([]byte{0xff}, (b.Rows+7)/8)
	}
	return filter.Select(b.Rows, func(id int) arrow.Array { return b.Columns[types.IndexOfID(fields, id)] })
}

// drop is the edit of a delete.
func drop(_ []types.Field, b column.Batch, marked []byte) column.Batch {
	keep := make([]byte, len(marked))
	bitutil.InvertBitmap(marked, 0, b.Rows, keep, 0)
	return b.Filter(keep)
}

// set is the edit of an update.
func (a assignments) set(fields []types.Field, b column.Batch, marked []byte) column.Batch {
	var spans []column.Span
	for row := range b.Rows {
		span := column.Span{Row: int32(row), Len: 1}
		if bitutil.BitIsSet(marked, row) {
			span = column.Span{Source: 1, Len: 1}
		}
		spans = column.AppendSpan(spans, span)
	}
	b.Columns = slices.Clone(b.Columns)
	for i, f := range a.fields {
		at := types.IndexOfID(fields, f.ID)
		b.Columns[at] = column.Gather([]arrow.Array{b.Columns[at], a.values[i].Array(1)}, spans)
	}
	return b
}
