package write

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/commit"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/engine/read"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

func dataPath(p *gate.Permit, e manifest.Entry) (string, error) {
	return meta.DataPath(p.Schema, p.Options, e.Partition, e.Bucket, e.File.Name)
}

// paths leaves out a file whose partition has no directory, since it cannot have been written.
func paths(p *gate.Permit, c commit.Changes) []string {
	names := slices.Clone(c.Superseded)
	for _, e := range slices.Concat(c.Added, c.Changelog) {
		if name, err := dataPath(p, e); err == nil {
			names = append(names, name)
		}
	}
	for i := range c.AddedIndexes {
		if name, err := plan.IndexPath(p.View, &c.AddedIndexes[i]); err == nil {
			names = append(names, name)
		}
	}
	return names
}

// Discard removes the files of changes that will not be committed, as far as the permit owns them.
func Discard(ctx context.Context, p *gate.Permit, c commit.Changes) error {
	return p.Discard(ctx, paths(p, c)...)
}

// Keep puts the files of changes beyond the reach of Discard, since another process may commit them.
func Keep(p *gate.Permit, c commit.Changes) { p.Keep(paths(p, c)...) }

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

// Combine joins the changes of several writers into one commit, in which a later part wins a key
// over an earlier one.
func Combine(ctx context.Context, p *gate.Permit, parts []commit.Changes) (commit.Changes, error) {
	c := combiner{permit: p, earlier: map[commit.Bucket][]numbered{}, logged: map[commit.Bucket][]numbered{}, names: map[string]bool{}}
	for i, part := range parts {
		if i > 0 && part.Overwrite != c.Overwrite {
			return commit.Changes{}, errs.New(errs.Invalid, "one commit cannot both overwrite and add")
		}
		c.Overwrite = part.Overwrite
	}
	for _, part := range parts {
		if err := c.add(ctx, part); err != nil {
			return commit.Changes{}, errors.Join(err, Discard(ctx, p, commit.Changes{Added: c.copies}))
		}
	}
	return c.Changes, nil
}

type combiner struct {
	commit.Changes
	permit  *gate.Permit
	earlier map[commit.Bucket][]numbered
	logged  map[commit.Bucket][]numbered // as earlier, of changelog files
	names   map[string]bool
	copies  []manifest.Entry
}

// numbered is the keys of a file, and its highest sequence number.
type numbered struct {
	keys     binrow.Range
	sequence int64
}

func (c *combiner) add(ctx context.Context, part commit.Changes) error {
	switch {
	case len(part.Added) == 0:
	case len(c.Added) == 0:
		c.Base, c.Origin = part.Base, part.Origin
	case part.Origin != c.Origin || part.Base != c.Base:
		c.Base, c.Origin = min(c.Base, part.Base), ""
	}
	c.Superseded = append(c.Superseded, part.Superseded...)
	c.addIndex(part)
	for _, e := range part.Added {
		if c.names[e.File.Name] {
			return errs.New(errs.Invalid, "the file %s is given twice", e.File.Name)
		}
		c.names[e.File.Name] = true
		if c.permit.Schema.Keyed() {
			if err := c.outrank(ctx, &e, c.earlier); err != nil {
				return err
			}
		}
		c.Added = append(c.Added, e)
	}
	for _, e := range part.Changelog {
		if err := c.outrank(ctx, &e, c.logged); err != nil {
			return err
		}
		c.Changelog = append(c.Changelog, e)
	}
	return nil
}

// outrank replaces a file by a renumbered copy if an earlier one could win one of its keys.
func (c *combiner) outrank(ctx context.Context, e *manifest.Entry, earlier map[commit.Bucket][]numbered) error {
	keys, err := e.File.KeyRange(c.permit.Schema.KeyFields())
	if err != nil {
		return err
	}
	bucket := commit.Bucket{Partition: string(e.Partition), Number: e.Bucket}
	sequence := e.File.MinSequence
	for _, other := range earlier[bucket] {
		if other.keys.Overlaps(keys) {
			sequence = max(sequence, other.sequence+1)
		}
	}
	if sequence > e.File.MinSequence {
		if c.permit.Options.SnapshotOrdering {
			return errs.New(errs.Unsupported, "under sequence.snapshot-ordering, the parts of one commit cannot share keys")
		}
		original, err := dataPath(c.permit, *e)
		if err != nil {
			return err
		}
		copied, err := Renumberer(c.permit)(ctx, *e, sequence)
		if err != nil {
			return explainLoss(ctx, c.permit, []*manifest.Entry{e}, err)
		}
		*e = copied
		c.Superseded, c.copies = append(c.Superseded, original), append(c.copies, *e)
	}
	earlier[bucket] = append(earlier[bucket], numbered{keys, e.File.MaxSequence})
	return nil
}
