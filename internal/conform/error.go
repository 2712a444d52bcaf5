package conform

import (
	"errors"
	"fmt"
	"sort"

	"github.com/tarnlake/tarn/internal/errs"
)

// ValueError is one value that its column cannot hold. It is errs.Invalid.
type ValueError struct {
	Row    int
	Column string // always a column of the table; Cause says where in a nested value
	Value  string
	Cause  error
}

// NewValueError describes a bad value in a column that is yet to be named.
func NewValueError(row int, value string, cause error) error {
	const longest = 100
	if short := fmt.Sprintf("%.*s", longest, value); len(short) < len(value) {
		value = short + "…"
	}
	return &ValueError{Row: row, Value: value, Cause: cause}
}

func (e *ValueError) Error() string {
	return fmt.Sprintf("row %d, column %q, value %q: %v", e.Row, e.Column, e.Value, e.Cause)
}

// Unwrap returns the kind and the cause.
func (e *ValueError) Unwrap() []error { return []error{errs.Invalid, e.Cause} }

// InColumn makes an error about an array an errs.Invalid about the named column.
func InColumn(name string, err error) error {
	if bad, ok := errors.AsType[*ValueError](err); ok {
		bad.Column = name
		return bad
	}
	return errs.New(errs.Invalid, "column %q: %w", name, err)
}

// InField makes an error about a member's array an error about the rows that hold it.
func InField(name string, err error) error {
	if bad, ok := errors.AsType[*ValueError](err); ok {
		bad.Cause = fmt.Errorf("field %q: %w", name, bad.Cause)
		return bad
	}
	return fmt.Errorf("field %q: %w", name, err)
}

// InList makes an error about an array of elements an error about the lists that hold them.
func InList(offsets []int32, err error) error {
	if bad, ok := errors.AsType[*ValueError](err); ok {
		element := bad.Row
		bad.Row = sort.Search(len(offsets), func(i int) bool { return int(offsets[i]) > element }) - 1
		bad.Cause = fmt.Errorf("element %d: %w", element-int(offsets[bad.Row]), bad.Cause)
	}
	return err
}
