package meta

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/suggest"
)

// The values of the option merge-engine.
const (
	Deduplicate   = "deduplicate"
	FirstRow      = "first-row"
	PartialUpdate = "partial-update"
	Aggregation   = "aggregation"
)

// MergeRules is how a keyed table's options make one row of the versions of a key.
type MergeRules struct {
	Engine         string
	Order          []types.Field // sequence.field; ties go by sequence number
	Descending     bool
	RemoveOnDelete bool
	Groups         []SequenceGroup
	Functions      map[int]Function // by field id; a column without one takes its last value that is not NULL
}

// SequenceGroup is columns that a partial update replaces together, if its Order is not below theirs.
type SequenceGroup struct {
	Order, Columns []types.Field
	RemoveOnDelete bool
}

// Function aggregates one column.
type Function struct {
	Name                    string
	IgnoreRetract, Distinct bool
	Delimiter               string
	Limit                   int
	// Positions among the members of the rows in an array or a map.
	NestedKey, NestedOrder []int
	NullKeys               string // merge, ignore or error
}

// Plain reports whether the version with the highest sequence number simply wins.
func (r *MergeRules) Plain() bool { return r.Engine == Deduplicate && len(r.Order) == 0 }

// KeepsRetractions reports whether a delete must outlive all older rows, because it bears on later
// ones: they may be older by a sequence field, or be what it takes back from a sum.
func (r *MergeRules) KeepsRetractions() bool {
	return len(r.Order)+len(r.Groups) > 0 || r.Engine == Aggregation && !r.RemoveOnDelete
}

// FoldsRetractionsEarly reports whether newer versions that include a retraction can be merged
// without the older ones. Otherwise their result would forget what it takes from those.
func (r *MergeRules) FoldsRetractionsEarly() bool {
	if r.Engine != Aggregation || r.RemoveOnDelete {
		return r.Engine == Deduplicate || r.Engine == FirstRow
	}
	for _, f := range r.Functions {
		if f.Name != "sum" {
			return false
		}
	}
	return true
}

// rulesReader keeps the first error of a series of reads.
type rulesReader struct {
	*Schema
	err error
}

func (r *rulesReader) fail(kind error, format string, args ...any) {
	r.err = cmp.Or(r.err, errs.New(kind, format, args...))
}

func (r *rulesReader) flag(option string) bool { return strings.EqualFold(r.Options[option], "true") }

func (r *rulesReader) word(option, otherwise string) string {
	return strings.ToLower(cmp.Or(r.Options[option], otherwise))
}

// positions finds the names of a list, which an option gave, among fields.
func (r *rulesReader) positions(option, list string, fields []types.Field) (at []int) {
	for name := range strings.FieldsFuncSeq(list, func(c rune) bool { return c == ',' }) {
		i := types.IndexOf(fields, strings.TrimSpace(name))
		switch {
		case i < 0:
			r.fail(errs.Invalid, "option %s: no column %q%s", option, name, suggest.Hint(name, types.Names(fields)))
		case slices.Contains(at, i):
			r.fail(errs.Invalid, "option %s: column %q is named twice", option, name)
		default:
			at = append(at, i)
		}
	}
	return at
}

func (r *rulesReader) columns(option, list string, ordered bool) (fields []types.Field) {
	for _, i := range r.positions(option, list, r.Fields) {
		if fields = append(fields, r.Fields[i]); ordered && !r.Fields[i].Type.Scalar() {
			r.fail(errs.Unsupported, "option %s: ordering by a column of type %s is not supported", option, r.Fields[i].Type.Kind)
		}
	}
	return fields
}

// MergeRules reads the options of a keyed table. Those that Java would reject are errs.Invalid.
func (s *Schema) MergeRules() (*MergeRules, error) {
	r := &rulesReader{Schema: s}
	m := &MergeRules{
		Engine: r.word("merge-engine", Deduplicate), Functions: map[int]Function{},
		Order:      r.columns("sequence.field", s.Options["sequence.field"], true),
		Descending: r.word("sequence.field.sort-order", "") == "descending",
	}
	switch m.Engine {
	case FirstRow:
		if len(m.Order) > 0 {
			r.fail(errs.Invalid, "option sequence.field cannot be used with merge-engine=first-row")
		}
	case PartialUpdate:
		r.readGroups(m)
	case Aggregation:
		m.RemoveOnDelete = r.flag("aggregation.remove-record-on-delete")
	}
	if m.Engine == PartialUpdate || m.Engine == Aggregation {
		for _, f := range s.Fields {
			r.readFunction(m, f)
		}
	}
	return m, r.err
}

func (r *rulesReader) readGroups(m *MergeRules) {
	const onDelete, onGroup = "partial-update.remove-record-on-delete", "partial-update.remove-record-on-sequence-group"
	m.RemoveOnDelete = r.flag(onDelete)
	removing := r.columns(onGroup, r.Options[onGroup], true)
	grouped := slices.Clone(r.PrimaryKeys)
	for _, option := range slices.Sorted(maps.Keys(r.Options)) {
		order, ok := strings.CutSuffix(option, ".sequence-group")
		if order, isField := strings.CutPrefix(order, "fields."); ok && isField {
			g := SequenceGroup{Order: r.columns(option, order, true), Columns: r.columns(option, r.Options[option], false)}
			g.Columns = slices.DeleteFunc(g.Columns, func(f types.Field) bool { return types.IndexOfID(g.Order, f.ID) >= 0 })
			for _, f := range slices.Concat(g.Order, g.Columns) {
				if slices.Contains(grouped, f.Name) {
					r.fail(errs.Invalid, "option %s: column %q is part of the key or of another group", option, f.Name)
				}
				grouped = append(grouped, f.Name)
			}
			before := len(removing)
			removing = slices.DeleteFunc(removing, func(f types.Field) bool { return types.IndexOfID(g.Order, f.ID) >= 0 })
			g.RemoveOnDelete = len(removing) < before
			m.Groups = append(m.Groups, g)
		}
	}
	switch {
	case len(removing) > 0:
		r.fail(errs.Invalid, "option %s: column %q orders no sequence group", onGroup, removing[0].Name)
	case m.RemoveOnDelete && len(m.Groups) > 0:
		r.fail(errs.Invalid, "option %s cannot be used with sequence groups", onDelete)
	case (m.RemoveOnDelete || r.Options[onGroup] != "") && (r.flag("ignore-delete") || r.flag("partial-update.ignore-delete")):
		r.fail(errs.Invalid, "option ignore-delete cannot be used with options that remove a row on a delete")
	}
}

// GroupOf returns the position of the sequence group that has a column, or -1, and whether the
// column orders it.
func (r *MergeRules) GroupOf(id int) (group int, orders bool) {
	for i, g := range r.Groups {
		if orders = types.IndexOfID(g.Order, id) >= 0; orders || types.IndexOfID(g.Columns, id) >= 0 {
			return i, orders
		}
	}
	return -1, false
}

func (r *rulesReader) readFunction(m *MergeRules, f types.Field) {
	prefix := "fields." + f.Name + "."
	name := cmp.Or(r.Options[prefix+"aggregate-function"], r.Options["fields.default-aggregate-function"])
	switch group, orders := m.GroupOf(f.ID); {
	case orders, slices.Contains(r.PrimaryKeys, f.Name):
		return
	case m.Engine == Aggregation && types.IndexOfID(m.Order, f.ID) >= 0:
		name = "last_value"
	case m.Engine == Aggregation:
		name = cmp.Or(name, "last_non_null_value")
	case name == "":
		return
	case group < 0 && name != "last_non_null_value":
		r.fail(errs.Invalid, "column %q needs a sequence group to be aggregated by %s in a partial update", f.Name, name)
	}
	fn := Function{
		Name: name, IgnoreRetract: r.flag(prefix + "ignore-retract"), Distinct: r.flag(prefix + "distinct"), Delimiter: ",",
		Limit: math.MaxInt32, NullKeys: r.word(prefix+"nested-key-null-strategy", "merge"),
	}
	if delimiter, ok := r.Options[prefix+"list-agg-delimiter"]; ok {
		fn.Delimiter = delimiter
	}
	if limit, err := strconv.Atoi(r.Options[prefix+"count-limit"]); err == nil {
		fn.Limit = limit
	}
	if fits, known := functionTypes[name]; name == "hll_sketch" || name == "theta_sketch" {
		r.fail(errs.Unsupported, "column %q: the aggregate function %s is not supported", f.Name, name)
	} else if !known {
		r.fail(errs.Unsupported, "column %q: the aggregate function %q is not supported; Tarn has %s", f.Name, name, strings.Join(slices.Sorted(maps.Keys(functionTypes)), ", "))
	} else if !fits(f.Type) {
		r.fail(errs.Invalid, "column %q of type %s cannot be aggregated by %s", f.Name, f.Type, name)
	} else if f.Type.Elem != nil {
		r.readNested(&fn, prefix, f.Type.Elem.Fields)
	}
	if fn.IgnoreRetract && m.RemoveOnDelete && m.Engine == Aggregation {
		r.fail(errs.Invalid, "option %signore-retract cannot be used with aggregation.remove-record-on-delete", prefix)
	}
	m.Functions[f.ID] = fn
}

func (r *rulesReader) readNested(fn *Function, prefix string, members []types.Field) {
	listed := func(option string) []int { return r.positions(prefix+option, r.Options[prefix+option], members) }
	switch fn.Name {
	case "nested_update", "nested_partial_update":
		fn.NestedKey, fn.NestedOrder = listed("nested-key"), listed("nested-sequence-field")
		if len(fn.NestedKey) == 0 && (len(fn.NestedOrder) > 0 || fn.Name == "nested_partial_update") {
			r.fail(errs.Invalid, "the aggregate function %s needs the option %snested-key here", fn.Name, prefix)
		}
	case "merge_map_with_keytime":
		if fn.NestedOrder = append(listed("ts-field"), len(members)-1)[:1]; !members[fn.NestedOrder[0]].Type.IsText() {
			r.fail(errs.Invalid, "option %sts-field: the member %q is not text", prefix, members[fn.NestedOrder[0]].Name)
		}
	}
	for _, i := range fn.NestedOrder {
		if !members[i].Type.Scalar() {
			r.fail(errs.Unsupported, "option %snested-sequence-field: ordering by a member of type %s is not supported", prefix, members[i].Type.Kind)
		}
	}
}

func anyType(types.Type) bool { return true }

func ofKind(kinds ...types.Kind) func(types.Type) bool {
	return func(t types.Type) bool { return slices.Contains(kinds, t.Kind) }
}

func isRows(t types.Type) bool { return t.Kind == types.Array && t.Elem.Kind == types.Row }

var isNumber = ofKind(types.TinyInt, types.SmallInt, types.Int, types.BigInt, types.Float, types.Double, types.Decimal)

// functionTypes holds the aggregate functions, with the types that each takes.
var functionTypes = map[string]func(types.Type) bool{
	"first_value": anyType, "first_non_null_value": anyType, "first_not_null_value": anyType,
	"last_value": anyType, "last_non_null_value": anyType, "primary-key": anyType,
	"min": types.Type.Scalar, "max": types.Type.Scalar, "sum": isNumber, "product": isNumber,
	"bool_and": ofKind(types.Boolean), "bool_or": ofKind(types.Boolean),
	"rbm32": ofKind(types.VarBinary), "rbm64": ofKind(types.VarBinary),
	"collect": ofKind(types.Array), "merge_map": ofKind(types.Map), "nested_update": isRows, "nested_partial_update": isRows,
	"listagg":                func(t types.Type) bool { return t.Kind == types.VarChar && t.Length == types.MaxLength },
	"merge_map_with_keytime": func(t types.Type) bool { return t.Kind == types.Map && len(t.Elem.Fields) >= 2 },
}

// Retracts reports whether the function can take a retraction.
func (f Function) Retracts() bool {
	return f.IgnoreRetract || slices.Contains([]string{
		"sum", "product", "last_value", "last_non_null_value", "primary-key", "collect", "merge_map", "nested_update",
	}, f.Name)
}
