package cell

import (
	"bytes"
	"errors"

	"github.com/tarnlake/tarn/internal/intake/jsonscan"
)

// json takes in the scanner's next value.
func (g *Guess) json(s *jsonscan.Scanner, at *Place) {
	g.count++
	kind := s.Peek()
	switch {
	case kind == jsonscan.Array && g.seen.only(list):
		g.seen |= list
		g.elem = orNew(g.elem)
		for s.Open(); s.More(kind); {
			g.elem.json(s, at)
		}
		return
	case kind == jsonscan.Object && g.seen.only(object):
		g.seen |= object
		for s.Open(); s.More(kind); {
			g.member(s.Key()).json(s, at)
		}
		return
	}
	value := s.Value(kind)
	g.size += int64(len(value))
	switch {
	case kind == jsonscan.Null || g.seen&anyText != 0 || s.Err() != nil:
	case kind == jsonscan.Bool:
		g.seen |= boolean
	case kind == jsonscan.Number && g.plainNumber(value):
		if g.seen&bareExponent != 0 {
			g.seen |= fraction // JSON quotes its codes
		}
	case kind <= jsonscan.String:
		g.word(value, at)
	default:
		g.seen |= anyText
	}
}

func orNew(g *Guess) *Guess {
	if g == nil {
		return new(Guess)
	}
	return g
}

func (g *Guess) member(name []byte) *Guess {
	if g.values == nil {
		member := g.members.Named(name)
		if len(g.members.Names) <= maxMembers && len(bytes.TrimSpace(name)) > 0 {
			return member
		}
		g.becomeMap()
	}
	return g.values
}

func (g *Guess) becomeMap() {
	g.values = orNew(g.values)
	for _, member := range g.members.Guesses {
		g.values.Merge(member)
	}
	g.members = Columns{}
}

// Columns is a Guess for each name, in the order in which they first occurred.
type Columns struct {
	Names   []string
	Guesses []*Guess
	index   map[string]int
	next    int
}

// Named returns the guess for exactly that name, adding it if it is new.
func (c *Columns) Named(name []byte) *Guess {
	if c.next == len(c.Names) {
		c.next = 0
	}
	i := c.next // names mostly repeat in one order
	if i == len(c.Names) || c.Names[i] != string(name) {
		var known bool
		if i, known = c.index[string(name)]; !known {
			if c.index == nil {
				c.index = map[string]int{}
			}
			i = len(c.Names)
			c.Names, c.Guesses = append(c.Names, string(name)), append(c.Guesses, new(Guess))
			c.index[c.Names[i]] = i
		}
	}
	c.next = i + 1
	return c.Guesses[i]
}

// Object takes in the object that the scanner is at, as a row. Faults of syntax stay in the scanner.
func (c *Columns) Object(s *jsonscan.Scanner, at *Place) error {
	for s.Open(); s.More(jsonscan.Object); {
		name := trim(s.Key())
		if len(name) == 0 {
			return errNoName
		}
		if c.Named(name).json(s, at); len(c.Names) > MaxColumns {
			return ErrTooManyColumns
		}
	}
	return nil
}

var errNoName = errors.New("a column has no name")
