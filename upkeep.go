package tarn

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/tarnlake/tarn/internal/engine/compact"
	"github.com/tarnlake/tarn/internal/engine/upkeep"
)

// CompactOptions say how much [Table.Compact] does. By default it merges only the files that the
// table's options say are due. The call borrows them.
type CompactOptions struct {
	// Full makes each bucket of a keyed table one sorted run without deletions, and merges all the
	// small files of an append table, and its column files.
	Full bool

	// Buckets, if not 0, instead spreads the rows over that many buckets. Other writers get
	// [ErrConflict] until it is done; if the process dies, until it is done again.
	Buckets int
}

// Compaction is what [Table.Compact] did. It is a plain value.
type Compaction struct {
	Snapshot Snapshot // the zero Snapshot if there was nothing to do

	FilesRead, BytesRead       int64 // replaced, and on disk until their snapshots expire
	FilesWritten, BytesWritten int64 // in their place
	FilesMoved                 int64 // to another level, without being rewritten
}

// Compact merges files in one commit that changes no row, and loses none that others commit
// meanwhile. If another compaction or an overwrite takes one of its files first, it is [ErrConflict].
func (t *Table) Compact(ctx context.Context, opts *CompactOptions) (Compaction, error) {
	o := orZero(opts)
	permit, err := t.permit(ctx)
	if err != nil {
		return Compaction{}, err
	}
	var r compact.Result
	switch budget := t.compacting(t.catalog.options.Memory); {
	case o.Buckets < 0 || o.Buckets > math.MaxInt32:
		return Compaction{}, invalid("a table cannot have %d buckets", o.Buckets)
	case o.Buckets > 0:
		r, err = compact.Rescale(ctx, t.entry.Permit, int32(o.Buckets), budget)
		if err == nil && r.Snapshot == nil && o.Full {
			r, err = compact.Full(ctx, permit, budget)
		}
	case o.Full:
		r, err = compact.Full(ctx, permit, budget)
	default:
		r, err = compact.AsNeeded(ctx, permit, budget)
	}
	if err == nil {
		t.republish(ctx, permit.View, schemaOf(r.Snapshot))
	}
	return Compaction{snapshotOf(r.Snapshot), r.FilesRead, r.BytesRead, r.FilesWritten, r.BytesWritten, r.FilesMoved}, t.named(err)
}

func (t *Table) compacting(memory int64) compact.Options {
	return compact.Options{Memory: memory, TempDir: t.catalog.options.TempDir}
}

// ExpireOptions say which snapshots stay. At least one of Keep and OlderThan must be set, and a
// snapshot expires only if both allow it. [Table.Expire] borrows them.
type ExpireOptions struct {
	Keep      int           // the number of newest snapshots to keep, whatever their age
	OlderThan time.Duration // keeps the table readable as it was at any time this recent
	DryRun    bool          // report what would be removed, and change nothing
}

// Removal is what [Table.Expire], [Table.Clean] or [Table.DeleteTag] removed, or in a dry run would
// remove. It is the caller's own.
type Removal struct {
	Snapshots int64    // how many expired
	Bytes     int64    // of the files
	Files     []string // from the table's directory, sorted
}

// Expire removes old snapshots, and the files that only they need. The latest snapshot stays, with
// all that tags, branches and consumers need. It is safe beside writers, and finishes an expiry that
// was interrupted. A scan whose snapshot expires under it fails with [ErrNotFound].
func (t *Table) Expire(ctx context.Context, opts *ExpireOptions) (Removal, error) {
	o := orZero(opts)
	permit, err := t.permit(ctx)
	if err != nil {
		return Removal{}, err
	}
	if o.Keep == 0 && o.OlderThan == 0 {
		return Removal{}, invalid("say which snapshots to keep, by number or by age: set Keep or OlderThan")
	}
	return t.removal(upkeep.Expire(ctx, permit, upkeep.Retention{Keep: o.Keep, OlderThan: o.OlderThan, DryRun: o.DryRun}))
}

// CleanOptions configure [Table.Clean], which borrows them.
type CleanOptions struct {
	// OlderThan spares younger files; 0 means a day. It must be longer than any write that is under
	// way, since nothing refers to a commit's files until it lands.
	OlderThan time.Duration

	// DryRun reports what would be removed, and changes nothing.
	DryRun bool
}

// Clean removes the files that nothing refers to, such as those of a writer that was killed. It
// removes nothing unless it can read all of the table's metadata.
func (t *Table) Clean(ctx context.Context, opts *CleanOptions) (Removal, error) {
	o := orZero(opts)
	permit, err := t.permit(ctx)
	if err != nil {
		return Removal{}, err
	}
	return t.removal(upkeep.Clean(ctx, permit, cmp.Or(o.OlderThan, 24*time.Hour), o.DryRun))
}

func (t *Table) removal(r upkeep.Report, err error) (Removal, error) {
	if err != nil {
		return Removal{}, t.named(err)
	}
	return Removal{Snapshots: r.Snapshots, Bytes: r.Bytes, Files: r.Paths}, nil
}

// VerifyOptions configure [Table.Verify], which borrows them.
type VerifyOptions struct {
	Deep bool // read every column of every row, and not only the keys
}

// Verification is what [Table.Verify] found sound. It is a plain value.
type Verification struct {
	Snapshots    int64 // tags and the snapshots of branches included
	Files, Bytes int64 // each counted once
	Rows         int64 // in those files, so old versions count too
}

// Verify checks every file that a snapshot or tag needs: its size, statistics, key order and bucket.
// Damage is [ErrCorrupt], and names the file.
func (t *Table) Verify(ctx context.Context, opts *VerifyOptions) (Verification, error) {
	view, err := t.view(ctx)
	if err != nil {
		return Verification{}, err
	}
	checked, err := upkeep.Verify(ctx, view, orZero(opts).Deep, t.catalog.options.Memory)
	if err != nil {
		return Verification{}, t.named(err)
	}
	return Verification(checked), nil
}

// Space is the bytes of a table's data, index and manifest files, by what keeps them. A file counts
// under the first of these that needs it. It is a plain value.
type Space struct {
	Live         int64 // the latest snapshot
	History      int64 // older snapshots
	Consumers    int64 // snapshots that would have expired but for a consumer
	Tags         int64 // tagged snapshots
	Branches     int64 // the snapshots of other engines' branches
	Iceberg      int64 // the view
	Unreferenced int64 // of writes that are under way, or were killed: see [Table.Clean]
}

// Space lists the table's files and reads all of its metadata.
func (t *Table) Space(ctx context.Context) (Space, error) {
	view, err := t.view(ctx)
	if err != nil {
		return Space{}, err
	}
	space, err := upkeep.Measure(ctx, view)
	return Space(space), t.named(err)
}
