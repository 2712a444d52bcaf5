package alter

import (
	"slices"
	"strings"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/suggest"
)

// place is a column, a member of a ROW, or the elements of an ARRAY or a MAP. It points into copies
// that only the draft holds, so it may be written through.
type place struct {
	path   []string
	column *types.Field // at the top
	typ    *types.Type
	among  *[]types.Field // nil for elements
	index  int
}

func (p place) nested() bool { return len(p.path) > 1 }

// elementNames are Java's, for the step of a path that enters an ARRAY or a MAP.
var elementNames = map[types.Kind]string{types.Array: "element", types.Map: "value"}

// locate follows a path such as "stops.element.city".
func (d *draft) locate(path string) (p place, err error) {
	fields := &d.Fields
	for rest := path; ; {
		var step string
		if fields != nil {
			*fields = slices.Clone(*fields)
			if p.among, p.index = fields, firstStep(*fields, rest); p.index < 0 {
				step, _, _ = strings.Cut(rest, ".")
				return p, errs.New(errs.Invalid, "no column %q%s", path, suggest.Hint(step, types.Names(*fields)))
			}
			f := &(*fields)[p.index]
			if step, p.typ = f.Name, &f.Type; p.column == nil {
				p.column = f
			}
		} else {
			switch step = elementNames[p.typ.Kind]; {
			case step == "":
				return p, errs.New(errs.Invalid, "no column %q: %s is of type %s", path, strings.Join(p.path, "."), p.typ)
			case !startsWith(rest, step):
				return p, errs.New(errs.Invalid, "no column %q: what this %s holds is called %s.%s", path, p.typ.Kind, strings.Join(p.path, "."), step)
			}
			p.typ.Elem = new(*p.typ.Elem)
			p.among, p.typ = nil, p.typ.Elem
		}
		if p.path = append(p.path, step); rest == step {
			return p, nil
		}
		if rest, fields = rest[len(step)+1:], nil; p.typ.Kind == types.Row {
			fields = &p.typ.Fields
		}
	}
}

func startsWith(path, step string) bool { return path == step || strings.HasPrefix(path, step+".") }

// firstStep prefers the longest name, as a name may have dots of its own.
func firstStep(fields []types.Field, path string) int {
	best := -1
	for i, f := range fields {
		if startsWith(path, f.Name) && (best < 0 || len(f.Name) > len(fields[best].Name)) {
			best = i
		}
	}
	return best
}

// locateField is locate for what has a name of its own.
func (d *draft) locateField(path string) (place, error) {
	p, err := d.locate(path)
	if err == nil && p.among == nil {
		err = errs.New(errs.Invalid, "%s is what an ARRAY or a MAP holds, so only its type can change", path)
	}
	return p, err
}
