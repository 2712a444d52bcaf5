package tarn

import "github.com/tarnlake/tarn/internal/conform"

// RowKindColumn is a column that no table has but any written batch or struct may, to say what each
// row does. It holds a [RowKind], its name, or Paimon's "+I", "-U", "+U" or "-D". Without it every
// row is an Insert.
const RowKindColumn = "_row_kind"

// ChangeTypeColumn is the column that [Table.Changes] adds. It holds the name of a [RowKind], and can
// be read into a struct field of that type or into a string.
const ChangeTypeColumn = "_change_type"

// RowKind says what a row does to its key, in [RowKindColumn] and [ChangeTypeColumn]. It is a plain
// value.
type RowKind int8

// Insert and UpdateAfter set the row of a key, whether or not it has one. UpdateBefore and Delete
// remove it, and need only the key's columns; a table without a key refuses them.
const (
	Insert RowKind = iota
	UpdateBefore
	UpdateAfter
	Delete
)

// String returns the kind's name: "insert", "update_before", "update_after" or "delete".
func (k RowKind) String() string { return conform.KindName(int8(k)) }
