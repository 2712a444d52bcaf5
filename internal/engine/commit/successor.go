package commit

import (
	"context"
	"maps"
	"math"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// successor returns the next snapshot, with what it inherits and without its own manifests.
func (c *committer) successor(v *gate.View, latest *meta.Snapshot) *meta.Snapshot {
	next := &meta.Snapshot{
		Version: meta.Version, UUID: uuid.NewString(), ID: 1, SchemaID: v.Schema.ID,
		CommitUser: c.user, CommitIdentifier: math.MaxInt64, CommitKind: c.kind(),
		TimeMillis: time.Now().UnixMilli(), NextRowID: new(int64), Operation: c.Operation,
	}
	if latest == nil {
		return next
	}
	next.ID, next.TotalRecordCount = latest.ID+1, latest.TotalRecordCount
	next.IndexManifest, next.Watermark = latest.IndexManifest, latest.Watermark
	next.TimeMillis = max(next.TimeMillis, latest.TimeMillis) // time travel searches by it
	if latest.NextRowID != nil {
		next.NextRowID = latest.NextRowID
	}
	if latest.SchemaID == next.SchemaID {
		next.Statistics = latest.Statistics
	}
	return next
}

func (c *committer) kind() string {
	switch {
	case c.Compact:
		return meta.CommitCompact
	case c.Overwrite || c.Restore || len(c.Deleted) > 0 || c.changesVectors():
		return meta.CommitOverwrite
	}
	return meta.CommitAppend
}

// properties returns those of the next snapshot: the caller's, and two that only a commit may set.
func (c *committer) properties(ctx context.Context, v *gate.View, latest *meta.Snapshot, given map[string]string) (map[string]string, error) {
	mark, err := nextMark(ctx, v, latest, c.Added)
	if err != nil {
		return nil, err
	}
	properties := map[string]string{}
	maps.Copy(properties, given)
	delete(properties, maxSequenceProperty)
	delete(properties, renumberedProperty)
	if mark.Valid {
		properties[maxSequenceProperty] = strconv.FormatInt(mark.Value, 10)
	}
	if digests := c.renumberedDigests(); digests != "" {
		properties[renumberedProperty] = digests
	}
	if len(properties) == 0 {
		return nil, nil
	}
	return properties, nil
}
