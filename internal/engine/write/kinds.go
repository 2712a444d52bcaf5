package write

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/conform"
	"github.com/tarnlake/tarn/internal/engine/fold"
	"github.com/tarnlake/tarn/internal/engine/merge"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// admit drops the rows that the table ignores. It gives a keyed table's rows their kinds as a
// last column.
func (w *Writer) admit(b column.Batch, kinds []int8) (_ column.Batch, err error) {
	if w.opts.Stored {
		return b, nil
	}
	keyed, o := w.permit.Schema.Keyed(), w.permit.Options
	if o.RowKindField != "" {
		if kinds, err = kindsIn(b.Columns[types.IndexOf(w.permit.Schema.Fields, o.RowKindField)], o.RowKindField, kinds); err != nil {
			return b, err
		}
	}
	var keep []byte
	if merge.CountRetractions(kinds) > 0 {
		keep = make([]byte, (b.Rows+7)/8)
		refusals := [...]error{merge.UpdateBefore: w.refusal(merge.UpdateBefore), merge.Delete: w.refusal(merge.Delete)}
		for row, kind := range kinds {
			switch {
			case o.IgnoreDelete && merge.IsRetraction(kind), o.IgnoreUpdateBefore && kind == merge.UpdateBefore:
			case refusals[kind] != nil:
				return b, conform.InColumn(cmp.Or(o.RowKindField, conform.RowKindColumn), conform.NewValueError(row, merge.KindNames[kind], refusals[kind]))
			default:
				keep[row/8] |= 1 << (row % 8)
			}
		}
	}
	if keyed {
		if kinds == nil {
			kinds = make([]int8, b.Rows)
		}
		b.Columns = append(b.Columns[:len(b.Columns):len(b.Columns)], column.FromValues(arrow.PrimitiveTypes.Int8, kinds))
	}
	if keep != nil {
		b = b.Filter(keep)
	}
	return b, nil
}

// refusal says why the table takes no retraction of a kind, or is nil if it does.
func (w *Writer) refusal(kind int8) error {
	if !w.permit.Schema.Keyed() {
		return errors.New("a table without a primary key takes inserts only, and cannot delete a row by its kind")
	}
	return fold.CheckKinds(w.rules, []int8{kind})
}

// kindsIn reads the column that the option rowkind.field names. Java lets it overrule the kinds
// that came with the rows; a delete that it would turn into an insert is refused instead.
func kindsIn(values arrow.Array, name string, given []int8) ([]int8, error) {
	text, kinds := values.(*array.String), make([]int8, values.Len())
	for row := range kinds {
		kinds[row] = int8(slices.IndexFunc(merge.KindNames[:], func(kind string) bool { return strings.EqualFold(kind, text.Value(row)) }))
		if kinds[row] < 0 || text.IsNull(row) {
			return nil, conform.InColumn(name, conform.NewValueError(row, text.ValueStr(row), errors.New("the table's rowkind.field holds one of +I, -U, +U and -D")))
		}
		if given != nil && merge.IsRetraction(given[row]) && !merge.IsRetraction(kinds[row]) {
			return nil, conform.InColumn(name, conform.NewValueError(row, text.Value(row), errors.New("it is the table's rowkind.field, and the row is given as a delete")))
		}
	}
	return kinds, nil
}
