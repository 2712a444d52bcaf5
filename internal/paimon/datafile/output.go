package datafile

import (
	"bufio"
	"io"
	"sync"

	"github.com/tarnlake/tarn/internal/paimon/datafile/footer"
)

var outputBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 256<<10) }}

// output joins small writes, so that a small file takes one. Its first error sticks.
type output struct {
	to     io.Writer
	buffer *bufio.Writer
	queue  [][]byte // what comes next in the file
	queued int      // its bytes
	size   int64    // with the queue
	err    error
}

// begin starts the file, unless it has been started.
func (o *output) begin() {
	if o.buffer == nil {
		o.buffer = outputBuffers.Get().(*bufio.Writer)
		o.buffer.Reset(o.to)
		o.write([]byte(footer.Magic))
	}
}

// enqueue is write for bytes that never change, and leaves the work to drain.
func (o *output) enqueue(p []byte) {
	o.queue, o.queued, o.size = append(o.queue, p), o.queued+len(p), o.size+int64(len(p))
}

// drain writes at least so many bytes of the queue, or all of it.
func (o *output) drain(bytes int) {
	for bytes > 0 && len(o.queue) > 0 {
		p := o.queue[0]
		o.queue[0], o.queue = nil, o.queue[1:]
		_, o.err = o.buffer.Write(p)
		bytes, o.queued = bytes-len(p), o.queued-len(p)
	}
}

func (o *output) write(p []byte) {
	o.drain(o.queued)
	_, o.err = o.buffer.Write(p)
	o.size += int64(len(p))
}

// place writes p and returns where it is, or zeros if it is empty.
func (o *output) place(p []byte) (offset int64, length int32) {
	if len(p) > 0 {
		offset = o.size
		o.write(p)
	}
	return offset, int32(len(p))
}

func (o *output) finish() error {
	err := o.buffer.Flush()
	o.buffer.Reset(nil)
	outputBuffers.Put(o.buffer)
	o.buffer = nil
	return err
}
