package tarn

import (
	"errors"
	"fmt"

	"github.com/tarnlake/tarn/internal/conform"
	"github.com/tarnlake/tarn/internal/errs"
)

// The kinds of failure, for errors.Is. An error of none of them comes from the store or the context.
var (
	// ErrInvalid is a bad name, option, filter or value, or a call that comes at the wrong time.
	ErrInvalid error = errInvalid

	// ErrNotFound is a table, namespace, tag or snapshot that does not exist, or has expired.
	ErrNotFound error = errNotFound

	// ErrExists is a name that is taken.
	ErrExists error = errExists

	// ErrNotEmpty is a namespace that cannot be dropped, as it holds a table or another namespace.
	ErrNotEmpty error = errNotEmpty

	// ErrConflict is a commit that another writer made impossible. Nothing was committed, so the
	// work can be done again, with a new [Writer]. An ordinary lost race is retried and is no error.
	ErrConflict error = errConflict

	// ErrUnsupported is a table that uses a feature which Tarn lacks. The message names it.
	ErrUnsupported error = errUnsupported

	// ErrIncompatible is a catalog or a table with a feature flag that only a later Tarn knows. It
	// also matches ErrUnsupported.
	ErrIncompatible error = errIncompatible

	// ErrOutcomeUnknown is a commit that may have landed or not. Nothing was deleted. Look at the
	// table before writing the rows again, or repeat the checkpoint of [CommitOptions].
	ErrOutcomeUnknown error = errOutcomeUnknown

	// ErrNotVisible is a commit that landed in a table with deletion vectors or first rows, but whose
	// rows could not then be moved to where readers look. Do not write them again: the next write or
	// compaction shows them. It also matches ErrOutcomeUnknown, so that it is never taken for a
	// commit to repeat. Like any failed commit, it ends its [Writer].
	ErrNotVisible error = errNotVisible

	// ErrCorrupt is a file of the table that is damaged or missing. The message names it, and
	// [Table.Verify] checks the others.
	ErrCorrupt error = errCorrupt
)

// The engine's kinds, under names that keep its package out of the documentation.
var (
	errInvalid        = errs.Invalid
	errNotFound       = errs.NotFound
	errExists         = errs.Exists
	errNotEmpty       = errs.NotEmpty
	errConflict       = errs.Conflict
	errUnsupported    = errs.Unsupported
	errIncompatible   = errs.Incompatible
	errOutcomeUnknown = errs.OutcomeUnknown
	errNotVisible     = errs.NotVisible
	errCorrupt        = errs.Corrupt
)

// ValueError is a value that does not fit its column, or the struct field that it is read into.
// It matches [ErrInvalid]. It refers to no memory of the rows, and goroutines may share it.
type ValueError struct {
	Row    int    // from 0, within the batch or slice that was written, or the rows that were read
	Column string // its name
	Value  string // as text, and cut if long
	Err    error  // why it does not fit
}

// Error names the row, the column, the value and the cause.
func (e *ValueError) Error() string {
	return fmt.Sprintf("row %d, column %q, value %q: %v", e.Row, e.Column, e.Value, e.Err)
}

// Unwrap returns [ErrInvalid] and the cause.
func (e *ValueError) Unwrap() []error { return []error{ErrInvalid, e.Err} }

// publicValueError converts an error about one value of a batch that starts at firstRow.
func publicValueError(err error, firstRow int) error {
	if bad, ok := errors.AsType[*conform.ValueError](err); ok {
		return &ValueError{Row: firstRow + bad.Row, Column: bad.Column, Value: bad.Value, Err: bad.Cause}
	}
	return err
}

func invalid(format string, args ...any) error { return errs.New(ErrInvalid, format, args...) }
