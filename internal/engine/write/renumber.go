package write

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/commit"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/engine/read"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// A renumbering reads one file and writes one, at a time when the writer's buffer is empty.
const renumberMemory = 32 << 20

// Renumberer returns the means by which a commit gives a keyed file a higher sequence number.
func Renumberer(p *gate.Permit) commit.Renumber {
	return func(ctx context.Context, e manifest.Entry, sequence int64) (manifest.Entry, error) {
		schema, err := p.SchemaByID(ctx, e.File.SchemaID)
		if err != nil {
			return manifest.Entry{}, err
		}
		files := newFileSet(p, schema)
		copies, err := renumber(ctx, files, e, sequence)
		if err == nil && len(copies) == 0 {
			err = errs.New(errs.Corrupt, "it has no rows")
		}
		if err != nil {
			return manifest.Entry{}, errors.Join(fmt.Errorf("renumber %s: %w", e.File.Name, err), files.discard(ctx))
		}
		return copies[0], nil
	}
}

func renumber(ctx context.Context, files *fileSet, e manifest.Entry, sequence int64) ([]manifest.Entry, error) {
	to, err := files.place(e.Partition, e.Bucket, e.TotalBuckets)
	if err != nil {
		return nil, err
	}
	out := files.roller(to, renumberMemory)
	defer out.abandon()
	out.level, out.targetBytes = e.File.Level, math.MaxInt64
	if prefix := files.permit.Options.Changelog.Prefix; !strings.HasPrefix(e.File.Name, out.prefix) && strings.HasPrefix(e.File.Name, prefix) {
		out.prefix = prefix
	}
	req := read.Request{
		Schema: files.schema, Columns: files.schema.FileFields(true), Limit: -1, KeepRetractions: true, Memory: renumberMemory,
	}
	sequences := column.Constant{Type: meta.SequenceField.Type, Value: types.IntValue(sequence)}
	for b, err := range read.Batches(ctx, files.permit.View, plan.Alone(&e), req) {
		if err != nil {
			return nil, err
		}
		b.Columns[sequenceColumn] = sequences.Array(b.Rows)
		if err := out.write(ctx, b); err != nil {
			return nil, err
		}
	}
	return out.finish()
}
