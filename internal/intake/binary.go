package intake

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

// The size that batches of Parquet and Arrow aim to stay under.
const (
	binaryBatchBytes = 2 << 20
	maxBatchRows     = 16 << 10
)

// binaryFile is a file that declares its columns.
type binaryFile interface {
	schema() *arrow.Schema
	// size estimates the bytes that the rows take in memory.
	size() int64
	// next returns rows that nothing will overwrite, or io.EOF.
	next() (arrow.RecordBatch, error)
}

// withBinary opens s and calls use.
func (in *Input) withBinary(ctx context.Context, s *source, use func(binaryFile) error) (err error) {
	c, err := s.open(ctx, in.advance)
	if err != nil {
		return err
	}
	defer c.close()
	magic, _ := c.Peek(len(arrowFileMagic)) // a failure comes back with the next read
	streams := s.format == formatArrow && string(magic) != arrowFileMagic
	if !streams && c.file == nil {
		if err := s.spool(ctx, c); err != nil {
			return err
		}
	}
	defer func() {
		// The Arrow library panics on some damaged files.
		if cause := recover(); cause != nil {
			err = badFile(s.name, fmt.Errorf("the file is damaged or cannot be read: %v", cause))
		}
	}()
	var file binaryFile
	switch {
	case streams:
		file, err = openArrowStream(c, s.size)
	case s.format == formatArrow:
		file, err = openArrowFile(countedAt{c.file, in.advance})
	default:
		file, err = openParquet(ctx, countedAt{c.file, in.advance}, in.pageBytes)
	}
	if err == nil {
		if staged, ok := file.(io.Closer); ok {
			defer func() { err = errors.Join(err, staged.Close()) }()
		}
		err = checkNames(fieldNames(file.schema()))
	}
	if err != nil {
		return badFile(s.name, err)
	}
	return use(file)
}

func fieldNames(schema *arrow.Schema) (names []string) {
	for _, f := range schema.Fields() {
		names = append(names, f.Name)
	}
	return names
}

func checkNames(names []string) error {
	if i := slices.Index(names, ""); i >= 0 {
		return fmt.Errorf("column %d has no name", i+1)
	}
	return checkDistinct(names)
}

type countedAt struct {
	*io.SectionReader
	advance func(int)
}

func (c countedAt) ReadAt(p []byte, offset int64) (int, error) {
	n, err := c.SectionReader.ReadAt(p, offset)
	c.advance(n)
	return n, err
}

func (in *Input) describeBinary(ctx context.Context, s *source, submit submitter[finding]) error {
	return in.withBinary(ctx, s, func(file binaryFile) error {
		found := finding{file: s.name, schema: file.schema(), bytes: file.size()}
		return submit(0, func() (finding, error) { return found, nil })
	})
}

func (in *Input) readBinary(ctx context.Context, s *source, to *target, submit submitter[Batch]) error {
	return in.withBinary(ctx, s, func(file binaryFile) error {
		matched, err := to.match(fieldNames(file.schema()))
		if err != nil {
			return badFile(s.name, err)
		}
		for row := int64(1); ; {
			rec, err := file.next()
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return badFile(s.name, fmt.Errorf("cannot read on from row %d: %w", row, err))
			}
			// The writer copies what it is given and fills in absent columns, so a large batch goes in slices.
			size, rows := recordBytes(rec), rec.NumRows()
			step := max(min(rows/(size/(2*binaryBatchBytes)+1), int64(2*binaryBatchBytes/rowBytes(to.fields)), maxBatchRows), 1)
			for from := int64(0); from < rows; from += step {
				b := Batch{Record: to.project(rec.NewSlice(from, min(from+step, rows)), matched), file: s.name, first: row + from}
				if err := submit(int(min(size, pipelineBytes)), func() (Batch, error) { return b, nil }); err != nil {
					return err
				}
			}
			row += rows
		}
	})
}

// project names the columns of rec as the fields that they were matched to.
func (t *target) project(rec arrow.RecordBatch, matched []int) arrow.RecordBatch {
	var (
		names   []string
		columns []arrow.Array
	)
	for at, i := range matched {
		if i >= 0 {
			names, columns = append(names, t.fields[i].Name), append(columns, rec.Column(at))
		}
	}
	return newRecord(names, columns, int(rec.NumRows()))
}

func recordBytes(rec arrow.RecordBatch) (total int64) {
	for _, column := range rec.Columns() {
		total += int64(column.Data().SizeInBytes())
	}
	return total
}
