package binrow

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Hash returns what Java's hashCode does for a row.
func Hash(row []byte) int32 { return hashRow(row) }

// AppendHashes appends the Hash of each row of the columns, which replace those of Reset.
func (e *Encoder) AppendHashes(dst []int32, columns []arrow.Array) []int32 {
	before, rows := len(dst), columns[0].Len()
	dst = slices.Grow(dst, rows)[:before+rows]
	e.hash(dst[before:], columns)
	return dst
}

// hashRows is how many rows are hashed side by side, a column at a time.
const hashRows = 512

// hash fills dst with the Hash of the first rows of the columns.
func (e *Encoder) hash(dst []int32, columns []arrow.Array) {
	if !e.hashesByColumn(columns) {
		e.Reset(columns)
		for i := range dst {
			dst[i] = hashRow(e.Row(i))
		}
		return
	}
	header := murmurSeed.words(make([]byte, headerSize(len(columns))))
	var buffer [hashRows]partialHash
	for from := 0; from < len(dst); from += hashRows {
		rows := buffer[:min(hashRows, len(dst)-from)]
		for i := range rows {
			rows[i] = partialHash{header, uint32(headerSize(len(columns)) + slotSize*len(columns))}
		}
		for _, c := range columns {
			mixSlots(rows, c.Data(), from)
		}
		for _, c := range columns {
			if arrow.IsBinaryLike(c.DataType().ID()) {
				mixVariableParts(rows, c.Data(), from)
			}
		}
		for i, row := range rows {
			dst[from+i] = row.sum(int(row.size))
		}
	}
}

// hashesByColumn reports whether the columns are of the commonest types of keys, and have no NULL.
func (e *Encoder) hashesByColumn(columns []arrow.Array) bool {
	for i, f := range e.fields {
		integer := slices.Contains([]types.Kind{types.Int, types.Date, types.Time, types.BigInt}, f.Type.Kind)
		if !integer && !f.Type.IsText() && !f.Type.IsBytes() || columns[i].NullN() > 0 {
			return false
		}
	}
	return true
}

// partialHash is a row's hash so far, and its size with the variable parts of the slots so far.
type partialHash struct {
	murmur
	size uint32
}

func mixSlots(rows []partialHash, data arrow.ArrayData, from int) {
	switch data.DataType().ID() {
	case arrow.INT64:
		for i, v := range column.Values[uint64](data)[from:][:len(rows)] {
			rows[i].murmur = rows[i].word(v)
		}
	case arrow.STRING, arrow.BINARY:
		offsets, values := column.Strings(data)
		for i := range rows {
			row, value := &rows[i], values[offsets[from+i]:offsets[from+i+1]]
			if len(value) <= maxInlineBytes {
				row.murmur = row.word(inlineSlot(value))
			} else {
				row.murmur, row.size = row.word(uint64(row.size)<<32|uint64(len(value))), row.size+uint32(padded(len(value)))
			}
		}
	default:
		for i, v := range column.Values[uint32](data)[from:][:len(rows)] {
			rows[i].murmur = rows[i].word(uint64(v))
		}
	}
}

func mixVariableParts(rows []partialHash, data arrow.ArrayData, from int) {
	offsets, values := column.Strings(data)
	for i := range rows {
		if value := values[offsets[from+i]:offsets[from+i+1]]; len(value) > maxInlineBytes {
			rows[i].murmur = rows[i].words(value)
		}
	}
}
