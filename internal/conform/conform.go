// Package conform turns a user's Arrow batch into a table's columns. It matches columns by name,
// converts whatever can be converted without loss, and refuses the rest: no value is ever rounded,
// wrapped or cut short.
package conform

import (
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/merge"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/suggest"
)

// Batch returns the rows of rec as the given fields, in memory of their own, and the rows' kinds if
// rec has the column RowKindColumn. A row that retracts needs only the fields named in keyIDs; its
// other NOT NULL fields get zero values. Every error is errs.Invalid, and one about a single value
// is a *ValueError.
func Batch(rec arrow.RecordBatch, fields []types.Field, keyIDs []int) (b column.Batch, kinds []int8, err error) {
	return batch(rec, fields, keyIDs, false)
}

// Borrow is Batch, but columns that need no change share rec's memory, and last only as long as it.
func Borrow(rec arrow.RecordBatch, fields []types.Field, keyIDs []int) (b column.Batch, kinds []int8, err error) {
	return batch(rec, fields, keyIDs, true)
}

func batch(rec arrow.RecordBatch, fields []types.Field, keyIDs []int, borrow bool) (b column.Batch, kinds []int8, err error) {
	names := types.Names(fields)
	positions, err := Match(fieldNames(rec.Schema().Fields()), append(names, RowKindColumn))
	if err != nil {
		return column.Batch{}, nil, err
	}
	b = column.Batch{Columns: make([]arrow.Array, len(fields)), Rows: int(rec.NumRows())}
	if at := positions[len(fields)]; at >= 0 {
		if kinds, err = rowKinds(source{array: rec.Column(at), n: b.Rows}); err != nil {
			return column.Batch{}, nil, InColumn(RowKindColumn, err)
		}
	}
	retractions := slices.ContainsFunc(kinds, merge.IsRetraction)
	for i, f := range fields {
		s := source{n: b.Rows, borrow: borrow}
		if positions[i] >= 0 {
			s.array = rec.Column(positions[i])
		}
		if f.Type.NotNull && retractions && !slices.Contains(keyIDs, f.ID) {
			s.excused = func(row int) bool { return merge.IsRetraction(kinds[row]) }
		} else if f.Type.NotNull && s.array == nil && b.Rows > 0 {
			return column.Batch{}, nil, errs.New(errs.Invalid, "column %q is missing, and it is NOT NULL", f.Name)
		}
		if b.Columns[i], err = convert(s, f.Type); err != nil {
			return column.Batch{}, nil, InColumn(f.Name, err)
		}
	}
	return b, kinds, nil
}

// Match returns, for each wanted name, its position among the given ones or -1. A given name that
// is not wanted, or that comes twice, is errs.Invalid.
func Match(given, wanted []string) ([]int, error) {
	positions := slices.Repeat([]int{-1}, len(wanted))
	var byName map[string]int // made once a name is out of order
	for at, name := range given {
		i := at
		if i >= len(wanted) || wanted[i] != name {
			if byName == nil {
				byName = make(map[string]int, len(wanted))
				for i, name := range slices.Backward(wanted) {
					byName[name] = i + 1
				}
			}
			i = byName[name] - 1
		}
		switch {
		case i < 0:
			return nil, errs.New(errs.Invalid, "unknown column %q%s", name, suggest.Hint(name, wanted))
		case positions[i] >= 0:
			return nil, errs.New(errs.Invalid, "column %q is given twice", name)
		}
		positions[i] = at
	}
	return positions, nil
}

func fieldNames(fields []arrow.Field) []string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.Name
	}
	return names
}

// convert returns the values of s as an array of t's canonical type.
func convert(s source, t types.Type) (arrow.Array, error) {
	if err := s.resolve(t); err != nil {
		return nil, err
	}
	var (
		parts contents
		err   error
	)
	switch t.Kind {
	case types.Boolean:
		parts, err = booleans(s, t)
	case types.TinyInt:
		parts, err = fixedWidth(numbers[int8](s, t))
	case types.SmallInt:
		parts, err = fixedWidth(numbers[int16](s, t))
	case types.Int:
		parts, err = fixedWidth(numbers[int32](s, t))
	case types.BigInt:
		parts, err = fixedWidth(numbers[int64](s, t))
	case types.Float:
		parts, err = fixedWidth(numbers[float32](s, t))
	case types.Double:
		parts, err = fixedWidth(numbers[float64](s, t))
	case types.Decimal:
		parts, err = fixedWidth(decimals(s, t))
	case types.Char, types.VarChar, types.Binary, types.VarBinary:
		parts, err = byteStrings(s, t)
	case types.Date:
		parts, err = fixedWidth(dates(s, t))
	case types.Time:
		parts, err = fixedWidth(times(s, t))
	case types.Timestamp, types.TimestampLTZ:
		parts, err = fixedWidth(timestamps(s, t))
	case types.Array, types.Map, types.Multiset:
		parts, err = lists(s, t)
	case types.Vector:
		parts, err = vectors(s, t)
	default:
		parts, err = rows(s, t)
	}
	if err != nil {
		return nil, err
	}
	if t.NotNull {
		s.present, s.gaps = nil, 0
	}
	return parts.array(t.Arrow(), s.n, s.present, s.gaps), nil
}

// contents is an array without its validity.
type contents struct {
	buffers  [][]byte
	children []arrow.ArrayData
}

func fixedWidth[T arrow.FixedWidthType](values []T, err error) (contents, error) {
	return contents{buffers: [][]byte{arrow.GetBytes(values)}}, err
}

func (c contents) array(t arrow.DataType, n int, validity []byte, nulls int) arrow.Array {
	buffers := make([]*memory.Buffer, 1, 3)
	if nulls > 0 {
		buffers[0] = memory.NewBufferBytes(validity)
	}
	for _, b := range c.buffers {
		buffers = append(buffers, memory.NewBufferBytes(b))
	}
	return array.MakeFromData(array.NewData(t, n, buffers, c.children, nulls, 0))
}

var errTooLarge = errors.New("one batch holds more than 2 GiB of it; write smaller batches")

func mismatch(s source, t types.Type) error {
	return fmt.Errorf("the Arrow type %s cannot be written as %s", s.array.DataType(), bare(t))
}

// bare returns t without NOT NULL, for messages about the range of its values.
func bare(t types.Type) types.Type {
	t.NotNull = false
	return t
}
