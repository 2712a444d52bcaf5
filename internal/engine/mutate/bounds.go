package mutate

import (
	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/merge"
	"github.com/tarnlake/tarn/internal/expr"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// maxListed values skip pages between them. More are told by their range alone.
const maxListed = 4096

// bounds sums up the values of a column of integers or text.
type bounds struct {
	rows      int
	listed    []types.Value
	low, high types.Value
}

func (s *bounds) add(f types.Field, b column.Batch) {
	if b.Rows == 0 || !f.Type.IsInteger() && !f.Type.IsText() {
		return
	}
	keys, low, high := merge.KeysOf([]types.Field{f}, []int{0}, b), 0, 0
	for row := range b.Rows {
		if keys.Compare(row, keys, high) > 0 {
			high = row
		} else if keys.Compare(row, keys, low) < 0 {
			low = row
		}
	}
	if v := types.ValueAt(b.Columns[0], low); s.rows == 0 || types.Compare(v, s.low) < 0 {
		s.low = v.Clone()
	}
	if v := types.ValueAt(b.Columns[0], high); s.rows == 0 || types.Compare(v, s.high) > 0 {
		s.high = v.Clone()
	}
	s.rows += b.Rows
	for row := 0; row < b.Rows && s.rows <= maxListed; row++ {
		s.listed = append(s.listed, types.ValueAt(b.Columns[0], row).Clone())
	}
}

func (s *bounds) filter(f types.Field) expr.Expr {
	literal := func(v types.Value) any {
		if f.Type.IsText() {
			return string(v.Bytes())
		}
		return v.Int()
	}
	switch {
	case s.rows == 0:
		return expr.And()
	case s.rows > maxListed:
		return expr.And(expr.Compare(expr.Ge, f.Name, literal(s.low)), expr.Compare(expr.Le, f.Name, literal(s.high)))
	}
	values := make([]any, len(s.listed))
	for i, v := range s.listed {
		values[i] = literal(v)
	}
	return expr.In(f.Name, values...)
}
