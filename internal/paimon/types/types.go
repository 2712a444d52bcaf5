// Package types models Paimon's data types, their Arrow forms, and single values of them.
package types

import (
	"iter"
	"slices"
)

// Kind is a type without its parameters.
type Kind uint8

// The kinds of Paimon 2.0. Variant and Blob can be described but hold no data that Tarn reads.
const (
	Boolean Kind = iota + 1
	TinyInt
	SmallInt
	Int
	BigInt
	Float
	Double
	Decimal
	Char
	VarChar
	Binary
	VarBinary
	Date
	Time
	Timestamp
	TimestampLTZ
	Array
	Vector
	Map
	Multiset
	Row
	Variant
	Blob
)

// MaxLength is the length of STRING and BYTES.
const MaxLength = 1<<31 - 1

// Type is a Paimon data type. Its parts are shared and never changed.
type Type struct {
	Kind      Kind
	NotNull   bool
	Length    int     // Char, VarChar, Binary, VarBinary, Vector
	Precision int     // Decimal, Time, Timestamp, TimestampLTZ
	Scale     int     // Decimal
	Key       *Type   // Map; the element of a Multiset
	Elem      *Type   // Array, Vector; the value of a Map; INT NOT NULL for a Multiset
	Fields    []Field // Row
}

// The types of unbounded text and bytes.
var (
	String = Type{Kind: VarChar, Length: MaxLength}
	Bytes  = Type{Kind: VarBinary, Length: MaxLength}
)

// Field is a column, or a member of a Row. Its ID outlives renames.
type Field struct {
	ID          int
	Name        string
	Type        Type
	Description string
	Default     *string // Paimon's defaultValue, as stored
}

// Required returns t as NOT NULL.
func (t Type) Required() Type {
	t.NotNull = true
	return t
}

// Scalar reports whether a Value can hold values of t.
func (t Type) Scalar() bool { return t.Kind <= TimestampLTZ }

// IsInteger reports whether t is TINYINT, SMALLINT, INT or BIGINT.
func (t Type) IsInteger() bool { return TinyInt <= t.Kind && t.Kind <= BigInt }

// IsFloat reports whether t is FLOAT or DOUBLE.
func (t Type) IsFloat() bool { return t.Kind == Float || t.Kind == Double }

// IsTimestamp reports whether t is a timestamp, with or without a time zone.
func (t Type) IsTimestamp() bool { return t.Kind == Timestamp || t.Kind == TimestampLTZ }

// IsText reports whether t is CHAR or VARCHAR.
func (t Type) IsText() bool { return t.Kind == Char || t.Kind == VarChar }

// IsBytes reports whether t is BINARY or VARBINARY.
func (t Type) IsBytes() bool { return t.Kind == Binary || t.Kind == VarBinary }

// Parts yields the types directly inside t: a row's members, a map's key and value, or an element.
func (t Type) Parts() iter.Seq[Type] {
	return func(yield func(Type) bool) {
		for _, f := range t.Fields {
			if !yield(f.Type) {
				return
			}
		}
		for _, part := range [...]*Type{t.Key, t.Elem} {
			if part != nil && !yield(*part) {
				return
			}
		}
	}
}

// IndexOf returns the position of the field with the given name, or -1.
func IndexOf(fields []Field, name string) int {
	return slices.IndexFunc(fields, func(f Field) bool { return f.Name == name })
}

// IndexOfID returns the position of the field with the given id, or -1.
func IndexOfID(fields []Field, id int) int {
	return slices.IndexFunc(fields, func(f Field) bool { return f.ID == id })
}

// Names returns the fields' names, in order.
func Names(fields []Field) []string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.Name
	}
	return names
}
