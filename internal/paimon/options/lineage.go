package options

import (
	"maps"
	"slices"
	"strings"

	"github.com/tarnlake/tarn/internal/errs"
)

// lineageKeys are the options that together make a table with lineage.
var lineageKeys = []string{"row-tracking.enabled", "data-evolution.enabled", "deletion-vectors.enabled"}

// HasLineage reports whether all the options of lineage are on.
func HasLineage(stored map[string]string) bool {
	return !slices.ContainsFunc(lineageKeys, func(key string) bool { return !strings.EqualFold(stored[key], "true") })
}

// WithLineage returns a copy of the options with those of lineage on.
func WithLineage(given map[string]string) (map[string]string, error) {
	all := map[string]string{}
	for _, key := range lineageKeys {
		if value, ok := given[key]; ok && !strings.EqualFold(value, "true") {
			return nil, errs.New(errs.Invalid, "lineage needs the option %s to be true", key)
		}
		all[key] = "true"
	}
	maps.Copy(all, given)
	return all, nil
}
