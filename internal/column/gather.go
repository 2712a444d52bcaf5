package column

import (
	"runtime"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Span is Len consecutive rows, from Row on, of the source with the given index.
type Span struct{ Source, Row, Len int32 }

// AppendSpan adds s to spans, joined to the last one where it continues it.
func AppendSpan(spans []Span, s Span) []Span {
	if n := len(spans); n > 0 {
		if last := &spans[n-1]; last.Source == s.Source && last.Row+last.Len == s.Row {
			last.Len += s.Len
			return spans
		}
	}
	return append(spans, s)
}

// Below this many values, starting goroutines costs more than it saves.
const parallelValues = 16 << 10

// Spans that are shorter than this on average are quicker to copy row by row.
const shortSpan = 8

// Gather copies the spans, in order, into one new array. The sources have one type, and there is
// at least one. The caller keeps the result under 2 GiB, the reach of Arrow's offsets.
func Gather(sources []arrow.Array, spans []Span) arrow.Array {
	data := make([]arrow.ArrayData, len(sources))
	for i, s := range sources {
		data[i] = s.Data()
	}
	return array.MakeFromData(gather(nil, data, spans, countRows(spans)))
}

// GatherBatch is Gather for every column. A single span is sliced, not copied.
func GatherBatch(sources []Batch, spans []Span) Batch {
	if len(spans) == 1 {
		s := spans[0]
		return sources[s.Source].Slice(int(s.Row), int(s.Row+s.Len))
	}
	return CopyBatch(sources, spans)
}

// CopyBatch is GatherBatch with a result that never shares memory with the sources.
func CopyBatch(sources []Batch, spans []Span) Batch { return CopyInto(nil, sources, spans) }

// CopyInto is CopyBatch with the result in an arena.
func CopyInto(a *Arena, sources []Batch, spans []Span) Batch {
	rows := countRows(spans)
	if rows < shortSpan*len(spans) {
		return takeSpans(a, sources, spans, rows)
	}
	return eachColumn(sources, rows, func(data []arrow.ArrayData) arrow.ArrayData { return gather(a, data, spans, rows) })
}

// eachColumn returns the batch of what build makes of each column of the sources.
func eachColumn(sources []Batch, rows int, build func([]arrow.ArrayData) arrow.ArrayData) Batch {
	out, workers := Batch{Columns: make([]arrow.Array, len(sources[0].Columns)), Rows: rows}, 1
	if rows*len(out.Columns) >= parallelValues {
		workers = runtime.GOMAXPROCS(0)
	}
	Parallel(len(out.Columns), workers, func(c int) {
		data := make([]arrow.ArrayData, len(sources))
		for i := range sources {
			data[i] = sources[i].Columns[c].Data()
		}
		out.Columns[c] = array.MakeFromData(build(data))
	})
	return out
}

// Filter returns the rows whose bit is set in an LSB-first bitmap.
func (b Batch) Filter(bitmap []byte) Batch {
	if bitutil.CountSetBits(bitmap, 0, b.Rows) == b.Rows {
		return b
	}
	var spans []Span
	for row := 0; row < b.Rows; {
		switch bits := bitmap[row/8]; {
		case bits>>(row%8) == 0:
			row += 8 - row%8
		case bits == 0xff && row+8 <= b.Rows:
			spans = AppendSpan(spans, Span{Row: int32(row), Len: 8})
			row += 8
		default:
			if bits>>(row%8)&1 != 0 {
				spans = AppendSpan(spans, Span{Row: int32(row), Len: 1})
			}
			row++
		}
	}
	return GatherBatch([]Batch{b}, spans)
}

func countRows(spans []Span) int {
	rows := 0
	for _, s := range spans {
		rows += int(s.Len)
	}
	return rows
}

func gather(a *Arena, sources []arrow.ArrayData, spans []Span, rows int) arrow.ArrayData {
	dataType := sources[0].DataType()
	buffers, nulls := make([]*memory.Buffer, 1, 3), 0
	if slices.ContainsFunc(sources, mayHaveNulls) {
		buffers[0], nulls = validity(gatherBits(a, sources, 0, spans, rows), rows)
	}
	var children []arrow.ArrayData

	switch t := dataType.(type) {
	case *arrow.BooleanType:
		buffers = append(buffers, memory.NewBufferBytes(gatherBits(a, sources, 1, spans, rows)))
	case *arrow.StringType, *arrow.BinaryType:
		offsets, values := gatherBytes(a, sources, spans, rows)
		buffers = append(buffers, bufferOf(offsets), bufferOf(values))
	case *arrow.ListType, *arrow.MapType:
		offsets, elements := gatherOffsets(a, sources, spans, rows)
		buffers = append(buffers, bufferOf(offsets))
		children = append(children, gather(a, childOf(sources, 0), elements, int(offsets[rows])))
	case *arrow.FixedSizeListType:
		elements := childSpans(sources, spans, t.Len())
		children = append(children, gather(a, childOf(sources, 0), elements, rows*int(t.Len())))
	case *arrow.StructType:
		members := childSpans(sources, spans, 1)
		for i := range t.NumFields() {
			children = append(children, gather(a, childOf(sources, i), members, rows))
		}
	default:
		buffers = append(buffers, gatherFixed(a, sources, spans, rows))
	}
	return array.NewData(dataType, rows, buffers, children, nulls, 0)
}

func gatherFixed(a *Arena, sources []arrow.ArrayData, spans []Span, rows int) *memory.Buffer {
	switch sources[0].DataType().(arrow.FixedWidthDataType).Bytes() {
	case 1:
		return bufferOf(gatherValues[uint8](a, sources, spans, rows))
	case 2:
		return bufferOf(gatherValues[uint16](a, sources, spans, rows))
	case 4:
		return bufferOf(gatherValues[uint32](a, sources, spans, rows))
	case 8:
		return bufferOf(gatherValues[uint64](a, sources, spans, rows))
	default:
		return bufferOf(gatherValues[[2]uint64](a, sources, spans, rows))
	}
}

func gatherValues[T any](a *Arena, sources []arrow.ArrayData, spans []Span, rows int) []T {
	values, out := valuesOf[T](sources), Alloc[T](a, rows)
	at := 0
	for _, s := range spans {
		if s.Len == 1 {
			out[at] = values[s.Source][s.Row]
			at++
		} else {
			at += copy(out[at:], values[s.Source][s.Row:s.Row+s.Len])
		}
	}
	return out
}

// gatherBits reads an absent bitmap as all ones.
func gatherBits(a *Arena, sources []arrow.ArrayData, buffer int, spans []Span, rows int) []byte {
	type bitmap struct {
		bits   []byte
		offset int
	}
	bitmaps := make([]bitmap, len(sources))
	for i, s := range sources {
		bitmaps[i] = bitmap{bytesOf(s, buffer), s.Offset()}
	}
	out := Alloc[byte](a, (rows+7)/8)
	clear(out)
	at := uint(0)
	for _, s := range spans {
		source := &bitmaps[s.Source]
		from := uint(source.offset + int(s.Row))
		switch {
		case len(source.bits) == 0 && s.Len == 1:
			out[at/8] |= 1 << (at % 8)
		case len(source.bits) == 0:
			bitutil.SetBitsTo(out, int64(at), int64(s.Len), true)
		case s.Len > 64:
			bitutil.CopyBitmap(source.bits, int(from), int(s.Len), out, int(at))
		default:
			for i := range uint(s.Len) {
				out[(at+i)/8] |= source.bits[(from+i)/8] >> ((from + i) % 8) & 1 << ((at + i) % 8)
			}
		}
		at += uint(s.Len)
	}
	return out
}

// gatherOffsets returns the new offsets, and for each span the bytes or elements that it covers.
func gatherOffsets(a *Arena, sources []arrow.ArrayData, spans []Span, rows int) ([]int32, []Span) {
	offsets := make([][]int32, len(sources))
	for i, s := range sources {
		offsets[i] = Offsets(s)
	}
	out := Alloc[int32](a, rows+1)
	out[0] = 0
	covered := make([]Span, len(spans))
	at, end := 1, int32(0)
	for i, s := range spans {
		if s.Len == 0 {
			continue
		}
		from := offsets[s.Source][s.Row : s.Row+s.Len+1]
		shift := end - from[0]
		for _, offset := range from[1:] {
			out[at] = offset + shift
			at++
		}
		size := from[s.Len] - from[0]
		covered[i] = Span{Source: s.Source, Row: from[0], Len: size}
		end += size
	}
	return out, covered
}

func gatherBytes(a *Arena, sources []arrow.ArrayData, spans []Span, rows int) ([]int32, []byte) {
	offsets, covered := gatherOffsets(a, sources, spans, rows)
	values := make([][]byte, len(sources))
	for i, s := range sources {
		values[i] = bytesOf(s, 2)
	}
	out := Alloc[byte](a, int(offsets[rows])+len(block{}))
	at := 0
	for _, s := range covered {
		from := values[s.Source][s.Row:]
		if int(s.Len) <= len(block{}) && len(from) >= len(block{}) {
			*(*block)(out[at:]) = block(from)
		} else {
			copy(out[at:], from[:s.Len])
		}
		at += int(s.Len)
	}
	return offsets, out[:at]
}

func childOf(sources []arrow.ArrayData, i int) []arrow.ArrayData {
	children := make([]arrow.ArrayData, len(sources))
	for j, s := range sources {
		children[j] = s.Children()[i]
	}
	return children
}

// childSpans maps spans to a child that has a fixed number of values for each row.
func childSpans(sources []arrow.ArrayData, spans []Span, perRow int32) []Span {
	out := make([]Span, len(spans))
	for i, s := range spans {
		row := s.Row + int32(sources[s.Source].Offset())
		out[i] = Span{Source: s.Source, Row: row * perRow, Len: s.Len * perRow}
	}
	return out
}
