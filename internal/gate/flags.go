package gate

import (
	"maps"
	"strconv"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/options"
)

// Masks are feature flags: a bit for each feature that a reader, or a writer, must know.
type Masks struct{ Reader, Writer uint64 }

// Build is the features that a program knows, and so stamps on the catalogs and tables it makes.
type Build struct{ Catalog, Table Masks }

// thisBuild is the one place where a change of format adds its named bit.
var thisBuild = Build{}

// Flags is where one kind of thing keeps its masks, and the bits of them that are known.
type Flags struct {
	Known           Masks
	subject, prefix string
}

// CatalogFlags are kept in the properties of the catalog's snapshots.
func (w *Warehouse) CatalogFlags() Flags { return Flags{w.build.Catalog, "catalog", "tarn.catalog."} }

// TableFlags are kept in a table's options.
func (w *Warehouse) TableFlags() Flags { return Flags{w.build.Table, "table", "tarn."} }

func (f Flags) key(role string) string { return f.prefix + role + "-feature-flags" }

// Present reports whether stored has either mask, even one of 0.
func (f Flags) Present(stored map[string]string) bool {
	_, reader := stored[f.key("reader")]
	_, writer := stored[f.key("writer")]
	return reader || writer
}

func (f Flags) mask(stored map[string]string, role string) (uint64, error) {
	text, ok := stored[f.key(role)]
	if !ok {
		return 0, nil
	}
	mask, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return 0, errs.New(errs.Incompatible, "the %s has %s=%q, which this build cannot read as a mask; upgrade Tarn", f.subject, f.key(role), text)
	}
	return mask, nil
}

// Parse returns the stored masks. One that is not a decimal number is errs.Incompatible.
func (f Flags) Parse(stored map[string]string) (m Masks, err error) {
	if m.Reader, err = f.mask(stored, "reader"); err == nil {
		m.Writer, err = f.mask(stored, "writer")
	}
	return m, err
}

// Check returns errs.Incompatible if this access needs a bit that is not known.
func (f Flags) Check(stored map[string]string, access options.Access) error {
	if err := f.checkMask(stored, "reader", f.Known.Reader, "read"); err != nil || access != options.Write {
		return err
	}
	return f.checkMask(stored, "writer", f.Known.Writer, "change")
}

func (f Flags) checkMask(stored map[string]string, role string, known uint64, verb string) error {
	found, err := f.mask(stored, role)
	if err == nil && found&^known != 0 {
		err = errs.New(errs.Incompatible, "the %s needs features that this build lacks (%s: found %d, known %d); upgrade Tarn to %s it",
			f.subject, f.key(role), found, known, verb)
	}
	return err
}

// Stamp returns a copy of stored, which has passed Check for writing, with the known bits set.
func (f Flags) Stamp(stored map[string]string) map[string]string {
	stamped := map[string]string{}
	maps.Copy(stamped, stored)
	for role, known := range map[string]uint64{"reader": f.Known.Reader, "writer": f.Known.Writer} {
		if known != 0 {
			stamped[f.key(role)] = strconv.FormatUint(known, 10)
		}
	}
	return stamped
}
