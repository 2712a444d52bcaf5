package catalog

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/iceberg/ledger"
	"github.com/tarnlake/tarn/internal/iceberg/spec"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/options"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// CheckAltered holds a table's next schema to the rules for a new one. Options that it has from the
// last are questioned only if they fitted that, as another engine may have stored them.
func CheckAltered(last, next *meta.Schema) error {
	changed := *next
	changed.Options = maps.Clone(next.Options)
	maps.DeleteFunc(changed.Options, func(key, value string) bool {
		stored, ok := last.Options[key]
		return ok && stored == value && (misfit(next, key, value) == "" || misfit(last, key, value) != "")
	})
	err := checkKeys(next)
	altered := slices.DeleteFunc(slices.Clone(next.Fields), func(f types.Field) bool {
		at := types.IndexOfID(last.Fields, f.ID)
		return at >= 0 && last.Fields[at].Name == f.Name && last.Fields[at].Type.Equal(f.Type)
	})
	if err == nil && len(altered) > 0 {
		err = checkColumns(&meta.Schema{Fields: altered})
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
	return checkIceberg(next)
}

// checkIceberg refuses a table that its Iceberg view could not show.
func checkIceberg(s *meta.Schema) error {
	if !options.HasIceberg(s.Options) {
		return nil
	}
	_, _, err := spec.SchemaOf(s.ID, s.Fields, spec.FormatVersion(strings.ToLower(s.Options[options.IcebergMode])))
	return cmp.Or(err, ledger.CheckRoom(s.Options["data-file.path-directory"]))
}
