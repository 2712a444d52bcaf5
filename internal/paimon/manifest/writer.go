package manifest

import (
	"bytes"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/avro"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Writer builds one manifest in memory.
type Writer struct {
	out    containerWriter
	bounds *Bounds
}

// NewWriter returns a Writer for a table with the given partition fields. The codec is a value of
// the option manifest.compression.
func NewWriter(partition []types.Field, codec string) (*Writer, error) {
	out, err := manifestLayout.create(codec)
	if err != nil {
		return nil, err
	}
	return &Writer{out: out, bounds: NewBounds(partition)}, nil
}

// Append adds an entry and keeps no reference to it. A nil partition or key is the empty row, and
// zero ValueStats are written as statistics of no column. After an error the Writer is of no use.
func (w *Writer) Append(e *Entry) error {
	if e.File.KeyStats.Min == nil && !bytes.Equal(orEmpty(e.File.MinKey), binrow.Empty) {
		// Java reads key statistics unchecked, and the format has no way to say that they are absent.
		return errs.New(errs.Invalid, "the entry of %s has keys but no key statistics", e.File.Name)
	}
	if err := w.bounds.Add(e); err != nil {
		return err
	}
	dst := avro.AppendLong(w.out.begin(), int(e.Kind))
	dst = appendRow(dst, e.Partition)
	dst = avro.AppendLong(dst, e.Bucket)
	dst = avro.AppendLong(dst, e.TotalBuckets)
	return w.out.End(appendFile(dst, &e.File))
}

// Size estimates the size of the manifest if it were finished now.
func (w *Writer) Size() int64 {
	const usualRatio = 4
	stored, waiting := w.out.Sizes()
	return int64(stored + waiting/usualRatio)
}

// Finish returns the manifest, and the row that lists it under the given name.
func (w *Writer) Finish(name string) (data []byte, m Meta, err error) {
	if data, err = w.out.Finish(); err != nil {
		return nil, Meta{}, err
	}
	m = w.bounds.Meta()
	m.Name, m.Size = name, int64(len(data))
	return data, m, nil
}

func appendFile(dst []byte, f *File) []byte {
	statsColumns := f.StatsColumns
	if f.ValueStats.Min == nil {
		statsColumns = Some[[]string](nil)
	}
	dst = avro.AppendBytes(dst, f.Name)
	dst = avro.AppendLong(dst, f.Size)
	dst = avro.AppendLong(dst, f.Rows)
	dst = appendRow(dst, f.MinKey)
	dst = appendRow(dst, f.MaxKey)
	dst = appendStats(dst, &f.KeyStats)
	dst = appendStats(dst, &f.ValueStats)
	dst = avro.AppendLong(dst, f.MinSequence)
	dst = avro.AppendLong(dst, f.MaxSequence)
	dst = avro.AppendLong(dst, f.SchemaID)
	dst = avro.AppendLong(dst, f.Level)
	dst = appendNames(dst, f.ExtraFiles)
	dst = appendMaybe(dst, f.CreationTime, avro.AppendLong)
	dst = appendMaybe(dst, f.DeleteRows, avro.AppendLong)
	dst = appendBytesOrNull(dst, f.EmbeddedIndex)
	dst = appendMaybe(dst, f.Source, avro.AppendLong)
	dst = appendMaybe(dst, statsColumns, appendNames)
	dst = appendMaybe(dst, f.ExternalPath, avro.AppendBytes)
	dst = appendMaybe(dst, f.FirstRowID, avro.AppendLong)
	return appendMaybe(dst, f.WriteColumns, appendNames)
}

func orEmpty(row []byte) []byte {
	if len(row) == 0 {
		return binrow.Empty
	}
	return row
}

func appendRow(dst, row []byte) []byte { return avro.AppendBytes(dst, orEmpty(row)) }

// appendStats writes a null count for every column, known or not: Java indexes them unchecked.
func appendStats(dst []byte, s *Stats) []byte {
	dst = append(appendRow(appendRow(dst, s.Min), s.Max), valueBranch)
	arity, _ := binrow.Arity(orEmpty(s.Min)) // a damaged row is carried over as it is
	n := max(arity, len(s.Nulls))
	if n > 0 {
		dst = avro.AppendLong(dst, n)
	}
	for i := range n {
		if nulls := s.nulls(i); nulls < 0 {
			dst = append(dst, nullBranch)
		} else {
			dst = avro.AppendLong(append(dst, valueBranch), nulls)
		}
	}
	return append(dst, 0)
}
