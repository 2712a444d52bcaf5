package intake

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
)

// Batch is a run of rows from one file.
type Batch struct {
	// Record has the columns that the file has, under the names of the fields. Text is already of the
	// fields' types; Parquet and Arrow keep their own. It needs no Release.
	Record arrow.RecordBatch
	// Rejects are the bad rows among and around those of Record, which may then have none.
	Rejects []Reject

	file        string
	first       int64    // the number of the first line or row
	lines       []int32  // for text, how far below first each row starts
	texts       [][]byte // of each row, if it may yet be set aside
	quotedEmpty int      // the line of the first "" that was kept as text, in a row that quotes everything
	emptyRow    int      // the line of the first row of nothing but delimiters, if any was kept
}

// Locate says where a row of the batch came from, as in "a.csv, line 7".
func (b Batch) Locate(row int) string { return b.place(b.Line(row)) }

func (b Batch) place(line int64) string {
	if b.lines == nil {
		return fmt.Sprintf("%s, row %d", b.file, line)
	}
	return fmt.Sprintf("%s, line %d", b.file, line)
}

// Line returns the line on which a row of the batch starts or, in Parquet and Arrow, its number.
func (b Batch) Line(row int) int64 {
	if b.lines == nil {
		return b.first + int64(row)
	}
	return b.first + int64(b.lines[row])
}

// Last is Locate and Line for the batch's last row, be it a reject.
func (b Batch) Last() (place string, line int64) {
	if rows := int(b.Record.NumRows()); rows > 0 {
		line = b.Line(rows - 1)
	}
	if n := len(b.Rejects); n > 0 {
		line = max(line, b.Rejects[n-1].Line)
	}
	return b.place(line), line
}
