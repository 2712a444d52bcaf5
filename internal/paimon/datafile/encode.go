package datafile

import (
	"math/bits"
	"time"

	"github.com/parquet-go/parquet-go/format"

	"github.com/tarnlake/tarn/internal/paimon/types"
)

// An encoder gathers the values of one leaf, a page at a time.
//
// It chooses among PLAIN, RLE_DICTIONARY and DELTA_BINARY_PACKED. Java Paimon 2.0 accepts
// DELTA_LENGTH_BYTE_ARRAY too, but takes the wrong lengths once a page and a batch start at
// different rows.
type encoder interface {
	// add takes items [from, to) of src, leaving out those that a non-nil valid marks as null.
	add(src *source, from, to int, valid []byte)

	// size returns the bytes held for the page and for the chunk's dictionary.
	size() (page, dictionary int)

	// flush appends the page's values to dst and forgets them. It may use delta encoding only if
	// allowed to. The bounds own their memory, and are NULL if there was no value.
	flush(dst []byte, allowDelta bool) ([]byte, format.Encoding, bounds)

	// endChunk appends the dictionary's entries, if there are any, and forgets them.
	endChunk(dst []byte) (out []byte, entries int)
}

// bounds are the least and greatest of some values, in the order of types.Compare.
type bounds struct{ min, max types.Value }

func (b *bounds) include(o bounds) {
	if !o.min.IsNull() && (b.min.IsNull() || types.Compare(o.min, b.min) < 0) {
		b.min = o.min
	}
	if types.Compare(o.max, b.max) > 0 {
		b.max = o.max
	}
}

func (l *leaf) newEncoder() encoder {
	t, physical := l.typ, l.element.Type.V
	if countsMillis(t) && (&fileNode{Element: &l.element}).unit() == time.Microsecond {
		return &scaledEncoder{wordEncoder: wordEncoder[int64]{kind: t.Kind, physical: physical}}
	}
	switch physical {
	case format.Boolean, format.Int32, format.Float:
		return &wordEncoder[int32]{kind: t.Kind, physical: physical}
	case format.Int64, format.Int96, format.Double:
		return &wordEncoder[int64]{kind: t.Kind, physical: physical}
	case format.FixedLenByteArray:
		return &decimalEncoder{width: DecimalWidth(t.Precision)}
	default:
		return &bytesEncoder{}
	}
}

const (
	maxDictionaryEntries = 1 << 16
	maxDictionaryBytes   = 1 << 20

	// A page of fewer values gains less from a dictionary or from deltas than their headers cost.
	minPackedValues = 32

	// A chunk whose first sampleValues are nearly all distinct gets no dictionary.
	sampleValues   = 1024
	sampleDistinct = 1000

	// One that passes that test is taken to have at least this many values, since a few pages are
	// too few to show whether thousands of entries will repeat.
	likelyValues = 16 << 10
)

// dictionary is the part of a chunk's dictionary that does not depend on the type.
type dictionary struct {
	slots   []int32 // an open-addressed hash table of entry numbers plus one; at most a quarter full
	indexes []int32 // of the page being encoded
	seen    int     // values in the chunk's earlier pages
	closed  bool    // a page went without it, and so do all that follow
}

// limit returns how many entries the dictionary may have after a page of n values.
func (d *dictionary) limit(n int) int {
	if d.closed || d.seen+n < minPackedValues {
		return 0
	}
	values := d.seen + n
	if values >= sampleValues {
		values = max(values, likelyValues)
	}
	return min(values/2, maxDictionaryEntries)
}

// hopeless reports whether to give up before adding an entry for value i of the page.
func (d *dictionary) hopeless(entries, limit, i int) bool {
	return entries >= limit || entries == sampleDistinct && d.seen+i < sampleValues
}

// home returns where the search for a hash starts in a table. Taking the top bits of a product with
// the golden ratio spreads runs of integers, such as dates, without any collision.
func home(hash uint64, slots []int32) uint64 {
	slot, _ := bits.Mul64(hash*0x9E3779B97F4A7C15, uint64(len(slots)))
	return slot
}

// reserve makes room for one more entry.
func (d *dictionary) reserve(entries int, hash func(entry int) uint64) {
	if 4*entries <= len(d.slots) && d.slots != nil {
		return
	}
	d.slots = make([]int32, max(256, 2*len(d.slots)))
	mask := uint64(len(d.slots) - 1)
	for e := range entries {
		slot := home(hash(e), d.slots)
		for d.slots[slot] != 0 {
			slot = (slot + 1) & mask
		}
		d.slots[slot] = int32(e + 1)
	}
}

// close ends the use of the dictionary in this chunk.
func (d *dictionary) close() { *d = dictionary{closed: true} }

// compact drops the values of a run that are null. The run starts at the given bit of valid.
func compact[T any](run []T, valid []byte, from int) (kept int) {
	if valid == nil {
		return len(run)
	}
	for i, v := range run {
		run[kept] = v
		kept += bit(valid, from+i)
	}
	return kept
}
