package intake

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/tarnlake/tarn/internal/intake/csvscan"
)

// After a stop, what the producer has already written is still read: as much as a pipe can hold,
// for as long as it comes without delay.
const (
	drainBytes = 1 << 20
	drainTime  = 250 * time.Millisecond
)

var errStopped = errors.New("reading was stopped before the end")

// livePipe is a pipe whose end may never come. It fails with errStopped soon after stop is closed.
type livePipe struct {
	from    io.Reader
	stop    <-chan struct{}
	stopped bool

	buffer  [readBufferBytes]byte // an abandoned read may still write here
	drained int
	waited  time.Duration
}

func (l *livePipe) Read(p []byte) (int, error) {
	if l.stopped = l.stopped || l.drained >= drainBytes || l.waited >= 4*drainTime; l.stopped {
		return 0, errStopped
	}
	var (
		n    int
		err  error
		done = make(chan struct{})
	)
	go func() {
		defer close(done)
		n, err = l.from.Read(l.buffer[:min(len(p), len(l.buffer))])
	}()
	select {
	case <-done:
	case <-l.stop:
		if l.stopped = !l.await(done); l.stopped {
			return 0, errStopped
		}
		l.drained += n
	}
	if err == io.EOF && l.stopsWithin(0) {
		err = errStopped
	}
	return copy(p, l.buffer[:n]), err
}

// await reports whether a read ends within drainTime. It waits in steps, so that a pause of this
// process is not taken for the producer's silence.
func (l *livePipe) await(done <-chan struct{}) bool {
	const steps, step = 10, drainTime / 10
	for range steps {
		start := time.Now()
		select {
		case <-done:
			l.waited += min(time.Since(start), step)
			return true
		case <-time.After(step):
			l.waited += step
		}
	}
	return false
}

// stopsWithin reports whether the pipe's end is due to a stop. The signal that stops a load often
// kills its producer too, in the middle of a row, and either may be noticed first.
func (l *livePipe) stopsWithin(wait time.Duration) bool {
	select {
	case <-l.stop:
	case <-time.After(wait):
	}
	select {
	case <-l.stop:
		l.stopped = true
	default:
	}
	return l.stopped
}

// unlessStopped takes a stop for the end of the rows.
func unlessStopped(err error) error {
	if errors.Is(err, errStopped) {
		return nil
	}
	return err
}

// wasStopped reports whether the content ended because of a stop.
func (c *content) wasStopped() bool { return c.live != nil && c.live.stopped }

// fillLive is fill for a live pipe. Once a row may be whole, it takes only what has already arrived.
func (t *textFile) fillLive() error {
	const sureToDecode = 64 // bytes that hold a character in any encoding
	if len(t.pending) == cap(t.pending) {
		if err := t.grow(); err != nil {
			return err
		}
	}
	buffer, have := t.pending[:cap(t.pending)], len(t.pending)
	for broken := false; have < len(buffer) && (!broken || t.Buffered() >= sureToDecode); {
		n, err := t.decoded.Read(buffer[have:])
		broken = broken || bytes.ContainsAny(buffer[have:have+n], "\r\n") || have > 0 && buffer[have-1] == '\r'
		have += n
		if t.pending = buffer[:have]; err == io.EOF || err != nil && t.wasStopped() {
			t.endLive()
			break
		} else if err != nil {
			return badFile(t.name, err)
		}
	}
	return nil
}

// endLive settles whether the text after the last line break is a row.
func (t *textFile) endLive() {
	t.ended = true
	whole := t.whole(t.pending)
	if bytes.HasSuffix(t.pending, []byte("\r")) {
		whole = min(t.whole(append(t.pending, '\n')), len(t.pending))
	}
	if rest := t.pending[whole:]; len(bytes.TrimSpace(rest)) > 0 {
		if t.live.stopsWithin(drainTime) {
			t.pending = t.pending[:whole]
			t.warnAt(whole, fmt.Sprintf("the row was unfinished at the stop, and its %d bytes are left out", len(rest)))
		} else {
			t.warnAt(whole, "the last row has no line break, and is taken to be whole")
		}
	}
	t.pending = trimEnd(t.pending)
}

func (t *textFile) warnAt(offset int, message string) {
	if t.warn != nil {
		t.warn(fmt.Sprintf("%s, line %d: %s", t.name, t.line+csvscan.CountLines(t.pending[:offset]), message))
	}
}
