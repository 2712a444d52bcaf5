package plan

import (
	"context"
	"time"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// At names a state of a table by at most one of its fields. The zero At is the present.
type At struct {
	Snapshot int64
	Tag      string
	Time     time.Time
}

// Resolve returns the snapshot to read and the schema to read it by: the snapshot's own for a past
// state, and the latest for the present. The present of an empty table has a nil snapshot.
func Resolve(ctx context.Context, v *gate.View, at At) (*meta.Snapshot, *meta.Schema, error) {
	s, err := at.snapshot(ctx, v)
	if err == nil && (at.Snapshot != 0 || !at.Time.IsZero()) {
		err = meta.CheckInHistory(ctx, v, s)
	}
	if err != nil {
		return nil, nil, err
	}
	id, err := at.schemaID(ctx, v, s)
	if err != nil {
		return nil, nil, err
	}
	schema, err := v.SchemaByID(ctx, id)
	return s, schema, err
}

func (at At) snapshot(ctx context.Context, v *gate.View) (*meta.Snapshot, error) {
	byID, byTag, byTime := at.Snapshot != 0, at.Tag != "", !at.Time.IsZero()
	switch {
	case byID && byTag, byID && byTime, byTag && byTime:
		return nil, errs.New(errs.Invalid, "choose one of a snapshot, a tag and a time")
	case at.Snapshot < 0:
		return nil, errs.New(errs.Invalid, "snapshot %d: snapshots are numbered from 1", at.Snapshot)
	case byID:
		return meta.ReadSnapshot(ctx, v, at.Snapshot)
	case byTag:
		return meta.ReadTag(ctx, v, at.Tag)
	case byTime:
		return meta.SnapshotAt(ctx, v, at.Time)
	}
	return meta.LatestSnapshot(ctx, v)
}

// schemaID looks for the latest schema after the snapshot was read, so it is never the older.
func (at At) schemaID(ctx context.Context, v *gate.View, s *meta.Snapshot) (int64, error) {
	if at.Snapshot != 0 || at.Tag != "" || !at.Time.IsZero() {
		return s.SchemaID, nil
	}
	ids, err := meta.SchemaIDs(ctx, v)
	if err != nil {
		return 0, err
	}
	if len(ids) == 0 {
		return 0, errs.New(errs.NotFound, "the table was dropped")
	}
	return ids[len(ids)-1], nil
}
