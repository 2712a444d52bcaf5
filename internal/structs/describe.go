package structs

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/tarnlake/tarn/internal/conform"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Description is the table that a struct type stands for.
type Description struct {
	Fields           []types.Field
	Key, PartitionBy []string
}

// Describe derives columns from the fields of a struct type, and keys from their tags.
func Describe(t reflect.Type) (Description, error) {
	members, err := membersOf(t)
	if err != nil {
		return Description{}, errs.New(errs.Invalid, "%w", err)
	}
	var d Description
	for _, m := range members {
		if m.name == conform.RowKindColumn {
			continue
		}
		columnType, err := m.columnType([]reflect.Type{t})
		if err != nil {
			return Description{}, conform.InColumn(m.name, err)
		}
		if m.key {
			d.Key, columnType = append(d.Key, m.name), columnType.Required()
		}
		if m.partition {
			d.PartitionBy = append(d.PartitionBy, m.name)
		}
		d.Fields = append(d.Fields, types.Field{Name: m.name, Type: columnType})
	}
	return d, nil
}

// columnType is given the Go types that enclose the member, to catch one that contains itself.
func (m member) columnType(enclosing []reflect.Type) (types.Type, error) {
	if m.sqlType == "" {
		return defaultType(m.goType, enclosing)
	}
	t, err := types.Parse(m.sqlType)
	if err != nil {
		return types.Type{}, err
	}
	t.NotNull = t.NotNull || !nullable(m.goType)
	_, err = newCodec(m.goType, t)
	return t, err
}

func nullable(t reflect.Type) bool {
	return t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map || isSQLNull(t)
}

// Unsigned integers take the narrowest type that holds them all.
var scalarTypes = map[reflect.Kind]types.Type{
	reflect.Bool: {Kind: types.Boolean}, reflect.String: types.String,
	reflect.Int8: {Kind: types.TinyInt}, reflect.Int16: {Kind: types.SmallInt}, reflect.Int32: {Kind: types.Int},
	reflect.Int64: {Kind: types.BigInt}, reflect.Int: {Kind: types.BigInt},
	reflect.Uint8: {Kind: types.SmallInt}, reflect.Uint16: {Kind: types.Int}, reflect.Uint32: {Kind: types.BigInt},
	reflect.Uint64: {Kind: types.Decimal, Precision: 20}, reflect.Uint: {Kind: types.Decimal, Precision: 20},
	reflect.Float32: {Kind: types.Float}, reflect.Float64: {Kind: types.Double},
}

func defaultType(g reflect.Type, enclosing []reflect.Type) (t types.Type, err error) {
	if slices.Contains(enclosing, g) {
		return t, fmt.Errorf("%s contains itself", g)
	}
	enclosing = append(enclosing, g)
	t, scalar := scalarTypes[g.Kind()]
	switch {
	case scalar:
	case g.Kind() == reflect.Pointer && g.Elem().Kind() != reflect.Pointer:
		t, err = defaultType(g.Elem(), enclosing)
	case isSQLNull(g):
		t, err = defaultType(g.Field(0).Type, enclosing)
	case isTime(g):
		t = types.Type{Kind: types.TimestampLTZ, Precision: 6}
	case isBytes(g) && g.Kind() == reflect.Array:
		t = types.Type{Kind: types.Binary, Length: g.Len()}
	case isBytes(g):
		t = types.Bytes
	case isSequence(g):
		t = types.Type{Kind: types.Array, Elem: new(types.Type)}
		*t.Elem, err = defaultType(g.Elem(), enclosing)
	case g.Kind() == reflect.Map:
		t = types.Type{Kind: types.Map, Key: new(types.Type), Elem: new(types.Type)}
		if *t.Key, err = defaultType(g.Key(), enclosing); err == nil {
			*t.Elem, err = defaultType(g.Elem(), enclosing)
		}
	case isRow(g):
		t, err = rowType(g, enclosing)
	default:
		err = fmt.Errorf("no column type holds a %s", g)
	}
	t.NotNull = !nullable(g)
	return t, err
}

func rowType(g reflect.Type, enclosing []reflect.Type) (types.Type, error) {
	members, err := membersOf(g)
	if err != nil {
		return types.Type{}, err
	}
	row := types.Type{Kind: types.Row}
	for _, m := range members {
		t, err := m.columnType(enclosing)
		if err != nil {
			return types.Type{}, conform.InField(m.name, err)
		}
		row.Fields = append(row.Fields, types.Field{Name: m.name, Type: t})
	}
	return row, nil
}
