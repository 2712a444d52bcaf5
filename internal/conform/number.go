package conform

import (
	"fmt"
	"math"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/float16"

	"github.com/tarnlake/tarn/internal/paimon/types"
)

type number interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

func booleans(s source, t types.Type) (contents, error) {
	a, ok := s.array.(*array.Boolean)
	if !ok {
		return contents{}, mismatch(s, t)
	}
	bits := make([]byte, bitutil.BytesForBits(int64(s.n)))
	if s.picks == nil && s.gaps == 0 && s.n > 0 {
		bitutil.CopyBitmap(a.Data().Buffers()[1].Bytes(), a.Offset()+s.from, s.n, bits, 0)
	} else {
		for i := range s.n {
			bitutil.SetBitTo(bits, i, s.has(i) && a.Value(s.position(i)))
		}
	}
	return contents{buffers: [][]byte{bits}}, nil
}

// numbers converts any numeric array to the integers or floats of t.
func numbers[To number](s source, t types.Type) ([]To, error) {
	switch s.array.DataType().ID() {
	case arrow.INT8:
		return cast[To](s, t, pick[int8](s))
	case arrow.INT16:
		return cast[To](s, t, pick[int16](s))
	case arrow.INT32:
		return cast[To](s, t, pick[int32](s))
	case arrow.INT64:
		return cast[To](s, t, pick[int64](s))
	case arrow.UINT8:
		return cast[To](s, t, pick[uint8](s))
	case arrow.UINT16:
		return cast[To](s, t, pick[uint16](s))
	case arrow.UINT32:
		return cast[To](s, t, pick[uint32](s))
	case arrow.UINT64:
		return cast[To](s, t, pick[uint64](s))
	case arrow.FLOAT16:
		return cast[To](s, t, each(pick[float16.Num](s), float16.Num.Float32))
	case arrow.FLOAT32:
		return cast[To](s, t, pick[float32](s))
	case arrow.FLOAT64:
		return cast[To](s, t, pick[float64](s))
	}
	if isFloat[To]() {
		return throughText(s, t, func(v types.Value) To { return To(v.Float()) })
	}
	return throughText(s, t, func(v types.Value) To { return To(v.Int()) })
}

func each[From, To any](values []From, convert func(From) To) []To {
	out := make([]To, len(values))
	for i, v := range values {
		out[i] = convert(v)
	}
	return out
}

// cast converts numbers, each of which must come back unchanged.
func cast[To, From number](s source, t types.Type, values []From) ([]To, error) {
	if same, ok := any(values).([]To); ok {
		return same, nil
	}
	// Some processors clamp a float that is too large for an integer, and the clamped value can
	// round back to that float, so the round trip alone does not prove enough.
	toLimit, fromLimit := math.Inf(1), math.Inf(1)
	floats := isFloat[From]() && isFloat[To]()
	if isFloat[From]() && !floats {
		toLimit = ceiling[To]()
	} else if isFloat[To]() && !floats {
		fromLimit = ceiling[From]()
	}
	out := make([]To, len(values))
	for i, v := range values {
		w := To(v)
		out[i] = w
		if From(w) == v && (w < 0) == (v < 0) && (floats || float64(v) < toLimit && float64(w) < fromLimit) {
			continue
		}
		if !floats || !math.IsNaN(float64(v)) {
			return nil, s.refuse(i, doesNotFit(t))
		}
	}
	return out, nil
}

func doesNotFit(t types.Type) error { return fmt.Errorf("does not fit in %s", bare(t)) }

func isFloat[T number]() bool { return T(1)/2 != 0 }

// ceiling returns the least power of two that an integer type cannot hold.
func ceiling[T number]() float64 {
	var zero T
	bits := 8 * int(unsafe.Sizeof(zero))
	if zero-1 < 0 {
		bits--
	}
	return math.Ldexp(1, bits)
}
