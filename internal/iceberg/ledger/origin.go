package ledger

import (
	"strconv"

	"github.com/tarnlake/tarn/internal/iceberg/spec"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// Origin says what a snapshot of the view was made from. It is kept in the snapshot's summary.
type Origin struct {
	SnapshotID int64
	Commit     string // tells the snapshot from another that a rollback by Java gave its id
	// Chain is shared by snapshots that were made one from another. Only they share files of the
	// view's own, and each such file is in an unbroken stretch of them.
	Chain   string
	Version int64 // the first that had the snapshot
}

const (
	snapshotKey = "tarn.snapshot-id"
	commitKey   = "tarn.commit"
	chainKey    = "tarn.chain"
	versionKey  = "tarn.version"
)

// OriginOf reads a snapshot's origin.
func OriginOf(s *spec.Snapshot) Origin {
	o := Origin{Commit: s.Summary[commitKey], Chain: s.Summary[chainKey]}
	o.SnapshotID, _ = strconv.ParseInt(s.Summary[snapshotKey], 10, 64)
	o.Version, _ = strconv.ParseInt(s.Summary[versionKey], 10, 64)
	return o
}

// Summary returns a new summary that holds the origin.
func (o Origin) Summary() map[string]string {
	return map[string]string{
		snapshotKey: strconv.FormatInt(o.SnapshotID, 10), commitKey: o.Commit, chainKey: o.Chain, versionKey: strconv.FormatInt(o.Version, 10),
	}
}

// CommitOf returns the Commit of the table's snapshot.
func CommitOf(s *meta.Snapshot) string { return s.DeltaManifestList }

// Is reports whether the origin is the table's snapshot, which may be nil.
func (o Origin) Is(s *meta.Snapshot) bool {
	return s != nil && s.ID == o.SnapshotID && CommitOf(s) == o.Commit
}
