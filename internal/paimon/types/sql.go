package types

import (
	"fmt"
	"slices"
	"strings"
)

var kindNames = [...]string{
	Boolean: "BOOLEAN", TinyInt: "TINYINT", SmallInt: "SMALLINT", Int: "INT", BigInt: "BIGINT",
	Float: "FLOAT", Double: "DOUBLE", Decimal: "DECIMAL", Char: "CHAR", VarChar: "VARCHAR",
	Binary: "BINARY", VarBinary: "VARBINARY", Date: "DATE", Time: "TIME", Timestamp: "TIMESTAMP",
	TimestampLTZ: "TIMESTAMP_LTZ", Array: "ARRAY", Vector: "VECTOR", Map: "MAP", Multiset: "MULTISET",
	Row: "ROW", Variant: "VARIANT", Blob: "BLOB",
}

// String returns the kind's SQL name.
func (k Kind) String() string {
	if k == 0 || int(k) >= len(kindNames) {
		return fmt.Sprintf("Kind(%d)", k)
	}
	return kindNames[k]
}

// String returns t as SQL that Parse reads back. Scalar types are spelled as in schema files.
func (t Type) String() string { return t.nullableSQL() + t.constraint() }

func (t Type) constraint() string {
	if t.NotNull {
		return " NOT NULL"
	}
	return ""
}

func (t Type) nullableSQL() string {
	switch t.Kind {
	case Char, VarChar, Binary, VarBinary:
		switch {
		case t.Kind == VarChar && t.Length == MaxLength:
			return "STRING"
		case t.Kind == VarBinary && t.Length == MaxLength:
			return "BYTES"
		}
		return fmt.Sprintf("%s(%d)", t.Kind, t.Length)
	case Decimal:
		return fmt.Sprintf("DECIMAL(%d, %d)", t.Precision, t.Scale)
	case Time, Timestamp:
		return fmt.Sprintf("%s(%d)", t.Kind, t.Precision)
	case TimestampLTZ:
		return fmt.Sprintf("TIMESTAMP(%d) WITH LOCAL TIME ZONE", t.Precision)
	case Array:
		return fmt.Sprintf("ARRAY<%s>", t.Elem)
	case Vector:
		return fmt.Sprintf("VECTOR<%s, %d>", t.Elem, t.Length)
	case Map:
		return fmt.Sprintf("MAP<%s, %s>", t.Key, t.Elem)
	case Multiset:
		return fmt.Sprintf("MULTISET<%s>", t.Key)
	case Row:
		return "ROW<" + FormatFields(t.Fields) + ">"
	default:
		return t.Kind.String()
	}
}

// FormatFields returns the fields as SQL that ParseFields reads back.
func FormatFields(fields []Field) string {
	parts := make([]string, len(fields))
	for i, f := range fields {
		name := f.Name
		if name == "" || strings.ContainsFunc(name, func(r rune) bool { return !isWordRune(r) }) {
			name = quote(name, "`")
		}
		parts[i] = name + " " + f.Type.String()
		if f.Description != "" {
			parts[i] += " COMMENT " + quote(f.Description, "'")
		}
	}
	return strings.Join(parts, ", ")
}

func quote(s, mark string) string { return mark + strings.ReplaceAll(s, mark, mark+mark) + mark }

// Equal reports whether t and u are the same type. The ids, descriptions and defaults of nested
// fields play no part.
func (t Type) Equal(u Type) bool {
	return t.Kind == u.Kind && t.NotNull == u.NotNull &&
		t.Length == u.Length && t.Precision == u.Precision && t.Scale == u.Scale &&
		equalParts(t.Key, u.Key) && equalParts(t.Elem, u.Elem) &&
		slices.EqualFunc(t.Fields, u.Fields, func(a, b Field) bool {
			return a.Name == b.Name && a.Type.Equal(b.Type)
		})
}

func equalParts(a, b *Type) bool { return a == b || a != nil && b != nil && a.Equal(*b) }
