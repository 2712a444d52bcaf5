package cli

import (
	"context"
	"errors"
	"io"
	"iter"
	"os"
	"sync/atomic"
	"syscall"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/term"

	"github.com/tarnlake/tarn/internal/cli/output"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// stdout remembers that its reader went away. A broken pipe anywhere else is a real failure.
type stdout struct{ closed atomic.Bool }

func (s *stdout) Write(p []byte) (int, error) {
	n, err := os.Stdout.Write(p)
	if errors.Is(err, syscall.EPIPE) {
		s.closed.Store(true)
	}
	return n, err
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// interruptible returns on cancellation even if w is a full pipe. The abandoned write ends with
// the process.
func interruptible(ctx context.Context, w io.Writer) io.Writer {
	return writerFunc(func(p []byte) (int, error) {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		done := make(chan error, 1)
		go func() {
			_, err := w.Write(p)
			done <- err
		}()
		select {
		case <-ctx.Done():
			return 0, ctx.Err()
		case err := <-done:
			if err != nil {
				return 0, err
			}
			return len(p), nil
		}
	})
}

func (a *app) toFile() bool { return a.outputPath != "" && a.outputPath != "-" }

// namedFormat returns the format that --format or else -o names, if either does.
func (a *app) namedFormat() (output.Format, bool) {
	if a.format != "" {
		return output.Format(a.format), true
	}
	return output.FormatOf(a.outputPath)
}

func (a *app) rowFormat() (output.Format, error) {
	format, named := a.namedFormat()
	terminal := !a.toFile() && isTerminal(os.Stdout)
	switch {
	case named && terminal && format.Binary():
		return "", usagef("%s is binary and stdout is a terminal; add -o FILE, or redirect it", format)
	case named:
		return format, nil
	case terminal:
		return output.Table, nil
	case a.toFile() && a.outputPath != os.DevNull:
		return "", usagef("cannot tell a format from the name %s; end it with .csv, .tsv, .jsonl, .parquet or .arrow, or add --format", a.outputPath)
	default:
		return output.CSV, nil
	}
}

// withOutput gives write the file of -o, or stdout.
func (a *app) withOutput(write func(io.Writer) error) error {
	switch {
	case a.toFile():
		return output.WriteFile(a.outputPath, write)
	case isTerminal(os.Stdout):
		return write(writerFunc(func(p []byte) (int, error) {
			a.stderr.show(nil)
			return output.Terminal(a.stdout).Write(p)
		}))
	default:
		return write(a.stdout)
	}
}

func (a *app) newRowWriter(w io.Writer, format output.Format, fields []types.Field) (output.Writer, error) {
	if a.escapeFormulas {
		return output.NewSheetWriter(w, format, fields)
	}
	if _, named := a.namedFormat(); !named && format == output.Table {
		width, _, _ := term.GetSize(int(os.Stdout.Fd())) // unknown, it is not positive
		return output.NewScreenWriter(w, fields, width), nil
	}
	return output.NewWriter(w, format, fields)
}

// printRows prints a stream of batches with the given columns.
func (a *app) printRows(ctx context.Context, fields []types.Field, batches iter.Seq2[arrow.RecordBatch, error]) error {
	format, err := a.rowFormat()
	if err != nil {
		return err
	}
	var rows atomic.Int64
	a.stderr.show(func() string { return "Reading: " + output.Count(rows.Load(), "row") })
	return a.withOutput(func(dst io.Writer) error {
		w, err := a.newRowWriter(interruptible(ctx, dst), format, fields)
		if err != nil {
			return err
		}
		for rec, err := range batches {
			if err != nil {
				return err
			}
			if err := w.Write(rec); err != nil {
				return err
			}
			rows.Add(rec.NumRows())
		}
		return w.Close()
	})
}
