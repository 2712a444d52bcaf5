package datafile

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"slices"
)

// bytesDictionary numbers the distinct values of a chunk of text or bytes.
type bytesDictionary struct {
	dictionary
	store   []byte // the entries as PLAIN, with headBytes of spare capacity
	entries []bytesEntry
	settled int     // entries that earlier pages refer to
	used    []int32 // entries that the open page refers to
}

type bytesEntry struct {
	head          head
	start, length int32 // in store
	used          bool
}

// head is the first headBytes of a value, padded with zeros. Most values in a dictionary are no
// longer, and are hashed and compared as three words, with no branch on their length.
type head struct{ low, middle, high uint64 }

const headBytes = 24

// headMasks keeps as many bytes of a head as its index.
var headMasks = func() (masks [headBytes + 1]head) {
	for n := range masks {
		masks[n] = head{1<<(8*n) - 1, 1<<(8*max(n-8, 0)) - 1, 1<<(8*max(n-16, 0)) - 1}
	}
	return masks
}()

// headOf may look at v's spare capacity.
func headOf(v []byte) head {
	if cap(v) < headBytes {
		v = append(make([]byte, 0, headBytes), v...)
	}
	return maskedHead((*[headBytes]byte)(v[:headBytes]), &headMasks[min(len(v), headBytes)])
}

func maskedHead(v *[headBytes]byte, mask *head) head {
	le := binary.LittleEndian
	return head{le.Uint64(v[:]) & mask.low, le.Uint64(v[8:]) & mask.middle, le.Uint64(v[16:]) & mask.high}
}

var hashSeed = maphash.MakeSeed()

func hashBytes(v []byte, h head) uint64 {
	if len(v) > headBytes {
		return maphash.Bytes(hashSeed, v)
	}
	return h.hash()
}

func (h head) hash() uint64 {
	high, low := bits.Mul64(h.low^0x9E3779B97F4A7C15, h.middle^0xD6E8FEB86659FD93)
	return (high ^ low) + h.high + h.high>>32
}

func (d *bytesDictionary) value(e *bytesEntry) []byte { return d.store[e.start : e.start+e.length] }

func (d *bytesDictionary) hash(entry int) uint64 {
	return hashBytes(d.value(&d.entries[entry]), d.entries[entry].head)
}

// add indexes items of src as encoder.add takes them. It returns to, or the item at which the
// dictionary stops being worth its while.
func (d *bytesDictionary) add(src *source, from, to int, valid []byte) (next int) {
	d.reserve(len(d.entries), d.hash)
	data, offsets := slices.Clip(src.data), src.offsets
	for i := from; i < to; i++ {
		if offsets[i+1]-offsets[i] <= headBytes {
			if i = d.addRepeats(src, i, to, valid); i == to {
				break
			}
		}
		if valid != nil && bit(valid, i) == 0 {
			continue
		}
		v := data[offsets[i]:offsets[i+1]]
		head := headOf(v)
		hash := head.hash()
		if len(v) > headBytes {
			// Long values often come in runs, and comparing one is quicker than hashing it.
			if n := len(d.indexes); n > 0 {
				if e := &d.entries[d.indexes[n-1]]; e.head == head && e.used && bytes.Equal(d.value(e), v) {
					d.indexes = append(d.indexes, d.indexes[n-1])
					continue
				}
			}
			hash = hashBytes(v, head)
		}
		var entry int32
		for at := home(hash, d.slots); ; at++ {
			slot := &d.slots[at&uint64(len(d.slots)-1)]
			if *slot == 0 {
				if entry = int32(len(d.entries)); !d.insert(slot, v, head) {
					return i
				}
				break
			}
			entry = *slot - 1
			if e := &d.entries[entry]; e.head == head && int(e.length) == len(v) &&
				(len(v) <= headBytes || bytes.Equal(d.value(e), v)) {
				break
			}
		}
		d.indexes = append(d.indexes, entry)
		if e := &d.entries[entry]; !e.used {
			e.used, d.used = true, append(d.used, entry)
		}
	}
	return to
}

// addRepeats is add for as long as the items are short, and the open page has had them before.
func (d *bytesDictionary) addRepeats(src *source, from, to int, valid []byte) (next int) {
	d.indexes = slices.Grow(d.indexes, to-from)
	indexes, n := d.indexes[:cap(d.indexes)], len(d.indexes)
	data, offsets, slots, entries := src.data, src.offsets[:to+1], d.slots, d.entries
items:
	for next = from; next < to; next++ {
		if valid != nil && bit(valid, next) == 0 {
			continue
		}
		start := int(offsets[next])
		length := offsets[next+1] - offsets[next]
		if uint32(length) > headBytes || start+headBytes > len(data) {
			break
		}
		h := maskedHead((*[headBytes]byte)(data[start:start+headBytes]), &headMasks[length])
		for slot := home(h.hash(), slots); ; slot = (slot + 1) & uint64(len(slots)-1) {
			entry := slots[slot] - 1
			if entry < 0 {
				break items
			}
			if e := &entries[entry]; e.head.low == h.low && e.head.middle == h.middle && e.head.high == h.high && e.length == length && e.used {
				indexes[n] = entry
				n++
				break
			}
		}
	}
	d.indexes = indexes[:n]
	return next
}

func (d *bytesDictionary) insert(slot *int32, v []byte, h head) bool {
	if d.hopeless(len(d.entries), maxDictionaryEntries, len(d.indexes)) || len(d.store)+len(v) > maxDictionaryBytes {
		return false
	}
	d.entries = append(d.entries, bytesEntry{head: h, start: int32(len(d.store) + 4), length: int32(len(v))})
	d.store = appendPrefixed(d.store, v)
	*slot = int32(len(d.entries))
	d.reserve(len(d.entries), d.hash)
	return true
}

// appendPrefixed appends v after its length, and leaves headBytes of spare capacity.
func appendPrefixed(dst, v []byte) []byte {
	dst = slices.Grow(dst, 4+len(v)+headBytes)
	return append(binary.LittleEndian.AppendUint32(dst, uint32(len(v))), v...)
}

// endPage forgets the open page, which has values, and returns their bounds.
func (d *bytesDictionary) endPage() bounds {
	span := newByteSpan(d.value(&d.entries[d.used[0]]))
	for _, entry := range d.used {
		e := &d.entries[entry]
		e.used = false
		span.include(d.value(e), prefixOf(d.value(e)))
	}
	d.seen, d.settled = d.seen+len(d.indexes), len(d.entries)
	d.indexes, d.used = d.indexes[:0], d.used[:0]
	return span.bounds()
}

// giveUp appends the open page's values as PLAIN, drops the entries that only it needed, and closes
// the dictionary.
func (d *bytesDictionary) giveUp(plain []byte) []byte {
	for _, entry := range d.indexes {
		plain = appendPrefixed(plain, d.value(&d.entries[entry]))
	}
	if d.settled < len(d.entries) {
		d.store = d.store[:d.entries[d.settled].start-4]
	}
	d.entries, d.used = d.entries[:d.settled], nil
	d.close()
	return plain
}
