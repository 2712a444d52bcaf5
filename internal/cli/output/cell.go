package output

import (
	"bytes"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/dustin/go-humanize"

	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/text"
)

// A cell appends one row of the array that it was made for. It is chosen once for a batch, so
// the loop over rows decides nothing about types. It belongs to one goroutine.
type cell func(dst []byte, row int) []byte

// plainCell writes values as unquoted text, and nested ones as JSON. It must not be given a NULL.
func plainCell(t types.Type, a arrow.Array) cell {
	if !t.Scalar() {
		return jsonCell(t, a)
	}
	switch a := a.(type) {
	case *array.Int32:
		return integerCell(a.Int32Values())
	case *array.Int64:
		return integerCell(a.Int64Values())
	case *array.String:
		return func(dst []byte, row int) []byte { return append(dst, a.Value(row)...) }
	default:
		return func(dst []byte, row int) []byte { return text.Append(dst, t, types.ValueAt(a, row)) }
	}
}

func integerCell[T int32 | int64](values []T) cell {
	return func(dst []byte, row int) []byte { return strconv.AppendInt(dst, int64(values[row]), 10) }
}

// orNull writes null in place of c for the rows of a that are NULL.
func orNull(a arrow.Array, null string, c cell) cell {
	if a.NullN() == 0 {
		return c
	}
	bitmap, offset := a.NullBitmapBytes(), a.Data().Offset()
	return func(dst []byte, row int) []byte {
		if i := offset + row; bitmap[i>>3]&(1<<(i&7)) == 0 {
			return append(dst, null...)
		}
		return c(dst, row)
	}
}

// quoted passes what c writes through quote.
func quoted(c cell, quote func(dst, s []byte) []byte) cell {
	var scratch []byte
	return func(dst []byte, row int) []byte {
		scratch = c(scratch[:0], row)
		return quote(dst, scratch)
	}
}

// stringCell passes the values of a through quote, straight from the array's memory.
func stringCell(a *array.String, quote func(dst, s []byte) []byte) cell {
	if a.Len() == 0 {
		return nil // an empty array may have no offsets, and has no row to ask for
	}
	offsets, data := a.ValueOffsets(), a.ValueBytes()
	return func(dst []byte, row int) []byte {
		return quote(dst, data[offsets[row]-offsets[0]:offsets[row+1]-offsets[0]])
	}
}

// shownCell writes values for people.
func shownCell(f types.Field, a arrow.Array) cell {
	if f.Type.IsText() {
		return quoted(plainCell(f.Type, a), appendUnambiguous)
	}
	return plainCell(f.Type, a)
}

// readableCell is shownCell for metadata, whose columns are known by their names.
func readableCell(f types.Field, a arrow.Array) cell {
	switch a := a.(type) {
	case *array.Int64:
		if strings.HasSuffix(f.Name, "_size") {
			return func(dst []byte, row int) []byte { return append(dst, Size(a.Value(row))...) }
		}
		if strings.HasSuffix(f.Name, "_count") {
			return func(dst []byte, row int) []byte { return append(dst, humanize.Comma(a.Value(row))...) }
		}
	case *array.Timestamp:
		if unit := a.DataType().(*arrow.TimestampType).Unit; f.Type.Kind == types.TimestampLTZ {
			// With its milliseconds, a commit's time can be given to --at.
			return func(dst []byte, row int) []byte {
				return a.Value(row).ToTime(unit).Local().AppendFormat(dst, time.DateTime+".000")
			}
		}
	}
	return shownCell(f, a)
}

// appendUnambiguous quotes text that would otherwise look like NULL, like nothing, or like other text.
func appendUnambiguous(dst, s []byte) []byte {
	if len(s) > 0 && s[0] != '"' && string(s) != "NULL" && len(bytes.TrimSpace(s)) == len(s) &&
		utf8.Valid(s) && !bytes.ContainsFunc(s, isControl) {
		return append(dst, s...)
	}
	dst = appendEscaped(append(dst, '"'), s, func(r rune) bool { return r == '"' || r == '\\' || isControl(r) })
	return append(dst, '"')
}
