package read

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/expr"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// columnSet is the columns that a task loads, each once.
type columnSet []types.Field

// add returns the positions of the fields, adding those that are new.
func (c *columnSet) add(fields ...types.Field) []int {
	positions := make([]int, len(fields))
	highest := -1
	for i := range *c {
		highest = max(highest, (*c)[i].ID)
	}
	for i, f := range fields {
		if positions[i] = i; i >= len(*c) || (*c)[i].ID != f.ID {
			positions[i] = c.place(f, &highest)
		}
	}
	return positions
}

// place is add for one field. Ids mostly ascend, so the highest yet spares a wide table the search.
func (c *columnSet) place(f types.Field, highest *int) int {
	if f.ID > *highest {
		*highest = f.ID
	} else if at := types.IndexOfID(*c, f.ID); at >= 0 {
		return at
	}
	*c = append(*c, f)
	return len(*c) - 1
}

// match returns the bitmap of the rows that pass a filter.
func (c columnSet) match(filter *expr.Predicate, b column.Batch) []byte {
	return filter.Select(b.Rows, func(id int) arrow.Array { return b.Columns[types.IndexOfID(c, id)] })
}
