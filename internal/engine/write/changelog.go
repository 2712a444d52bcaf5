package write

import (
	"context"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/merge"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
)

// Changelog writes the changes to one bucket, to files that differ from data files only in their
// name, and in that a key may repeat.
type Changelog struct{ out *roller }

func (s *fileSet) changelog(to place, memory int64) Changelog {
	out := s.roller(to, memory)
	out.prefix = s.permit.Options.Changelog.Prefix
	return Changelog{out}
}

// Changelog starts the changelog of a rewrite. The caller must Close it.
func (r *Rewriter) Changelog(to Target, memory int64) (Changelog, error) {
	place, err := r.files.place(to.Partition, to.Bucket, to.TotalBuckets)
	log := r.files.changelog(place, memory)
	log.out.level = to.Level
	return log, err
}

// Write takes rows in key order, with the columns of a thin data file.
func (c Changelog) Write(ctx context.Context, b column.Batch) error { return c.out.write(ctx, b) }

// Finish returns the files, in the order that they must be read in.
func (c Changelog) Finish() ([]manifest.Entry, error) { return c.out.finish() }

// Close drops a file that is not finished.
func (c Changelog) Close() { c.out.abandon() }

// logsInput reports whether the rows go to a changelog too. Those of an overwrite do not, as in Java.
func (w *Writer) logsInput() bool { return w.permit.Options.Changelog.Input && !w.opts.Overwrite }

// tapped shows each batch of a run to tap.
type tapped struct {
	merge.Run
	tap func(column.Batch) error
}

func (t tapped) Next() (column.Batch, error) {
	b, err := t.Run.Next()
	if err == nil && b.Rows > 0 {
		err = t.tap(b)
	}
	return b, err
}
