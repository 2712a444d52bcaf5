package binrow

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// ErrTimestampRange reports a well-formed timestamp that its canonical unit cannot count: in
// nanoseconds, one outside the years 1677 to 2262. It is errs.Unsupported.
var ErrTimestampRange = errs.New(errs.Unsupported, "a stored timestamp is outside the range that 64 bits hold at its precision")

// Arity returns the number of fields of a row that is long enough to hold them.
func Arity(row []byte) (int, error) {
	if len(row) >= prefixSize {
		arity := binary.BigEndian.Uint32(row)
		if n := int(arity); uint64(arity) < uint64(len(row)/slotSize) && prefixSize+headerSize(n)+slotSize*n <= len(row) {
			return n, nil
		}
	}
	return 0, errs.New(errs.Corrupt, "a binary row of %d bytes is too short for its fields", len(row))
}

// Decode appends the values of a row to dst. Text and bytes share the row's memory.
func Decode(dst []types.Value, fields []types.Field, row []byte) ([]types.Value, error) {
	arity, err := Arity(row)
	if err != nil {
		return dst, err
	}
	if arity != len(fields) {
		return dst, errs.New(errs.Corrupt, "a binary row has %d fields instead of %d", arity, len(fields))
	}
	for i := range fields {
		v, err := decodeValue(row[prefixSize:], arity, i, &fields[i].Type)
		if err != nil {
			return dst, err
		}
		dst = append(dst, v)
	}
	return dst, nil
}

// Field returns field i of a row. Text and bytes share the row's memory.
func Field(row []byte, i int, t types.Type) (types.Value, error) {
	arity, err := Arity(row)
	if err != nil {
		return types.Value{}, err
	}
	if i < 0 || i >= arity {
		return types.Value{}, errs.New(errs.Corrupt, "a binary row of %d fields has no field %d", arity, i)
	}
	return decodeValue(row[prefixSize:], arity, i, &t)
}

func decodeValue(body []byte, arity, i int, t *types.Type) (types.Value, error) {
	if body[(kindBits+i)/8]&(1<<(i%8)) != 0 {
		return types.Value{}, nil
	}
	at := headerSize(arity) + slotSize*i
	slot := binary.LittleEndian.Uint64(body[at:])
	switch t.Kind {
	case types.Boolean:
		return types.IntValue(int64(min(uint8(slot), 1))), nil
	case types.TinyInt:
		return types.IntValue(int64(int8(slot))), nil
	case types.SmallInt:
		return types.IntValue(int64(int16(slot))), nil
	case types.Int, types.Date, types.Time:
		return types.IntValue(int64(int32(slot))), nil
	case types.BigInt:
		return types.IntValue(int64(slot)), nil
	case types.Float:
		return types.FloatValue(float64(math.Float32frombits(uint32(slot)))), nil
	case types.Double:
		return types.FloatValue(math.Float64frombits(slot)), nil
	case types.Decimal:
		if t.Precision <= maxSlotDecimal {
			return types.DecimalValue(decimal128.FromI64(int64(slot))), nil
		}
		return decodeWideDecimal(variablePart(body, arity, slot, uint32(slot)))
	case types.Timestamp, types.TimestampLTZ:
		if t.Precision <= maxSlotTimestamp {
			return types.IntValue(int64(slot)), nil
		}
		return decodeWideTimestamp(variablePart(body, arity, slot, 8), int64(uint32(slot)), unitsPerMilli(t))
	case types.Char, types.VarChar, types.Binary, types.VarBinary:
		if size := int(slot>>56) - inlineMark; size >= 0 && size <= maxInlineBytes {
			return types.BytesValue(body[at : at+size : at+size]), nil
		}
		if b := variablePart(body, arity, slot, uint32(slot)); b != nil {
			return types.BytesValue(b), nil
		}
		return types.Value{}, malformed("string")
	default:
		return types.Value{}, errs.New(errs.Unsupported, "a key or partition of type %s is not supported", t.String())
	}
}

// variablePart returns the bytes that a slot points at, or nil if they are out of bounds.
func variablePart(body []byte, arity int, slot uint64, size uint32) []byte {
	from, to := slot>>32, slot>>32+uint64(size)
	if from < uint64(headerSize(arity)+slotSize*arity) || to > uint64(len(body)) {
		return nil
	}
	return body[from:to:to]
}

func malformed(what string) error {
	return errs.New(errs.Corrupt, "a binary row holds a malformed %s", what)
}

func decodeWideDecimal(b []byte) (types.Value, error) {
	if len(b) == 0 || len(b) > wideDecimalSize {
		return types.Value{}, malformed("decimal")
	}
	high := int64(int8(b[0])) >> 63
	low := uint64(high)
	for _, next := range b {
		high, low = high<<8|int64(low>>56), low<<8|uint64(next)
	}
	return types.DecimalValue(decimal128.New(high, low)), nil
}

// decodeWideTimestamp drops digits finer than the unit, as Java does in data files.
func decodeWideTimestamp(b []byte, nanos, perMilli int64) (types.Value, error) {
	if b == nil || nanos >= nanosPerMilli {
		return types.Value{}, malformed("timestamp")
	}
	millis := int64(binary.LittleEndian.Uint64(b))
	units := millis*perMilli + nanos/(nanosPerMilli/perMilli)
	if back, _ := splitTimestamp(units, perMilli); back != millis {
		return types.Value{}, ErrTimestampRange
	}
	return types.IntValue(units), nil
}
