package spec

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/tarnlake/tarn/internal/paimon/types"
)

// inUnits returns a value in Iceberg's units, and whether it fits them.
func inUnits(t types.Type, v types.Value) (types.Value, bool) {
	if v.IsNull() || t.Kind != types.Time && (!t.IsTimestamp() || t.Unit() != arrow.Millisecond) {
		return v, true
	}
	micros := v.Int() * 1000
	return types.IntValue(micros), micros/1000 == v.Int()
}

// width returns the size of a bound, or 0 if that varies.
func width(t types.Type) int {
	switch scalarName(t) {
	case "boolean":
		return 1
	case "int", "date", "float":
		return 4
	}
	if t.Kind == types.Decimal || t.IsText() || t.IsBytes() {
		return 0
	}
	return 8
}

// encodeBound returns the single-value form of a value that is not NULL. It is never nil.
func encodeBound(t types.Type, v types.Value) []byte {
	var bits uint64
	switch {
	case t.Kind == types.Decimal:
		b := decimalBytes(v)
		for len(b) > 1 && int8(b[0]) == int8(b[1])>>7 {
			b = b[1:]
		}
		return b
	case width(t) == 0:
		return append([]byte{}, v.Bytes()...)
	case t.Kind == types.Float:
		bits = uint64(math.Float32bits(float32(v.Float())))
	case t.Kind == types.Double:
		bits = math.Float64bits(v.Float())
	default:
		bits = uint64(v.Int())
	}
	return binary.LittleEndian.AppendUint64(nil, bits)[:width(t)]
}

// decodeBound undoes encodeBound. Bytes of the wrong length give NULL.
func decodeBound(t types.Type, b []byte) types.Value {
	switch {
	case t.Kind == types.Decimal && len(b) > 0 && len(b) <= 16:
		var whole [16]byte
		for i := range whole {
			whole[i] = byte(int8(b[0]) >> 7)
		}
		copy(whole[16-len(b):], b)
		return types.DecimalValue(decimal128.New(int64(binary.BigEndian.Uint64(whole[:])), binary.BigEndian.Uint64(whole[8:])))
	case t.IsText() || t.IsBytes():
		return types.BytesValue(b)
	case len(b) == 0 || len(b) != width(t):
		return types.Value{}
	case t.Kind == types.Float:
		return types.FloatValue(float64(math.Float32frombits(binary.LittleEndian.Uint32(b))))
	case t.Kind == types.Double:
		return types.FloatValue(math.Float64frombits(binary.LittleEndian.Uint64(b)))
	case len(b) == 1:
		return types.IntValue(int64(b[0]))
	case len(b) == 4:
		return types.IntValue(int64(int32(binary.LittleEndian.Uint32(b))))
	}
	return types.IntValue(int64(binary.LittleEndian.Uint64(b)))
}

func decimalBytes(v types.Value) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(v.Decimal().HighBits())), v.Decimal().LowBits())
}
