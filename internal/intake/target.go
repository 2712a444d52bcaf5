package intake

import (
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarnlake/tarn/internal/conform"
	"github.com/tarnlake/tarn/internal/engine/merge"
	"github.com/tarnlake/tarn/internal/intake/cell"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// target is the columns that an input may have: a table's, then the row kind.
type target struct {
	ReadOptions
	fields   []types.Field
	names    *cell.Names
	required bool // some column is NOT NULL
}

func newTarget(fields []types.Field, opts ReadOptions) *target {
	fields = append(slices.Clip(fields), types.Field{Name: conform.RowKindColumn, Type: types.String})
	return &target{
		ReadOptions: opts, fields: fields, names: cell.NewNames(types.Names(fields)),
		required: slices.ContainsFunc(fields, func(f types.Field) bool { return f.Type.NotNull }),
	}
}

// match returns the field for each of a file's columns, or -1 if it is dropped or has no name.
func (t *target) match(names []string) ([]int, error) {
	matched := slices.Repeat([]int{-1}, len(names))
	given := make([]string, len(t.fields))
	for at, name := range names {
		if name == "" {
			continue
		}
		switch i, err := t.names.Find(name); {
		case t.IgnoreUnknown && errors.Is(err, cell.ErrUnknown):
		case err != nil:
			return nil, err
		case given[i] != "":
			return nil, fmt.Errorf("column %s is given twice", cell.Quote(t.fields[i].Name))
		default:
			matched[at], given[i] = i, name
		}
	}
	if hasKinds := given[len(given)-1] != ""; hasKinds {
		return matched, nil // a row that deletes needs only its key
	}
	for i, f := range t.fields {
		if f.Type.NotNull && given[i] == "" {
			return nil, fmt.Errorf("column %s is missing, and it is NOT NULL", cell.Quote(f.Name))
		}
	}
	return matched, nil
}

// rowBytes returns the memory that a row of the fields takes even when it is all NULL.
func rowBytes(fields []types.Field) int {
	const offsetBytes = 4
	total := offsetBytes
	for _, f := range fields {
		switch t := f.Type; t.Kind {
		case types.Row:
			total += rowBytes(t.Fields)
		case types.Vector:
			total += t.Length * cell.Width(*t.Elem)
		default:
			total += max(cell.Width(t), offsetBytes)
		}
	}
	return total
}

func newRecord(names []string, columns []arrow.Array, rows int) arrow.RecordBatch {
	fields := make([]arrow.Field, len(names))
	for i, name := range names {
		if kinds, ok := columns[i].(*array.String); ok && name == conform.RowKindColumn {
			columns[i] = nameKinds(kinds)
		}
		fields[i] = arrow.Field{Name: name, Type: columns[i].DataType(), Nullable: true}
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, int64(rows))
}

// nameKinds replaces the row kinds that text gives as numbers with their names.
func nameKinds(kinds *array.String) arrow.Array {
	b := array.NewStringBuilder(memory.DefaultAllocator)
	b.Reserve(kinds.Len())
	for i := range kinds.Len() {
		switch kind := kinds.Value(i); {
		case kinds.IsNull(i):
			b.AppendNull()
		case len(kind) == 1 && int(kind[0]-'0') < len(merge.KindNames):
			b.Append(merge.KindNames[kind[0]-'0'])
		default:
			b.Append(kind)
		}
	}
	return b.NewArray()
}
