package output

import (
	"io"
	"runtime"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/paimon/types"
)

// minShare is the fewest rows that are worth a goroutine.
const minShare = 512

// lineWriter writes a line for each row. It shares a batch's rows among the cores, and hands
// whole lines to w, in order.
type lineWriter struct {
	w       io.Writer
	fields  []types.Field
	header  []byte   // nil once written
	before  []string // what precedes each column
	end     string
	cell    func(types.Type, arrow.Array) cell
	buffers [][]byte
}

func (l *lineWriter) Write(rec arrow.RecordBatch) error {
	if err := l.writeHeader(); err != nil {
		return err
	}
	rows := int(rec.NumRows())
	shares := min(runtime.GOMAXPROCS(0), (rows+minShare-1)/minShare)
	for len(l.buffers) < shares {
		l.buffers = append(l.buffers, nil)
	}
	var wg sync.WaitGroup
	for i := range shares {
		cells := make([]cell, len(l.fields))
		for c, f := range l.fields {
			cells[c] = l.cell(f.Type, rec.Column(c))
		}
		wg.Go(func() { l.buffers[i] = l.appendRows(l.buffers[i][:0], cells, rows*i/shares, rows*(i+1)/shares) })
	}
	wg.Wait()
	for _, b := range l.buffers[:shares] {
		if _, err := l.w.Write(b); err != nil {
			return err
		}
	}
	return nil
}

func (l *lineWriter) appendRows(dst []byte, cells []cell, from, to int) []byte {
	for row := from; row < to; row++ {
		for c, write := range cells {
			dst = write(append(dst, l.before[c]...), row)
		}
		dst = append(dst, l.end...)
	}
	return dst
}

func (l *lineWriter) Close() error { return l.writeHeader() }

// writeHeader waits for the first batch, so a scan that fails at once prints nothing.
func (l *lineWriter) writeHeader() error {
	if l.header == nil {
		return nil
	}
	_, err := l.w.Write(l.header)
	l.header = nil
	return err
}
