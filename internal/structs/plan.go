package structs

import (
	"reflect"
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/conform"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Plan pairs the fields of T with columns. It never changes, so goroutines may share it.
type Plan[T any] struct{ columns []binding }

// binding pairs one struct field with one column, or with one member of a ROW.
type binding struct {
	codec
	field    types.Field
	position int // of field, among those that the struct was bound to
	offset   uintptr
}

// NewPlan pairs every field of T with the column of its name. A field may also stand for
// conform.RowKindColumn.
func NewPlan[T any](fields []types.Field) (*Plan[T], error) {
	members, err := membersOf(reflect.TypeFor[T]())
	if err != nil {
		return nil, errs.New(errs.Invalid, "%w", err)
	}
	kind := types.Field{Name: conform.RowKindColumn, Type: types.Type{Kind: types.TinyInt}}
	if slices.ContainsFunc(members, func(m member) bool { return m.name == kind.Name && m.goType.Kind() == reflect.String }) {
		kind.Type = types.String
	}
	columns, err := bind(members, append(slices.Clip(fields), kind), conform.InColumn)
	if err != nil {
		return nil, err
	}
	return &Plan[T]{columns}, nil
}

// bind pairs members with fields, in the order of the fields.
func bind(members []member, fields []types.Field, locate func(string, error) error) ([]binding, error) {
	names := make([]string, len(members))
	for i, m := range members {
		names[i] = m.name
	}
	positions, err := conform.Match(names, types.Names(fields))
	if err != nil {
		return nil, err
	}
	var bindings []binding
	for i, f := range fields {
		if positions[i] < 0 {
			continue
		}
		m := members[positions[i]]
		c, err := columnCodec(m.goType, f)
		if err != nil {
			return nil, locate(f.Name, err)
		}
		bindings = append(bindings, binding{codec: c, field: f, position: i, offset: m.offset})
	}
	return bindings, nil
}

// Only returns the plan without the columns that fail the test.
func (p *Plan[T]) Only(keep func(types.Field) bool) *Plan[T] {
	return &Plan[T]{slices.DeleteFunc(slices.Clone(p.columns), func(b binding) bool { return !keep(b.field) })}
}

// Fields returns the columns of the plan, in the order that Decode expects them.
func (p *Plan[T]) Fields() []types.Field {
	fields := make([]types.Field, len(p.columns))
	for i, b := range p.columns {
		fields[i] = b.field
	}
	return fields
}

// Encode returns the rows in the Arrow types nearest to their Go types, for conform.Batch to check
// and convert.
func (p *Plan[T]) Encode(rows []T) (arrow.RecordBatch, error) {
	fields, columns, err := encodeMembers(p.columns, addressesOf(rows), conform.InColumn)
	if err != nil {
		return nil, err
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, int64(len(rows))), nil
}

// Decode returns the rows of a batch of the plan's Fields. They share no memory with the batch.
func (p *Plan[T]) Decode(b column.Batch) ([]T, error) {
	rows := make([]T, b.Rows)
	if b.Rows == 0 { // an empty array may have no offsets at all
		return rows, nil
	}
	err := decodeMembers(p.columns, addressesOf(rows), func(i int) arrow.Array { return b.Columns[i] }, conform.InColumn)
	if err != nil {
		return nil, err
	}
	return rows, nil
}

func addressesOf[T any](rows []T) []unsafe.Pointer {
	at := make([]unsafe.Pointer, len(rows))
	for i := range rows {
		at[i] = unsafe.Pointer(&rows[i])
	}
	return at
}

// shift sets dst to the address of one field in each of the structs.
func shift(dst, structs []unsafe.Pointer, offset uintptr) []unsafe.Pointer {
	for i, p := range structs {
		if p != nil {
			p = unsafe.Add(p, offset)
		}
		dst[i] = p
	}
	return dst
}

func encodeMembers(bindings []binding, at []unsafe.Pointer, locate func(string, error) error) ([]arrow.Field, []arrow.Array, error) {
	fields, arrays := make([]arrow.Field, len(bindings)), make([]arrow.Array, len(bindings))
	scratch := make([]unsafe.Pointer, len(at))
	for i, b := range bindings {
		a, err := b.encode(shift(scratch, at, b.offset))
		if err != nil {
			return nil, nil, locate(b.field.Name, err)
		}
		fields[i], arrays[i] = arrow.Field{Name: b.field.Name, Type: a.DataType(), Nullable: true}, a
	}
	return fields, arrays, nil
}

func decodeMembers(bindings []binding, at []unsafe.Pointer, arrayOf func(binding int) arrow.Array, locate func(string, error) error) error {
	scratch := make([]unsafe.Pointer, len(at))
	for i, b := range bindings {
		if err := b.decode(arrayOf(i), shift(scratch, at, b.offset)); err != nil {
			return locate(b.field.Name, err)
		}
	}
	return nil
}
