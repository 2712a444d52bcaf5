package upkeep

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// checkRows checks the row ids, versions and deletion vectors of a snapshot's live files.
func (c *verifier) checkRows(ctx context.Context, s *meta.Snapshot, entries []*manifest.Entry) error {
	files, entryOf := make([]*manifest.File, len(entries)), map[*manifest.File]*manifest.Entry{}
	for i, e := range entries {
		files[i], entryOf[&e.File] = &e.File, e
		if err := checkStamp(c.view, s, &e.File); err != nil {
			return err
		}
	}
	stacks, err := plan.Stacks(c.view, files)
	if err != nil {
		return err
	}
	anchors := map[string]*manifest.Entry{}
	for _, stack := range stacks {
		anchor := entryOf[stack.Anchor()]
		anchors[anchor.File.Name] = anchor
		for _, f := range stack {
			if string(entryOf[f].Partition) != string(anchor.Partition) {
				return errs.New(errs.Corrupt, "%s and %s have the same row ids in different partitions", f.Name, anchor.File.Name)
			}
		}
	}
	return c.checkVectors(ctx, s, entries, anchors)
}

func checkStamp(v *gate.View, s *meta.Snapshot, f *manifest.File) error {
	switch end := f.FirstRowID.Value + f.Rows; {
	case !v.Options.RowTracking:
	case f.FirstRowID.Valid && s.NextRowID != nil && (f.FirstRowID.Value < 0 || end > *s.NextRowID):
		return errs.New(errs.Corrupt, "%s has the row ids %d to %d, and the next to be given is %d", f.Name, f.FirstRowID.Value, end-1, *s.NextRowID)
	case v.Options.DataEvolution && f.MaxSequence > s.ID:
		return errs.New(errs.Corrupt, "%s has version %d, which is yet to come", f.Name, f.MaxSequence)
	}
	return nil
}

// checkVectors passes over vectors of files that have left the table, which hide nothing.
func (c *verifier) checkVectors(ctx context.Context, s *meta.Snapshot, entries []*manifest.Entry, anchors map[string]*manifest.Entry) error {
	deletions, err := plan.Deletions(ctx, c.view, s)
	if err != nil {
		return err
	}
	var unchecked []*manifest.File
	for _, e := range entries {
		switch d, ok := deletions[e.File.Name]; {
		case ok && anchors[e.File.Name] == nil:
			return errs.New(errs.Corrupt, "%s has a deletion vector for %s, which is not the oldest file of its rows", d.Path, e.File.Name)
		case ok && !c.soundVectors[d]:
			unchecked = append(unchecked, &e.File)
		}
	}
	err = inParallel(ctx, len(unchecked), func(ctx context.Context, i int) error {
		f := unchecked[i]
		d := deletions[f.Name]
		positions, err := d.Load(ctx, c.view, f.Rows)
		if err == nil && d.Cardinality.Valid && d.Cardinality.Value != int64(positions.GetCardinality()) {
			return errs.New(errs.Corrupt, "%s deletes %d rows of %s, and the index manifest says %d", d.Path, positions.GetCardinality(), f.Name, d.Cardinality.Value)
		}
		return err
	})
	for _, f := range unchecked {
		c.soundVectors[deletions[f.Name]] = err == nil
	}
	return err
}

// checkVersions holds that no row is newer than its file, as plans prune by that.
func checkVersions(f *manifest.File, stored []arrow.Array) error {
	for _, versions := range stored {
		for row, version := range column.Values[int64](versions.Data()) {
			if versions.IsValid(row) && (version < 0 || version > f.MaxSequence) {
				return fmt.Errorf("it has a row of version %d, and its manifest says at most %d", version, f.MaxSequence)
			}
		}
	}
	return nil
}
