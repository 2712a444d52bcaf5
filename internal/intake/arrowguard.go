package intake

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow/memory"
	flatbuffers "github.com/google/flatbuffers/go"
)

// The Arrow library allocates whatever a length in a file asks for, and running out of memory ends
// the process. So the lengths in a schema are checked first, and buffers have a limit.

const (
	maxSchemaBytes = 64 << 20
	maxBufferBytes = 256 << 20 // as for a batch that is not compressed
)

var errBadSchema = errors.New("its schema is damaged")

// boundedAllocator panics, having no other way to fail, and withBinary recovers.
type boundedAllocator struct{ memory.GoAllocator }

func (a *boundedAllocator) Allocate(size int) []byte {
	return a.GoAllocator.Allocate(checkedSize(size))
}

func (a *boundedAllocator) Reallocate(size int, b []byte) []byte {
	return a.GoAllocator.Reallocate(checkedSize(size), b)
}

func checkedSize(size int) int {
	if size > maxBufferBytes {
		panic(fmt.Errorf("one column of a batch would take %d MiB, and the limit is %d", size>>20, maxBufferBytes>>20))
	}
	return size
}

var bounded memory.Allocator = &boundedAllocator{}

// checkedStream checks the schema that a stream starts with, and returns all of the stream.
func checkedStream(r io.Reader) (io.Reader, error) {
	var start bytes.Buffer
	size := int32(-1) // the marker that precedes a length since Arrow 0.15
	for size == -1 && start.Len() < 8 {
		if err := binary.Read(io.TeeReader(r, &start), binary.LittleEndian, &size); err != nil {
			return nil, err
		}
	}
	if size <= 0 || size > maxSchemaBytes {
		return nil, errors.New("it does not start with a schema")
	}
	prefix := start.Len()
	if _, err := io.CopyN(&start, r, int64(size)); err != nil {
		return nil, err
	}
	const headerSlot = 2
	return io.MultiReader(&start, r), checkSchema(start.Bytes()[prefix:], headerSlot)
}

// checkFooter checks the schema that a file ends with.
func checkFooter(r *io.SectionReader) error {
	var tail [4 + len(arrowFileMagic)]byte
	end := r.Size() - int64(len(tail))
	if _, err := r.ReadAt(tail[:], end); err != nil || string(tail[4:]) != arrowFileMagic {
		return errCutShort
	}
	size := int64(binary.LittleEndian.Uint32(tail[:]))
	if size > min(end, maxSchemaBytes) {
		return errBadSchema
	}
	footer := make([]byte, size)
	if _, err := r.ReadAt(footer, end-size); err != nil {
		return err
	}
	const schemaSlot = 1
	return checkSchema(footer, schemaSlot)
}

// checkSchema checks the Schema table in the given slot of a flatbuffer's root.
func checkSchema(data []byte, slot int) (err error) {
	defer func() {
		if recover() != nil { // an offset leads outside of data
			err = errBadSchema
		}
	}()
	const fieldsSlot, metadataSlot = 1, 2
	w := schemaWalk{flatbuffers.Table{Bytes: data}, len(data) / 4}
	schema := w.Indirect(w.slot(flatbuffers.GetUOffsetT(data), slot))
	if w.walk(schema, fieldsSlot, metadataSlot, 0); w.left < 0 {
		return errBadSchema
	}
	return nil
}

type schemaWalk struct {
	flatbuffers.Table
	left int // the elements that the flatbuffer has room for
}

// slot returns where a member of a table is, or 0.
func (w *schemaWalk) slot(table flatbuffers.UOffsetT, slot int) flatbuffers.UOffsetT {
	w.Pos = table
	if offset := w.Offset(flatbuffers.VOffsetT(4 + 2*slot)); offset != 0 {
		return table + flatbuffers.UOffsetT(offset)
	}
	return 0
}

// vector returns the first element and the length of a vector, and counts it against the room.
func (w *schemaWalk) vector(table flatbuffers.UOffsetT, slot int) (first, n flatbuffers.UOffsetT) {
	at := w.slot(table, slot)
	if at == 0 {
		return 0, 0
	}
	at = w.Indirect(at)
	n = w.GetUOffsetT(at)
	w.left -= int(n)
	return at + 4, n
}

func (w *schemaWalk) walk(table flatbuffers.UOffsetT, fieldsSlot, metadataSlot, depth int) {
	const childrenSlot, fieldMetadataSlot, maxDepth = 5, 6, 128
	if depth > maxDepth {
		w.left = -1
	}
	w.vector(table, metadataSlot)
	for at, n := w.vector(table, fieldsSlot); n > 0 && w.left >= 0; at, n = at+4, n-1 {
		w.walk(w.Indirect(at), childrenSlot, fieldMetadataSlot, depth+1)
	}
}
