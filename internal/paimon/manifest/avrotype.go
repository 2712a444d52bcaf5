package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// avroKind tells Avro types apart only as far as their encodings differ.
type avroKind uint8

const (
	avroNull  avroKind = iota // and whatever else takes no bytes
	avroLong                  // int and enum too
	avroBytes                 // string too
	avroFixed                 // boolean, float and double too
	avroRecord
	avroArray // map too, as an array of pairs
	avroUnion
)

const maxAvroDepth = 32

type avroType struct {
	kind  avroKind
	size  int64       // of a fixed
	parts []*avroType // the fields of a record, the item of an array, the branches of a union
	names []string    // of the fields of a record
	depth int
}

var avroPrimitives = map[string]*avroType{
	"null": {kind: avroNull}, "int": {kind: avroLong}, "long": {kind: avroLong},
	"bytes": {kind: avroBytes}, "string": {kind: avroBytes},
	"boolean": {kind: avroFixed, size: 1}, "float": {kind: avroFixed, size: 4}, "double": {kind: avroFixed, size: 8},
}

func parseAvroSchema(text []byte) (*avroType, error) {
	var node any
	if err := json.Unmarshal(text, &node); err != nil {
		return nil, err
	}
	return namedTypes{}.parse(node, "")
}

// namedTypes holds a schema's finished definitions by full name. No type can so contain itself.
type namedTypes map[string]*avroType

func fullName(name, namespace string) string {
	if strings.Contains(name, ".") || namespace == "" {
		return name
	}
	return namespace + "." + name
}

func (named namedTypes) parse(node any, namespace string) (*avroType, error) {
	switch node := node.(type) {
	case string:
		for _, t := range []*avroType{avroPrimitives[node], named[fullName(node, namespace)], named[node]} {
			if t != nil {
				return t, nil
			}
		}
		return nil, fmt.Errorf("unknown type %.80q", node)
	case []any:
		return named.compose(avroUnion, namespace, node...)
	case map[string]any:
		switch node["type"] {
		case "array":
			return named.compose(avroArray, namespace, node["items"])
		case "map":
			pair, err := named.compose(avroRecord, namespace, "string", node["values"])
			if err != nil {
				return nil, err
			}
			pair.names = []string{"key", "value"}
			return &avroType{kind: avroArray, parts: []*avroType{pair}, depth: pair.depth + 1}, nil
		case "record", "enum", "fixed":
			return named.define(node, namespace)
		default:
			return named.parse(node["type"], namespace)
		}
	default:
		return nil, errors.New("a type is missing")
	}
}

func (named namedTypes) compose(kind avroKind, namespace string, parts ...any) (*avroType, error) {
	t := &avroType{kind: kind}
	for _, node := range parts {
		part, err := named.parse(node, namespace)
		if err != nil {
			return nil, err
		}
		t.parts = append(t.parts, part)
		t.depth = max(t.depth, part.depth+1)
	}
	if t.depth > maxAvroDepth {
		return nil, fmt.Errorf("types nest more than %d deep", maxAvroDepth)
	}
	if kind == avroArray && t.parts[0].kind == avroNull {
		return nil, errors.New("the items of an array hold nothing")
	}
	return t, nil
}

func (named namedTypes) define(node map[string]any, namespace string) (t *avroType, err error) {
	if own, ok := node["namespace"].(string); ok {
		namespace = own
	}
	name, _ := node["name"].(string)
	name = fullName(name, namespace)
	switch size, _ := node["size"].(float64); {
	case node["type"] == "record":
		fields, _ := node["fields"].([]any)
		t, err = named.record(fields, name[:max(strings.LastIndexByte(name, '.'), 0)])
	case node["type"] == "enum":
		t = avroPrimitives["int"]
	case size == 0:
		t = avroPrimitives["null"]
	default:
		t = &avroType{kind: avroFixed, size: int64(min(max(size, 1), maxBlockSize))}
	}
	named[name] = t
	return t, err
}

// record leaves out the fields that take no bytes: nested, they could take for ever to skip.
func (named namedTypes) record(fields []any, namespace string) (*avroType, error) {
	names, nodes := make([]string, len(fields)), make([]any, len(fields))
	for i, field := range fields {
		field, _ := field.(map[string]any)
		names[i], _ = field["name"].(string)
		nodes[i] = field["type"]
	}
	all, err := named.compose(avroRecord, namespace, nodes...)
	if err != nil {
		return nil, err
	}
	t := &avroType{kind: avroNull, depth: all.depth}
	for i, part := range all.parts {
		if part.kind != avroNull {
			t.kind, t.parts, t.names = avroRecord, append(t.parts, part), append(t.names, names[i])
		}
	}
	return t, nil
}
