// Package must checks errors in tests.
package must

import (
	"errors"
	"strings"
	"testing"
)

// Do panics unless err is nil.
func Do(err error) {
	if err != nil {
		panic(err)
	}
}

// Get is Do for a call that also returns a value.
func Get[T any](v T, err error) T {
	Do(err)
	return v
}

// Fail fails the test unless err is of the kind, and has the text in its message.
func Fail(t testing.TB, err, kind error, text string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v; want %q with %q", err, kind, text)
	}
}
