package meta

import (
	"math"
	"slices"

	"github.com/tarnlake/tarn/internal/paimon/types"
)

var bigInt = types.Type{Kind: types.BigInt}

// The columns that a read computes. No file stores them under these names.
var (
	RowIDField   = types.Field{ID: math.MaxInt32 - 1000, Name: "_row_id", Type: bigInt.Required()}
	CreatedField = types.Field{ID: math.MaxInt32 - 1001, Name: "_row_created_at_version", Type: bigInt}
	UpdatedField = types.Field{ID: math.MaxInt32 - 1002, Name: "_row_last_updated_at_version", Type: bigInt.Required()}

	// PositionField is a row's place in its file, from 0, counting deleted rows. Every table has it.
	PositionField = types.Field{ID: math.MaxInt32 - 1003, Name: "_position", Type: bigInt.Required()}
	// OriginField is PositionField plus, from bit 32 on, the file's place among those that are read together.
	OriginField = types.Field{ID: math.MaxInt32 - 1004, Name: "_origin", Type: bigInt.Required()}

	// LineageFields are those that a table with row tracking offers to its users.
	LineageFields = []types.Field{RowIDField, CreatedField, UpdatedField}
)

// IsLineage reports whether a field id is that of one of LineageFields.
func IsLineage(id int) bool { return types.IndexOfID(LineageFields, id) >= 0 }

// What Java stores when it rewrites rows of a table that has row tracking without data evolution.
var (
	StoredRowIDField    = types.Field{ID: math.MaxInt32 - 5, Name: "_ROW_ID", Type: bigInt}
	StoredSequenceField = types.Field{ID: SequenceField.ID, Name: SequenceField.Name, Type: bigInt}
)

// What Tarn stores in a table with data evolution. No schema or manifest names these columns, so
// Java passes over them, and a file that Java rewrites loses them.
var (
	// StoredCreatedField holds the creation versions in a file that a compaction made.
	StoredCreatedField = types.Field{ID: math.MaxInt32 - 1010, Name: "_TARN_CREATED_AT", Type: bigInt}
	// StoredUpdatedField holds the version at which the file last changed each row, or 0 where a
	// column file only repeats old values. NULL, or no such column, stands for the file's own
	// version, which the commit gives it. A row's version is the highest over its files.
	StoredUpdatedField = types.Field{ID: math.MaxInt32 - 1011, Name: "_TARN_UPDATED_AT", Type: bigInt}
)

// ReadableFields returns the columns of a table, with LineageFields if it tracks rows.
func (s *Schema) ReadableFields(rowTracking bool) []types.Field {
	if !rowTracking {
		return s.Fields
	}
	shadowed := func(f types.Field) bool { return types.IndexOf(s.Fields, f.Name) >= 0 }
	return slices.Concat(s.Fields, slices.DeleteFunc(slices.Clone(LineageFields), shadowed))
}
