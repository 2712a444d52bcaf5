package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/cli/output"
	"github.com/tarnlake/tarn/internal/intake"
)

type syncResult struct {
	Table    string     `json:"table"`
	Snapshot snapshotID `json:"snapshot"`
	Rows     int64      `json:"rows"` // read from the input
	Created  bool       `json:"created"`
	Inserted int64      `json:"inserted"`
	Updated  int64      `json:"updated"`
	Deleted  int64      `json:"deleted"`
}

func (r syncResult) String() string {
	table := output.Safe(r.Table)
	if r.Created {
		table = "the new table " + table
	}
	if r.Snapshot == 0 {
		return "No rows to change in " + table
	}
	return fmt.Sprintf("Synced %s: %s inserted, %s updated, %s deleted (snapshot %d)",
		table, humanize.Comma(r.Inserted), humanize.Comma(r.Updated), humanize.Comma(r.Deleted), r.Snapshot)
}

// runSync is load --sync.
func (l *loader) runSync(cmd *cobra.Command) (result, error) {
	for _, flag := range []string{"overwrite", "add-columns", "rejects", "writer", "checkpoint"} {
		if cmd.Flags().Changed(flag) {
			return nil, usagef("--sync cannot be used with --%s", flag)
		}
	}
	ctx := cmd.Context()
	cat, err := l.catalog(ctx)
	if err != nil {
		return nil, err
	}
	l.watchInput()
	r, err := l.sync(ctx, cat)
	if errors.Is(err, tarn.ErrExists) && !slices.ContainsFunc(l.paths, readableOnce) {
		return l.sync(ctx, cat) // another load made the table meanwhile
	}
	return r, err
}

func (l *loader) sync(ctx context.Context, cat *tarn.Catalog) (r syncResult, err error) {
	in, err := intake.Open(ctx, l.paths, l.read)
	if err != nil {
		return r, err
	}
	defer l.close(in)
	table, def, err := l.syncTarget(ctx, cat, in)
	if err != nil {
		return r, err
	}
	fields, err := fieldsOf(def.Columns)
	if err != nil {
		return r, err
	}
	var (
		rows     atomic.Int64
		last     intake.Batch // a bad value is in the batch that was yielded last
		compared estimate
	)
	if table != nil {
		compared = scanEstimate(ctx, table, new(tarn.ScanOptions))
	}
	input := func(yield func(arrow.RecordBatch, error) bool) {
		l.pass("Reading", &rows)
		for batch, err := range in.Batches(ctx, fields, intake.ReadOptions{}) {
			if last = batch; !yield(batch.Record, err) || err != nil {
				return
			}
			rows.Add(batch.Record.NumRows())
		}
		l.watch("Comparing", compared)
	}
	var m tarn.Mutation
	if table == nil {
		m, err = cat.CreateAndSync(ctx, l.table, def, input)
	} else {
		m, err = table.Sync(ctx, input)
	}
	if bad, ok := errors.AsType[*tarn.ValueError](err); ok {
		err = usagef("%s, column %q, value %q: %w", last.Locate(bad.Row-int(rows.Load())), bad.Column, bad.Value, bad.Err)
	}
	l.committed = err == nil
	return syncResult{fullName(l.table), snapshotID(m.Snapshot.ID), rows.Load(), table == nil, m.Inserted, m.Updated, m.Deleted}, err
}

// syncTarget returns the table and its definition, or nil and the definition to make it by.
func (l *loader) syncTarget(ctx context.Context, cat *tarn.Catalog, in *intake.Input) (table *tarn.Table, def tarn.Definition, err error) {
	switch table, err = cat.Table(ctx, l.table); {
	case errors.Is(err, tarn.ErrNotFound) && len(l.given.Key) == 0:
		err = usagef("--sync needs --key to make the table: %v", err)
	case errors.Is(err, tarn.ErrNotFound):
		def, err = l.newDefinition(ctx, in)
	case err == nil:
		if def, err = table.Definition(ctx); err == nil {
			err = agree(table.Name(), def, l.given)
		}
	}
	return table, def, err
}
