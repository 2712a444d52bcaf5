package expr

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
)

// bitmap has a bit for each row, lowest first, and zeros past the last row.
type bitmap []byte

func newBitmap(rows int) bitmap { return make(bitmap, (rows+7)/8) }

// bit compiles to no branch.
func bit(set bool) byte {
	if set {
		return 1
	}
	return 0
}

// put fills in a row whose bit is still zero.
func (b bitmap) put(row int, set bool) { b[row>>3] |= bit(set) << (row & 7) }

func (b bitmap) any() bool { return slices.ContainsFunc(b, func(bits byte) bool { return bits != 0 }) }

func (b bitmap) and(other bitmap) {
	for i, bits := range other {
		b[i] &= bits
	}
}

func (b bitmap) or(other bitmap) {
	for i, bits := range other {
		b[i] |= bits
	}
}

func (b bitmap) invertIf(invert bool, rows int) {
	if invert {
		for i := range b {
			b[i] = ^b[i]
		}
		b.trim(rows)
	}
}

func (b bitmap) trim(rows int) {
	if spare := -rows & 7; spare > 0 {
		b[len(b)-1] &= 0xff >> spare
	}
}

func (b bitmap) clearNulls(a arrow.Array) {
	if validity := a.NullBitmapBytes(); len(validity) > 0 {
		valid := newBitmap(a.Len())
		bitutil.CopyBitmap(validity, a.Data().Offset(), a.Len(), valid, 0)
		b.and(valid)
	}
}
