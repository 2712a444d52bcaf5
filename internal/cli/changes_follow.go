package cli

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/cli/output"
	"github.com/tarnlake/tarn/internal/errs"
)

// follow prints a feed and those after it, until it fails or is interrupted.
func (a *app) follow(ctx context.Context, table *tarn.Table, scan *tarn.Scan, opts tarn.ChangeOptions, interval time.Duration) error {
	format, err := a.rowFormat()
	if err != nil {
		return err
	}
	if a.toFile() || format.Binary() {
		return usagef("--follow never completes a file; print csv, tsv or jsonl to stdout")
	}
	a.stderr.show(nil)
	consumer := opts.Consumer
	opts.Consumer, opts.FromTag = "", ""
	return a.withOutput(func(dst io.Writer) error {
		out := &endlessOutput{app: a, dst: interruptible(ctx, dst), format: format}
		for {
			if err := out.print(ctx, scan); err != nil {
				return err
			}
			if err := a.advance(ctx, table, consumer, scan); err != nil {
				return err
			}
			for opts.From = scan.Snapshot().ID; scan.Snapshot().ID == opts.From; {
				select {
				case <-ctx.Done():
					return ctx.Err()
				case <-time.After(interval):
				}
				if scan, err = table.Changes(ctx, &opts); err != nil {
					return err
				}
			}
		}
	})
}

// endlessOutput prints one feed after another, and holds nothing back between them.
type endlessOutput struct {
	app     *app
	dst     io.Writer
	format  output.Format
	columns []tarn.Column // of the last feed
	writer  output.Writer
}

func (o *endlessOutput) print(ctx context.Context, scan *tarn.Scan) error {
	first, oneHeader := o.writer == nil, o.format == output.CSV || o.format == output.TSV
	if first || !oneHeader {
		fields, err := fieldsOf(scan.Columns())
		if err != nil {
			return err
		}
		if o.writer, err = o.app.newRowWriter(o.dst, o.format, fields); err != nil {
			return err
		}
	} else if !slices.EqualFunc(o.columns, scan.Columns(), func(a, b tarn.Column) bool { return a.Name == b.Name }) {
		return errs.New(tarn.ErrConflict, "the table's columns no longer match the header, so the changes up to snapshot %d were not printed; start again, or use --format jsonl", scan.Snapshot().ID)
	}
	o.columns = scan.Columns()
	printed := first
	for rec, err := range scan.Batches(ctx) {
		if err == nil {
			err = o.writer.Write(rec)
		}
		if printed = true; err != nil {
			return err
		}
	}
	if !printed {
		return nil
	}
	return o.writer.Close() // a writer of lines can go on after it
}
