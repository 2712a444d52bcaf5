package commit

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/jitter"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// renumberedProperty holds a digest of the name of each file that a snapshot has only a copy of. No
// manifest names such a file, so nothing else would show a second commit of it for what it is.
const renumberedProperty = "tarn.renumbered-files"

// renumber replaces each added file that has rivals with a copy above them, so that the later
// commit wins. Copies are made one at a time, as each takes the memory of a data file's writer.
func (c *committer) renumber(ctx context.Context) error {
	rivals := c.survey.rivals
	if len(rivals) == 0 {
		return nil
	}
	if c.options.Renumber == nil {
		return errs.New(errs.Conflict, "another commit wrote the same keys, and these files cannot be renumbered")
	}
	sequences, err := c.newSequences()
	if err != nil {
		return err
	}
	for i := range c.Added {
		if sequence, ok := sequences[i]; ok {
			if err := c.replace(ctx, i, sequence); err != nil {
				return err
			}
		}
	}
	clear(rivals)
	c.survey.renumberings++
	return c.renumberChangelog(ctx, sequences)
}

// headroom leaves room below a copy for the commits that land before it does. It grows each time
// that it proves too small, and differs among writers so that those who lost together do not tie.
func headroom(renumberings int) int64 {
	least := int64(1) << min(10+4*renumberings, 30)
	return least + jitter.N(least)
}

// newSequences returns the numbers of the files to copy. Overlapping files of the commit keep their
// order, so one that is raised takes the later ones along.
func (c *committer) newSequences() (map[int]int64, error) {
	room, keys := headroom(c.survey.renumberings), c.survey.keys
	sequences := map[int]int64{}
	for _, files := range c.inBucket {
		oldestFirst := slices.SortedStableFunc(slices.Values(files), func(a, b int) int {
			return cmp.Compare(c.Added[a].File.MaxSequence, c.Added[b].File.MaxSequence)
		})
		var raised []int
		for _, i := range oldestFirst {
			rival, needed := c.survey.rivals[i]
			sequence, err := sequenceAfter(rival, room)
			if err != nil {
				return nil, err
			}
			for _, older := range raised {
				if sequences[older] >= c.Added[i].File.MinSequence && keys[older].overlaps(keys[i]) {
					after, err := sequenceAfter(sequences[older], 0)
					if err != nil {
						return nil, err
					}
					sequence, needed = max(sequence, after), true
				}
			}
			if needed {
				sequences[i], raised = sequence, append(raised, i)
			}
		}
	}
	return sequences, nil
}

func (c *committer) replace(ctx context.Context, i int, sequence int64) (err error) {
	c.Added[i], c.paths[i], err = c.copyOf(ctx, c.Added[i], sequence, c.paths[i], c.originals[i])
	c.names[c.Added[i].File.Name], c.additions = true, nil
	return err
}

// copyOf returns a renumbered copy of the file at current, and its path. After an error they are as given.
func (c *committer) copyOf(ctx context.Context, e manifest.Entry, sequence int64, current, original string) (manifest.Entry, string, error) {
	copied, err := c.options.Renumber(ctx, e, sequence)
	if err != nil {
		return e, current, err
	}
	copyPath, err := c.pathOf(&copied)
	if err != nil {
		return e, current, err
	}
	if current == original {
		c.Superseded = append(c.Superseded, current)
	} else {
		_ = c.permit.Discard(ctx, current) // at worst an orphan
	}
	return copied, copyPath, nil
}

// copies returns the paths of the files that renumbering made.
func (c *committer) copies() []string {
	copies := c.logged.copies()
	for i, current := range c.paths {
		if current != c.originals[i] {
			copies = append(copies, current)
		}
	}
	return copies
}

func nameDigest(file string) string { return fmt.Sprintf("%016x", xxh3.HashString(path.Base(file))) }

func (c *committer) renumberedDigests() string {
	var digests []string
	for name := range c.standsFor {
		digests = append(digests, nameDigest(name))
	}
	for i, original := range c.originals {
		if original != c.paths[i] {
			digests = append(digests, nameDigest(original))
		}
	}
	return strings.Join(digests, " ")
}

// checkCopies refuses files of which s committed renumbered copies.
func (c *committer) checkCopies(s *meta.Snapshot) error {
	digests := setOf(strings.Fields(s.Properties[renumberedProperty]))
	if len(digests) == 0 {
		return nil
	}
	for _, original := range slices.AppendSeq(slices.Clone(c.originals), maps.Keys(c.standsFor)) {
		if digests[nameDigest(original)] {
			return c.errCommitted(path.Base(original))
		}
	}
	return nil
}
