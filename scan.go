package tarn

import (
	"context"
	"iter"
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/conform"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/engine/read"
	"github.com/tarnlake/tarn/internal/engine/upkeep"
	"github.com/tarnlake/tarn/internal/expr"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// ScanOptions choose a version of a table, and rows and columns of it. The call borrows them,
// and the scan keeps copies.
type ScanOptions struct {
	Columns []string // in this order; none for all
	Filter  Filter   // may use columns that are not among Columns
	Limit   int64    // the most rows to return; 0 for no limit
	Bucket  *int     // only this bucket of each partition

	// Snapshot, Tag or At, but only one of them, chooses an earlier version, which is read by the
	// schema it had then.
	Snapshot int64
	Tag      string    // the snapshot that has this tag
	At       time.Time // the last snapshot committed at or before it
}

// Scan is a query of one snapshot, which later commits do not change. It holds no open file, and
// each use reads the rows anew. Rows come in no promised order.
//
// Goroutines may use one scan at once, and each running use has the whole of [Options.Memory]. Its
// methods borrow their arguments, and their results are the caller's own.
type Scan struct {
	table    *Table
	view     *gate.View
	snapshot Snapshot
	fields   []types.Field // all that could be chosen
	filter   expr.Expr
	request  read.Request
	wanted   *plan.Request // nil unless the scan plans its own splits

	// A scan has one of these.
	splits  func(context.Context) iter.Seq2[plan.Split, error]
	listing func(context.Context, read.Request) iter.Seq2[column.Batch, error]
}

// Scan checks the options and fixes the snapshot. It reads no rows yet.
func (t *Table) Scan(ctx context.Context, opts *ScanOptions) (*Scan, error) {
	o := orZero(opts)
	s, wanted, err := t.resolve(ctx, o)
	if err != nil {
		return nil, err
	}
	if err := s.chooseRows(wanted.Schema, o); err != nil {
		return nil, err
	}
	if o.Bucket != nil {
		if *o.Bucket < 0 || *o.Bucket > math.MaxInt32 {
			return nil, invalid("there is no bucket %d", *o.Bucket)
		}
		wanted.Bucket = manifest.Some(int32(*o.Bucket))
	}
	wanted.Filter, s.wanted = s.request.Filter, &wanted
	s.splits = func(ctx context.Context) iter.Seq2[plan.Split, error] { return plan.Splits(ctx, s.view, wanted) }
	return s, nil
}

// resolve starts a scan of the version that the options name.
func (t *Table) resolve(ctx context.Context, o ScanOptions) (*Scan, plan.Request, error) {
	view, err := t.view(ctx)
	if err != nil {
		return nil, plan.Request{}, err
	}
	snapshot, schema, err := plan.Resolve(ctx, view, plan.At{Snapshot: o.Snapshot, Tag: o.Tag, Time: o.At})
	if err != nil {
		return nil, plan.Request{}, t.named(err)
	}
	s := &Scan{table: t, view: view, snapshot: snapshotOf(snapshot), request: read.Request{Schema: schema, AnyOrder: true}}
	return s, plan.Request{Snapshot: snapshot, Schema: schema}, nil
}

// chooseRows is choose for a table's rows, which have lineage columns for those who name them.
func (s *Scan) chooseRows(schema *meta.Schema, o ScanOptions) error {
	if len(o.Columns) == 0 {
		o.Columns = types.Names(schema.Fields)
	}
	err := s.choose(schema.ReadableFields(s.view.Options.RowTracking), o)
	if err != nil && new(Scan{table: s.table}).choose(schema.ReadableFields(true), o) == nil {
		return invalid("table %s has no row ids or versions: it was not created with lineage", s.table.name)
	}
	return err
}

// choose binds the columns, filter and limit of the options to fields.
func (s *Scan) choose(fields []types.Field, o ScanOptions) (err error) {
	switch {
	case o.Filter.err != nil:
		return o.Filter.err
	case o.Limit < 0:
		return invalid("the limit %d is negative; 0 is no limit", o.Limit)
	case o.Limit == 0:
		o.Limit = -1
	}
	positions, err := conform.Match(o.Columns, types.Names(fields))
	if err != nil {
		return err
	}
	r := &s.request
	r.Columns = make([]types.Field, len(o.Columns))
	for i, at := range positions {
		if at >= 0 {
			r.Columns[at] = fields[i]
		}
	}
	if len(o.Columns) == 0 {
		r.Columns = fields
	}
	s.fields, s.filter = fields, o.Filter.expr
	r.Limit, r.Memory, r.TempDir = o.Limit, s.table.catalog.options.Memory, s.table.catalog.options.TempDir
	r.Files = s.table.catalog.files
	r.Filter, err = expr.Bind(s.filter, fields)
	return err
}

// Snapshot returns the version that the scan reads: the zero Snapshot if the table has none yet.
func (s *Scan) Snapshot() Snapshot { return s.snapshot }

// Columns returns the columns of the scan's rows.
func (s *Scan) Columns() []Column { return columnsOf(s.request.Columns) }

// Schema returns the schema of the scan's batches.
func (s *Scan) Schema() *arrow.Schema { return types.ArrowSchema(s.request.Columns) }

// Batches yields the rows as Arrow batches. Each stays valid after the next, and after the loop.
// It need not be released, and its buffers must not be written to.
func (s *Scan) Batches(ctx context.Context) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		schema := s.Schema()
		for b, err := range s.batches(ctx, s.request.Columns) {
			if err != nil {
				yield(nil, s.failed(ctx, err))
				return
			}
			if !yield(array.NewRecordBatch(schema, b.Columns, int64(b.Rows)), nil) {
				return
			}
		}
	}
}

// failed explains an error from reading the scan's snapshot.
func (s *Scan) failed(ctx context.Context, err error) error {
	return s.table.named(upkeep.Explain(ctx, s.view, s.snapshot.ID, err))
}

// recheck begins each use of the scan, which may come long after a reader flag was set.
func (s *Scan) recheck(ctx context.Context) error { return s.table.entry.CheckReadable(ctx, s.view) }

func (s *Scan) batches(ctx context.Context, columns []types.Field) iter.Seq2[column.Batch, error] {
	if err := s.recheck(ctx); err != nil {
		return func(yield func(column.Batch, error) bool) { yield(column.Batch{}, err) }
	}
	request := s.request
	request.Columns = columns
	if s.listing != nil {
		return s.listing(ctx, request)
	}
	return read.Batches(ctx, s.view, s.splits(ctx), request)
}

// Count returns how many rows Batches would yield, and reads only what it needs to know that.
func (s *Scan) Count(ctx context.Context) (rows int64, err error) {
	if s.listing == nil {
		if err = s.recheck(ctx); err == nil {
			rows, err = read.Count(ctx, s.view, s.splits(ctx), s.request)
		}
		return rows, s.failed(ctx, err)
	}
	for b, err := range s.batches(ctx, nil) {
		if err != nil {
			return 0, s.failed(ctx, err)
		}
		rows += int64(b.Rows)
	}
	return rows, nil
}
