package merge

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// keys holds a batch's keys in a form that sorts as Paimon sorts the values. Which of its three
// forms they take depends on their types alone: one word, two words, or byte strings.
type keys struct {
	prefixes []uint64 // the first word, or the first eight bytes padded with zeros
	suffixes []uint64 // the second word
	offsets  []int
	bytes    []byte // the column's own memory, if the key is one column of text or bytes
}

// short reports whether the prefixes are the whole keys.
func (k *keys) short() bool { return k.suffixes == nil && k.offsets == nil }

func (k *keys) whole(row int) []byte { return k.bytes[k.offsets[row]:k.offsets[row+1]] }

func (k *keys) compare(row int, other *keys, otherRow int) int {
	switch order := cmp.Compare(k.prefixes[row], other.prefixes[otherRow]); {
	case order != 0 || k.short():
		return order
	case k.suffixes != nil:
		return cmp.Compare(k.suffixes[row], other.suffixes[otherRow])
	default:
		return bytes.Compare(k.whole(row), other.whole(otherRow))
	}
}

// word returns eight bytes of a key from the given one on, padded with zeros.
func (k *keys) word(row, from int) uint64 {
	key := k.whole(row)
	if len(key) >= from+8 {
		return binary.BigEndian.Uint64(key[from:])
	}
	var padded [8]byte
	copy(padded[:], key[min(from, len(key)):])
	return binary.BigEndian.Uint64(padded[:])
}

// ascend reports whether the keys never fall, and whether any repeats.
func (k *keys) ascend() (ordered, repeats bool) {
	if k.suffixes != nil && risePairs(k.prefixes, k.suffixes) {
		return true, false
	}
	for row := 1; row < len(k.prefixes); row++ {
		if k.prefixes[row-1] < k.prefixes[row] {
			continue
		}
		order := k.compare(row-1, k, row)
		if order > 0 {
			return false, false
		}
		repeats = repeats || order == 0
	}
	return true, repeats
}

// risePairs reports whether keys of two words rise strictly. It does not branch on ties of the first.
func risePairs(high, low []uint64) bool {
	low = low[:len(high)]
	for row := 1; row < len(high); row++ {
		_, borrow := bits.Sub64(low[row-1], low[row], 0)
		if _, borrow = bits.Sub64(high[row-1], high[row], borrow); borrow == 0 {
			return false
		}
	}
	return true
}

// keyPart is one key column. Its values are not NULL, or are made to compare equal where they are.
type keyPart struct {
	// A fixed-width value is the low width bytes of its word.
	words []uint64
	width int
	// Text and bytes have no words.
	offsets []int32
	values  []byte
	hasZero bool
	// Of text that orders the versions of a key.
	nullable   arrow.Array
	descending bool
}

// encodeKeys returns keys that are valid as long as the batch is.
func encodeKeys(layout Layout, b column.Batch) keys { return encodeKeysIn(nil, nil, layout, b) }

// encodeKeysIn puts the keys in one arena, and what it needs meanwhile in another or the same.
func encodeKeysIn(keep, scratch *column.Arena, layout Layout, b column.Batch) keys {
	var parts []keyPart
	for _, position := range layout.Key {
		parts = appendKeyParts(scratch, parts, layout.Fields[position].Type, b.Columns[position])
	}
	for _, position := range layout.Order {
		parts = appendOrderParts(scratch, parts, layout.Fields[position].Type, b.Columns[position], layout.Descending)
	}
	if layout.KeepAll && layout.Sequence != None {
		parts = append(parts, integerPart[int64](scratch, b.Columns[layout.Sequence], 8))
	}
	first := fitWord(parts)
	switch second := fitWord(parts[first:]); {
	case first+second == len(parts):
		return keys{prefixes: packWord(keep, scratch, parts[:first]), suffixes: packWord(keep, scratch, parts[first:])}
	case len(parts) == 1:
		return textKeys(keep, parts[0], b.Rows)
	default:
		return encodeLongKeys(keep, parts, b.Rows)
	}
}

// fitWord returns how many parts, from the first on, fit in one word.
func fitWord(parts []keyPart) int {
	width := 0
	for i, p := range parts {
		if width += p.width; p.words == nil || width > 8 {
			return i
		}
	}
	return len(parts)
}

func packWord(keep, scratch *column.Arena, parts []keyPart) []uint64 {
	if len(parts) == 0 {
		return nil
	}
	words := parts[0].words
	for _, p := range parts[1:] {
		for row, word := range p.words {
			words[row] = words[row]<<(8*p.width) | word
		}
	}
	if keep == scratch {
		return words
	}
	return append(column.Alloc[uint64](keep, len(words))[:0], words...)
}

// textKeys needs no escapes, since nothing follows the text.
func textKeys(keep *column.Arena, p keyPart, rows int) keys {
	k := keys{prefixes: column.Alloc[uint64](keep, rows), offsets: column.Alloc[int](keep, rows+1), bytes: p.values}
	for row, offset := range p.offsets {
		k.offsets[row] = int(offset)
	}
	for row := range rows {
		k.prefixes[row] = k.word(row, 0)
	}
	return k
}

// Text ends with 00 01, and a zero byte within it becomes 00 FF, so a prefix sorts first.
var zero, escapedZero, textEnd = []byte{0}, []byte{0, 0xff}, []byte{0, 1}

func encodeLongKeys(keep *column.Arena, parts []keyPart, rows int) keys {
	size := 8 // room to store the last word whole
	for i := range parts {
		p := &parts[i]
		if size += rows * p.width; p.words == nil {
			text := p.values[p.offsets[0]:p.offsets[rows]]
			zeros := bytes.Count(text, zero)
			size, p.hasZero = size+rows*len(textEnd)+len(text)+zeros, zeros > 0
		}
	}
	k := keys{prefixes: column.Alloc[uint64](keep, rows), offsets: column.Alloc[int](keep, rows+1), bytes: column.Alloc[byte](keep, size)[:0]}
	k.offsets[0] = 0
	for row := range rows {
		for i := range parts {
			p := &parts[i]
			if p.words != nil {
				end := len(k.bytes) + p.width
				k.bytes = binary.BigEndian.AppendUint64(k.bytes, p.words[row]<<(64-8*p.width))[:end]
				continue
			}
			value, start := p.values[p.offsets[row]:p.offsets[row+1]], len(k.bytes)
			if p.nullable != nil && p.nullable.IsNull(row) {
				value = nil
			}
			for p.hasZero {
				before, after, found := bytes.Cut(value, zero)
				if !found {
					break
				}
				k.bytes, value = append(append(k.bytes, before...), escapedZero...), after
			}
			k.bytes = append(append(k.bytes, value...), textEnd[0], textEnd[1])
			for i := start; p.descending && i < len(k.bytes); i++ {
				k.bytes[i] ^= 0xff
			}
		}
		k.offsets[row+1] = len(k.bytes)
		k.prefixes[row] = k.word(row, 0)
	}
	return k
}

// appendOrderParts puts a part before the value's that is 0 for NULL and 1 otherwise.
func appendOrderParts(scratch *column.Arena, parts []keyPart, t types.Type, a arrow.Array, descending bool) []keyPart {
	valid := flagPart(scratch, a.Len(), a.IsValid)
	parts = append(parts, valid)
	for _, p := range appendKeyParts(scratch, nil, t, a) {
		p.nullable, p.descending = a, descending
		var flip uint64
		if descending {
			flip = math.MaxUint64 >> (64 - 8*p.width)
		}
		for row, word := range p.words {
			p.words[row] = (word ^ flip) * valid.words[row]
		}
		parts = append(parts, p)
	}
	return parts
}

func appendKeyParts(scratch *column.Arena, parts []keyPart, t types.Type, a arrow.Array) []keyPart {
	switch t.Kind {
	case types.Boolean:
		return append(parts, flagPart(scratch, a.Len(), a.(*array.Boolean).Value))
	case types.TinyInt:
		return append(parts, integerPart[int8](scratch, a, 1))
	case types.SmallInt:
		return append(parts, integerPart[int16](scratch, a, 2))
	case types.Int, types.Date, types.Time:
		return append(parts, integerPart[int32](scratch, a, 4))
	case types.BigInt, types.Timestamp, types.TimestampLTZ:
		return append(parts, integerPart[int64](scratch, a, 8))
	case types.Float:
		return append(parts, mappedPart(scratch, a, func(v float32) uint64 { return types.FloatOrder(float64(v)) }))
	case types.Double:
		return append(parts, mappedPart(scratch, a, types.FloatOrder))
	case types.Decimal:
		return append(parts,
			mappedPart(scratch, a, func(v decimal128.Num) uint64 { return uint64(v.HighBits()) ^ 1<<63 }),
			mappedPart(scratch, a, decimal128.Num.LowBits))
	default:
		offsets, values := column.Strings(a.Data())
		return append(parts, keyPart{offsets: offsets, values: values})
	}
}

func flagPart(scratch *column.Arena, rows int, isSet func(row int) bool) keyPart {
	words := column.Alloc[uint64](scratch, rows)
	for row := range words {
		if words[row] = 0; isSet(row) {
			words[row] = 1
		}
	}
	return keyPart{words: words, width: 1}
}

func integerPart[T int8 | int16 | int32 | int64](scratch *column.Arena, a arrow.Array, width int) keyPart {
	words := column.Alloc[uint64](scratch, a.Len())
	bias := uint64(1) << (8*width - 1)
	for row, v := range column.Values[T](a.Data()) {
		words[row] = uint64(v) + bias
	}
	return keyPart{words: words, width: width}
}

func mappedPart[T any](scratch *column.Arena, a arrow.Array, order func(T) uint64) keyPart {
	words := column.Alloc[uint64](scratch, a.Len())
	for row, v := range column.Values[T](a.Data()) {
		words[row] = order(v)
	}
	return keyPart{words: words, width: 8}
}

// Keys are the keys of a batch, ready to be compared with those of another of the same key types.
type Keys struct{ keys keys }

// KeysOf encodes the given columns of a batch that is not empty. They hold no nulls. The keys
// may share the batch's memory.
func KeysOf(fields []types.Field, key []int, b column.Batch) *Keys {
	return &Keys{encodeKeys(Layout{Fields: fields, Key: key}, b)}
}

// Compare orders a row's key against another's, as a Sorter does.
func (k *Keys) Compare(row int, other *Keys, otherRow int) int {
	return k.keys.compare(row, &other.keys, otherRow)
}
