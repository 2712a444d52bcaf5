package spec

import (
	"encoding/json"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/datafile"
	"github.com/tarnlake/tarn/internal/paimon/options"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Schema is a table's columns, under the ids that its Parquet files give them.
type Schema struct {
	Type   string          `json:"type"`
	ID     int64           `json:"schema-id"`
	Fields json.RawMessage `json:"fields"`
}

// FormatVersion returns the version that a mode of the view is written in.
func FormatVersion(mode string) int {
	if mode == options.PuffinVectors {
		return 3
	}
	return 2
}

// SchemaOf returns a schema and its highest field id, or errs.Unsupported for what the format
// version cannot carry.
func SchemaOf(id int64, fields []types.Field, version int) (Schema, int, error) {
	c := converter{version: version, paths: map[string]bool{}}
	encoded, err := json.Marshal(c.fields(fields, ""))
	if c.err != nil {
		err = c.err
	}
	return Schema{Type: "struct", ID: id, Fields: encoded}, c.highest, err
}

type converter struct {
	version, highest int
	paths            map[string]bool
	err              error
}

type field struct {
	ID       int    `json:"id"`
	Name     string `json:"name"`
	Required bool   `json:"required"`
	Type     any    `json:"type"`
	Doc      string `json:"doc,omitempty"`
}

func (c *converter) fields(fields []types.Field, prefix string) []field {
	converted := make([]field, len(fields))
	for i, f := range fields {
		converted[i] = field{c.id(f.ID), f.Name, f.Type.NotNull, c.typeOf(f.Type, prefix+f.Name, f.ID, 1), f.Description}
	}
	return converted
}

func (c *converter) id(id int) int {
	c.highest = max(c.highest, id)
	return id
}

// typeOf converts the type at a path, whose parts lie at a depth below the named field owner.
func (c *converter) typeOf(t types.Type, path string, owner, depth int) any {
	if c.paths[path] {
		c.err = errs.New(errs.Unsupported, "Iceberg cannot tell the column %q from the member at that path; rename one", path)
	}
	c.paths[path] = true
	switch t.Kind {
	case types.Row:
		return map[string]any{"type": "struct", "fields": c.fields(t.Fields, path+".")}
	case types.Array, types.Vector:
		return map[string]any{
			"type": "list", "element-id": c.id(datafile.ElementID(owner, depth)), "element-required": t.Elem.NotNull,
			"element": c.typeOf(*t.Elem, path+".element", owner, depth+1),
		}
	case types.Map, types.Multiset:
		if nestsLists(*t.Key) { // Paimon would give its parts the ids of the value's
			c.err = errs.New(errs.Unsupported, "column %q: Iceberg cannot carry a map whose key is a list or a map", path)
		}
		return map[string]any{
			"type": "map", "key-id": c.id(datafile.KeyID(owner, depth)), "key": c.typeOf(*t.Key, path+".key", owner, depth+1),
			"value-id": c.id(datafile.ElementID(owner, depth)), "value-required": t.Elem.NotNull,
			"value": c.typeOf(*t.Elem, path+".value", owner, depth+1),
		}
	}
	if countsNanos(t) && c.version < 3 {
		c.err = errs.New(errs.Unsupported, "column %q: Iceberg's format 2 cannot carry %s; use a precision of at most 6, or %s=%s for format 3",
			path, t, options.IcebergMode, options.PuffinVectors)
	}
	return scalarName(t)
}

func nestsLists(t types.Type) bool { return t.Elem != nil }

func countsNanos(t types.Type) bool { return t.IsTimestamp() && t.Unit() == arrow.Nanosecond }

var scalarNames = map[types.Kind]string{
	types.Boolean: "boolean", types.TinyInt: "int", types.SmallInt: "int", types.Int: "int", types.BigInt: "long",
	types.Float: "float", types.Double: "double", types.Char: "string", types.VarChar: "string",
	types.Binary: "binary", types.VarBinary: "binary", types.Date: "date", types.Time: "time",
	types.Timestamp: "timestamp", types.TimestampLTZ: "timestamptz",
}

func scalarName(t types.Type) string {
	switch {
	case t.Kind == types.Decimal:
		return fmt.Sprintf("decimal(%d, %d)", t.Precision, t.Scale)
	case countsNanos(t):
		return scalarNames[t.Kind] + "_ns"
	}
	return scalarNames[t.Kind]
}
