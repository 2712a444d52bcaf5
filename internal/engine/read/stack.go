package read

import (
	"context"
	"io"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/merge"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/expr"
	"github.com/tarnlake/tarn/internal/paimon/datafile"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// stackScan is what a task takes from each of its stacks of files.
type stackScan struct {
	*splitReader
	columns columnSet
	filter  *expr.Predicate
	kind    int   // the column by which retractions are dropped, or merge.None to keep them
	output  []int // nil for all columns
}

const (
	// The size of a batch when no file is read, and so none sets it.
	computedRows = 32 << 10
	maxReadAhead = 32 << 20
	// Fewer rows are decoded sooner than a page index is fetched.
	minRowsForPages = 8 << 10
)

func (s *stackScan) run(ctx context.Context, stack plan.Stack) *stackRun {
	return &stackRun{stackScan: s, ctx: ctx, stack: stack, batchBytes: s.budget.batch}
}

// stackRun reads one stack, which it opens when first asked for rows. Every file reads the same
// selection of rows, so their batches are zipped by position.
type stackRun struct {
	*stackScan
	ctx        context.Context
	stack      plan.Stack
	batchBytes int64
	readAhead  int64 // memory to spare for fewer and larger requests
	*openStack
}

type openStack struct {
	files    []*fileReader // those that are read
	sources  []source      // one for each column
	selected []RowRange
	left     []RowRange      // of selected
	deleted  *roaring.Bitmap // nil if no row is
}

func (r *stackRun) String() string { return r.stack.Anchor().Name }

func (r *stackRun) Next() (column.Batch, error) {
	if r.openStack == nil {
		if err := r.open(); err != nil {
			return column.Batch{}, err
		}
	}
	if len(r.left) == 0 {
		r.openStack = new(openStack)
		return column.Batch{}, io.EOF
	}
	limit := int64(computedRows)
	if size := types.VectorBytes(r.columns...); size > 0 { // no file accounts for a column that it lacks
		limit = min(limit, r.batchBytes/int64(size)+1)
	}
	rows := r.rowsLeft(limit)
	for _, f := range r.files {
		if err := f.fill(r.ctx, r.selected, r.readOptions()); err != nil {
			return column.Batch{}, err
		}
		rows = min(rows, f.pending.Rows)
	}
	s := slice{rows: rows, files: make([]column.Batch, len(r.files))}
	s.positions, r.left = cut(r.left, int64(rows))
	for i, f := range r.files {
		s.files[i] = f.take(rows)
	}
	b := column.Batch{Columns: make([]arrow.Array, len(r.sources)), Rows: rows}
	for i, source := range r.sources {
		var err error
		if b.Columns[i], err = source.values(s); err != nil {
			return column.Batch{}, err
		}
	}
	return r.sift(b, s.positions), nil
}

func (r *stackRun) readOptions() datafile.ReadOptions {
	return datafile.ReadOptions{BatchBytes: r.batchBytes, BufferBytes: r.bufferBytes(len(r.files)), SkipConstant: true}
}

// bufferBytes returns what each of some files may hold of fetched bytes.
func (r *stackRun) bufferBytes(files int) int64 {
	return max(2*r.batchBytes, r.readAhead/int64(max(files, 1)))
}

func (r *stackRun) rowsLeft(limit int64) int {
	var rows int64
	for i := 0; i < len(r.left) && rows < limit; i++ {
		rows += r.left[i].To - r.left[i].From
	}
	return int(min(rows, limit))
}

func (r *stackRun) open() (err error) {
	r.openStack = new(openStack)
	anchor := r.stack.Anchor()
	r.selected = appendRange(nil, 0, anchor.Rows)
	if r.RowIDs != nil && anchor.FirstRowID.Valid {
		r.selected = clip(r.RowIDs, RowRange{From: anchor.FirstRowID.Value, To: anchor.FirstRowID.Value + anchor.Rows})
	}
	if positions, ok := r.Positions[anchor.Name]; ok {
		r.choose(positions)
	}
	if len(r.selected) == 0 {
		return nil
	}
	if err := r.resolve(); err != nil {
		return err
	}
	for _, f := range r.files {
		if err := f.open(r.ctx, r.splitReader); err != nil {
			return err
		}
	}
	if r.filter != nil {
		if err = r.prune(nil); err == nil && countRows(r.selected) >= minRowsForPages {
			err = r.prune(r.selected)
		}
		if err == nil && r.byKey && !r.PruneOnly {
			err = r.pinpoint()
		}
	}
	r.left = append(r.left, r.selected...)
	if d, ok := r.split.Deletions[anchor.Name]; ok && err == nil && !r.KeepDeleted && r.deleted == nil && len(r.left) > 0 {
		r.deleted, err = d.Load(r.ctx, r.view, anchor.Rows)
	}
	return err
}

// prune narrows the selection by the statistics of row groups, and of the pages of the given rows.
func (r *stackRun) prune(byPage []RowRange) (err error) {
	zones := map[int][]datafile.Page{}
	for i, f := range r.columns {
		if !r.filter.Reads(f.ID) {
			continue
		}
		s := r.sources[i]
		if zones[f.ID] = []datafile.Page{{Rows: RowRange{To: r.stack.Anchor().Rows}, Stats: s.stats}}; s.zones != nil {
			if zones[f.ID], err = s.zones(byPage); err != nil {
				return err
			}
		}
	}
	r.selected = narrow(r.selected, r.filter, zones)
	return nil
}

// sift projects before it filters, so that no column is copied only to be dropped.
func (r *stackRun) sift(b column.Batch, positions []RowRange) column.Batch {
	out := b
	if r.output != nil {
		out = b.Select(r.output)
	}
	if (r.filter == nil || r.PruneOnly) && r.kind == merge.None && r.deleted == nil {
		return out
	}
	keep := r.columns.match(r.filter, b)
	if r.kind != merge.None {
		for row, kind := range column.Values[int8](b.Columns[r.kind].Data()) {
			if merge.IsRetraction(kind) {
				bitutil.ClearBit(keep, row)
			}
		}
	}
	if r.deleted != nil {
		var row int64
		deleted := r.deleted.Iterator()
		for _, p := range positions {
			for deleted.AdvanceIfNeeded(uint32(p.From)); deleted.HasNext() && int64(deleted.PeekNext()) < p.To; {
				bitutil.ClearBit(keep, int(row+int64(deleted.Next())-p.From))
			}
			row += p.To - p.From
		}
	}
	return out.Filter(keep)
}

// minSkippedRows is the gap below which decoding rows costs less than stepping over them.
const minSkippedRows = 64

// choose narrows the run to some positions, whether or not a deletion vector has them.
func (r *stackRun) choose(positions *roaring.Bitmap) {
	r.selected = nil
	for it := positions.Iterator(); it.HasNext(); {
		position := int64(it.Next())
		if n := len(r.selected); n > 0 && position-r.selected[n-1].To < minSkippedRows {
			r.selected[n-1].To = position + 1
		} else {
			r.selected = append(r.selected, RowRange{From: position, To: position + 1})
		}
	}
	r.deleted = roaring.Flip(positions, 0, uint64(r.stack.Anchor().Rows))
}
