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
		for _, f := range fields {
			if err := d.add(&d.Fields, f); err != nil {
				return err
			}
		}
		return nil
	}
}

// AddMember is AddColumns for the ROW at a path.
func AddMember(row string, f types.Field) Change {
	return func(d *draft) error {
		p, err := d.locate(row)
		if err != nil {
			return err
		}
		if step, ok := elementNames[p.typ.Kind]; ok {
			return errs.New(errs.Invalid, "%s is no ROW: what this %s holds is called %[1]s.%[3]s", row, p.typ.Kind, step)
		}
		if p.typ.Kind != types.Row {
			return errs.New(errs.Invalid, "%s is of type %s, and only a ROW has members", row, p.typ)
		}
		return d.add(&p.typ.Fields, f)
	}
}

// Grow adds those of the columns, and of their members at any depth, that the table lacks.
func Grow(fields []types.Field) Change {
	return func(d *draft) error { return d.grow(&d.Fields, fields) }
}

func (d *draft) grow(have *[]types.Field, want []types.Field) (err error) {
	*have = slices.Clone(*have)
	for _, f := range want {
		if i := indexFolded(*have, f.Name); i < 0 {
			err = d.add(have, f)
		} else {
			err = d.growType(&(*have)[i].Type, f.Type)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *draft) growType(have *types.Type, want types.Type) error {
	switch {
	case have.Kind != want.Kind:
		return nil
	case have.Kind == types.Row:
		return d.grow(&have.Fields, want.Fields)
	case elementNames[have.Kind] != "":
		have.Elem = new(*have.Elem)
		return d.growType(have.Elem, *want.Elem)
	}
	return nil
}

func (d *draft) add(to *[]types.Field, f types.Field) error {
	if err := refuseTaken(*to, f.Name); err != nil {
		return err
	}
	if f.Type.NotNull {
		return errs.New(errs.Invalid, "the new column %q cannot be NOT NULL", f.Name)
	}
	at := len(*to)
	if to == &d.Fields && d.flag("add-column-before-partition", false) && len(d.PartitionKeys) > 0 {
		at = slices.IndexFunc(d.Fields, func(f types.Field) bool { return slices.Contains(d.PartitionKeys, f.Name) })
	}
	numbered, highest := types.Number([]types.Field{f}, d.HighestFieldID+1)
	*to, d.HighestFieldID = slices.Concat((*to)[:at], numbered, (*to)[at:]), highest
	return nil
}

// indexFolded prefers the exact name to one in another case.
func indexFolded(fields []types.Field, name string) int {
	if i := types.IndexOf(fields, name); i >= 0 {
		return i
	}
	return slices.IndexFunc(fields, func(f types.Field) bool { return strings.EqualFold(f.Name, name) })
}

// refuseTaken ignores case, as most SQL engines do.
func refuseTaken(fields []types.Field, name string) error {
	if i := indexFolded(fields, name); i >= 0 {
		return errs.New(errs.Invalid, "there is already a column %q", fields[i].Name)
	}
	return nil
}
