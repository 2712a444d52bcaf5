// Package write turns batches into data files and the changes that commit them.
//
// Rows wait in one buffer for all partitions and buckets, which is sorted and spilled when full.
// Data files of a keyed table are made only by Prepare, so each bucket gets one sorted run for a
// commit however large, and all its rows can share one sequence number.
package write

import (
	"context"
	"errors"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/commit"
	"github.com/tarnlake/tarn/internal/engine/hashindex"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// Options configures a Writer.
type Options struct {
	Memory    int64
	TempDir   string
	Overwrite bool
	// Stored says that the rows come from the table, and if it has a key, with their kinds as a last column.
	Stored bool
}

// Larger rows could overflow the 32-bit offsets of a gathered batch.
const maxRowBytes = 256 << 20

// sink takes a writer's rows until it is finished or abandoned.
type sink interface {
	add(ctx context.Context, b column.Batch) error
	finish(ctx context.Context) ([]manifest.Entry, commit.Start, error)
	// release frees what the sink holds other than finished files.
	release() error
}

// Writer gathers rows for one table. It serves one goroutine. After a failure other than
// errs.Invalid it takes nothing more until Abort.
type Writer struct {
	permit *gate.Permit
	opts   Options
	budget budget
	rules  *meta.MergeRules // nil without a key
	files  *fileSet
	logged []manifest.Entry // the changelog files that the sink has finished
	sink   sink             // nil until there are rows
	err    error

	// With dynamic buckets:
	indexes  *hashindex.Files
	assigner *hashindex.Assigner // of the rows so far
}

// New returns a writer of rows with the permit's schema.
func New(p *gate.Permit, o Options) (w *Writer, err error) {
	if o.Memory < 0 {
		return nil, errs.New(errs.Invalid, "the memory budget is negative")
	}
	w = &Writer{permit: p, opts: o, budget: newBudget(o.Memory, len(p.Schema.Fields)), files: newFileSet(p, p.Schema)}
	if hashindex.Applies(p.View) {
		w.budget = w.budget.withLobby()
		w.indexes = hashindex.NewFiles(p.View, w.budget.indexes)
	}
	if p.Schema.Keyed() {
		w.rules, err = p.Schema.MergeRules()
	}
	return w, err
}

// SetMemory changes the budget of a writer that holds no rows.
func (w *Writer) SetMemory(memory int64) {
	w.opts.Memory, w.budget = memory, newBudget(memory, len(w.permit.Schema.Fields))
	if w.indexes != nil {
		w.budget = w.budget.withLobby()
	}
}

// Write takes rows that conform to the schema, with a Paimon row kind for each, or nil if all are
// inserts. It keeps no reference to either.
func (w *Writer) Write(ctx context.Context, b column.Batch, kinds []int8) error {
	if w.err != nil {
		return w.err
	}
	if err := w.checkPartitions(b); err != nil {
		return err
	}
	b, err := w.admit(b, kinds)
	if err != nil {
		return err
	}
	if err := checkRowSizes(b); err != nil {
		return err
	}
	w.err = w.add(ctx, b)
	return w.err
}

func checkRowSizes(b column.Batch) error {
	for from := 0; from < b.Rows; {
		rows := b.Fit(from, maxRowBytes)
		if rows == 1 {
			if size := b.Slice(from, from+1).Bytes(); size > maxRowBytes {
				return errs.New(errs.Invalid, "a row takes %d MiB, and the limit is %d MiB", size>>20, maxRowBytes>>20)
			}
		}
		from += rows
	}
	return nil
}

func (w *Writer) add(ctx context.Context, b column.Batch) error {
	for from := 0; from < b.Rows; {
		piece := b.Slice(from, from+b.Fit(from, w.budget.piece))
		if err := w.addPiece(ctx, piece); err != nil {
			return err
		}
		from += piece.Rows
	}
	return nil
}

func (w *Writer) addPiece(ctx context.Context, b column.Batch) (err error) {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if w.sink == nil {
		switch {
		case w.indexes != nil:
			w.sink, err = newLobby(w)
		case w.permit.Options.Bucket < 0 && len(w.permit.Schema.PartitionKeys) == 0:
			w.sink, err = newStream(ctx, w)
		default:
			w.sink, err = newSorter(w)
		}
		if err != nil {
			return err
		}
	}
	return w.sink.add(ctx, b)
}

var errOverwritten = errs.New(errs.Invalid, "a writer that overwrites commits once")

// Prepare writes out all rows, and hands their files to the caller. The writer can then go on,
// unless it overwrites.
func (w *Writer) Prepare(ctx context.Context) (commit.Changes, error) {
	if w.err != nil {
		return commit.Changes{}, w.err
	}
	changes := commit.Changes{Overwrite: w.opts.Overwrite}
	if w.sink != nil {
		var start commit.Start
		changes.Added, start, w.err = w.sink.finish(ctx)
		changes.Base, changes.Origin = start.Base, start.Origin
		changes.Changelog, w.logged = w.logged, nil
		if w.err = errors.Join(w.err, w.sink.release()); w.err != nil {
			return commit.Changes{}, w.err
		}
	}
	addIndex(&changes, w.assigner)
	w.sink, w.assigner, w.files = nil, nil, newFileSet(w.permit, w.permit.Schema)
	if w.opts.Overwrite {
		w.err = errOverwritten
	}
	return changes, nil
}

// Abort drops the rows and files that Prepare has not handed out. It works after ctx has ended.
func (w *Writer) Abort(ctx context.Context) (err error) {
	if w.sink != nil {
		err = w.sink.release()
	}
	if w.assigner != nil {
		err, w.assigner = errors.Join(err, w.assigner.Discard(ctx)), nil
	}
	err = errors.Join(err, w.files.discard(ctx))
	w.sink, w.files, w.err = nil, newFileSet(w.permit, w.permit.Schema), nil
	return err
}
