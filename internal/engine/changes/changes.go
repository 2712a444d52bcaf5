// Package changes gives the net change between two states of a table.
//
// The answer follows from the two states alone, so it holds whatever happened in between, and
// whether or not those snapshots still exist. Files that both states share, and the commits in
// between, only tell what need not be read.
package changes

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/engine/read"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// TypeField says what happened to a row: insert, update_before, update_after or delete.
var TypeField = types.Field{ID: math.MaxInt32 - 1020, Name: "_change_type", Type: types.String.Required()}

// Request says which changes are wanted.
type Request struct {
	From, To *meta.Snapshot // nil for the empty table; From is not the later
	Schema   *meta.Schema   // both states are read by it
	Columns  []types.Field  // as for a read, and TypeField
	// Changed, unless empty, leaves out the updates that change none of these columns.
	Changed []types.Field

	Memory  int64
	TempDir string
}

type (
	batches = iter.Seq2[column.Batch, error]
	// pair is something of the earlier state and of the later.
	pair[T any] [2]T
)

const before, after = 0, 1

// feed is one run of a request.
type feed struct {
	Request
	view    *gate.View
	columns []types.Field // of the output, without TypeField
	yield   func(column.Batch, error) bool
}

var errStopped = errors.New("the caller wants no more rows")

// Batches yields the changes. An update_after directly follows its update_before, in one batch.
func Batches(ctx context.Context, v *gate.View, req Request) iter.Seq2[column.Batch, error] {
	req.Memory = cmp.Or(req.Memory, column.DefaultMemory)
	columns := slices.DeleteFunc(slices.Clone(req.Columns), func(c types.Field) bool { return c.ID == TypeField.ID })
	return func(yield func(column.Batch, error) bool) {
		f := &feed{Request: req, view: v, columns: columns, yield: yield}
		if err := f.run(ctx); err != nil && !errors.Is(err, errStopped) {
			yield(column.Batch{}, err)
		}
	}
}

func (f *feed) run(ctx context.Context) error {
	if f.From.Same(f.To) {
		return nil
	}
	if f.From == nil {
		all := plan.Splits(ctx, f.view, plan.Request{Snapshot: f.To, Schema: f.Schema})
		return f.emitAll(after, read.Batches(ctx, f.view, all, f.request(f.columns)))
	}
	states, err := f.states(ctx)
	switch {
	case err != nil:
		return err
	case f.Schema.Keyed():
		return f.byKey(ctx, states)
	case f.view.Options.DataEvolution:
		return f.byRowID(ctx, states)
	case f.view.Options.RowTracking:
		return f.byStoredRowID(ctx, states)
	}
	return f.byValue(ctx, states)
}

// request leaves room for the other state's read, and for as much again to sort or to plan in.
func (f *feed) request(columns []types.Field) read.Request {
	return read.Request{Schema: f.Schema, Columns: columns, Limit: -1, Memory: max(f.Memory/4, 1), TempDir: f.TempDir}
}

func (f *feed) read(ctx context.Context, splits []plan.Split, req read.Request) batches {
	return read.Batches(ctx, f.view, plan.Given(splits...), req)
}

type kind uint8

const (
	deleted kind = iota
	inserted
	updateBefore
	updateAfter
)

var (
	kindNames = [...]string{deleted: "delete", inserted: "insert", updateBefore: "update_before", updateAfter: "update_after"}
	// unmatched is the kind of a row that only one state has.
	unmatched = pair[kind]{before: deleted, after: inserted}
)

// emitAll emits rows that the other state lacks.
func (f *feed) emitAll(side int, rows batches) error {
	name := column.Constant{Type: TypeField.Type, Value: types.BytesValue([]byte(kindNames[unmatched[side]]))}
	for b, err := range rows {
		if err == nil {
			err = f.emit(b, func() arrow.Array { return name.Array(b.Rows) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// emit takes a batch of f.columns.
func (f *feed) emit(b column.Batch, kinds func() arrow.Array) error {
	if at := types.IndexOfID(f.Columns, TypeField.ID); at >= 0 {
		b.Columns = slices.Concat(b.Columns[:at], []arrow.Array{kinds()}, b.Columns[at:])
	}
	if !f.yield(b, nil) {
		return errStopped
	}
	return nil
}
