package datafile

import (
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
)

var errNull = errors.New("NULL where the type is NOT NULL")

// source is an Arrow array on a leaf's path. Its buffers are indexed from the start of their
// memory, so positions in them include offset.
type source struct {
	step
	offset  int
	valid   []byte // nil without nulls
	offsets []int32
	data    []byte
}

// shredder turns rows of a column into the levels and values of one leaf.
type shredder struct {
	sources    []source
	values     encoder
	defs, reps []uint8 // kept only where the leaf has such levels
	hasDefs    bool
	hasReps    bool
	count      int // of levels, even where none are kept
	nulls      int // levels without a value
}

// attach points the shredder at a column.
func (s *shredder) attach(steps []step, column arrow.ArrayData) {
	s.sources = s.sources[:0]
	for _, st := range steps {
		src := source{step: st, offset: column.Offset()}
		if column.NullN() != 0 {
			src.valid = bufferOf(column, 0)
		}
		switch {
		case st.shape == listShape:
			src.offsets = cast[int32](bufferOf(column, 1))
		case st.shape == scalarShape && len(column.Buffers()) == 3:
			src.offsets, src.data = cast[int32](bufferOf(column, 1)), bufferOf(column, 2)
		case st.shape == scalarShape:
			src.data = bufferOf(column, 1)
		}
		s.sources = append(s.sources, src)
		if st.shape != scalarShape {
			column = column.Children()[st.child]
		}
	}
}

// detach drops every reference to the column.
func (s *shredder) detach() { clear(s.sources) }

func bufferOf(a arrow.ArrayData, i int) []byte {
	if b := a.Buffers()[i]; b != nil && b.Len() > 0 {
		return b.Bytes()
	}
	return nil
}

// position is where a run of items stands among the levels.
type position struct {
	def   uint8 // the definition level of their parent
	first uint8 // the repetition level of the first item
	rep   uint8 // that of the others
}

// shred adds items [from, to) of the first of the sources. The range is not empty.
func (s *shredder) shred(sources []source, from, to int, at position) error {
	src := &sources[0]
	from, to = from+src.offset, to+src.offset
	if src.shape == scalarShape {
		return s.scalars(src, from, to, at)
	}
	for i := from; i < to; at.first = at.rep {
		if src.valid != nil && bit(src.valid, i) == 0 {
			if !src.optional {
				return errNull
			}
			s.absent(at)
			i++
			continue
		}
		inside := at
		if src.optional {
			inside.def++
		}
		var err error
		if i, err = s.contents(sources, i, to, inside); err != nil {
			return err
		}
	}
	return nil
}

// contents adds what is inside item i, which is not null, and returns the next item to add.
func (s *shredder) contents(sources []source, i, to int, at position) (next int, err error) {
	src := &sources[0]
	start, end := i*src.length, (i+1)*src.length
	switch src.shape {
	case groupShape:
		if next = i + 1; src.valid == nil {
			next = to
		}
		for next < to && bit(src.valid, next) == 1 {
			next++
		}
		return next, s.shred(sources[1:], i, next, at)
	case listShape:
		start, end = int(src.offsets[i]), int(src.offsets[i+1])
	}
	if start == end {
		s.absent(at)
		return i + 1, nil
	}
	return i + 1, s.shred(sources[1:], start, end, position{def: at.def + 1, first: at.first, rep: at.rep + 1})
}

// absent adds a null or an empty list above the leaf.
func (s *shredder) absent(at position) {
	s.defs = append(s.defs, at.def)
	if s.hasReps {
		s.reps = append(s.reps, at.first)
	}
	s.count++
	s.nulls++
}

func (s *shredder) scalars(src *source, from, to int, at position) error {
	n, nulls := to-from, 0
	if src.valid != nil {
		nulls = n - bitutil.CountSetBits(src.valid, from, n)
	}
	switch {
	case nulls > 0 && !src.optional:
		return errNull
	case nulls > 0:
		defs := extend(&s.defs, n)
		for i := range defs {
			defs[i] = at.def + uint8(bit(src.valid, from+i))
		}
	case src.optional:
		fill(extend(&s.defs, n), at.def+1)
	case s.hasDefs:
		fill(extend(&s.defs, n), at.def)
	}
	if s.hasReps {
		reps := extend(&s.reps, n)
		fill(reps, at.rep)
		reps[0] = at.first
	}
	s.count, s.nulls = s.count+n, s.nulls+nulls
	if nulls == 0 {
		s.values.add(src, from, to, nil)
	} else if nulls < n {
		s.values.add(src, from, to, src.valid)
	}
	return nil
}
