package iceberg

import (
	"reflect"
	"slices"

	"github.com/tarnlake/tarn/internal/paimon/cast"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// rulesOf returns nil for a table without a key, and for rules that the gate would have refused.
func rulesOf(s *meta.Schema) *meta.MergeRules {
	if !s.Keyed() {
		return nil
	}
	rules, _ := s.MergeRules()
	return rules
}

// folds reports whether a key's row may be none of its versions.
func folds(rules *meta.MergeRules) bool {
	return rules != nil && rules.Engine != meta.Deduplicate && rules.Engine != meta.FirstRow
}

// readsAlike reports whether two schemas give the same rows of the same files.
func readsAlike(a, b *meta.Schema) bool {
	return a.ID == b.ID || reflect.DeepEqual(a.Fields, b.Fields) && reflect.DeepEqual(rulesOf(a), rulesOf(b))
}

// carriesOver reports whether the view's files for one schema are right for a later one.
func carriesOver(from, to *meta.Schema) bool {
	if readsAlike(from, to) {
		return true
	}
	rules := rulesOf(to)
	return !folds(rules) && reflect.DeepEqual(rulesOf(from), rules) && fieldsAlike(from.Fields, to.Fields, func(a, b types.Type) bool { return a.Equal(b) })
}

// fieldsAlike compares the scalars of the fields that both lists have.
func fieldsAlike(from, to []types.Field, scalars func(from, to types.Type) bool) bool {
	return !slices.ContainsFunc(to, func(f types.Field) bool {
		at := types.IndexOfID(from, f.ID)
		return at >= 0 && !typesAlike(from[at].Type, f.Type, scalars)
	})
}

func typesAlike(from, to types.Type, scalars func(from, to types.Type) bool) bool {
	switch {
	case to.NotNull && !from.NotNull:
		return false
	case from.Scalar() || to.Scalar():
		return from.Scalar() && to.Scalar() && scalars(from.Required(), to.Required())
	case from.Kind != to.Kind || from.Length != to.Length:
		return false
	case to.Kind == types.Row:
		// Whether a row is NULL is read from its members, so one that is stored must be wanted.
		kept := !slices.ContainsFunc(from.Fields, func(f types.Field) bool { return types.IndexOfID(to.Fields, f.ID) < 0 })
		return kept && fieldsAlike(from.Fields, to.Fields, scalars)
	}
	return (to.Key == nil || typesAlike(*from.Key, *to.Key, scalars)) && typesAlike(*from.Elem, *to.Elem, scalars)
}

// promotes reports whether Iceberg's readers bring stored values to another type as Paimon does.
func promotes(from, to types.Type) bool {
	if from.Kind == types.Decimal { // some fail where the physical type would differ
		return from.Equal(to) || cast.KeepsValues(from, to) && to.Precision <= 18 && (from.Precision <= 9) == (to.Precision <= 9)
	}
	return cast.KeepsValues(from, to)
}
