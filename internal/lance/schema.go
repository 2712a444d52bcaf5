package lance

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// reservedNames are the columns that Lance computes.
var reservedNames = []string{"_rowid", "_rowaddr", "_rowoffset", "_row_created_at_version", "_row_last_updated_at_version"}

// field is a Lance field. Its id is its place in a depth-first walk of the schema, and in file
// version 2.0 that is also the number of its column. A vector's element is no field.
type field struct {
	types.Field
	path        string
	id, parent  int64
	logicalType string
	children    []*field
}

// schema lists every field, by id.
type schema []*field

const noParent = -1

func schemaOf(columns []types.Field) (s schema, err error) {
	if len(columns) == 0 {
		return nil, errs.New(errs.Invalid, "a Lance dataset needs a column besides row ids and versions")
	}
	for _, c := range columns {
		if slices.Contains(reservedNames, c.Name) {
			return nil, errs.New(errs.Unsupported, "column %q: Lance reserves that name", c.Name)
		}
		if strings.Contains(c.Name, ".") {
			return nil, errs.New(errs.Unsupported, "column %q: Lance allows no dot in a column's name", c.Name)
		}
		if _, err := s.add(c, c.Name, noParent); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *schema) add(source types.Field, path string, parent int64) (*field, error) {
	f := &field{Field: source, path: path, id: int64(len(*s)), parent: parent, logicalType: logicalType(source.Type)}
	if f.logicalType == "" {
		return nil, errs.New(errs.Unsupported, "column %q: Lance's file version 2.0 cannot hold %s; export the other columns", path, source.Type)
	}
	*s = append(*s, f)
	members := source.Type.Fields
	if source.Type.Kind == types.Array {
		members = []types.Field{{Name: "item", Type: *source.Type.Elem}}
	}
	for _, member := range members {
		child, err := s.add(member, path+"."+member.Name, f.id)
		if err != nil {
			return nil, err
		}
		f.children = append(f.children, child)
	}
	return f, nil
}

var plainTypes = map[types.Kind]string{
	types.Boolean: "bool", types.TinyInt: "int8", types.SmallInt: "int16", types.Int: "int32", types.BigInt: "int64",
	types.Float: "float", types.Double: "double", types.Date: "date32:day", types.Time: "time32:ms",
	types.Char: "string", types.VarChar: "string", types.Binary: "binary", types.VarBinary: "binary", types.Row: "struct",
}

// logicalType returns Lance's name for t, or "" if it has none.
func logicalType(t types.Type) string {
	switch t.Kind {
	case types.Decimal:
		return fmt.Sprintf("decimal:128:%d:%d", t.Precision, t.Scale)
	case types.Timestamp:
		return fmt.Sprintf("timestamp:%s:-", t.Unit())
	case types.TimestampLTZ:
		return fmt.Sprintf("timestamp:%s:UTC", t.Unit())
	case types.Array:
		if t.Elem.Kind == types.Row {
			return "list.struct"
		}
		return "list"
	case types.Vector:
		if t.Elem.Kind < types.Boolean || t.Elem.Kind > types.Double {
			return ""
		}
		return fmt.Sprintf("fixed_size_list:%s:%d", logicalType(*t.Elem), t.Length)
	default:
		return plainTypes[t.Kind]
	}
}

// encode returns the fields as field 1, which they are in both a Schema and a Manifest.
func (s schema) encode() (m message) {
	for _, f := range s {
		encoded := message{}.text(2, f.Name).int(3, f.id).int(4, f.parent).text(5, f.logicalType)
		if !f.Type.NotNull {
			encoded = encoded.int(6, 1)
		}
		m = m.bytes(1, encoded)
	}
	return m
}
