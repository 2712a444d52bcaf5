package avro

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// Kind tells Avro types apart only as far as their encodings differ.
type Kind uint8

// The kinds.
const (
	Null  Kind = iota // and whatever else takes no bytes
	Long              // int and enum too
	Bytes             // string too
	Fixed             // boolean, float and double too
	Record
	Array // map too, as an array of pairs
	Union
)

const maxDepth = 32

// Type is a node of a schema.
type Type struct {
	Kind    Kind
	Name    string // of a primitive type; "enum" or "fixed"; the full name of a record
	Logical string
	Scale   int      // of a decimal
	Size    int64    // of a fixed
	Parts   []*Type  // the fields of a record, the item of an array, the branches of a union
	Names   []string // of the fields of a record
	depth   int
}

var primitives = map[string]*Type{
	"null": {Kind: Null}, "int": {Kind: Long, Name: "int"}, "long": {Kind: Long, Name: "long"},
	"bytes": {Kind: Bytes, Name: "bytes"}, "string": {Kind: Bytes, Name: "string"},
	"boolean": {Kind: Fixed, Name: "boolean", Size: 1},
	"float":   {Kind: Fixed, Name: "float", Size: 4}, "double": {Kind: Fixed, Name: "double", Size: 8},
}

// NoUnion is the branch of a type that is not in a union with null.
const NoUnion = 0xff

// WithoutNull takes a union of null and one other type apart. The other's branch comes encoded.
func (t *Type) WithoutNull() (value *Type, branch byte) {
	if t.Kind == Union && len(t.Parts) == 2 {
		switch {
		case t.Parts[0].Kind == Null:
			return t.Parts[1], 2
		case t.Parts[1].Kind == Null:
			return t.Parts[0], 0
		}
	}
	return t, NoUnion
}

// annotated returns a copy of t with the logical type that node gives it, if any.
func (t *Type) annotated(node map[string]any) *Type {
	logical, ok := node["logicalType"].(string)
	if !ok {
		return t
	}
	scale, _ := node["scale"].(float64)
	annotated := *t
	annotated.Logical, annotated.Scale = logical, int(scale)
	return &annotated
}

// ParseSchema parses a schema's JSON.
func ParseSchema(text []byte) (*Type, error) {
	var node any
	if err := json.Unmarshal(text, &node); err != nil {
		return nil, err
	}
	return namedTypes{}.parse(node, "")
}

// namedTypes holds a schema's finished definitions by full name. No type can so contain itself.
type namedTypes map[string]*Type

func fullName(name, namespace string) string {
	if strings.Contains(name, ".") || namespace == "" {
		return name
	}
	return namespace + "." + name
}

func (named namedTypes) parse(node any, namespace string) (*Type, error) {
	switch node := node.(type) {
	case string:
		for _, t := range []*Type{primitives[node], named[fullName(node, namespace)], named[node]} {
			if t != nil {
				return t, nil
			}
		}
		return nil, fmt.Errorf("unknown type %.80q", node)
	case []any:
		return named.compose(Union, namespace, node...)
	case map[string]any:
		switch node["type"] {
		case "array":
			return named.compose(Array, namespace, node["items"])
		case "map":
			pair, err := named.compose(Record, namespace, "string", node["values"])
			if err != nil {
				return nil, err
			}
			pair.Names = []string{"key", "value"}
			return &Type{Kind: Array, Parts: []*Type{pair}, depth: pair.depth + 1}, nil
		case "record", "enum", "fixed":
			return named.define(node, namespace)
		default:
			t, err := named.parse(node["type"], namespace)
			if err != nil {
				return nil, err
			}
			return t.annotated(node), nil
		}
	default:
		return nil, errors.New("a type is missing")
	}
}

func (named namedTypes) compose(kind Kind, namespace string, parts ...any) (*Type, error) {
	t := &Type{Kind: kind}
	for _, node := range parts {
		part, err := named.parse(node, namespace)
		if err != nil {
			return nil, err
		}
		t.Parts = append(t.Parts, part)
		t.depth = max(t.depth, part.depth+1)
	}
	if t.depth > maxDepth {
		return nil, fmt.Errorf("types nest more than %d deep", maxDepth)
	}
	if kind == Array && t.Parts[0].Kind == Null {
		return nil, errors.New("the items of an array hold nothing")
	}
	return t, nil
}

func (named namedTypes) define(node map[string]any, namespace string) (t *Type, err error) {
	if own, ok := node["namespace"].(string); ok {
		namespace = own
	}
	name, _ := node["name"].(string)
	name = fullName(name, namespace)
	switch size, _ := node["size"].(float64); {
	case node["type"] == "record":
		fields, _ := node["fields"].([]any)
		t, err = named.record(name, fields)
	case node["type"] == "enum":
		t = &Type{Kind: Long, Name: "enum"}
	case size == 0:
		t = primitives["null"]
	default:
		t = (&Type{Kind: Fixed, Name: "fixed", Size: int64(min(max(size, 1), MaxBlockSize))}).annotated(node)
	}
	named[name] = t
	return t, err
}

// record leaves out the fields that take no bytes: nested, they could take for ever to skip.
func (named namedTypes) record(name string, fields []any) (*Type, error) {
	names, nodes := make([]string, len(fields)), make([]any, len(fields))
	for i, field := range fields {
		field, _ := field.(map[string]any)
		names[i], _ = field["name"].(string)
		nodes[i] = field["type"]
	}
	all, err := named.compose(Record, name[:max(strings.LastIndexByte(name, '.'), 0)], nodes...)
	if err != nil {
		return nil, err
	}
	t := &Type{Kind: Null, Name: name, depth: all.depth}
	for i, part := range all.Parts {
		if part.Kind != Null {
			t.Kind, t.Parts, t.Names = Record, append(t.Parts, part), append(t.Names, names[i])
		}
	}
	return t, nil
}
