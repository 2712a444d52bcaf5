package options

import (
	"maps"
	"strings"

	"github.com/tarnlake/tarn/internal/errs"
)

// The options of Tarn's Iceberg view.
const (
	IcebergMode    = "tarn.iceberg.mode"
	IcebergHistory = "tarn.iceberg.history"
)

// The values of IcebergMode.
const (
	PositionDeletes = "position-deletes"
	PuffinVectors   = "deletion-vectors"
	NoDeletes       = "no-deletes"
	NoView          = "off"
)

// Iceberg holds the options of the Iceberg view.
type Iceberg struct {
	Mode    string // empty if the view is published only on demand
	History int    // the snapshots that it keeps, besides those of tags
}

// HasIceberg reports whether every commit is to be published.
func HasIceberg(stored map[string]string) bool {
	return stored[IcebergMode] != "" && !strings.EqualFold(stored[IcebergMode], NoView)
}

// WithIceberg returns a copy of the options with the view on.
func WithIceberg(given map[string]string) (map[string]string, error) {
	all := map[string]string{IcebergMode: PositionDeletes}
	if maps.Copy(all, given); !HasIceberg(all) {
		return nil, errs.New(errs.Invalid, "an Iceberg view cannot have %s=%s", IcebergMode, all[IcebergMode])
	}
	return all, nil
}

func parseIceberg(r *reader) Iceberg {
	return Iceberg{Mode: get(r, parseWord, "", IcebergMode), History: get(r, intFrom(1), 100, IcebergHistory)}
}
