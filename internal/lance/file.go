package lance

import (
	"bufio"
	"encoding/binary"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

const (
	magic     = "LANC"
	alignment = 64
)

// fileWriter writes one data file of version 2.0.
type fileWriter struct {
	out       *bufio.Writer // its first error sticks, and Flush reports it
	schema    schema
	columns   []columnWriter
	pageBytes int
	rows      int64
	size      int64
}

type columnWriter struct {
	page     page
	values   int64   // in page
	firstRow int64   // of page
	pages    message // of the ColumnMetadata
}

func newFileWriter(out io.Writer, s schema, pageBytes int) *fileWriter {
	w := &fileWriter{out: bufio.NewWriterSize(out, 64<<10), schema: s, columns: make([]columnWriter, len(s)), pageBytes: pageBytes}
	for i, f := range s {
		w.columns[i].page = newPage(f.Type)
	}
	return w
}

// write adds rows. Pages end only between calls, so none splits a row.
func (w *fileWriter) write(b column.Batch) error {
	arrays := b.Columns
	for _, f := range w.schema {
		if f.parent == noParent {
			if err := w.add(f, arrays[0]); err != nil {
				return err
			}
			arrays = arrays[1:]
		}
	}
	w.rows += int64(b.Rows)
	for i := range w.columns {
		if w.columns[i].page.size() >= w.pageBytes {
			w.endPage(i)
		}
	}
	return w.out.Flush()
}

func (w *fileWriter) add(f *field, values arrow.Array) error {
	c := &w.columns[f.id]
	c.page.add(values)
	c.values += int64(values.Len())
	switch f.Type.Kind {
	case types.Array:
		items := values.(*array.List).ListValues()
		for from, to := range contents(values) {
			if err := w.add(f.children[0], array.NewSlice(items, int64(from), int64(to))); err != nil {
				return err
			}
		}
	case types.Row:
		if values.NullN() > 0 {
			return errs.New(errs.Unsupported, "column %q has a NULL ROW, which Lance's file version 2.0 cannot hold; export the other columns or rows", f.path)
		}
		for i, child := range f.children {
			if err := w.add(child, values.(*array.Struct).Field(i)); err != nil {
				return err
			}
		}
	default:
	}
	return nil
}

func (w *fileWriter) endPage(i int) {
	c := &w.columns[i]
	var b buffers
	encoding := c.page.encode(&b)
	var offsets, sizes []int64
	for _, data := range b {
		offsets, sizes = append(offsets, w.putAligned(data)), append(sizes, int64(len(data)))
	}
	c.pages = c.pages.bytes(2, message{}.packed(1, offsets).packed(2, sizes).int(3, c.values).
		bytes(4, direct("ArrayEncoding", encoding)).int(5, c.firstRow))
	c.page, c.values, c.firstRow = newPage(w.schema[i].Type), 0, w.rows
}

// direct returns an Encoding that holds its description, as a protobuf Any.
func direct(kind string, description message) message {
	return wrap(2, wrap(1, message{}.text(1, "/lance.encodings."+kind).bytes(2, description)))
}

func (w *fileWriter) put(data []byte) (offset int64) {
	_, _ = w.out.Write(data)
	offset, w.size = w.size, w.size+int64(len(data))
	return offset
}

func (w *fileWriter) putAligned(data []byte) (offset int64) {
	var padding [alignment]byte
	w.put(padding[:-w.size&(alignment-1)])
	return w.put(data)
}

func (w *fileWriter) finish() error {
	for i, c := range w.columns {
		// Even a column without values has a page.
		if c.values > 0 || c.pages == nil {
			w.endPage(i)
		}
	}
	descriptor := wrap(1, w.schema.encode()).int(2, w.rows)
	globalTable := appendUint64s(nil, w.putAligned(descriptor), int64(len(descriptor)))

	firstColumn := w.size
	var columnTable []byte
	for _, c := range w.columns {
		metadata := append(wrap(1, direct("ColumnEncoding", wrap(1, nil))), c.pages...)
		columnTable = appendUint64s(columnTable, w.put(metadata), int64(len(metadata)))
	}
	footer := appendUint64s(nil, firstColumn, w.put(columnTable), w.put(globalTable))
	footer = binary.LittleEndian.AppendUint32(footer, 1)
	footer = binary.LittleEndian.AppendUint32(footer, uint32(len(w.columns)))
	w.put(appendEnding(footer, 3)) // a footer calls version 2.0 "0.3"
	return w.out.Flush()
}

func appendUint64s(dst []byte, values ...int64) []byte {
	for _, v := range values {
		dst = binary.LittleEndian.AppendUint64(dst, uint64(v))
	}
	return dst
}

// appendEnding appends the last eight bytes of a Lance file, whose major version is always 0.
func appendEnding(dst []byte, minor uint16) []byte {
	return append(binary.LittleEndian.AppendUint16(append(dst, 0, 0), minor), magic...)
}
