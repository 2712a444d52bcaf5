package commit

import (
	"context"
	"slices"

	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// changelogFiles holds the paths of a commit's Changelog.
type changelogFiles struct {
	paths     []string
	originals []string // before any renumbering
}

func (c *committer) findChangelog() error {
	c.Changelog = slices.Clone(c.Changelog)
	for i := range c.Changelog {
		path, err := c.pathOf(&c.Changelog[i])
		if err != nil {
			return err
		}
		c.logged.paths = append(c.logged.paths, path)
	}
	c.logged.originals = slices.Clone(c.logged.paths)
	return nil
}

func (f changelogFiles) copies() []string {
	original := setOf(f.originals)
	return slices.DeleteFunc(slices.Clone(f.paths), func(path string) bool { return original[path] })
}

// renumberChangelog follows the data files that were raised, which are given by position in Added.
func (c *committer) renumberChangelog(ctx context.Context, sequences map[int]int64) error {
	for i := range c.Changelog {
		e := &c.Changelog[i]
		keys, err := keysOf(c.permit.Schema.KeyFields(), &e.File)
		if err != nil {
			return err
		}
		sequence := e.File.MaxSequence
		for _, data := range c.inBucket[BucketOf(e)] {
			if raised, ok := sequences[data]; ok && keys.overlaps(c.survey.keys[data]) {
				sequence = max(sequence, raised)
			}
		}
		if sequence == e.File.MaxSequence {
			continue
		}
		if *e, c.logged.paths[i], err = c.copyOf(ctx, *e, sequence, c.logged.paths[i], c.logged.originals[i]); err != nil {
			return err
		}
	}
	return nil
}

// writeChangelog gives next its list of changelog files, which keep their order.
func (c *committer) writeChangelog(ctx context.Context, v *gate.View, next *meta.Snapshot) error {
	if len(c.Changelog) == 0 {
		return nil
	}
	entries := c.Changelog
	if v.Options.SnapshotOrdering && !c.Compact {
		entries = orderBySnapshot(entries, next.ID)
	}
	manifests, err := writeEntries(ctx, roller{files: c.files, view: v}, entries)
	if err != nil {
		return err
	}
	next.ChangelogRecordCount = new(int64)
	for i := range entries {
		*next.ChangelogRecordCount += entries[i].File.Rows
	}
	next.ChangelogManifestList, next.ChangelogManifestListSize, err = c.files.writeList(ctx, v, deltaSide, manifests)
	c.referenced = append(append(c.referenced, namesOf(manifests)...), next.ChangelogManifestList)
	return err
}
