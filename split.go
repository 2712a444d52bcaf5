package tarn

import (
	"context"
	"iter"

	"github.com/tarnlake/tarn/internal/engine/handoff"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/engine/read"
	"github.com/tarnlake/tarn/internal/expr"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Split is a part of a scan that another process can read by itself, with [Table.ScanSplit]. It
// carries the scan's snapshot, columns and filter. The bytes are opaque, and are meant for a
// process that runs the same version of Tarn. They are the caller's own, and ScanSplit only borrows
// them.
type Split []byte

const splitKind = "split"

// splitWork includes the filter because the files were chosen by it: under any other, they could
// show old versions of rows.
type splitWork struct {
	Snapshot Snapshot
	Columns  []string
	Filter   expr.Expr
	Files    plan.Split
}

// Splits yields parts that together hold each row of the scan once. A keyed table has one for each
// bucket of each partition. A scan of metadata or of changes, or one with a limit, cannot be split.
func (s *Scan) Splits(ctx context.Context) iter.Seq2[Split, error] {
	return func(yield func(Split, error) bool) {
		if s.listing != nil || s.request.Limit >= 0 {
			yield(nil, invalid("a scan of metadata or of changes, or one with a limit, cannot be split"))
			return
		}
		if err := s.recheck(ctx); err != nil {
			yield(nil, s.failed(ctx, err))
			return
		}
		for files, err := range s.splits(ctx) {
			var split Split
			if err == nil {
				work := splitWork{s.snapshot, types.Names(s.request.Columns), s.filter, files}
				split, err = handoff.Pack(splitKind, s.view, s.request.Schema, work)
			}
			if !yield(split, s.failed(ctx, err)) || err != nil {
				return
			}
		}
	}
}

// ScanSplit returns a scan of one split of this table. It reads no manifest.
func (t *Table) ScanSplit(ctx context.Context, split Split) (*Scan, error) {
	view, err := t.view(ctx)
	if err != nil {
		return nil, err
	}
	work, schema, err := handoff.Unpack[splitWork](ctx, splitKind, view, split)
	if err != nil {
		return nil, t.named(err)
	}
	s := &Scan{table: t, view: view, snapshot: work.Snapshot, request: read.Request{Schema: schema, AnyOrder: true}}
	if err := s.chooseRows(schema, ScanOptions{Columns: work.Columns, Filter: Filter{expr: work.Filter}}); err != nil {
		return nil, err
	}
	s.splits = func(context.Context) iter.Seq2[plan.Split, error] {
		return func(yield func(plan.Split, error) bool) { yield(work.Files, nil) }
	}
	return s, nil
}
