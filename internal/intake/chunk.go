package intake

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tarnlake/tarn/internal/intake/cell"
	"github.com/tarnlake/tarn/internal/intake/csvscan"
)

// maxRecordBytes keeps an unclosed quote from drawing a whole file into memory.
const maxRecordBytes = 64 << 20

// block is memory that text is read into, and that is reused once no chunk points into it.
type block struct {
	bytes []byte
	users atomic.Int32
}

var spareBlocks sync.Pool

func newBlock(size int) *block {
	b, _ := spareBlocks.Get().(*block)
	if b == nil || len(b.bytes) != size {
		b = &block{bytes: make([]byte, size)}
	}
	b.users.Store(1)
	return b
}

func (b *block) release() {
	if b != nil && b.users.Add(-1) == 0 && len(b.bytes) <= maxChunkBytes {
		spareBlocks.Put(b)
	}
}

// chunk is whole records of a text file.
type chunk struct {
	file  string
	text  []byte
	line  int // the number of its first line
	lines int // no fewer than its records

	sieve   *sieve // nil if a bad row is an error
	restart func() // if set, replaces what a row that was set aside has spoilt
}

// check refuses text that is not UTF-8.
func (c chunk) check() error {
	if utf8.Valid(c.text) {
		return nil
	}
	line, cause := notUTF8(c.text)
	return badLine(c.file, c.line+line, cause)
}

// notUTF8 describes the first bad byte of text, which must have one, and counts the lines before it.
func notUTF8(text []byte) (lines int, cause error) {
	at := 0
	for {
		r, size := utf8.DecodeRune(text[at:])
		if r == utf8.RuneError && size == 1 {
			break
		}
		at += size
	}
	const before = 20
	around, _ := csvscan.CutLine(text[max(bytes.LastIndexAny(text[:at], "\r\n")+1, at-before):])
	return csvscan.CountLines(text[:at]), fmt.Errorf(
		"%s is not UTF-8; name the file's encoding, as in --encoding windows-1252", cell.Quote(around))
}

// textFile cuts a file into chunks.
type textFile struct {
	*content
	name       string
	decoded    io.Reader
	chunkBytes int
	delimiter  byte // 0 while every line is a record
	setAside   bool
	warn       func(string)

	block   *block // holds pending
	pending []byte // read, and not yet handed out
	line    int    // the number of pending's first line
	ended   bool
}

// openText returns a file that stands after the lines to skip.
func (in *Input) openText(ctx context.Context, s *source) (*textFile, error) {
	c, err := s.open(ctx, in.advance)
	if err != nil {
		return nil, err
	}
	t := &textFile{content: c, name: s.name, chunkBytes: in.chunkBytes, setAside: in.opts.SetAside, warn: in.opts.Warn, line: 1}
	t.decoded = transform.NewReader(c, unicode.BOMOverride(in.encoding.NewDecoder()))
	if in.encoding == encoding.Nop && c.live == nil && c.startsInASCII() {
		t.decoded = c // nothing would change, and so nothing need be copied
	}
	for t.line <= in.opts.SkipLines {
		lines, err := t.peek()
		if err != nil {
			c.close()
			return nil, err
		} else if len(lines) == 0 {
			break
		}
		t.skipLine()
	}
	return t, nil
}

// startsInASCII goes by what has been read already, and so may miss that it does.
func (c *content) startsInASCII() bool {
	first, _ := c.Peek(min(c.Buffered(), 1))
	return len(first) == 1 && first[0] < utf8.RuneSelf
}

// grow makes room after what is pending: up to the size of a chunk, or as much again so that a long
// record is not scanned again and again.
func (t *textFile) grow() error {
	have := len(t.pending)
	if have >= maxRecordBytes {
		cause := fmt.Errorf("the row is longer than %d MiB", maxRecordBytes>>20)
		if t.delimiter != 0 {
			cause = fmt.Errorf("%w; is a quote opened and never closed?", cause)
		}
		return badLine(t.name, t.line, cause)
	}
	next := newBlock(min(max(t.chunkBytes, 2*have), maxRecordBytes))
	t.pending = next.bytes[:copy(next.bytes, t.pending)]
	t.block.release()
	t.block = next
	return nil
}

// fill reads more text.
func (t *textFile) fill() error {
	if t.live != nil {
		return t.fillLive()
	}
	if err := t.grow(); err != nil {
		return err
	}
	buffer, have := t.block.bytes, len(t.pending)
	for have < len(buffer) && !t.ended {
		n, err := t.decoded.Read(buffer[have:])
		if have, t.ended = have+n, err == io.EOF; err != nil && !t.ended {
			return badFile(t.name, err)
		}
	}
	if t.pending = buffer[:have]; t.ended {
		t.pending = trimEnd(t.pending)
	}
	return nil
}

// trimEnd drops the blank lines at the end of a file, and the Ctrl-Z that DOS put after them.
func trimEnd(text []byte) []byte {
	if n := len(text) - 1; n >= 0 && text[n] == 0x1a && (n == 0 || csvscan.BreakLen(text[n-1:]) > 0) {
		text = text[:n]
	}
	return bytes.TrimRight(text, "\r\n")
}

// whole returns the length of the records that text is sure to hold in full.
func (t *textFile) whole(text []byte) int {
	if t.delimiter == 0 {
		return csvscan.WholeLines(text)
	}
	return csvscan.WholeRecords(text, t.delimiter)
}

// peek returns the next whole records, or nothing at the end of the file.
func (t *textFile) peek() ([]byte, error) {
	for !t.ended {
		// Blank lines wait for the text after them, since those that end the file are not rows.
		if n := len(bytes.TrimRight(t.pending[:t.whole(t.pending)], "\r\n")); n > 0 {
			return t.pending[:n+csvscan.BreakLen(t.pending[n:])], nil
		}
		if err := t.fill(); err != nil {
			return nil, err
		}
	}
	return t.pending, nil
}

// take hands out the first n bytes that peek returned.
func (t *textFile) take(n int) chunk {
	breaks := csvscan.CountLines(t.pending[:n])
	c := chunk{file: t.name, text: t.pending[:n], line: t.line, lines: breaks + 1}
	t.pending, t.line = t.pending[n:], t.line+breaks
	return c
}

func (t *textFile) skipLine() {
	_, rest := csvscan.CutLine(t.pending)
	t.take(len(t.pending) - len(rest))
}

// columnBytes is the length of text that takes as much time and memory as one column of a chunk
// does, however few its rows are.
const columnBytes = 256

// submitChunks submits parse, which must keep none of the text, for the rest of the file. A row takes
// rowBytes once parsed however short its line is, so chunks of short lines are made smaller. Those of
// thousands of columns are made larger, and fewer are parsed at a time.
func submitChunks[T any](t *textFile, columns, rowBytes int, submit submitter[T], parse func(chunk) (T, error)) error {
	overhead := min(columns, cell.MaxColumns) * columnBytes
	if overhead > maxChunkBytes {
		t.chunkBytes = overhead
	}
	maxLines := max(2*t.chunkBytes/max(rowBytes, 1), 2)
	for {
		records, err := t.peek()
		if err != nil || len(records) == 0 {
			return err
		}
		for n := len(records); len(records) > 0; records = records[n:] {
			n = t.fit(records, n, maxLines)
			c, held := t.take(n), t.block
			held.users.Add(1)
			err := submit(overhead+max(n, c.lines*rowBytes/2), func() (result T, err error) {
				defer held.release()
				if t.setAside {
					c.sieve = new(sieve)
				} else if err := c.check(); err != nil {
					return result, err
				}
				return parse(c)
			})
			if err != nil {
				return err
			}
		}
	}
}

// fit returns the length of the first records that have about maxLines lines at most. It starts
// from the length that fitted last.
func (t *textFile) fit(records []byte, last, maxLines int) int {
	n := len(records)
	if n > 2*last {
		n = t.wholeNear(records, 2*last)
	}
	for n > maxLines && csvscan.CountLines(records[:n]) > maxLines {
		shorter := t.whole(records[:n/2])
		if shorter == 0 {
			return t.wholeNear(records[:n], n/2)
		}
		n = shorter
	}
	return n
}

// wholeNear returns the length of the records within limit, raising it until there is one.
func (t *textFile) wholeNear(records []byte, limit int) int {
	for ; limit < len(records); limit += limit/8 + 1 {
		if n := t.whole(records[:limit]); n > 0 {
			return n
		}
	}
	return len(records)
}
