package intake

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"

	"github.com/tarnlake/tarn/internal/paimon/types"
)

const liveSchema = "id BIGINT, note STRING"

// feed is a live pipe, with what has come out of it so far.
type feed struct {
	*io.PipeWriter
	stop           chan struct{}
	reading        sync.WaitGroup
	rows, warnings []string
}

func newFeed(t *testing.T, format string) *feed {
	r, w := io.Pipe()
	f := &feed{PipeWriter: w, stop: make(chan struct{})}
	in := open(t, Options{Format: format, Stdin: r, Stop: f.stop, Warn: func(m string) { f.warnings = append(f.warnings, m) }}, "-")
	in.chunkBytes = 64
	t.Cleanup(func() { _ = w.Close(); f.reading.Wait() })
	f.reading.Go(func() {
		defer func() { _ = r.Close() }() // as the end of the process would
		for b, err := range in.Batches(context.Background(), fieldsOf(t, liveSchema), ReadOptions{}) {
			if err != nil {
				f.rows = append(f.rows, err.Error())
				return
			}
			for row := range int(b.Record.NumRows()) {
				f.rows = append(f.rows, fmt.Sprintf("%s|%s@%d", b.Record.Column(0).ValueStr(row), b.Record.Column(1).ValueStr(row), b.Line(row)))
			}
		}
	})
	return f
}

func (f *feed) send(text string) {
	_, _ = io.WriteString(f, text) // a failure shows in the rows
	synctest.Wait()
}

func (f *feed) want(t *testing.T, rows []string) {
	t.Helper()
	if !slices.Equal(f.rows, rows) {
		t.Fatalf("got rows %q, want %q", f.rows, rows)
	}
}

// liveCase is an input in pieces: its start, then one for each row.
type liveCase struct {
	format       string
	pieces, rows []string
}

func liveCases(t *testing.T) map[string]liveCase {
	long := strings.Repeat("x", 150)
	csv := []string{"id;note\r\n", "1;é\r\n", "2;\"a\r\nb\"\r\n", "\r\n3;" + long + "\n"}
	rows := []string{"1|é@2", "2|a\r\nb@3", "3|" + long + "@6"}
	var utf16, zipped, arrows []string
	var buffer bytes.Buffer
	cut := func(errs ...error) string {
		if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
			t.Fatal(errs[i])
		}
		return string(buffer.Next(buffer.Len()))
	}
	z := gzip.NewWriter(&buffer)
	for _, piece := range csv {
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(piece)
		_, err := z.Write([]byte(piece))
		utf16, zipped = append(utf16, wide), append(zipped, cut(err, z.Flush()))
	}
	utf16[0] = "\xff\xfe" + utf16[0]
	schema := types.ArrowSchema(fieldsOf(t, liveSchema))
	w := ipc.NewWriter(&buffer, ipc.WithSchema(schema))
	for _, text := range []string{`[]`, `[{"id":1,"note":"a"}]`, `[{"id":2,"note":"b"}]`} {
		rec, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(text))
		arrows = append(arrows, cut(err, w.Write(rec)))
	}
	return map[string]liveCase{
		"csv":    {"csv", csv, rows},
		"utf-16": {"csv", utf16, rows},
		"gzip":   {"csv", zipped, rows},
		"jsonl":  {"jsonl", []string{"", `{"id":1,"note":"a"}` + "\n", `{"id":2,"note":"b"}` + "\n"}, []string{"1|a@1", "2|b@2"}},
		"arrow":  {"arrow", arrows, []string{"1|a@1", "2|b@2"}},
	}
}

func TestALiveRowComesOutOnceItIsWhole(t *testing.T) {
	for name, c := range liveCases(t) {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFeed(t, c.format)
				for i, piece := range c.pieces {
					for at := range len(piece) {
						if name != "gzip" { // whose text is whole before its block ends
							f.want(t, c.rows[:max(i-1, 0)])
						}
						f.send(piece[at : at+1])
					}
					f.want(t, c.rows[:i])
				}
				close(f.stop)
			})
		})
	}
}

func TestAStopKeepsTheWholeRowsOnly(t *testing.T) {
	for name, c := range liveCases(t) {
		t.Run(name, func(t *testing.T) {
			for i, piece := range c.pieces {
				for _, producerDies := range []bool{false, true} {
					for _, part := range []int{0, min(len(piece), 2), len(piece) / 2} {
						synctest.Test(t, func(t *testing.T) {
							f := newFeed(t, c.format)
							f.send(strings.Join(c.pieces[:i], "") + piece[:part])
							close(f.stop)
							if producerDies {
								_ = f.Close()
							}
							f.reading.Wait()
							f.want(t, c.rows[:max(i-1, 0)])
						})
					}
				}
			}
		})
	}
}

func TestTheLastLineOfALivePipe(t *testing.T) {
	for name, c := range map[string]struct {
		text    string
		stopped bool
		rows    []string
		warning string
	}{
		"ended":               {"1,a", false, []string{"1|a@2"}, "stdin, line 2: the last row has no line break, and is taken to be whole"},
		"ended by the signal": {"1,a\n2,b", true, []string{"1|a@2"}, "stdin, line 3: the row was unfinished at the stop, and its 3 bytes are left out"},
		"carriage return":     {"1,a\r", true, []string{"1|a@2"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFeed(t, "csv")
				f.send("id,note\n" + c.text)
				_ = f.Close()
				if synctest.Wait(); c.stopped {
					close(f.stop)
				}
				f.reading.Wait()
				if f.want(t, c.rows); strings.Join(f.warnings, "\n") != c.warning {
					t.Errorf("got warnings %q, want %q", f.warnings, c.warning)
				}
			})
		})
	}
}

func TestATrickleDoesNotPutOffAStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFeed(t, "jsonl")
		close(f.stop)
		for range 200 {
			f.send(`{"id":1,"note":"a"}` + "\n")
			time.Sleep(10 * time.Millisecond)
		}
		if n := len(f.rows); n < 90 || n > 110 {
			t.Errorf("took %d rows after the stop, want a second's worth", n)
		}
	})
}

// firehose is a producer that never runs out of rows.
type firehose struct{ bytes int }

func (e *firehose) Read(p []byte) (int, error) {
	const row = `{"note":"0123456789012345678901234567890123456789"}` + "\n"
	n := copy(p, strings.Repeat(row, len(p)/len(row)))
	e.bytes += n
	return n, nil
}

func TestAnEndlessPipeIsHeldBackAndStops(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		producer, stop := &firehose{}, make(chan struct{})
		in := open(t, Options{Format: "jsonl", Stdin: producer, Stop: stop}, "-")
		first := true
		for _, err := range in.Batches(t.Context(), fieldsOf(t, liveSchema), ReadOptions{}) {
			if err != nil {
				t.Fatal(err)
			}
			if first {
				if synctest.Wait(); producer.bytes > pipelineBytes {
					t.Errorf("read %d bytes ahead of a consumer that waits", producer.bytes)
				}
				first = false
				close(stop)
			}
		}
	})
}
