// Package errs holds the kinds of failure that callers can tell apart with errors.Is.
// An error of no kind is a failure of the storage underneath.
package errs

import (
	"errors"
	"fmt"
)

// The kinds. The root package exports and documents them.
//
//nolint:staticcheck // the package's name says that they are errors
var (
	Invalid        = errors.New("invalid input")
	NotFound       = errors.New("not found")
	Exists         = errors.New("already exists")
	Conflict       = errors.New("conflict with another writer")
	Unsupported    = errors.New("unsupported feature")
	OutcomeUnknown = errors.New("commit outcome unknown")
	Corrupt        = errors.New("damaged table")
	NotEmpty       = errors.New("not empty")
	NotVisible     = fmt.Errorf("%w: committed, but not yet visible", OutcomeUnknown)
	Incompatible   = fmt.Errorf("%w: unknown feature flag", Unsupported)
)

// New returns an error of the given kind. Its text is the formatted message alone, and %w works.
func New(kind error, format string, args ...any) error {
	return &kindError{kind: kind, cause: fmt.Errorf(format, args...)}
}

type kindError struct{ kind, cause error }

func (e *kindError) Error() string   { return e.cause.Error() }
func (e *kindError) Unwrap() []error { return []error{e.kind, e.cause} }
