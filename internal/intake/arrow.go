package intake

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

const arrowFileMagic = "ARROW1"

var errCutShort = errors.New("the file is cut short")

// notEOF keeps an end in the middle of something from passing for the end of the rows.
func notEOF(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errCutShort
	}
	return err
}

// validated refuses arrays whose offsets point outside their buffers.
func validated(rec arrow.RecordBatch) (arrow.RecordBatch, error) {
	for _, column := range rec.Columns() {
		mendNulls(column.Data())
	}
	if err := array.ValidateRecordFull(rec); err != nil {
		return nil, notEOF(err)
	}
	return rec, nil
}

// mendNulls gives arrays of the null type the empty buffer that the library's validation wants and
// its IPC reader leaves out.
func mendNulls(data arrow.ArrayData) {
	if data.DataType().ID() == arrow.NULL {
		data.Reset(arrow.Null, data.Len(), []*memory.Buffer{nil}, nil, data.Len(), 0)
	} else if data.DataType().ID() == arrow.DICTIONARY {
		mendNulls(data.Dictionary())
	}
	for _, child := range data.Children() {
		mendNulls(child)
	}
}

// explain adds the way out to the library's refusal of a batch of over 256 MiB.
func explain(err error) error {
	if strings.Contains(err.Error(), "body length") && strings.Contains(err.Error(), "exceeds limit") {
		return fmt.Errorf("%w; a record batch is read whole, so write the file with smaller ones", err)
	}
	return notEOF(err)
}

type arrowFile struct {
	reader *ipc.FileReader
	bytes  int64
	read   int
}

func openArrowFile(r countedAt) (binaryFile, error) {
	if err := checkFooter(r.SectionReader); err != nil {
		return nil, err
	}
	reader, err := ipc.NewFileReader(r, ipc.WithAllocator(bounded))
	if err != nil {
		return nil, fmt.Errorf("not a whole Arrow file: %w", err)
	}
	return &arrowFile{reader: reader, bytes: r.Size()}, nil
}

func (f *arrowFile) schema() *arrow.Schema { return f.reader.Schema() }
func (f *arrowFile) size() int64           { return f.bytes }

func (f *arrowFile) next() (arrow.RecordBatch, error) {
	if f.read == f.reader.NumRecords() {
		return nil, io.EOF
	}
	rec, err := f.reader.RecordBatchAt(f.read)
	if err != nil {
		return nil, explain(err)
	}
	f.read++
	return validated(rec)
}

// arrowStream reads one stream, or several of one schema that were joined end to end.
type arrowStream struct {
	from   *content
	reader *ipc.Reader
	bytes  int64
}

func openArrowStream(from *content, bytes int64) (binaryFile, error) {
	s := &arrowStream{from: from, bytes: bytes}
	if err := s.start(); err != nil && from.wasStopped() {
		return nil, errStopped
	} else if err != nil {
		return nil, fmt.Errorf("not an Arrow file or stream: %w", notEOF(err))
	}
	return s, nil
}

func (s *arrowStream) start() error {
	r, err := checkedStream(s.from)
	if err != nil {
		return err
	}
	s.reader, err = ipc.NewReader(r, ipc.WithAllocator(bounded))
	return err
}

func (s *arrowStream) schema() *arrow.Schema { return s.reader.Schema() }
func (s *arrowStream) size() int64           { return s.bytes }

func (s *arrowStream) next() (arrow.RecordBatch, error) {
	for !s.reader.Next() {
		if err := s.reader.Err(); err != nil && s.from.wasStopped() {
			return nil, errStopped
		} else if err != nil {
			return nil, explain(err)
		}
		if _, err := s.from.Peek(1); err != nil {
			return nil, err
		}
		schema := s.schema()
		if err := s.start(); err != nil && s.from.wasStopped() {
			return nil, errStopped
		} else if err != nil || !s.schema().Equal(schema) {
			return nil, errors.New("the stream ends, and what follows is not another with the same schema")
		}
	}
	rec := s.reader.RecordBatch()
	rec.Retain()
	return validated(rec)
}
