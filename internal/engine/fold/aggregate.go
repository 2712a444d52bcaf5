package fold

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// aggregate folds one column.
type aggregate struct {
	meta.Function
	field    types.Field
	group    int  // its sequence group, or -1
	orders   bool // it orders that group
	replaced bool // it is in a group and has no function
	always   bool // it takes the last version's value, whatever the steps
	seen     bool // a first value was taken for the present key
}

// function is an aggregate function whose results are of type T. It may reuse the memory of a
// result that it is given first, and its zero T is NULL.
type function[T any] struct {
	value   func(row int) T
	add     func(result, newer T) (T, error)
	retract func(result, old T) (T, error)
	// unordered says that a late version is added as any other.
	unordered bool
}

// apply runs the steps, and calls emit with each key's result.
func apply[T any](a *aggregate, f function[T], ends []int, steps []step, emit func(T) error) (err error) {
	var result, null T
	row := 0
	for _, end := range ends {
		for ; row < end && err == nil; row++ {
			s := steps[row]
			if s&start != 0 {
				result, a.seen = null, false
			}
			if s&load != 0 || a.always {
				result = f.value(row)
			}
			switch {
			case a.always, s&addLate != 0 && (a.orders || a.replaced):
			case s&retract != 0 && a.IgnoreRetract:
			case s&retract != 0 && f.retract == nil:
				err = errNoRetraction(a.Function)
			case s&retract != 0:
				result, err = f.retract(result, f.value(row))
			case s&add != 0, s&addLate != 0 && f.unordered && !a.IgnoreRetract:
				result, err = f.add(result, f.value(row))
			case s&addLate != 0:
				result, err = f.add(f.value(row), result)
			}
		}
		if err == nil {
			err = emit(result)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *aggregate) fold(values arrow.Array, ends []int, steps []step) (arrow.Array, error) {
	switch a.Name {
	case "sum", "product":
		return a.foldNumbers(values, ends, steps)
	case "listagg", "rbm32", "rbm64":
		return a.foldBytes(values, ends, steps)
	case "collect", "merge_map", "merge_map_with_keytime", "nested_update", "nested_partial_update":
		return a.foldCollections(values, ends, steps)
	}
	rows := make([]int32, 0, len(ends))
	err := apply(a, a.chooser(values), ends, steps, func(c choice) error {
		rows = append(rows, int32(c)-1)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return pick(a.field.Type, values, rows), nil
}

// choice is one more than the row of a value, and 0 for NULL.
type choice int32

// chooser returns one of the functions whose result is one of the values.
func (a *aggregate) chooser(values arrow.Array) function[choice] {
	f := function[choice]{value: func(row int) choice {
		if values.IsNull(row) {
			return 0
		}
		return choice(row + 1)
	}}
	var takesNewer func(result, newer choice) bool
	switch a.Name {
	case "primary-key":
		takesNewer = func(_, _ choice) bool { return true }
		f.retract = func(_, old choice) (choice, error) { return old, nil }
	case "last_value":
		takesNewer = func(_, _ choice) bool { return true }
		f.retract = func(_, _ choice) (choice, error) { return 0, nil }
	case "last_non_null_value":
		takesNewer = func(_, newer choice) bool { return newer != 0 }
		f.retract = func(result, old choice) (choice, error) {
			if old != 0 {
				result = 0
			}
			return result, nil
		}
	case "first_value", "first_non_null_value", "first_not_null_value":
		anyValue := a.Name == "first_value"
		takesNewer = func(_, newer choice) bool {
			first := !a.seen && (anyValue || newer != 0)
			a.seen = a.seen || first
			return first
		}
	default:
		greatest := a.Name == "max" || a.Name == "bool_or"
		takesNewer = func(result, newer choice) bool {
			if result == 0 || newer == 0 {
				return result == 0
			}
			return types.Compare(types.ValueAt(values, int(result-1)), types.ValueAt(values, int(newer-1))) < 0 == greatest
		}
	}
	f.add = func(result, newer choice) (choice, error) {
		if takesNewer(result, newer) {
			result = newer
		}
		return result, nil
	}
	return f
}

// maybe is a value or NULL.
type maybe[T any] struct {
	value T
	valid bool
}

// skippingNulls makes an operation on values one in which NULL stands for no value.
func skippingNulls[T any](op func(a, b T) (T, error)) func(a, b maybe[T]) (maybe[T], error) {
	return func(a, b maybe[T]) (maybe[T], error) {
		switch {
		case !a.valid:
			return b, nil
		case !b.valid:
			return a, nil
		}
		value, err := op(a.value, b.value)
		return maybe[T]{value, true}, err
	}
}
