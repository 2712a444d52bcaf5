package manifest

import (
	"encoding/binary"
	"slices"

	"github.com/tarnlake/tarn/internal/errs"
)

// reader reads Avro's binary encoding. The first failure sticks and exhausts the input, so callers
// check err once for a record. What it returns shares the memory of the input and of the reader.
type reader struct {
	data []byte
	pos  int
	err  error

	counts []int64  // backs what nullCounts returns
	names  []string // backs what strings returns
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.pos = len(r.data)
}

func (r *reader) damaged(format string, args ...any) { r.fail(errs.New(errs.Corrupt, format, args...)) }

func (r *reader) left() int { return len(r.data) - r.pos }

func (r *reader) long() int64 {
	var u uint64
	for pos, shift := r.pos, uint(0); pos < len(r.data) && shift < 64; shift += 7 {
		b := r.data[pos]
		pos++
		u |= uint64(b&0x7f) << shift
		if b < 0x80 {
			r.pos = pos
			return int64(u>>1) ^ -int64(u&1)
		}
	}
	r.damaged("an Avro number is cut short or too long")
	return 0
}

func (r *reader) int() int32 {
	v := r.long()
	if v != int64(int32(v)) {
		r.damaged("%d does not fit an Avro int", v)
	}
	return int32(v)
}

func (r *reader) take(n int64) []byte {
	if uint64(n) > uint64(r.left()) {
		r.damaged("an Avro value of %d bytes is cut short", n)
		return nil
	}
	start := r.pos
	r.pos += int(n)
	return r.data[start:r.pos:r.pos]
}

func (r *reader) bytes() []byte { return r.take(r.long()) }

func (r *reader) string() string { return asString(r.bytes()) }

// items returns the length of the next run of an array or map, or 0 at its end. Since each item
// takes at least a byte, a false length cannot cause a long loop or a large allocation.
func (r *reader) items() int {
	n := r.long()
	if n < 0 {
		n = -n
		r.long() // the run's size in bytes
	}
	if uint64(n) > uint64(r.left()) {
		r.damaged("an Avro array of %d items is cut short", n)
		return 0
	}
	return int(n)
}

// present reads the branch of a union with null, if s has one, and reports whether a value follows.
func (r *reader) present(s *step) bool { return s.valueBranch == noUnion || r.branch(s) }

func (r *reader) branch(s *step) bool {
	if r.pos < len(r.data) && r.data[r.pos] == s.valueBranch {
		r.pos++
		return true
	}
	switch branch := r.long(); {
	case branch != 1-int64(s.valueBranch>>1):
		r.damaged("%s has no union branch %d", s.name, branch)
	case s.required:
		r.damaged("%s is null", s.name)
	}
	return false
}

// fields calls read for every field of a record that we know and that is not null. The decoder of
// entries spells this loop out, to save a call for each field.
func (r *reader) fields(record *step, read func(*step)) {
	for i := range record.fields {
		if s := &record.fields[i]; s.field == unknownField {
			r.skip(s.stored)
		} else if r.present(s) {
			read(s)
		}
	}
}

// each calls read for every item of an array that is not null.
func (r *reader) each(array *step, read func()) {
	for n := r.items(); n > 0; n = r.items() {
		for ; n > 0 && r.err == nil; n-- {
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

// skip passes over a value. Types that take no bytes were dropped from records when the schema was
// parsed, so its time is bounded by the input.
func (r *reader) skip(t *avroType) {
	switch t.kind {
	case avroLong:
		r.long()
	case avroBytes:
		r.bytes()
	case avroFixed:
		r.take(t.size)
	case avroRecord:
		for _, field := range t.parts {
			r.skip(field)
		}
	case avroArray:
		for n := r.items(); n > 0; n = r.items() {
			for ; n > 0 && r.err == nil; n-- {
				r.skip(t.parts[0])
			}
		}
	case avroUnion:
		if branch := r.long(); uint64(branch) < uint64(len(t.parts)) {
			r.skip(t.parts[branch])
		} else {
			r.damaged("an Avro union has no branch %d", branch)
		}
	}
}

// The branches of Paimon's unions, encoded: null is always first.
const (
	nullBranch  = 0
	valueBranch = 2
)

func appendLong[T int | int32 | int64](dst []byte, v T) []byte {
	return binary.AppendVarint(dst, int64(v))
}

func appendBytes[T string | []byte](dst []byte, v T) []byte {
	return append(appendLong(dst, len(v)), v...)
}

func appendArray[T any](dst []byte, items []T, appendItem func([]byte, T) []byte) []byte {
	if len(items) > 0 {
		dst = appendLong(dst, len(items))
	}
	for _, item := range items {
		dst = appendItem(dst, item)
	}
	return append(dst, 0)
}

// appendNames does without appendArray, whose indirect call would move dst to the heap.
func appendNames(dst []byte, names []string) []byte {
	if len(names) > 0 {
		dst = appendLong(dst, len(names))
	}
	for _, name := range names {
		dst = appendBytes(dst, name)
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
	return appendMaybe(dst, Maybe[[]byte]{b, b != nil}, appendBytes)
}
