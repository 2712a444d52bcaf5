package commit

import (
	"context"
	"maps"
	"path"
	"slices"

	"github.com/tarnlake/tarn/internal/engine/hashindex"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// ErrIndexChanged refuses rows whose dynamic buckets were chosen by another index than the latest.
var ErrIndexChanged = errs.New(errs.Conflict, "another commit changed the hash index after the rows were given their buckets")

// checkRouting keeps a key in one dynamic bucket. Index files never change, so rows that were placed
// by just the live ones lie where the next index says.
func (c *committer) checkRouting(ctx context.Context, v *gate.View, latest *meta.Snapshot) error {
	routed := func(e manifest.Entry) bool { return e.File.Source != manifest.Some[int32](manifest.SourceCompact) }
	switch {
	case c.Compact || c.Restore || len(c.Added) == 0 || !hashindex.Applies(v):
		return nil
	case len(c.Deleted) > 0 && !slices.ContainsFunc(c.Added, routed): // a rewrite of live files, each in its bucket
		return nil
	case !c.RoutedBy.Valid:
		return ErrIndexChanged
	case c.Overwrite || latest == nil && len(c.RoutedBy.Value) == 0:
		return nil
	}
	live, err := hashindex.Live(ctx, v, latest)
	if err != nil {
		return err
	}
	req, names := partitionsOf(latest, c.buckets), map[string]bool{}
	for _, partition := range req.Partitions {
		for _, e := range live[string(partition)] {
			names[e.Name] = true
		}
	}
	if !maps.Equal(names, setOf(c.RoutedBy.Value)) {
		return ErrIndexChanged
	}
	return checkIndexed(ctx, v, req, live)
}

// checkIndexed refuses partitions with a bucket that has rows and no index, whose keys would all
// pass for new.
func checkIndexed(ctx context.Context, v *gate.View, req plan.Request, live map[string]hashindex.Index) error {
	unindexed := func(partition []byte, bucket int32) bool { return live[string(partition)][bucket].Name == "" }
	manifests, err := plan.Choose(ctx, v, req)
	if err != nil {
		return err
	}
	suspect := false // summaries count deleted files too
	err = eachSummary(ctx, v, manifests, func(s summary) {
		for _, partition := range req.Partitions {
			if found := s[string(partition)]; found != nil {
				for bucket := range found.highest {
					suspect = suspect || unindexed(partition, bucket)
				}
			}
		}
	})
	if err != nil || !suspect {
		return err
	}
	for e, err := range plan.Entries(ctx, v, req) {
		if err != nil {
			return err
		}
		if unindexed(e.Partition, e.Bucket) {
			return errs.New(errs.Unsupported, "adding rows beside %s is not supported, as its dynamic bucket %d has no hash index: overwrite the partition with all of its rows (tarn load --overwrite)",
				e.File.Name, e.Bucket)
		}
	}
	return nil
}

// forerunners returns the names of the files that were replaced before the commit began. Whatever
// commits one of them, or another copy of it, commits the same rows.
func forerunners(changes Changes) map[string]bool {
	names := make(map[string]bool, len(changes.Superseded))
	for _, superseded := range changes.Superseded {
		names[path.Base(superseded)] = true
	}
	return names
}
