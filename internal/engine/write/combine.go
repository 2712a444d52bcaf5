package write

import (
	"context"
	"errors"

	"github.com/tarnlake/tarn/internal/engine/commit"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
)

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
	bucket := commit.BucketOf(e)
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

// addIndex comes before the part's files are added. Parts did not see each other's keys, so the
// index of several has to be made anew.
func (c *combiner) addIndex(part commit.Changes) {
	if len(part.Added) == 0 {
		return
	}
	c.AddedIndexes, c.DeletedIndexes = append(c.AddedIndexes, part.AddedIndexes...), append(c.DeletedIndexes, part.DeletedIndexes...)
	c.RoutedBy = part.RoutedBy
	c.RoutedBy.Valid = c.RoutedBy.Valid && len(c.Added) == 0
}
