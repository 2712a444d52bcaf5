package tarn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/conform"
	"github.com/tarnlake/tarn/internal/engine/checkpoint"
	"github.com/tarnlake/tarn/internal/engine/commit"
	"github.com/tarnlake/tarn/internal/engine/keeper"
	"github.com/tarnlake/tarn/internal/engine/write"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// WriteOptions configure a [Writer]. The call that makes it borrows them.
type WriteOptions struct {
	// Overwrite makes the rows replace the partitions that they touch, or all of a table without
	// partitions, even if there are no rows. Such a writer commits once.
	Overwrite bool

	// AddColumns are columns that the table is to have. The first commit adds those that it lacks,
	// and members that its ROWs lack; until then the table is unchanged. If another writer changes
	// the schema first, that commit is [ErrConflict].
	AddColumns []Column
}

// Writer gathers rows and commits them all at once. Of the rows with one key, the last written
// wins. It writes by the schema that the table had when the writer was made.
//
// After a commit it takes more rows for the next. But once it has failed to store or commit rows
// that it accepted, every call fails, so no later commit can hide the loss. Close it when done.
//
// Calls from several goroutines take turns, and a commit takes the rows that any of them has
// written. The writer copies what it is given, and its results are the caller's own.
type Writer struct {
	table   *Table
	permit  *gate.Permit
	creates atomic.Bool // the table, or the schema that it writes by, does not exist yet

	mu     sync.Mutex
	engine *write.Writer  // nil once closed
	keeper *keeper.Keeper // nil until the first commit
	ended  error          // why it takes no more rows
}

// NewWriter returns a writer, or [ErrUnsupported] if Tarn could not write the table rightly. The
// caller closes it.
func (t *Table) NewWriter(ctx context.Context, opts *WriteOptions) (*Writer, error) {
	permit, err := t.permit(ctx)
	if err != nil {
		return nil, err
	}
	grown, err := t.grown(ctx, permit, orZero(opts).AddColumns)
	if err != nil {
		return nil, err
	}
	return t.newWriter(grown, orZero(opts), grown != permit)
}

func (t *Table) newWriter(permit *gate.Permit, opts WriteOptions, creates bool) (*Writer, error) {
	o := t.writing()
	o.Overwrite = opts.Overwrite
	engine, err := write.New(permit, o)
	if err != nil {
		return nil, t.named(err)
	}
	w := &Writer{table: t, permit: permit, engine: engine}
	w.creates.Store(creates)
	return w, nil
}

func (t *Table) writing() write.Options {
	return write.Options{Memory: t.catalog.options.Memory, TempDir: t.catalog.options.TempDir}
}

// Definition returns the definition that the writer writes by.
func (w *Writer) Definition() Definition { return definitionOf(w.permit.Schema) }

// Schema returns the table's columns as Arrow fields. Batches of this schema need no conversion.
func (w *Writer) Schema() *arrow.Schema { return types.ArrowSchema(w.permit.Schema.Fields) }

// Write adds a batch to the next commit. It copies the rows, so the batch may be released or reused.
//
// Columns match by name. A missing one is NULL, also in an upsert, and an unknown one is an error.
// Other Arrow types are converted, provided that no value changes. A batch that does not fit the table
// is refused whole, with [ErrInvalid] or a [*ValueError], and the writer is as it was. Any other
// error, an ended context included, ends the writer.
func (w *Writer) Write(ctx context.Context, batch arrow.RecordBatch) error {
	if batch == nil {
		return invalid("the batch is nil")
	}
	schema := w.permit.Schema
	var keyIDs []int
	for _, name := range schema.PrimaryKeys {
		keyIDs = append(keyIDs, schema.Fields[types.IndexOf(schema.Fields, name)].ID)
	}
	rows, kinds, err := conform.Borrow(batch, schema.Fields, keyIDs)
	if err != nil {
		return publicValueError(err, 0)
	}
	var refusal error
	err = w.do(ctx, func() error {
		err := w.engine.Write(ctx, rows, kinds)
		if errors.Is(err, ErrInvalid) { // the engine took no row, or else fails from now on by itself
			refusal, err = publicValueError(err, 0), nil
		}
		return err
	})
	return cmp.Or(err, refusal)
}

// Commit makes the rows written since the last commit visible, and returns their snapshot, or the
// zero Snapshot if there was nothing to commit. If another writer gets in first, it tries again on
// top. After any error but [ErrOutcomeUnknown], none of the rows are in the table.
//
// Unless the table is write-only, compaction and expiry follow when they are due: within the call
// for a writer's first commit, and in the background for later ones. They never fail a commit.
func (w *Writer) Commit(ctx context.Context, opts *CommitOptions) (snapshot Snapshot, err error) {
	if err := orZero(opts).check(); err != nil {
		return Snapshot{}, err
	}
	err = w.do(ctx, func() error {
		if w.creates.Load() {
			if err := w.table.catalog.names.CheckWritable(ctx); err != nil {
				return err
			}
		}
		changes, err := w.engine.Prepare(ctx)
		if err == nil && len(changes.Added) == 0 && !w.creates.Load() {
			_, err = w.permit.Recheck(ctx) // as a commit would have
		}
		if err != nil {
			return err
		}
		if w.keeper != nil && w.permit.Options.Bucket < 0 && !w.permit.Schema.Keyed() {
			w.keeper.Wait() // rows that overtook a compaction would be scanned before those it rewrote
		}
		if snapshot, err = w.table.apply(ctx, w.permit, changes, orZero(opts)); err != nil {
			w.table.warn(write.Discard(ctx, w.permit, changes))
			return err
		}
		w.creates.Store(false)
		w.lookAfter(ctx, snapshot)
		return nil
	})
	return snapshot, err
}

func (t *Table) apply(ctx context.Context, permit *gate.Permit, changes commit.Changes, o CommitOptions) (Snapshot, error) {
	s, err := write.Commit(ctx, permit, changes, t.writing(), commit.Options{Renumber: write.Renumberer(permit), Writer: o.WriterID, Checkpoint: o.mark()})
	if errors.Is(err, checkpoint.ErrRepeated) {
		t.warn(write.Discard(ctx, permit, changes))
	} else if err != nil {
		return Snapshot{}, err
	}
	return t.reveal(ctx, permit, s)
}

// warn logs a failure to clean up, which must not hide the error that led to it.
func (t *Table) warn(err error) {
	if err != nil {
		t.catalog.options.Logger.Warn("unused files were left behind", "table", t.name, "error", err)
	}
}

// do runs a step that may lose rows if it fails, and so ends the writer if it does.
func (w *Writer) do(ctx context.Context, step func() error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.ended != nil {
		return w.ended
	}
	err := ctx.Err()
	if err == nil {
		err = step()
	}
	if err = w.table.named(err); errors.Is(err, ErrNotVisible) {
		// That kind would tell a later caller that its own rows have landed.
		w.ended = errs.New(ErrOutcomeUnknown, "the writer takes no more rows, so make a new one: its last commit landed, but did not become visible")
	} else if err != nil {
		w.ended = fmt.Errorf("the writer failed earlier, so make a new one: %w", err)
	}
	return err
}

// Close drops the rows that were neither committed nor prepared, and removes their files. It waits
// for compaction and expiry in the background, and may be called more than once.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.engine == nil {
		return nil
	}
	if w.keeper != nil {
		w.keeper.Wait()
	}
	ctx, cancel := gate.Outlast(context.Background())
	defer cancel()
	err := w.engine.Abort(ctx)
	w.engine, w.ended = nil, invalid("the writer is closed; make a new one")
	return w.table.named(err)
}
