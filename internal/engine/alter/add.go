package alter

import (
	"slices"
	"strings"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// AddColumns appends columns, which get fresh ids. The rows that are already there have NULL in them.
func AddColumns(fields []types.Field) Change {
	return func(d *draft) error {
		var numbered []types.Field
		numbered, d.HighestFieldID = types.Number(fields, d.HighestFieldID+1)
		for _, f := range numbered {
			if i := slices.IndexFunc(d.Fields, func(other types.Field) bool { return strings.EqualFold(other.Name, f.Name) }); i >= 0 {
				return errs.New(errs.Invalid, "there is already a column %q", d.Fields[i].Name)
			}
			if f.Type.NotNull {
				return errs.New(errs.Invalid, "the new column %q cannot be NOT NULL", f.Name)
			}
			d.Fields = append(slices.Clip(d.Fields), f)
		}
		return nil
	}
}
