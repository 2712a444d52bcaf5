package types

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tarnlake/tarn/internal/errs"
)

// MarshalJSON writes t as schema files hold it: a scalar as SQL, a nested type as an object.
func (t Type) MarshalJSON() ([]byte, error) {
	if t.Kind < Array || t.Kind > Row {
		return json.Marshal(t.String())
	}
	out := struct {
		Type    string  `json:"type"`
		Element *Type   `json:"element,omitzero"`
		Length  int     `json:"length,omitzero"`
		Key     *Type   `json:"key,omitzero"`
		Value   *Type   `json:"value,omitzero"`
		Fields  []Field `json:"fields,omitzero"`
	}{Type: t.Kind.String() + t.constraint()}
	switch t.Kind {
	case Map:
		out.Key, out.Value = t.Key, t.Elem
	case Multiset:
		out.Element = t.Key
	case Row:
		out.Fields = append([]Field{}, t.Fields...)
	default:
		out.Element, out.Length = t.Elem, t.Length
	}
	return json.Marshal(out)
}

// MarshalJSON writes f as schema files hold it. What is absent is left out, since Java would read
// a JSON null as the text "null".
func (f Field) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		ID          int     `json:"id"`
		Name        string  `json:"name"`
		Type        Type    `json:"type"`
		Description string  `json:"description,omitzero"`
		Default     *string `json:"defaultValue,omitzero"`
	}(f))
}

// UnmarshalJSON reads a type of a schema file. One that Paimon 2.0 does not have is
// errs.Unsupported, and any other fault errs.Corrupt.
func (t *Type) UnmarshalJSON(data []byte) (err error) {
	*t, err = fromJSON(data, typeFromJSON)
	return err
}

// UnmarshalJSON reads a field of a schema file, and fails as Type.UnmarshalJSON does.
func (f *Field) UnmarshalJSON(data []byte) (err error) {
	*f, err = fromJSON(data, fieldFromJSON)
	return err
}

// fromJSON parses once and then walks the tree: nested unmarshalers would parse each level anew.
func fromJSON[T any](data []byte, convert func(node any, depth int) (T, error)) (out T, err error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var node any
	if err = decoder.Decode(&node); err == nil {
		out, err = convert(node, 1)
	}
	if err == nil {
		return out, nil
	}
	if _, unknown := errors.AsType[unknownType](err); unknown || errors.Is(err, errTooDeep) {
		return out, errs.New(errs.Unsupported, "%w", err)
	}
	return out, errs.New(errs.Corrupt, "%w", err)
}

func fieldFromJSON(node any, depth int) (f Field, err error) {
	object, _ := node.(map[string]any)
	var named bool
	if f.Name, named = object["name"].(string); !named {
		return Field{}, errors.New("a field has no name")
	}
	if f.ID, err = intFromJSON(object, "id"); err == nil {
		f.Type, err = typeFromJSON(object["type"], depth)
	}
	if err != nil {
		return Field{}, fmt.Errorf("field %q: %w", f.Name, err)
	}
	f.Description, _ = object["description"].(string)
	if value := object["defaultValue"]; value != nil {
		f.Default = new(fmt.Sprint(value))
	}
	return f, nil
}

func intFromJSON(object map[string]any, key string) (int, error) {
	number, _ := object[key].(json.Number)
	n, err := number.Int64()
	if err != nil || n != int64(int32(n)) {
		return 0, fmt.Errorf("%q is missing or not a 32-bit integer", key)
	}
	return int(n), nil
}

func typeFromJSON(node any, depth int) (Type, error) {
	if depth > maxDepth {
		return Type{}, errTooDeep
	}
	if sql, ok := node.(string); ok {
		return parseType(sql, 1) // in a schema file, Java takes a bare VARCHAR for VARCHAR(1)
	}
	object, _ := node.(map[string]any)
	head, ok := object["type"].(string)
	if !ok {
		return Type{}, errors.New("a type is missing")
	}
	name, notNull := strings.CutSuffix(head, " NOT NULL")
	t, err := nestedFromJSON(name, object, depth+1)
	if err != nil {
		return Type{}, err
	}
	t.NotNull = notNull
	return t, t.check()
}

func nestedFromJSON(name string, object map[string]any, depth int) (t Type, err error) {
	part := func(key string) *Type {
		var p Type
		if err == nil {
			p, err = typeFromJSON(object[key], depth)
		}
		return &p
	}
	switch name {
	case "ARRAY":
		t = Type{Kind: Array, Elem: part("element")}
	case "VECTOR":
		t.Kind = Vector
		t.Length, err = intFromJSON(object, "length")
		t.Elem = part("element")
	case "MAP":
		t = Type{Kind: Map, Key: part("key"), Elem: part("value")}
	case "MULTISET":
		t = multisetOf(*part("element"))
	case "ROW":
		return rowFromJSON(object["fields"], depth)
	default:
		err = unknownType(name)
	}
	return t, err
}

func rowFromJSON(node any, depth int) (Type, error) {
	members, ok := node.([]any)
	if !ok {
		return Type{}, errors.New("a ROW has no list of fields")
	}
	t := Type{Kind: Row}
	for _, member := range members {
		f, err := fieldFromJSON(member, depth)
		if err != nil {
			return Type{}, err
		}
		t.Fields = append(t.Fields, f)
	}
	return t, nil
}
