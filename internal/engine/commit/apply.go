package commit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/tarnlake/tarn/internal/engine/checkpoint"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// Apply establishes a new table if need be, and commits. It returns nil if there is nothing to commit.
//
// On success it Keeps the files. After errs.OutcomeUnknown it Keeps everything, as a snapshot may
// refer to it. After any other error nothing was committed: Apply has removed what it wrote, and
// leaves the files of changes to the caller. Added files that the permit does not own must exist.
func Apply(ctx context.Context, p *gate.Permit, changes Changes, o Options) (*meta.Snapshot, error) {
	c, err := newCommitter(p, changes, o)
	if err != nil {
		return nil, err
	}
	// A checkpoint's record needs a table to lie in.
	if c.founding = len(c.Added) > 0 && o.Writer == "" && p.AwaitsSnapshot(); !c.founding {
		if err := p.Establish(ctx); err != nil {
			return nil, err
		}
	}
	if c.empty() && o.Writer == "" {
		c.removeSuperseded(ctx)
		return nil, nil
	}
	started := time.Now()
	s, err := c.retry(ctx)
	c.report(ctx, s, time.Since(started), err)
	switch c.conclude(ctx, s, err); {
	case errors.Is(err, errAdvanced):
		c.files.settle(ctx, nil)
		c.removeSuperseded(ctx)
		return nil, nil
	case err == nil:
		p.Keep(slices.Concat(c.paths, c.indexPaths, c.logged.paths)...)
		c.files.settle(ctx, c.referenced)
		c.writeHints(ctx, s)
		c.removeSuperseded(ctx)
	case errors.Is(err, errs.OutcomeUnknown):
		p.Keep(slices.Concat(c.paths, c.indexPaths, c.logged.paths, c.Superseded, c.files.paths())...)
	default:
		c.files.settle(ctx, nil)
		_ = p.Discard(ctx, c.copies()...) // what stays behind is an orphan, and the first error matters more
	}
	return s, err
}

// committer is the state of one Apply, which outlasts its tries.
type committer struct {
	Changes // with Added in clustered order, and as renumbered so far
	options Options
	permit  *gate.Permit
	user    string

	lostRaces int
	founding  bool              // the table appears with this commit
	writer    *checkpoint.State // as the last try found it
	intents   []string          // the UUIDs of the snapshots that a checkpoint has tried

	paths      []string         // of Added
	indexPaths []string         // of AddedIndexes
	originals  []string         // paths, before any renumbering
	names      map[string]bool  // of the added files that are new to the table
	standsFor  map[string]bool  // names of files that Added are copies of
	inBucket   map[Bucket][]int // positions in Added
	buckets    []Bucket         // of all files and indexes that change

	logged     changelogFiles
	survey     survey
	files      *files
	additions  []manifest.Meta // of Added; nil until written, and again after renumbering
	merged     merged
	referenced []string // by the snapshot of the last try, in the manifest directory
}

func newCommitter(p *gate.Permit, changes Changes, o Options) (*committer, error) {
	if changes.Overwrite && (changes.Compact || len(changes.Deleted) > 0) {
		return nil, errs.New(errs.Invalid, "an overwrite finds the files to delete by itself")
	}
	c := &committer{
		Changes: changes, options: o, permit: p, user: cmp.Or(o.Writer, uuid.NewString()),
		names: map[string]bool{}, standsFor: forerunners(changes), inBucket: map[Bucket][]int{},
		survey: survey{id: changes.Base, origin: changes.Origin}, files: newFiles(p),
	}
	c.Superseded = slices.Clone(c.Superseded)
	var err error
	if c.Added, err = clustered(p.Schema, c.Added, manifest.Add); err != nil {
		return nil, err
	}
	if c.Deleted, err = clustered(p.Schema, c.Deleted, manifest.Delete); err != nil {
		return nil, err
	}
	for i := range c.Added {
		e := &c.Added[i]
		path, err := c.pathOf(e)
		if err != nil {
			return nil, err
		}
		if c.names[e.File.Name] {
			return nil, errs.New(errs.Invalid, "the commit adds %s twice", e.File.Name)
		}
		b := BucketOf(e)
		if c.inBucket[b] == nil {
			c.buckets = append(c.buckets, b)
		}
		c.paths, c.names[e.File.Name], c.inBucket[b] = append(c.paths, path), true, append(c.inBucket[b], i)
	}
	c.originals = slices.Clone(c.paths)
	for i := range c.Deleted {
		delete(c.names, c.Deleted[i].File.Name)
		c.buckets = append(c.buckets, BucketOf(&c.Deleted[i]))
	}
	for i, e := range slices.Concat(c.AddedIndexes, c.DeletedIndexes) {
		path, err := plan.IndexPath(p.View, &e)
		if err != nil {
			return nil, err
		}
		if c.buckets = append(c.buckets, Bucket{string(e.Partition), e.Bucket}); i < len(c.AddedIndexes) {
			c.indexPaths = append(c.indexPaths, path)
		}
	}
	return c, c.findChangelog()
}

func (c *committer) empty() bool {
	return len(c.Added)+len(c.Deleted) == 0 && !c.changesIndexes() && !c.replacesTable(c.permit.View)
}

func (c *committer) pathOf(e *manifest.Entry) (string, error) {
	return meta.DataPath(c.permit.Schema, c.permit.Options, e.Partition, e.Bucket, e.File.Name)
}

func (c *committer) try(ctx context.Context) (*meta.Snapshot, error) {
	latest, v, err := c.current(ctx)
	if err != nil {
		return nil, err
	}
	if err := c.admit(ctx, v, latest); err != nil {
		return nil, err
	}
	var given map[string]string
	if c.options.Properties != nil {
		if given, err = c.options.Properties(latest); err != nil {
			return nil, err
		}
	}
	orRetry := func(err error) error {
		if expired(ctx, v, latest, err) {
			return errLostRace
		}
		return err
	}
	deleted, err := c.check(ctx, v, latest)
	if err != nil {
		return nil, orRetry(err)
	}
	if err := c.renumber(ctx); err != nil {
		return nil, err
	}
	next := c.successor(v, latest)
	if next.Properties, err = c.properties(ctx, v, latest, given); err != nil {
		return nil, orRetry(err)
	}
	if err := c.writeManifests(ctx, v, latest, next, deleted); err != nil {
		return nil, orRetry(err)
	}
	if err := c.writeChangelog(ctx, v, next); err != nil {
		return nil, err
	}
	if err := c.intend(ctx, latest, next); err != nil {
		return nil, err
	}
	if err := c.publish(ctx, latest, next); err != nil {
		return nil, err
	}
	return next, nil
}

// current returns the table as it is now.
func (c *committer) current(ctx context.Context) (*meta.Snapshot, *gate.View, error) {
	if c.founding { // whatever is in its directory is another table's
		return nil, c.permit.View, nil
	}
	latest, err := meta.LatestSnapshot(ctx, c.permit)
	if err != nil {
		return nil, nil, err
	}
	v, err := c.permit.Recheck(ctx) // after the snapshot, so that its schema is never the older
	return latest, v, err
}

// check finds the conflicts with latest, and returns its entries for the files of Deleted.
func (c *committer) check(ctx context.Context, v *gate.View, latest *meta.Snapshot) (deleted []manifest.Entry, err error) {
	if c.options.Check != nil {
		if err := c.options.Check(ctx, v, latest); err != nil {
			return nil, err
		}
	}
	if err := c.checkTypes(ctx, v); err != nil {
		return nil, err
	}
	if !c.Compact && !c.Restore && len(c.Added) > 0 {
		if err := c.checkLayout(ctx, v); err != nil {
			return nil, err
		}
		if err := c.catchUp(ctx, v, latest); err != nil {
			return nil, err
		}
	}
	if c.Compact || c.Restore || len(c.Deleted) > 0 {
		if deleted, err = c.checkReplacement(ctx, v, latest); err != nil {
			return nil, err
		}
	}
	if err := c.checkRowRanges(ctx, v, latest); err != nil {
		return nil, err
	}
	if err := c.checkPresent(ctx); err != nil {
		return nil, err
	}
	return deleted, c.checkRouting(ctx, v, latest)
}

// writeHints and removeSuperseded follow a commit that has landed, so they cannot fail it.
func (c *committer) writeHints(ctx context.Context, s *meta.Snapshot) {
	if c.founding { // the catalog has written them
		return
	}
	ctx, cancel := gate.Outlast(ctx)
	defer cancel()
	id := fmt.Append(nil, s.ID)
	_ = c.permit.Put(ctx, meta.LatestHint, id)
	if s.ID == 1 { // unless an expiry has set it meanwhile
		_ = c.permit.Swap(ctx, meta.EarliestHint, nil, id)
	}
}

func (c *committer) removeSuperseded(ctx context.Context) {
	if len(c.Superseded) == 0 {
		return
	}
	ctx, cancel := gate.Outlast(ctx)
	defer cancel()
	live := setOf(c.paths)
	_ = c.permit.Delete(ctx, slices.DeleteFunc(c.Superseded, func(path string) bool { return live[path] })...)
}

func setOf(items []string) map[string]bool {
	set := make(map[string]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}
