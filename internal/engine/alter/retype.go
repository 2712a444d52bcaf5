package alter

import (
	"cmp"
	"slices"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/cast"
	"github.com/tarnlake/tarn/internal/paimon/options"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// SetType gives what is at a path another type. Stored values must stay readable and, unless
// allowLoss, as they are.
func SetType(path string, to types.Type, allowLoss bool) Change {
	return func(d *draft) error {
		p, err := d.locate(path)
		if err != nil {
			return err
		}
		from := *p.typ
		to, err := reshaped(from, to)
		if err != nil {
			return errs.New(errs.Invalid, "column %q: %w", path, err)
		}
		if slices.Contains(d.PrimaryKeys, p.column.Name) {
			to = to.Required() // as in a new table
		}
		if from.Equal(to) {
			return nil
		}
		if reason := d.againstType(p, to, allowLoss); reason != "" {
			return errs.New(errs.Invalid, "column %q cannot change from %s to %s: %s", path, from, to, reason)
		}
		if allowLoss {
			d.lossy = append(d.lossy, p.column.ID)
		}
		*p.typ = to
		return nil
	}
}

// againstType returns what forbids a change of type, whatever the values.
func (d *draft) againstType(p place, to types.Type, allowLoss bool) string {
	from := *p.typ
	ordered, computed := d.merging(p.column.ID)
	switch _, err := cast.New(from, to); {
	case d.keyRole(p) != "":
		return "it is part of " + d.keyRole(p)
	case err != nil:
		return "Paimon has no such cast"
	case d.hasData && slices.Contains(options.BucketKey(d.Options), p.column.Name) && !from.Required().Equal(to.Required()):
		return "it is part of the bucket-key, so its rows would be looked for in other buckets"
	case cast.Tightens(from, to) && d.flag("alter-column-null-to-not-null.disabled", true):
		return "NOT NULL needs the option alter-column-null-to-not-null.disabled=false"
	case d.flag("disable-explicit-type-casting", false) && cast.Explicit(from, to):
		return "the option disable-explicit-type-casting forbids it"
	case d.hasData && !allowLoss && (ordered && !cast.KeepsOrder(from, to) || computed && !cast.Widens(from.Required(), to.Required())):
		return "the versions of a key are merged by it, and could give other rows" + lossHint
	}
	return ""
}

const lossHint = "; to accept that, use --allow-loss (in Go, ForceType)"

// reshaped gives the members of a parsed type the ids of those that they succeed.
func reshaped(from, to types.Type) (types.Type, error) {
	switch {
	case from.Kind != to.Kind:
		return to, nil
	case to.Kind == types.Row && !slices.Equal(types.Names(from.Fields), types.Names(to.Fields)):
		return to, errs.New(errs.Invalid, "a ROW keeps its members %q in a change of type; add, drop or rename them one by one", types.Names(from.Fields))
	case to.Key != nil && to.Key.Equal(*from.Key):
		to.Key = from.Key
	}
	if to.Elem != nil {
		elem, err := reshaped(*from.Elem, *to.Elem)
		to.Elem = &elem
		return to, err
	}
	given := to.Fields
	to.Fields = slices.Clone(from.Fields)
	for i := range to.Fields {
		f := &to.Fields[i]
		t, err := reshaped(f.Type, given[i].Type)
		if err != nil {
			return to, err
		}
		f.Type, f.Description = t, cmp.Or(given[i].Description, f.Description)
	}
	return to, nil
}
