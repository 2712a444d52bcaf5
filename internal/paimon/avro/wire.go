// Package avro holds what manifests and Avro data files share: the binary encoding, schemas, and the
// header, blocks and codecs of a container file.
package avro

import "github.com/tarnlake/tarn/internal/errs"

// Reader reads Avro's binary encoding. The first failure sticks and exhausts the input, so callers
// check Err once for a record. What it returns shares the memory of the input.
type Reader struct {
	Data []byte
	Pos  int
	Err  error
}

// Fail records err, unless there has been a failure.
func (r *Reader) Fail(err error) {
	if r.Err == nil {
		r.Err = err
	}
	r.Pos = len(r.Data)
}

// Damaged fails with errs.Corrupt.
func (r *Reader) Damaged(format string, args ...any) { r.Fail(errs.New(errs.Corrupt, format, args...)) }

// Left returns the number of unread bytes.
func (r *Reader) Left() int { return len(r.Data) - r.Pos }

// Long reads a long.
func (r *Reader) Long() int64 {
	var u uint64
	for pos, shift := r.Pos, uint(0); pos < len(r.Data) && shift < 64; shift += 7 {
		b := r.Data[pos]
		pos++
		u |= uint64(b&0x7f) << shift
		if b < 0x80 {
			r.Pos = pos
			return int64(u>>1) ^ -int64(u&1)
		}
	}
	r.Damaged("an Avro number is cut short or too long")
	return 0
}

// Int reads an int.
func (r *Reader) Int() int32 {
	v := r.Long()
	if v != int64(int32(v)) {
		r.Damaged("%d does not fit an Avro int", v)
	}
	return int32(v)
}

// Take reads n bytes.
func (r *Reader) Take(n int64) []byte {
	if uint64(n) > uint64(r.Left()) {
		r.Damaged("an Avro value of %d bytes is cut short", n)
		return nil
	}
	start := r.Pos
	r.Pos += int(n)
	return r.Data[start:r.Pos:r.Pos]
}

// Bytes reads bytes or a string.
func (r *Reader) Bytes() []byte { return r.Take(r.Long()) }

// Items returns the length of the next run of an array or map, or 0 at its end. Since each item
// takes at least a byte, a false length cannot cause a long loop or a large allocation.
func (r *Reader) Items() int {
	n := r.Long()
	if n < 0 {
		n = -n
		r.Long() // the run's size in bytes
	}
	if uint64(n) > uint64(r.Left()) {
		r.Damaged("an Avro array of %d items is cut short", n)
		return 0
	}
	return int(n)
}

// Skip passes over a value. Types that take no bytes were dropped from records when the schema was
// parsed, so its time is bounded by the input.
func (r *Reader) Skip(t *Type) {
	switch t.Kind {
	case Long:
		r.Long()
	case Bytes:
		r.Bytes()
	case Fixed:
		r.Take(t.Size)
	case Record:
		for _, field := range t.Parts {
			r.Skip(field)
		}
	case Array:
		for n := r.Items(); n > 0; n = r.Items() {
			for ; n > 0 && r.Err == nil; n-- {
				r.Skip(t.Parts[0])
			}
		}
	case Union:
		if branch := r.Long(); uint64(branch) < uint64(len(t.Parts)) {
			r.Skip(t.Parts[branch])
		} else {
			r.Damaged("an Avro union has no branch %d", branch)
		}
	}
}
