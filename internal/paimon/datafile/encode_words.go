package datafile

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tarnlake/tarn/internal/paimon/datafile/pack"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// wordEncoder serves every type whose values fit in 32 or 64 bits. Floats are held as their bits.
type wordEncoder[T pack.Word] struct {
	kind     types.Kind
	physical format.Type
	values   []T
	entries  []T
	dict     dictionary
}

func (e *wordEncoder[T]) add(src *source, from, to int, valid []byte) {
	start := len(e.values)
	run := extend(&e.values, to-from)
	switch e.kind {
	case types.Boolean:
		for i := range run {
			run[i] = T(bit(src.data, from+i))
		}
	case types.TinyInt:
		widen(run, cast[int8](src.data)[from:to])
	case types.SmallInt:
		widen(run, cast[int16](src.data)[from:to])
	case types.Decimal:
		for i, v := range cast[decimal128.Num](src.data)[from:to] {
			run[i] = T(v.LowBits())
		}
	default:
		copy(run, cast[T](src.data)[from:to])
	}
	e.values = e.values[:start+compact(run, valid, from)]
}

func widen[To pack.Word, From int8 | int16](dst []To, src []From) {
	if isConstant(src) {
		fill(dst, To(src[0]))
		return
	}
	for i, v := range src {
		dst[i] = To(v)
	}
}

func (e *wordEncoder[T]) size() (page, dictionary int) {
	return len(e.values) * sizeOf[T](), len(e.entries) * sizeOf[T]()
}

func (e *wordEncoder[T]) flush(dst []byte, allowDelta bool) ([]byte, format.Encoding, bounds) {
	values := e.values
	e.values = e.values[:0]
	if len(values) == 0 {
		return dst, format.Plain, bounds{}
	}
	// A page of one value, such as a sequence number or a row kind, needs no look at each of them.
	if n := len(values); e.physical != format.Boolean && isConstant(values) {
		if limit := e.dict.limit(n); limit > 0 && e.index(values[:1], limit) {
			e.dict.seen += n - 1
			return pack.AppendRepeatedIndex(dst, e.dict.indexes[0], n, len(e.entries)), format.RLEDictionary, e.bounds(values[:1])
		}
		e.dict.close()
	}
	dst, encoding := e.encode(dst, values, allowDelta)
	return dst, encoding, e.bounds(values)
}

func isConstant[T any](values []T) bool {
	return bytes.Equal(cast[byte](values[1:]), cast[byte](values[:len(values)-1]))
}

func (e *wordEncoder[T]) encode(dst []byte, values []T, allowDelta bool) ([]byte, format.Encoding) {
	if e.physical == format.Boolean {
		return pack.AppendBits(dst, values), format.Plain
	}
	n, limit := len(values), e.dict.limit(len(values))
	var deltas []byte
	integers := e.physical == format.Int32 || e.physical == format.Int64
	if allowDelta && integers && n >= minPackedValues && len(e.entries) == 0 && !scattered(dst, values) {
		deltas = pack.AppendDelta(dst, values)
		// A dictionary must beat the deltas with the width of its indexes alone.
		limit = min(limit, 1<<min(8*(len(deltas)-len(dst))/n, 30))
	}
	if limit > 0 && e.index(values, limit) {
		return pack.AppendIndexes(dst, e.dict.indexes, len(e.entries)), format.RLEDictionary
	}
	e.dict.close()
	if deltas != nil && len(deltas)-len(dst) < n*sizeOf[T]()*7/8 {
		return deltas, format.DeltaBinaryPacked
	}
	return e.appendPlain(dst, values), format.Plain
}

// scattered reports whether deltas gain nothing on the start of a long page. It writes past dst's end.
func scattered[T pack.Word](dst []byte, values []T) bool {
	const sample = 1 + 128 // the first value and one block
	return len(values) > 4*sample && len(pack.AppendDelta(dst, values[:sample]))-len(dst) > sample*sizeOf[T]()*15/16
}

// hashWord folds in the top half, which is all that tells round floats apart.
func hashWord[T pack.Word](v T) uint64 { return uint64(v) + uint64(v)>>32 }

// index finds or adds each value in the dictionary, or gives up and leaves the entries as they were.
func (e *wordEncoder[T]) index(values []T, limit int) bool {
	d, before := &e.dict, len(e.entries)
	hash := func(entry int) uint64 { return hashWord(e.entries[entry]) }
	d.indexes = d.indexes[:0]
	indexes := extend(&d.indexes, len(values))
	for i := 0; i < len(values); i++ {
		d.reserve(len(e.entries), hash)
		known, free := lookUp(indexes[i:], values[i:], d.slots, e.entries)
		if i += known; i == len(values) {
			break
		}
		if d.hopeless(len(e.entries), limit, i) {
			e.entries = e.entries[:before]
			return false
		}
		indexes[i] = int32(len(e.entries))
		e.entries = append(e.entries, values[i])
		d.slots[free] = int32(len(e.entries))
	}
	d.seen += len(values)
	return true
}

// lookUp sets the indexes of values up to the first that is no entry, and returns the slot for that.
func lookUp[T pack.Word](indexes []int32, values []T, slots []int32, entries []T) (known int, free uint64) {
	indexes = indexes[:len(values)]
	for i, v := range values {
		for slot := home(hashWord(v), slots); ; slot = (slot + 1) & uint64(len(slots)-1) {
			entry := slots[slot] - 1
			if entry < 0 {
				return i, slot
			}
			if entries[entry] == v {
				indexes[i] = entry
				break
			}
		}
	}
	return len(values), 0
}

func (e *wordEncoder[T]) endChunk(dst []byte) ([]byte, int) {
	entries := e.entries
	e.entries, e.dict = nil, dictionary{}
	return e.appendPlain(dst, entries), len(entries)
}

const (
	nanosPerDay    = int64(24 * time.Hour)
	epochJulianDay = 2440588
)

func (e *wordEncoder[T]) appendPlain(dst []byte, values []T) []byte {
	if e.physical != format.Int96 {
		return append(dst, cast[byte](values)...)
	}
	dst = slices.Grow(dst, 12*len(values))
	for _, v := range values {
		day, nanos := int64(v)/nanosPerDay, int64(v)%nanosPerDay
		if nanos < 0 {
			day, nanos = day-1, nanos+nanosPerDay
		}
		dst = binary.LittleEndian.AppendUint64(dst, uint64(nanos))
		dst = binary.LittleEndian.AppendUint32(dst, uint32(day+epochJulianDay))
	}
	return dst
}

func (e *wordEncoder[T]) bounds(values []T) bounds {
	if e.kind == types.Float || e.kind == types.Double {
		return floatBounds(values)
	}
	lo, hi := values[0], values[0]
	for _, v := range values {
		lo, hi = min(lo, v), max(hi, v)
	}
	if e.kind == types.Decimal {
		return bounds{types.DecimalValue(decimal128.FromI64(int64(lo))), types.DecimalValue(decimal128.FromI64(int64(hi)))}
	}
	return bounds{types.IntValue(int64(lo)), types.IntValue(int64(hi))}
}

// floatBounds has NaN as its maximum if there is a NaN of either sign.
func floatBounds[T pack.Word](bits []T) bounds {
	// Flipping all but the sign of a negative float gives an integer in the same order.
	top := 8*sizeOf[T]() - 1
	rest := T(1)<<top - 1
	flip := func(v T) T { return v ^ v>>top&rest }
	lo, hi := flip(bits[0]), flip(bits[0])
	for _, v := range bits {
		lo, hi = min(lo, flip(v)), max(hi, flip(v))
	}
	least, greatest := floatOf(flip(lo)), floatOf(flip(hi))
	if math.IsNaN(least) {
		greatest = least
	}
	return bounds{types.FloatValue(least), types.FloatValue(greatest)}
}

func floatOf[T pack.Word](bits T) float64 {
	if sizeOf[T]() == 4 {
		return float64(math.Float32frombits(uint32(bits)))
	}
	return math.Float64frombits(uint64(bits))
}

// decimalEncoder serves decimals of more than 18 digits, always as PLAIN.
type decimalEncoder struct {
	width  int
	values []decimal128.Num
}

func (e *decimalEncoder) add(src *source, from, to int, valid []byte) {
	start := len(e.values)
	e.values = append(e.values, cast[decimal128.Num](src.data)[from:to]...)
	e.values = e.values[:start+compact(e.values[start:], valid, from)]
}

func (e *decimalEncoder) size() (page, dictionary int) { return 16 * len(e.values), 0 }

func (e *decimalEncoder) flush(dst []byte, _ bool) ([]byte, format.Encoding, bounds) {
	if len(e.values) == 0 {
		return dst, format.Plain, bounds{}
	}
	lo, hi := e.values[0], e.values[0]
	for _, v := range e.values {
		dst = appendDecimal(dst, v, e.width)
		if v.Less(lo) {
			lo = v
		} else if v.Greater(hi) {
			hi = v
		}
	}
	e.values = e.values[:0]
	return dst, format.Plain, bounds{types.DecimalValue(lo), types.DecimalValue(hi)}
}

func (e *decimalEncoder) endChunk(dst []byte) ([]byte, int) { return dst, 0 }

func appendDecimal(dst []byte, v decimal128.Num, width int) []byte {
	var whole [16]byte
	binary.BigEndian.PutUint64(whole[:], uint64(v.HighBits()))
	binary.BigEndian.PutUint64(whole[8:], v.LowBits())
	return append(dst, whole[16-width:]...)
}
