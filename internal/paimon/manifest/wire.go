package manifest

import (
	"slices"

	"github.com/tarnlake/tarn/internal/paimon/avro"
)

// reader follows a plan through a block. What it returns shares the memory of the input and of the reader.
type reader struct {
	avro.Reader

	counts []int64  // backs what nullCounts returns
	names  []string // backs what strings returns
}

func (r *reader) string() string { return asString(r.Bytes()) }

// present reads the branch of a union with null, if s has one, and reports whether a value follows.
func (r *reader) present(s *step) bool { return s.valueBranch == avro.NoUnion || r.branch(s) }

func (r *reader) branch(s *step) bool {
	if r.Pos < len(r.Data) && r.Data[r.Pos] == s.valueBranch {
		r.Pos++
		return true
	}
	switch branch := r.Long(); {
	case branch != 1-int64(s.valueBranch>>1):
		r.Damaged("%s has no union branch %d", s.name, branch)
	case s.required:
		r.Damaged("%s is null", s.name)
	}
	return false
}

// fields calls read for every field of a record that we know and that is not null. The decoder of
// entries spells this loop out, to save a call for each field.
func (r *reader) fields(record *step, read func(*step)) {
	for i := range record.fields {
		if s := &record.fields[i]; s.field == unknownField {
			r.Skip(s.stored)
		} else if r.present(s) {
			read(s)
		}
	}
}

// each calls read for every item of an array that is not null.
func (r *reader) each(array *step, read func()) {
	for n := r.Items(); n > 0; n = r.Items() {
		for ; n > 0 && r.Err == nil; n-- {
			if r.present(array.item) {
				read()
			}
		}
	}
}

func (r *reader) strings(array *step) []string {
	start := len(r.names)
	r.each(array, func() { r.names = append(r.names, r.string()) })
	if len(r.names) == start {
		return nil
	}
	return slices.Clip(r.names[start:])
}

// The branches of Paimon's unions, encoded: null is always first.
const (
	nullBranch  = 0
	valueBranch = 2
)

// appendNames does without avro.AppendArray, whose indirect call would move dst to the heap.
func appendNames(dst []byte, names []string) []byte {
	if len(names) > 0 {
		dst = avro.AppendLong(dst, len(names))
	}
	for _, name := range names {
		dst = avro.AppendBytes(dst, name)
	}
	return append(dst, 0)
}

func appendMaybe[T any](dst []byte, m Maybe[T], appendValue func([]byte, T) []byte) []byte {
	if !m.Valid {
		return append(dst, nullBranch)
	}
	return appendValue(append(dst, valueBranch), m.Value)
}

func appendBytesOrNull(dst, b []byte) []byte {
	return appendMaybe(dst, Maybe[[]byte]{b, b != nil}, avro.AppendBytes)
}
