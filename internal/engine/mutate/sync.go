package mutate

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/conform"
	"github.com/tarnlake/tarn/internal/engine/changes"
	"github.com/tarnlake/tarn/internal/engine/merge"
	"github.com/tarnlake/tarn/internal/engine/read"
	"github.com/tarnlake/tarn/internal/engine/write"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/options"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Sync makes a keyed table equal to the rows, of which the last with a key counts. It reads them
// once, and keeps them for as many runs as it takes.
func (t Table) Sync(ctx context.Context, rows iter.Seq2[arrow.RecordBatch, error]) (Result, error) {
	t.Memory = cmp.Or(t.Memory, column.DefaultMemory)
	permit, err := t.Open(ctx)
	if err == nil {
		err = cmp.Or(refuseSync(permit.View), refuse(permit.View))
	}
	if err != nil {
		return Result{}, err
	}
	spill := &merge.Spill{Dir: t.TempDir}
	defer func() { _ = spill.Close() }() // a failure here must not read as a failed commit
	goal := &goal{fields: permit.Schema.Fields, key: positions(permit.Schema.Fields, read.LookupFields(permit.Schema))}
	goal.rows = merge.NewSorter(goal.fields, goal.key, t.Memory/4, spill)
	if err := goal.take(ctx, rows); err != nil {
		return Result{}, err
	}
	return t.repeat(ctx, "MERGE", func(r *run) error { return r.sync(ctx, goal) })
}

// refuseSync refuses tables in which a written row may not simply become the row of its key.
func refuseSync(v *gate.View) error {
	if !v.Schema.Keyed() {
		return errs.New(errs.Invalid, "a sync needs a table with a primary key")
	}
	rules, err := v.Schema.MergeRules()
	var option string
	switch {
	case err != nil:
		return err
	case rules.Engine != meta.Deduplicate:
		option = "merge-engine=" + rules.Engine
	case len(rules.Order) > 0:
		option = "sequence.field"
	case v.Options.RowKindField != "":
		option = "rowkind.field"
	case v.Options.Bucket == options.PostponeBuckets:
		option = "bucket=-2"
	default:
		return nil
	}
	return errs.New(errs.Unsupported, "a sync under %s is not supported, as a written row may not replace the stored one", option)
}

// goal is the rows that a table is to have.
type goal struct {
	fields []types.Field
	key    []int
	rows   *merge.Sorter
}

func (g *goal) take(ctx context.Context, rows iter.Seq2[arrow.RecordBatch, error]) error {
	taken := 0
	for record, err := range rows {
		if err = cmp.Or(err, context.Cause(ctx)); err != nil {
			return err
		}
		if record.Schema().HasField(conform.RowKindColumn) {
			return errs.New(errs.Invalid, "a sync takes no %s: it deletes the keys that the input lacks", conform.RowKindColumn)
		}
		b, _, err := conform.Batch(record, g.fields, nil)
		if bad, ok := errors.AsType[*conform.ValueError](err); ok {
			bad.Row += taken
		}
		if err == nil {
			err = g.rows.Add(ctx, b)
		}
		if err != nil {
			return err
		}
		taken += b.Rows
	}
	return nil
}

// sorted returns the last row of each key.
func (g *goal) sorted(ctx context.Context, batchBytes int64) (merge.Run, error) {
	all, err := g.rows.Sorted(ctx)
	layout := merge.Layout{Fields: g.fields, Key: g.key, Sequence: merge.None, Kind: merge.None}
	return merge.Merge(layout, []merge.Run{all}, merge.Options{BatchBytes: batchBytes}), err
}

func (r *run) sync(ctx context.Context, g *goal) error {
	same := func(a, b types.Field) bool { return a.ID == b.ID && a.Type.Equal(b.Type) }
	if !slices.EqualFunc(g.fields, r.permit.Schema.Fields, same) {
		return errs.New(errs.Conflict, "the table's columns changed during the sync")
	}
	if err := refuseSync(r.permit.View); err != nil {
		return err
	}
	if r.permit.AwaitsSnapshot() {
		r.base = nil // any snapshot there is of a table that took the name first
	}
	// Any commit at all may have added a key that the input lacks.
	r.checks = append(r.checks, func(context.Context, *gate.View, *meta.Snapshot) error {
		return errs.New(errs.Conflict, "another commit changed the table")
	})
	stored, err := r.sortedRows(ctx, g.key)
	if err != nil {
		return err
	}
	wanted, err := g.sorted(ctx, min(max(r.Memory/256, 16<<10), 4<<20))
	if err != nil {
		return err
	}
	return r.write(ctx, r.Memory/3, func(w *write.Writer) error {
		return changes.Diff(ctx, g.fields, g.key, stored, wanted, func(b column.Batch, kinds []int8) error {
			return r.writeDifference(ctx, w, b, kinds)
		})
	})
}

// sortedRows returns the whole table in the order of a key.
func (r *run) sortedRows(ctx context.Context, key []int) (merge.Run, error) {
	fields := r.permit.Schema.Fields
	sorter := merge.NewSorter(fields, key, r.Memory/4, r.spill)
	for b, err := range read.Batches(ctx, r.permit.View, r.splits(ctx, nil), r.reading(fields, nil)) {
		if err == nil {
			err = sorter.Add(ctx, b)
		}
		if err != nil {
			return nil, err
		}
	}
	return sorter.Sorted(ctx)
}

// writeDifference counts and writes changed rows. The row before an update serves only a changelog
// of the input.
func (r *run) writeDifference(ctx context.Context, w *write.Writer, b column.Batch, kinds []int8) error {
	logged := strings.EqualFold(r.permit.Schema.Options["changelog-producer"], "input")
	keep, kept := make([]byte, (b.Rows+7)/8), kinds[:0]
	for row, kind := range kinds {
		switch kind {
		case merge.Insert:
			r.Inserted++
		case merge.UpdateAfter:
			r.Updated++
		case merge.Delete:
			r.Deleted++
		}
		if kind != merge.UpdateBefore || logged {
			bitutil.SetBit(keep, row)
			kept = append(kept, kind)
		}
	}
	if r.Deleted > 0 && r.permit.Options.IgnoreDelete {
		return errs.New(errs.Unsupported, "a sync that deletes is not supported under ignore-delete, and the table has keys that the input lacks")
	}
	err := w.Write(ctx, b.Filter(keep), kept)
	if bad, ok := errors.AsType[*conform.ValueError](err); ok { // its row is no place in the input
		return errs.New(errs.Invalid, "column %q, value %q: %w", bad.Column, bad.Value, bad.Cause)
	}
	return err
}
