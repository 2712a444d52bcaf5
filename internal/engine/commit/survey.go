package commit

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// survey is what a commit knows of the files that others added to its partitions.
type survey struct {
	id     int64 // the last snapshot that was taken into account
	origin string

	// rivals holds, by position in Added, the highest sequence number among the files that may
	// share a key with that one and are not below it.
	rivals map[int]int64
	keys   []keyRange // of Added; decoded when first needed

	renumberings int
	present      bool // the added files were seen to exist
}

// catchUp compares the added files with those that came since the last look: by the deltas of the
// snapshots in between, or if those do not tell the whole story, by all live files.
func (c *committer) catchUp(ctx context.Context, v *gate.View, latest *meta.Snapshot) error {
	if latest == nil {
		c.survey.id, c.survey.origin = 0, ""
		return nil
	}
	req := partitionsOf(latest, c.buckets)
	complete, err := c.readDeltas(ctx, v, req)
	if err != nil {
		return err
	}
	if complete && !c.Overwrite && v.Options.Bucket > 0 && v.Options.WriteOnly && snapshotMode(v) {
		// Begin went by schemas, but Java can rescale a partition without changing the schema.
		manifests, err := plan.Choose(ctx, v, req)
		if err != nil {
			return err
		}
		complete = !slices.ContainsFunc(manifests, func(m manifest.Meta) bool { return m.MaxBucket.Value >= v.Options.Bucket })
	}
	if !complete {
		clear(c.survey.rivals)
		for e, err := range plan.Entries(ctx, v, req) {
			if err != nil {
				return err
			}
			if !c.Overwrite && countsDiffer(e.TotalBuckets, v.Options.Bucket) {
				return errOtherCount(v, e, v.Options.Bucket)
			}
			if err := c.meet(e); err != nil {
				return err
			}
		}
	}
	c.survey.id, c.survey.origin = latest.ID, originOf(latest)
	return nil
}

// readDeltas goes back from the request's snapshot to the last one surveyed, and reports whether
// that settles everything. Even if not, only deltas name the files that were compacted away since.
func (c *committer) readDeltas(ctx context.Context, v *gate.View, req plan.Request) (complete bool, err error) {
	complete = true
	s := req.Snapshot
	for s.ID > c.survey.id {
		if err := c.checkCopies(s); err != nil {
			return false, err
		}
		// Java's overwrites can change the base list without a word in the delta.
		complete = complete && s.CommitKind != meta.CommitOverwrite
		for e, err := range plan.Delta(ctx, v, s, req) {
			if errors.Is(err, fs.ErrNotExist) {
				return false, nil // expiry is at work
			} else if err != nil {
				return false, err
			}
			complete = complete && !countsDiffer(e.TotalBuckets, v.Options.Bucket)
			if err := c.meet(e); err != nil {
				return false, err
			}
		}
		if s.ID == 1 {
			return complete, nil
		}
		if s, err = meta.FindSnapshot(ctx, v, s.ID-1); s == nil {
			return false, err
		}
	}
	return complete && s.ID == c.survey.id && originOf(s) == c.survey.origin, nil
}

// meet takes account of one file of another commit.
func (c *committer) meet(other *manifest.Entry) error {
	if c.names[other.File.Name] || c.standsFor[other.File.Name] {
		return c.errCommitted(other.File.Name)
	}
	if other.Kind == manifest.Delete || c.Overwrite || !c.permit.Schema.Keyed() || c.permit.Options.SnapshotOrdering {
		return nil
	}
	ours := c.inBucket[BucketOf(other)]
	notAbove := func(i int) bool { return c.Added[i].File.MinSequence <= other.File.MaxSequence }
	if !slices.ContainsFunc(ours, notAbove) {
		return nil
	}
	if err := c.decodeKeys(); err != nil {
		return err
	}
	keys, err := keysOf(c.permit.Schema.KeyFields(), &other.File)
	if err != nil {
		return err
	}
	for _, i := range ours {
		if notAbove(i) && keys.overlaps(c.survey.keys[i]) {
			c.survey.rivals[i] = max(c.survey.rivals[i], other.File.MaxSequence)
		}
	}
	return nil
}

func (c *committer) decodeKeys() (err error) {
	if c.survey.keys != nil {
		return nil
	}
	key, keys := c.permit.Schema.KeyFields(), make([]keyRange, len(c.Added))
	for i := range c.Added {
		if keys[i], err = keysOf(key, &c.Added[i].File); err != nil {
			return err
		}
	}
	c.survey.keys, c.survey.rivals = keys, map[int]int64{}
	return nil
}

// errCommitted also puts the files out of the caller's reach, as they are the table's.
func (c *committer) errCommitted(name string) error {
	c.permit.Keep(slices.Concat(c.originals, c.logged.originals)...)
	return errs.New(errs.Conflict, "%s was committed before, and files are committed once", name)
}

// checkPresent looks for the added files that were out of the permit's hands. An earlier commit of
// them may have replaced them with copies, or expiry or orphan cleaning may have taken them.
func (c *committer) checkPresent(ctx context.Context) error {
	if c.survey.present {
		return nil
	}
	foreign := slices.DeleteFunc(slices.Clone(c.logged.paths), c.permit.Owns)
	for i, path := range c.paths {
		if c.names[c.Added[i].File.Name] && !c.permit.Owns(path) {
			foreign = append(foreign, path)
		}
	}
	err := inParallel(ctx, foreign, func(ctx context.Context, path string) error {
		_, err := c.permit.Stat(ctx, path)
		if errors.Is(err, fs.ErrNotExist) {
			return errs.New(errs.Conflict, "%s is gone: it was committed before, or removed while it waited", path)
		}
		return err
	})
	c.survey.present = err == nil
	return err
}
