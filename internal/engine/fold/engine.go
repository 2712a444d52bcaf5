package fold

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/merge"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// step is what one version does to one column's result. Its bits take effect in this order.
type step uint8

const (
	start   step = 1 << iota // a new key: the result is NULL
	load                     // the result becomes the version's value, whatever the function
	add                      // the version is newer than the result
	addLate                  // the version is older than the result, by its sequence group
	retract
)

type engine struct {
	rules   *meta.MergeRules
	layout  merge.Layout
	columns []*aggregate // nil for the kind
	groups  []group
	// Of the key that the last fold ended with.
	inserted bool
}

// group is a sequence group. Its order is nil if none of its columns is read.
type group struct {
	*meta.SequenceGroup
	order   []int // in the layout
	current int   // the version whose order the result has, or -1
	steps   []step
}

func newEngine(schema *meta.Schema, rules *meta.MergeRules, layout merge.Layout) *engine {
	e := &engine{rules: rules, layout: layout, columns: make([]*aggregate, len(layout.Fields))}
	for i := range rules.Groups {
		g := group{SequenceGroup: &rules.Groups[i]}
		for _, f := range g.Order {
			g.order = append(g.order, types.IndexOfID(layout.Fields, f.ID))
		}
		if slices.Contains(g.order, -1) {
			g.order = nil
		}
		e.groups = append(e.groups, g)
	}
	for i, f := range layout.Fields {
		a := &aggregate{field: f}
		var given bool
		a.Function, given = rules.Functions[f.ID]
		switch a.group, a.orders = rules.GroupOf(f.ID); {
		case i == layout.Kind:
			continue
		case i == layout.Sequence || slices.Contains(schema.PrimaryKeys, f.Name):
			a.Name, a.always = "primary-key", true
		case a.orders:
			a.Name = "primary-key"
		case !given && a.group >= 0:
			a.Name, a.replaced = "last_value", true
		case !given:
			a.Name = "last_non_null_value"
		}
		e.columns[i] = a
	}
	return e
}

func (e *engine) fold(v versions) (column.Batch, error) {
	if e.rules.Engine == meta.Deduplicate || e.rules.Engine == meta.FirstRow {
		return e.choose(v)
	}
	steps, kinds, err := e.plan(v)
	if err != nil {
		return column.Batch{}, err
	}
	out := column.Batch{Columns: make([]arrow.Array, len(e.columns)), Rows: len(v.ends)}
	out.Columns[e.layout.Kind] = column.FromValues(arrow.PrimitiveTypes.Int8, kinds)
	for i, a := range e.columns {
		if a == nil {
			continue
		}
		own := steps
		if a.group >= 0 {
			own = e.groups[a.group].steps
		}
		if out.Columns[i], err = a.fold(v.Columns[i], v.ends, own); err != nil {
			return column.Batch{}, fmt.Errorf("aggregate column %q by %s: %w", a.field.Name, a.Name, err)
		}
	}
	return out, nil
}

// choose serves the engines whose result is one of the versions.
func (e *engine) choose(v versions) (column.Batch, error) {
	spans, from := make([]column.Span, len(v.ends)), 0
	for i, end := range v.ends {
		if spans[i] = (column.Span{Row: int32(end - 1), Len: 1}); e.rules.Engine == meta.FirstRow {
			spans[i].Row = int32(from)
		}
		from = end
	}
	return column.GatherBatch([]column.Batch{v.Batch}, spans), CheckKinds(e.rules, column.Values[int8](v.Columns[e.layout.Kind].Data()))
}

// plan returns the steps of the columns outside any group, and each result's kind. It leaves those
// of each group in the group.
func (e *engine) plan(v versions) (steps []step, results []int8, err error) {
	kinds := column.Values[int8](v.Columns[e.layout.Kind].Data())
	steps, results = make([]step, v.Rows), make([]int8, len(v.ends))
	for i := range e.groups {
		e.groups[i].steps = make([]step, v.Rows)
	}
	row := 0
	for key, end := range v.ends {
		for first := row; row < end; row++ {
			var s step
			if row == first && (row > 0 || !v.resumes) {
				s, e.inserted = start, false
			}
			removed := false
			switch kind := kinds[row]; {
			case row == first && s != start:
				s = load
				e.reload(row, s)
			case e.rules.Engine == meta.Aggregation:
				s, removed = e.aggregate(s, kind)
			default:
				if s, removed, err = e.update(v, row, s, kind); err != nil {
					return nil, nil, err
				}
			}
			if steps[row], results[key] = s, merge.Insert; removed || !e.inserted {
				results[key] = merge.Delete
			}
		}
	}
	return steps, results, nil
}

func (e *engine) aggregate(s step, kind int8) (_ step, removed bool) {
	e.inserted = true // retractions alone make a row too
	switch {
	case kind == merge.Delete && e.rules.RemoveOnDelete:
		return s | load, true
	case merge.IsRetraction(kind):
		return s | retract, false
	}
	return s | add, false
}

// update plans one version of a partial update.
func (e *engine) update(v versions, row int, s step, kind int8) (_ step, removed bool, err error) {
	retraction := merge.IsRetraction(kind)
	if retraction && s == start {
		s |= load
	}
	e.reload(row, s)
	if retraction && len(e.groups) == 0 && !e.rules.RemoveOnDelete {
		return 0, false, CheckKinds(e.rules, []int8{kind})
	}
	removed = kind == merge.Delete && e.rules.RemoveOnDelete
	for i := range e.groups {
		g := &e.groups[i]
		if !slices.ContainsFunc(g.order, func(c int) bool { return v.Columns[c].IsValid(row) }) {
			continue
		}
		newer := g.current < 0 || compareRows(v.Columns, g.order, row, g.current) >= 0
		if newer {
			g.current, removed = row, removed || g.RemoveOnDelete && kind == merge.Delete
		} else {
			g.steps[row] |= addLate
		}
		if retraction {
			g.steps[row] |= retract
		} else if newer {
			g.steps[row] |= add
		}
	}
	switch {
	case removed:
		s |= load
		e.reload(row, s)
	case !retraction:
		s, e.inserted = s|add, true
	}
	return s, removed, nil
}

// reload gives every group a step that the whole row takes.
func (e *engine) reload(row int, s step) {
	for i := range e.groups {
		g := &e.groups[i]
		if g.steps[row] = s; s&load != 0 {
			g.current = row
		} else if s&start != 0 {
			g.current = -1
		}
	}
}

func compareRows(columns []arrow.Array, by []int, a, b int) int {
	for _, c := range by {
		if order := types.Compare(types.ValueAt(columns[c], a), types.ValueAt(columns[c], b)); order != 0 {
			return order
		}
	}
	return 0
}

// CheckKinds refuses retractions that the engine could not merge. A writer asks first, or one such
// row would make its key unreadable.
func CheckKinds(rules *meta.MergeRules, kinds []int8) error {
	if merge.CountRetractions(kinds) == 0 || rules.Engine == meta.Deduplicate {
		return nil
	}
	switch {
	case rules.Engine == meta.FirstRow:
		return errs.New(errs.Invalid, "merge-engine=first-row takes no deletes; the option ignore-delete drops them")
	case rules.Engine == meta.PartialUpdate && len(rules.Groups) == 0 && !rules.RemoveOnDelete:
		return errs.New(errs.Invalid, "merge-engine=partial-update takes no deletes without sequence groups, partial-update.remove-record-on-delete or ignore-delete")
	case rules.RemoveOnDelete && (rules.Engine == meta.PartialUpdate || !slices.Contains(kinds, merge.UpdateBefore)):
		return nil
	}
	for _, fn := range rules.Functions {
		if !fn.Retracts() {
			return errNoRetraction(fn)
		}
	}
	return nil
}

func errNoRetraction(fn meta.Function) error {
	return errs.New(errs.Invalid, "the aggregate function %s cannot take a row back; the option fields.COLUMN.ignore-retract passes over such rows", fn.Name)
}

func (e *engine) checkNotNull(b column.Batch) error {
	for i, f := range e.layout.Fields {
		if f.Type.NotNull && b.Columns[i].NullN() > 0 {
			return errs.New(errs.Invalid, "merging the versions of a key makes the NOT NULL column %q NULL", f.Name)
		}
	}
	return nil
}
