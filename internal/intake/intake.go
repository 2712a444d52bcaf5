// Package intake reads the files that people load, as Arrow batches: CSV, TSV, JSON Lines, Parquet
// and Arrow, perhaps compressed.
//
// One goroutine cuts the input into chunks (chunk.go), all cores parse them (csv.go, jsonl.go), and
// the results come back in the input's order (pipeline.go). Inference (infer.go) is a pass of its
// own over every row. Whatever is wrong with an input is errs.Invalid and names the file.
package intake

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/intake/cell"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Options says how the files are written. The zero value finds that out from the files.
type Options struct {
	Format       string // csv, tsv, jsonl, parquet or arrow
	Encoding     string // of text that has no byte-order mark; UTF-8
	Delimiter    string // one ASCII character, or "tab"
	DecimalComma bool
	DateFormat   string   // such as DD/MM/YYYY
	SkipLines    int      // at the top of each text file
	Nulls        []string // the fields of CSV that mean NULL, beside the empty one; `""` is the quoted empty one

	// SetAside makes a bad row one of Batch.Rejects, not an error. Infer passes over such rows.
	SetAside bool
	// Stop, unless nil, makes pipes live: their rows are handed out as they arrive. Closing it ends
	// them after the last whole row.
	Stop <-chan struct{}

	Stdin    io.Reader               // what the path "-" reads
	Progress func(done, total int64) // bytes of this pass; total is 0 if unknown. Any goroutine may call it.
	Warn     func(message string)    // told of what was read in one of two possible ways. Any goroutine may call it.
}

// Input is a list of files that reads as one series of rows. It is for one goroutine.
type Input struct {
	opts      Options
	sources   []*source
	encoding  encoding.Encoding
	delimiter byte // 0 to find it in the header
	style     cell.Style

	workers    int
	chunkBytes int
	pageBytes  int64
	done       atomic.Int64
	total      int64
}

// Open checks the options and that the files exist. It reads nothing yet.
func Open(ctx context.Context, paths []string, opts Options) (*Input, error) {
	workers := min(runtime.GOMAXPROCS(0), maxWorkers)
	in := &Input{opts: opts, workers: workers, pageBytes: parquetBytes, chunkBytes: min(pipelineBytes/(2*workers), maxChunkBytes)}
	if err := in.parseOptions(); err != nil {
		return nil, errs.New(errs.Invalid, "%w", err)
	}
	stdinTaken := false
	for _, path := range paths {
		if path == "-" {
			if stdinTaken {
				return nil, errs.New(errs.Invalid, `stdin can be read once, but "-" is given twice`)
			}
			stdinTaken = true
		}
		s, err := newSource(path, opts)
		if err != nil {
			return nil, errs.New(errs.Invalid, "%w", err)
		}
		in.sources = append(in.sources, s)
	}
	return in, ctx.Err()
}

func (in *Input) parseOptions() (err error) {
	in.encoding = encoding.Nop // unlike a UTF-8 decoder, it leaves bad bytes to be reported
	if name := in.opts.Encoding; name != "" {
		named, err := htmlindex.Get(name)
		if err != nil || named == encoding.Replacement {
			return fmt.Errorf("--encoding %s is not a known encoding, such as utf-8, windows-1252 or utf-16le", cell.Quote(name))
		}
		if named != unicode.UTF8 {
			in.encoding = named
		}
	}
	switch d := in.opts.Delimiter; {
	case d == "":
	case d == "tab" || d == `\t`:
		in.delimiter = '\t'
	case len(d) == 1 && canDelimit(d[0]):
		in.delimiter = d[0]
	default:
		return fmt.Errorf("--delimiter %s is not one ASCII character other than a quote or a line break, nor the word tab", cell.Quote(d))
	}
	if in.opts.SkipLines < 0 {
		return errors.New("--skip-lines cannot be negative")
	}
	in.style.DecimalComma = in.opts.DecimalComma
	in.style.Dates, err = cell.ParseDateFormat(in.opts.DateFormat)
	return err
}

// Size returns the bytes that the files take as they are stored. A pipe counts once it is spooled.
func (in *Input) Size() (total int64) {
	for _, s := range in.sources {
		total += s.size
	}
	return total
}

// Close removes the temporary files.
func (in *Input) Close() (err error) {
	for _, s := range in.sources {
		err = errors.Join(err, s.close())
	}
	return err
}

// ReadOptions configures one pass of Batches.
type ReadOptions struct {
	IgnoreUnknown bool // drop the columns that are not asked for, rather than refuse them
}

// Batches reads all rows in order, for a table of the given fields. The row-kind column passes
// through. A pipe can be read once, unless Infer was called before.
func (in *Input) Batches(ctx context.Context, fields []types.Field, opts ReadOptions) iter.Seq2[Batch, error] {
	return func(yield func(Batch, error) bool) {
		to := newTarget(fields, opts)
		results := pass(ctx, in, func(ctx context.Context, s *source, submit submitter[Batch]) error {
			switch s.format {
			case formatCSV, formatTSV:
				return unlessStopped(in.readCSV(ctx, s, to, submit))
			case formatJSONL:
				return unlessStopped(in.readJSONL(ctx, s, to, submit))
			default:
				return unlessStopped(in.readBinary(ctx, s, to, submit))
			}
		})
		var warnedOfRow, warnedOfQuotes bool
		for b, err := range results {
			in.warnOnce(&warnedOfRow, b.file, b.emptyRow, "has only delimiters; such lines are loaded as rows of NULL")
			in.warnOnce(&warnedOfQuotes, b.file, b.quotedEmpty, `quotes every field, and its "" is loaded as empty text; if that means NULL, pass --null '""'`)
			if (err != nil || b.Record.NumRows() > 0 || len(b.Rejects) > 0) && !yield(b, err) {
				return
			}
		}
	}
}

// warnOnce warns of a line, unless that is 0.
func (in *Input) warnOnce(warned *bool, file string, line int, message string) {
	if line > 0 && !*warned && in.opts.Warn != nil {
		*warned = true
		in.opts.Warn(fmt.Sprintf("%s, line %d %s", file, line, message))
	}
}

// startProgress begins the count of one pass.
func (in *Input) startProgress() {
	in.done.Store(0)
	in.total = in.Size()
	if slices.ContainsFunc(in.sources, func(s *source) bool { return s.pipe != nil }) {
		in.total = 0
	}
}

func (in *Input) advance(bytes int) {
	if in.opts.Progress != nil {
		in.opts.Progress(in.done.Add(int64(bytes)), in.total)
	}
}

// badLine is a fault in the text of a file.
func badLine(file string, line int, cause error) error {
	if _, ok := cause.(*cell.Error); ok { //nolint:errorlint // only an unwrapped one starts with its column
		return errs.New(errs.Invalid, "%s, line %d, %w", file, line, cause)
	}
	return errs.New(errs.Invalid, "%s, line %d: %w", file, line, cause)
}

func badFile(file string, cause error) error {
	if errors.Is(cause, errTemporary) {
		return fmt.Errorf("%s: %w", file, cause)
	}
	return errs.New(errs.Invalid, "%s: %w", file, cause)
}
