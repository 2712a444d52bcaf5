// Package commit turns a set of files into the next snapshot of a table.
//
// Each try starts from the latest snapshot, passes the gate again, checks for conflicts, writes
// manifests, and creates snapshot N+1 only if it is absent. That one call decides the commit.
package commit

import (
	"context"

	"github.com/tarnlake/tarn/internal/engine/checkpoint"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// Bucket names one tree of files.
type Bucket struct {
	Partition string // a serialized binary row
	Number    int32
}

// BucketOf returns the bucket of an entry's file.
func BucketOf(e *manifest.Entry) Bucket { return Bucket{string(e.Partition), e.Bucket} }

// Start is where a writer's files begin. All rows of one bucket in one commit have one sequence number.
type Start struct {
	Base     int64  // the id of the latest snapshot, or 0
	Origin   string // tells that snapshot from another that a rollback gave its id
	Sequence map[Bucket]int64
}

// Changes is what one commit does.
type Changes struct {
	// Base and Origin come from the Start that numbered the files. Of several that differ, Base is
	// the earliest and Origin is empty, which costs the commit a scan of its partitions.
	Base   int64
	Origin string

	Added     []manifest.Entry // on level 0, unless Compact or Restore
	Deleted   []manifest.Entry // live files that the commit takes away
	Overwrite bool
	Compact   bool // Added holds the same rows as Deleted
	Restore   bool // a rollback, whose Check allows no other commit since it looked

	// Changelog holds files for streaming readers, in the order of their changes.
	Changelog []manifest.Entry

	// Index files are replaced whole. Each deleted one must be live.
	AddedIndexes, DeletedIndexes []manifest.IndexEntry
	// RoutedBy names the hash index files that the partitions of Added had when their rows were
	// given dynamic buckets.
	RoutedBy manifest.Maybe[[]string]

	Operation string // what the user asked for, in Paimon's words; may be empty

	// Superseded holds the paths of files that nothing refers to once the commit lands.
	Superseded []string
}

// Renumber writes a copy of a keyed file whose rows all have the given sequence number.
type Renumber func(ctx context.Context, e manifest.Entry, sequence int64) (manifest.Entry, error)

// Options are the parts of a commit that its caller supplies.
type Options struct {
	Renumber Renumber // needed for an upsert

	// With a Writer, the commit is that writer's Checkpoint, and may be checkpoint.ErrRepeated.
	Writer     string
	Checkpoint checkpoint.Mark

	// Properties, if set, is called on every try before anything is written, with the snapshot that
	// the try builds on (nil if none). It returns properties for the new snapshot. An error ends
	// the commit and is returned as it is.
	Properties func(latest *meta.Snapshot) (map[string]string, error)

	// Check, if set, is called on every try after Properties, with the latest view too. A commit that
	// was made from what it read returns errs.Conflict here if that has changed.
	Check func(ctx context.Context, v *gate.View, latest *meta.Snapshot) error
}
