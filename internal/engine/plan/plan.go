// Package plan finds the data files of a snapshot that an operation needs. All pruning of
// manifests and files happens here, and what is unknown never prunes.
//
// A plan makes two passes over the manifests that their list rows do not rule out. The first
// gathers the identities of DELETE entries, and the second streams the ADD entries past them.
package plan

import (
	"context"
	"iter"

	"github.com/tarnlake/tarn/internal/expr"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// Request says which files are wanted.
type Request struct {
	Snapshot *meta.Snapshot // nil for an empty table
	Schema   *meta.Schema   // the one that Filter is bound to; nil for the view's
	Filter   *expr.Predicate

	Bucket             manifest.Maybe[int32]
	MinLevel, MaxLevel manifest.Maybe[int32] // inclusive
	RealBuckets        bool                  // leaves out negative buckets
	Partitions         [][]byte              // serialized rows; nil for all

	// KeepStats keeps entries whole, fit to be written again. Otherwise they come without key and
	// value statistics, though with MinKey and MaxKey.
	KeepStats bool

	// Report, if set, is reset when an iteration starts and is complete when it ends.
	Report *Report
}

// Report tells what a plan read and what it left out.
type Report struct {
	ManifestsTotal, ManifestsRead, FilesSelected int64

	// Skipped counts by reason. Entries rejected by partition, bucket or level are not decoded far
	// enough to learn whether they were deleted since, so those counts include deleted files.
	Skipped map[string]int64
}

// reason is why a manifest or a file was left out.
type reason uint8

const (
	wanted reason = iota
	manifestPartition
	manifestBucket
	manifestLevel
	manifestRowID
	filePartition
	fileBucket
	fileLevel
	fileStats
	reasons
)

var reasonNames = [reasons]string{
	manifestPartition: "manifest_partition",
	manifestBucket:    "manifest_bucket",
	manifestLevel:     "manifest_level",
	manifestRowID:     "manifest_row_id",
	filePartition:     "file_partition",
	fileBucket:        "file_bucket",
	fileLevel:         "file_level",
	fileStats:         "file_stats",
}

func (r *Report) skip(why reason, count int64) {
	if count > 0 {
		r.Skipped[reasonNames[why]] += count
	}
}

// Entries yields the live files that pass the pruning that is sound file by file, in manifest
// order. The caller may keep the entries; those of one partition share its bytes.
func Entries(ctx context.Context, v *gate.View, req Request) iter.Seq2[*manifest.Entry, error] {
	return stream(v, req, func(p *planner, yield func(*manifest.Entry) bool) error {
		return p.entries(p.live(ctx), yield)
	})
}

// Delta yields the ADD and DELETE entries that snapshot s itself made, in order. They are pruned by
// partition, bucket and level alone, which treats a file's ADD and its DELETE alike.
func Delta(ctx context.Context, v *gate.View, s *meta.Snapshot, req Request) iter.Seq2[*manifest.Entry, error] {
	req.Snapshot = s
	return stream(v, req, func(p *planner, yield func(*manifest.Entry) bool) error {
		return p.entries(p.delta(ctx), yield)
	})
}

// Choose returns the manifests of the request's snapshot that their list rows do not rule out.
func Choose(ctx context.Context, v *gate.View, req Request) ([]manifest.Meta, error) {
	p, err := newPlanner(v, req)
	if err != nil {
		return nil, err
	}
	return p.manifests(ctx)
}

// stream gives each iteration a planner of its own, and ends it with run's error.
func stream[T any](v *gate.View, req Request, run func(p *planner, yield func(T) bool) error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		p, err := newPlanner(v, req)
		if err == nil && req.Snapshot != nil {
			err = run(p, func(item T) bool { return yield(item, nil) })
		}
		if err != nil {
			var none T
			yield(none, err)
		}
	}
}

func (p *planner) entries(packs iter.Seq2[*pack, error], yield func(*manifest.Entry) bool) error {
	for pack, err := range packs {
		if err != nil {
			return err
		}
		for _, h := range pack.headers {
			e := &manifest.Entry{Kind: h.kind, Partition: h.partition.row, Bucket: h.bucket, TotalBuckets: h.totalBuckets}
			pack.unpack(&e.File, h.offset)
			p.Report.FilesSelected++
			if !yield(e) {
				return nil
			}
		}
	}
	return nil
}
