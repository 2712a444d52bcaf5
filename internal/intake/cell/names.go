// Package cell turns the fields of CSV and JSON into Arrow columns, and infers their types.
package cell

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tarnlake/tarn/internal/conform"
	"github.com/tarnlake/tarn/internal/suggest"
)

// MaxColumns is how many columns an input may have.
const MaxColumns = 1 << 14

// ErrTooManyColumns is the cause past MaxColumns.
var ErrTooManyColumns = fmt.Errorf("more than %d columns", MaxColumns)

// Names finds the column that a name in the input means. It is safe for goroutines.
type Names struct {
	all          []string
	exact, loose map[string]int
}

const ambiguous = -1

// NewNames indexes the names of columns.
func NewNames(names []string) *Names {
	n := &Names{all: names, exact: map[string]int{}, loose: map[string]int{}}
	for i, name := range names {
		n.exact[name] = i
		if _, taken := n.loose[fold(name)]; taken {
			i = ambiguous
		}
		n.loose[fold(name)] = i
	}
	return n
}

func fold(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// ErrUnknown is wrapped by Find when no column has the name.
var ErrUnknown = errors.New("unknown column")

// Find returns the position of the column with that name or, failing that, of the only one that
// differs in case and surrounding spaces.
func (n *Names) Find(name string) (int, error) {
	for _, spelling := range []string{name, strings.TrimSpace(name)} {
		if i, ok := n.exact[spelling]; ok {
			return i, nil
		}
	}
	switch i, ok := n.loose[fold(name)]; {
	case !ok:
		return -1, fmt.Errorf("%w %s%s", ErrUnknown, Quote(name), n.hint(name))
	case i == ambiguous:
		return -1, fmt.Errorf("column %s could be several that differ only in case; spell it exactly", Quote(name))
	default:
		return i, nil
	}
}

func (n *Names) hint(name string) string {
	const longest = 200 // comparing takes the product of the lengths
	if hint := suggest.Hint(name[:min(len(name), longest)], n.all); hint != "" {
		return hint
	}
	const mostListed = 12
	var listed []string
	for _, name := range n.all {
		if len(listed) == mostListed {
			listed = append(listed, "...")
			break
		} else if name != conform.RowKindColumn {
			listed = append(listed, Quote(name))
		}
	}
	return "; the columns are " + strings.Join(listed, ", ")
}

// Quote returns a user's text, shortened and fit to be shown in a message.
func Quote[T string | []byte](text T) string {
	const most = 60
	if len(text) <= most {
		return fmt.Sprintf("%q", text)
	}
	end := most
	for end > most-utf8.UTFMax && !utf8.RuneStart(text[end]) {
		end--
	}
	return fmt.Sprintf("%q... (%d bytes)", text[:end], len(text))
}

// Error is a fault in one column, or in a member of one.
type Error struct {
	Path  string // such as address.lines[]
	Cause error
}

func (e *Error) Error() string { return fmt.Sprintf("column %s: %v", Quote(e.Path), e.Cause) }
func (e *Error) Unwrap() error { return e.Cause }

// Within says that err arose in the named column or member.
func Within(name string, err error) error {
	inner, ok := err.(*Error)
	switch {
	case !ok:
		return &Error{Path: name, Cause: err}
	case strings.HasPrefix(inner.Path, "["):
		return &Error{Path: name + inner.Path, Cause: inner.Cause}
	}
	return &Error{Path: name + "." + inner.Path, Cause: inner.Cause}
}
