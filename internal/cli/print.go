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

func (a *app) toScreen() bool { return !a.toFile() && a.screen.Width > 0 }

// namedFormat returns the format that --format or else -o names, if either does.
func (a *app) namedFormat() (output.Format, bool) {
	if a.format != "" {
		return output.Format(a.format), true
	}
	return output.FormatOf(a.outputPath)
}

func (a *app) rowFormat() (output.Format, error) {
	format, named := a.namedFormat()
	terminal := a.toScreen()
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
	case a.toScreen():
		return write(writerFunc(func(p []byte) (int, error) {
			a.stderr.show(nil)
			return a.stdout.Write(p)
		}))
	default:
		return write(a.stdout)
	}
}

// escaped keeps a terminal from obeying the text that is written to it. Tables and pages see to
// that themselves.
func (a *app) escaped(w io.Writer) io.Writer {
	if a.toScreen() {
		return output.Terminal(w)
	}
	return w
}

func (a *app) newRowWriter(w io.Writer, format output.Format, fields []types.Field) (output.Writer, error) {
	switch _, named := a.namedFormat(); {
	case a.escapeFormulas:
		return output.NewSheetWriter(a.escaped(w), format, fields)
	case named || format != output.Table:
		return output.NewWriter(a.escaped(w), format, fields)
	case a.metadata:
		return output.NewMetadataWriter(w, fields, a.screen), nil
	default:
		return output.NewScreenWriter(w, fields, a.screen), nil
	}
}

// printRows prints a stream of batches with the given columns. The estimate may be nil.
func (a *app) printRows(ctx context.Context, fields []types.Field, batches iter.Seq2[arrow.RecordBatch, error], most estimate) error {
	format, err := a.rowFormat()
	if err != nil {
		return err
	}
	var rows, writes atomic.Int64
	status := meter("Reading", a.gauge(&rows, most))
	if !a.toFile() {
		status = whileMoving(&writes, status)
	}
	a.stderr.show(status)
	return a.withOutput(func(dst io.Writer) error {
		w, err := a.newRowWriter(interruptible(ctx, writerFunc(func(p []byte) (int, error) {
			writes.Add(1)
			return dst.Write(p)
		})), format, fields)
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
