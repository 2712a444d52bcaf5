package catalog

import (
	"maps"
	"slices"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// CheckAltered holds a table's next schema to the rules for a new one. Options that it has from the
// last are not questioned, as another engine may have stored them.
func CheckAltered(last, next *meta.Schema) error {
	changed := *next
	changed.Options = maps.Clone(next.Options)
	maps.DeleteFunc(changed.Options, func(key, value string) bool {
		stored, ok := last.Options[key]
		return ok && stored == value
	})
	err := checkKeys(next)
	added := slices.DeleteFunc(slices.Clone(next.Fields), func(f types.Field) bool { return f.ID <= last.HighestFieldID })
	if err == nil && len(added) > 0 {
		err = checkColumns(&meta.Schema{Fields: added})
	}
	if err == nil {
		err = checkBuckets(next)
	}
	if err == nil {
		err = checkOptionsFit(&changed)
	}
	if err != nil {
		return errs.New(errs.Invalid, "%w", err)
	}
	return nil
}
