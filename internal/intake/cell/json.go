package cell

import (
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/intake/jsonscan"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

var (
	errShape   = errors.New("the JSON value is of another kind")
	errNullKey = errors.New("a key cannot be NULL")
	errTwice   = errors.New("given twice in one object")
)

// json appends the scanner's next value. A fault of syntax is left in the scanner, and outranks
// the error that it may cause here.
func (b *Builder) json(s *jsonscan.Scanner) (err error) {
	kind := s.Peek()
	switch target := b.t.Kind; {
	case kind == jsonscan.Null:
		s.Value(kind)
		b.Null()
		return nil
	case kind < jsonscan.Array || b.t.IsText():
		return b.text(s.Value(kind), false)
	case kind == jsonscan.Object && target == types.Row:
		err = b.members.Object(s, b.rows)
	case kind == jsonscan.Object && b.key != nil:
		err = b.entries(s)
	case kind == jsonscan.Array && (target == types.Array || target == types.Vector):
		err = b.elements(s)
	default:
		return b.refuse(s.Value(kind), errShape)
	}
	b.rows++
	if b.offsets != nil {
		b.offsets = append(b.offsets, int32(b.elem.rows))
	}
	return err
}

func (b *Builder) elements(s *jsonscan.Scanner) error {
	first := b.elem.rows
	for s.Open(); s.More(jsonscan.Array); {
		if err := b.elem.json(s); err != nil {
			return Within("[]", err)
		}
	}
	if n := b.elem.rows - first; b.t.Kind == types.Vector && n != b.t.Length {
		return fmt.Errorf("%d elements cannot be read as %s", n, b.t)
	}
	return nil
}

func (b *Builder) entries(s *jsonscan.Scanner) error {
	for s.Open(); s.More(jsonscan.Object); {
		key := s.Key()
		if err := b.key.text(key, false); err != nil {
			return Within("[key]", err)
		}
		if b.key.nulls > 0 {
			return Within("[key]", b.key.refuse(key, errNullKey))
		}
		if err := b.elem.json(s); err != nil {
			return Within("[value]", err)
		}
	}
	return nil
}

// Members builds a column for each member that occurs in a series of JSON objects.
type Members struct {
	IgnoreUnknown bool

	fields   []types.Field
	names    *Names
	style    Style
	expected int
	columns  []*Builder
	found    map[string]int // each spelling met so far; -1 if it is ignored
}

// NewMembers returns Members for the fields, which names indexes.
func NewMembers(fields []types.Field, names *Names, style Style, expected int) *Members {
	return &Members{
		fields: fields, names: names, style: style, expected: expected,
		columns: make([]*Builder, len(fields)), found: map[string]int{},
	}
}

// Object stores the object that the scanner is at as the given row. A fault of syntax is left in
// the scanner, and outranks the result.
func (m *Members) Object(s *jsonscan.Scanner, row int) (err error) {
	i := -1
	for s.Open(); s.More(jsonscan.Object); {
		// Members mostly come in the order of the columns.
		if key := s.Key(); i+1 < len(m.fields) && m.fields[i+1].Name == string(key) {
			i++
		} else if i, err = m.find(key); err != nil {
			return err
		}
		if i < 0 {
			s.Value(s.Peek())
			continue
		}
		if column := m.column(i, row); column.rows > row {
			err = errTwice
		} else {
			err = column.json(s)
		}
		if err != nil {
			return Within(m.fields[i].Name, err)
		}
	}
	return nil
}

func (m *Members) find(key []byte) (int, error) {
	if i, ok := m.found[string(key)]; ok {
		return i, nil
	}
	i, err := m.names.Find(string(key))
	if err != nil && (!m.IgnoreUnknown || !errors.Is(err, ErrUnknown)) {
		return -1, err
	}
	m.found[string(key)] = i
	return i, nil
}

// column returns a member's builder, with NULL in the rows so far that lacked the member.
func (m *Members) column(i, rows int) *Builder {
	if m.columns[i] == nil {
		m.columns[i] = NewBuilder(m.fields[i].Type, m.style, m.expected)
	}
	m.columns[i].padTo(rows)
	return m.columns[i]
}

// Finish returns the members that occurred, and those that are NOT NULL so that the first row
// without one can be blamed.
func (m *Members) Finish(rows int) (names []string, columns []arrow.Array) {
	for i, f := range m.fields {
		if m.columns[i] != nil || f.Type.NotNull {
			names, columns = append(names, f.Name), append(columns, m.column(i, rows).Finish())
		}
	}
	return names, columns
}
