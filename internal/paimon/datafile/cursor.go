package datafile

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Cursor reads one row group, for one goroutine. Between calls it holds nothing but memory, so it
// can be abandoned.
type Cursor struct {
	ctx             context.Context
	file            *File
	opts            ReadOptions
	columns         []*columnReader   // those that the file has, in no fixed order
	absent          []column.Constant // for each field, in case it is not read
	constantBytes   int               // of a row, in the columns that are skipped
	shared          [][]byte          // borrowed
	left            int64             // rows not yet returned
	rows, groupRows int64             // selected, and all
	err             error
}

// columnReader reads one top-level field.
type columnReader struct {
	name      string
	position  int
	root      *node
	leaves    []*leafReader
	ranges    []RowRange  // from the one that the leaves are in or before
	pageBytes int64       // to be fetched for a selection, whose rows may be a small part of the work
	rowBytes  int         // as last seen, or as the footer suggests
	ahead     arrow.Array // rows read but not yet returned
}

// Read starts on a row group. Fields are found by name, and must have the types of the file's
// Paimon schema, except that a ROW may lack members. A top-level field that the file lacks is
// NULL. The context governs every call of Next.
func (f *File) Read(ctx context.Context, group int, fields []types.Field, opts ReadOptions) (*Cursor, error) {
	ranges, rows, err := Selection(opts.Rows, f.Rows(group))
	if err != nil {
		return nil, fmt.Errorf("read data file %s: %w", f.name, err)
	}
	c := &Cursor{ctx: ctx, file: f, groupRows: f.Rows(group), rows: rows, left: rows, opts: opts.Limits()}
	c.absent = make([]column.Constant, len(fields))
	var leaves []*leafReader
	for i, field := range fields {
		c.absent[i].Type = field.Type
		r, err := f.bindColumn(group, field)
		if err != nil {
			return nil, f.failure(fmt.Errorf("column %q: %w", field.Name, err))
		}
		if r != nil && opts.SkipConstant {
			if c.absent[i].Value = f.onlyInteger(group, field); !c.absent[i].Value.IsNull() {
				c.constantBytes += r.rowBytes
				continue
			}
		}
		if r != nil {
			r.position, r.ranges = i, ranges
			c.columns, leaves = append(c.columns, r), append(leaves, r.leaves...)
		}
	}
	if rows == 0 {
		return c, nil
	}
	if rows < c.groupRows {
		if opts.Shared != nil {
			err = opts.Shared.locate(ctx, f, group, leaves, ranges)
		} else {
			err = f.locate(ctx, group, leaves, ranges)
		}
		if err != nil {
			return nil, f.failure(err)
		}
		for _, r := range c.columns {
			for _, l := range r.leaves {
				r.pageBytes += l.pages.wanted()
			}
		}
	}
	if c.shared, err = f.planReads(ctx, leaves, c.opts.BufferBytes); err != nil {
		return nil, f.failure(err)
	}
	return c, nil
}

// onlyInteger returns the value of every row of a bound field, or NULL. Only our own footers have a
// checksum to vouch for it.
func (f *File) onlyInteger(group int, field types.Field) types.Value {
	if kind := field.Type.Kind; !f.ours() || kind != types.BigInt && kind != types.TinyInt {
		return types.Value{}
	}
	if stored := &f.chunk(chunkID{group, f.columns[field.Name].leaf}).Column.Statistics; bytes.Equal(stored.Min, stored.Max) {
		if s := f.Stats(group, field); s.Nulls == 0 && stored.Min != nil {
			return s.Min
		}
	}
	return types.Value{}
}

// bindColumn returns nil for a field that reads as NULL.
func (f *File) bindColumn(group int, field types.Field) (*columnReader, error) {
	n := f.columns[field.Name]
	switch {
	case n == nil && field.Type.NotNull:
		return nil, errors.New("it is NOT NULL, yet the file lacks it")
	case n == nil:
		return nil, nil
	}
	b := binder{file: f, group: group}
	root, err := b.bind(field.Type, n, node{}, false)
	if err != nil {
		return nil, err
	}
	root.leaf.flat = field.Type.Scalar()
	r := &columnReader{name: field.Name, root: root, leaves: b.leaves}
	for _, l := range r.leaves {
		r.rowBytes += int(min(decodedBytes(l.pages.chunk)/float64(max(f.Rows(group), 1)), 1<<30))
	}
	r.rowBytes = max(r.rowBytes, types.VectorBytes(field))
	return r, nil
}

// Next returns the next rows, in memory that is never reused, or io.EOF after the last.
func (c *Cursor) Next() (column.Batch, error) {
	if c.err = Halt(c.ctx, c.err, c.left); c.err != nil {
		return column.Batch{}, c.err
	}
	rows := c.plannedRows()
	err := forEach(c.columns,
		func(r *columnReader) int {
			return rows*r.rowBytes + int(float64(r.pageBytes)*float64(rows)/float64(c.rows))
		},
		func(r *columnReader) error { return c.fill(r, rows) })
	if err != nil {
		c.err = c.file.failure(err)
		return column.Batch{}, c.err
	}
	b := c.cut(rows)
	if c.left -= int64(b.Rows); c.left == 0 {
		c.release()
	}
	return b, nil
}

func (c *Cursor) plannedRows() int {
	rows, rowBytes := min(c.left, int64(c.opts.BatchRows)), 1+c.constantBytes
	for _, r := range c.columns {
		rowBytes += r.rowBytes
		if r.ahead != nil { // the other columns catch up with it
			rows = min(rows, int64(r.ahead.Len()))
		}
	}
	return int(min(rows, max(c.opts.BatchBytes/int64(rowBytes), 1)))
}

// fill has a column hold some rows: the planned number, unless they are much larger than expected.
func (c *Cursor) fill(r *columnReader, rows int) (err error) {
	if r.ahead != nil {
		return nil
	}
	defer func() {
		// Every input is checked. Should a check be missing, a bad file still must not end the process.
		if p := recover(); p != nil {
			err = fmt.Errorf("%w: %v", errPanic, p)
		}
		if err != nil {
			err = fmt.Errorf("column %q: %w", r.name, err)
		}
	}()
	const maxBudget = 1 << 29 // well within Arrow's 32-bit offsets
	budget := min(int64(rows*r.rowBytes)*3/2+c.opts.BatchBytes/int64(2*len(c.columns)), maxBudget)
	if err := r.read(rows, int(budget)); err != nil {
		return err
	}
	for _, l := range r.leaves {
		if l.row == c.groupRows && l.pages.index == nil && !l.exhausted() {
			return errors.New("it has too many rows")
		}
	}
	return nil
}

var errPanic = errors.New("decoding failed")

func (r *columnReader) read(rows, budget int) error {
	for _, l := range r.leaves {
		l.begin(rows)
	}
	done, size := 0, 0
	for done < rows && (done == 0 || size < budget) {
		if r.leaves[0].row == r.ranges[0].To {
			r.ranges = r.ranges[1:]
		}
		from := max(r.leaves[0].row, r.ranges[0].From)
		step := int(min(int64(rows-done), r.ranges[0].To-from))
		for _, l := range r.leaves {
			err := l.seek(from)
			if err == nil {
				step, err = l.safeRows(step, budget/len(r.leaves))
			}
			if err != nil {
				return err
			}
		}
		done, size = done+step, 0
		for _, l := range r.leaves {
			if err := l.read(step); err != nil {
				return err
			}
			size += l.size()
		}
	}
	data, err := r.root.assemble()
	if err != nil {
		return err
	}
	r.ahead = array.MakeFromData(data)
	r.rowBytes = max(size, int(column.Batch{Columns: []arrow.Array{r.ahead}, Rows: done}.Bytes()))/done + 1
	return nil
}

// cut returns as many of the planned rows as every column holds.
func (c *Cursor) cut(rows int) column.Batch {
	for _, r := range c.columns {
		rows = min(rows, r.ahead.Len())
	}
	b := column.Batch{Columns: make([]arrow.Array, len(c.absent)), Rows: rows}
	for _, r := range c.columns {
		all := r.ahead
		b.Columns[r.position], r.ahead = all, nil
		if all.Len() > rows {
			b.Columns[r.position] = array.NewSlice(all, 0, int64(rows))
			r.ahead = array.NewSlice(all, int64(rows), int64(all.Len()))
		}
	}
	for i, a := range b.Columns {
		if a == nil {
			b.Columns[i] = c.absent[i].Array(rows)
		}
	}
	return b
}

func (c *Cursor) release() {
	for _, r := range c.columns {
		for _, l := range r.leaves {
			l.pages.release()
		}
	}
	for _, b := range c.shared {
		giveBack(b)
	}
	c.columns, c.shared = nil, nil
}
