package merge

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// keys holds a batch's keys as byte strings that sort as Paimon sorts the values. No encoded key
// is the start of another, so padding one with zeros changes no comparison.
type keys struct {
	prefixes []uint64 // the first eight bytes of each key
	// Whole keys are kept only when one may be longer than its prefix.
	offsets []int
	bytes   []byte
}

func (k *keys) whole(row int) []byte { return k.bytes[k.offsets[row]:k.offsets[row+1]] }

func (k *keys) compare(row int, other *keys, otherRow int) int {
	if order := cmp.Compare(k.prefixes[row], other.prefixes[otherRow]); order != 0 || k.offsets == nil {
		return order
	}
	return bytes.Compare(k.whole(row), other.whole(otherRow))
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

func (k *keys) size() int64 { return int64(8*len(k.prefixes) + 8*len(k.offsets) + cap(k.bytes)) }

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

func encodeKeys(layout Layout, b column.Batch) keys {
	var parts []keyPart
	width, fixed := 0, true
	for _, position := range layout.Key {
		parts = appendKeyParts(parts, layout.Fields[position].Type, b.Columns[position])
	}
	for _, position := range layout.Order {
		parts = appendOrderParts(parts, layout.Fields[position].Type, b.Columns[position], layout.Descending)
	}
	if layout.KeepAll && layout.Sequence != None {
		parts = append(parts, integerPart[int64](b.Columns[layout.Sequence], 8))
	}
	for _, p := range parts {
		width += p.width
		fixed = fixed && p.words != nil
	}
	if !fixed || width > 8 {
		return encodeLongKeys(parts, b.Rows)
	}
	prefixes := parts[0].words
	for _, p := range parts[1:] {
		for row, word := range p.words {
			prefixes[row] = prefixes[row]<<(8*p.width) | word
		}
	}
	return keys{prefixes: prefixes}
}

// Text ends with 00 01, and a zero byte within it becomes 00 FF, so a prefix sorts first.
var zero, escapedZero, textEnd = []byte{0}, []byte{0, 0xff}, []byte{0, 1}

func encodeLongKeys(parts []keyPart, rows int) keys {
	size := 8 // room to store the last word whole
	for _, p := range parts {
		if size += rows * p.width; p.words == nil {
			size += rows*len(textEnd) + int(p.offsets[rows]-p.offsets[0])
		}
	}
	k := keys{prefixes: make([]uint64, rows), offsets: make([]int, rows+1), bytes: make([]byte, 0, size)}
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
func appendOrderParts(parts []keyPart, t types.Type, a arrow.Array, descending bool) []keyPart {
	valid := keyPart{words: make([]uint64, a.Len()), width: 1}
	for row := range valid.words {
		if a.IsValid(row) {
			valid.words[row] = 1
		}
	}
	parts = append(parts, valid)
	for _, p := range appendKeyParts(nil, t, a) {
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

func appendKeyParts(parts []keyPart, t types.Type, a arrow.Array) []keyPart {
	switch t.Kind {
	case types.Boolean:
		words := make([]uint64, a.Len())
		for row := range words {
			if a.(*array.Boolean).Value(row) {
				words[row] = 1
			}
		}
		return append(parts, keyPart{words: words, width: 1})
	case types.TinyInt:
		return append(parts, integerPart[int8](a, 1))
	case types.SmallInt:
		return append(parts, integerPart[int16](a, 2))
	case types.Int, types.Date, types.Time:
		return append(parts, integerPart[int32](a, 4))
	case types.BigInt, types.Timestamp, types.TimestampLTZ:
		return append(parts, integerPart[int64](a, 8))
	case types.Float:
		return append(parts, mappedPart(a, func(v float32) uint64 { return types.FloatOrder(float64(v)) }))
	case types.Double:
		return append(parts, mappedPart(a, types.FloatOrder))
	case types.Decimal:
		return append(parts,
			mappedPart(a, func(v decimal128.Num) uint64 { return uint64(v.HighBits()) ^ 1<<63 }),
			mappedPart(a, decimal128.Num.LowBits))
	default:
		offsets, values := column.Strings(a.Data())
		hasZero := bytes.IndexByte(values[offsets[0]:offsets[a.Len()]], 0) >= 0
		return append(parts, keyPart{offsets: offsets, values: values, hasZero: hasZero})
	}
}

func integerPart[T int8 | int16 | int32 | int64](a arrow.Array, width int) keyPart {
	words := make([]uint64, a.Len())
	bias := uint64(1) << (8*width - 1)
	for row, v := range column.Values[T](a.Data()) {
		words[row] = uint64(v) + bias
	}
	return keyPart{words: words, width: width}
}

func mappedPart[T any](a arrow.Array, order func(T) uint64) keyPart {
	words := make([]uint64, a.Len())
	for row, v := range column.Values[T](a.Data()) {
		words[row] = order(v)
	}
	return keyPart{words: words, width: 8}
}
