// Package output writes batches of rows for people and for other programs.
package output

import (
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Format is a way to write rows.
type Format string

// The formats. Table is for people; the others are exact.
const (
	Table   Format = "table"
	CSV     Format = "csv"
	TSV     Format = "tsv"
	JSONL   Format = "jsonl"
	Parquet Format = "parquet"
	Arrow   Format = "arrow"
)

// Formats lists every format.
var Formats = []Format{Table, CSV, TSV, JSONL, Parquet, Arrow}

var extensions = map[string]Format{
	".txt": Table, ".csv": CSV, ".tsv": TSV, ".jsonl": JSONL, ".ndjson": JSONL,
	".parquet": Parquet, ".arrow": Arrow, ".arrows": Arrow,
}

// FormatOf returns the format that a file's name asks for, looking past .gz and .zst.
func FormatOf(path string) (Format, bool) {
	if Compressed(path) {
		path = strings.TrimSuffix(path, filepath.Ext(path))
	}
	f, ok := extensions[extension(path)]
	return f, ok
}

// Compressed reports whether WriteFile compresses a file of this name.
func Compressed(path string) bool { return slices.Contains([]string{".gz", ".zst"}, extension(path)) }

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

// Binary reports whether f is unfit for a terminal.
func (f Format) Binary() bool { return f == Parquet || f == Arrow }

// Writer writes batches whose columns have the canonical Arrow types of its fields.
type Writer interface {
	Write(arrow.RecordBatch) error

	// Close ends the output, and leaves the underlying writer open. Skip it after a failure, so
	// that a partial result does not look whole.
	Close() error
}

// NewWriter returns a Writer of the given format.
func NewWriter(w io.Writer, f Format, fields []types.Field) (Writer, error) {
	switch f {
	case CSV, TSV:
		return newCSVWriter(w, f, fields, false), nil
	case JSONL:
		return newJSONWriter(w, fields), nil
	case Parquet:
		return newParquetWriter(w, fields)
	case Arrow:
		return newArrowWriter(w, fields), nil
	default:
		return NewScreenWriter(w, fields, Screen{}), nil
	}
}

// NewSheetWriter is NewWriter for CSV or TSV in which no text is a formula to a spreadsheet.
func NewSheetWriter(w io.Writer, f Format, fields []types.Field) (Writer, error) {
	if f != CSV && f != TSV {
		return nil, errs.New(errs.Invalid, "formulas can be escaped only in csv and tsv, not in %s", f)
	}
	return newCSVWriter(w, f, fields, true), nil
}
