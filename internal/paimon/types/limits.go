package types

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
)

const (
	// Each column costs a buffer in a writer and a page in a reader, whatever the budget.
	maxColumns = 1 << 14
	// Even a NULL vector takes its whole length in memory.
	maxVectorLength = 1 << 16
)

// CheckLimits refuses columns that Paimon allows but that Tarn does not give a table.
func CheckLimits(fields []Field) error {
	columns := 0
	for _, f := range fields {
		if f.Type.depth() > maxDepth { // parts that each pass can be put together
			return fmt.Errorf("column %q: %w", f.Name, errTooDeep)
		}
		if longest := f.Type.longestVector(); longest > maxVectorLength {
			return fmt.Errorf("column %q has a VECTOR of %d elements, and the limit is %d", f.Name, longest, maxVectorLength)
		}
		columns += f.Type.Leaves()
	}
	if columns > maxColumns {
		return fmt.Errorf("the table would have %d columns, counting nested ones, and the limit is %d", columns, maxColumns)
	}
	return nil
}

// Leaves returns how many columns t takes in a Parquet file.
func (t Type) Leaves() (n int) {
	for part := range t.Parts() {
		n += part.Leaves()
	}
	return max(n, 1)
}

func (t Type) longestVector() (longest int) {
	if t.Kind == Vector {
		return t.Length
	}
	for part := range t.Parts() {
		longest = max(longest, part.longestVector())
	}
	return longest
}

// VectorBytes returns the memory that a row's vectors take even when they are NULL, and so take
// none in a file.
func VectorBytes(fields ...Field) (total int) {
	for _, f := range fields {
		if t := f.Type; t.Kind == Vector {
			total += (t.Length*t.Elem.Arrow().(arrow.FixedWidthDataType).BitWidth() + 7) / 8
		} else {
			total += VectorBytes(t.Fields...)
		}
	}
	return total
}
