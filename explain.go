package tarn

import (
	"context"
	"math"

	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
)

// ExplainOptions narrow a plan in ways that upkeep does and a read does not. The call borrows
// them.
type ExplainOptions struct {
	Level       *int // only the files of this level
	RealBuckets bool // leave out negative buckets, whose rows await a bucket
}

// Explanation tells what planning a scan opens, and what it leaves out. It is the caller's own.
type Explanation struct {
	ManifestsTotal, ManifestsRead int64 // in the snapshot, and opened
	FilesSelected, BytesSelected  int64 // the data files that the scan would open

	// Skipped counts what was left out, by reason: "manifest_partition", "manifest_bucket",
	// "manifest_level", "file_partition", "file_bucket", "file_level" or "file_stats". Files are
	// counted only in manifests that were read, and may include some that were since deleted.
	Skipped map[string]int64
}

// Explain plans the whole scan, whatever its limit, and opens no data file. Only a scan from
// [Table.Scan] has a plan.
func (s *Scan) Explain(ctx context.Context, opts *ExplainOptions) (Explanation, error) {
	if s.wanted == nil {
		return Explanation{}, invalid("a scan of metadata, of changes or of one split has no plan to explain; use one from Table.Scan")
	}
	if err := s.recheck(ctx); err != nil {
		return Explanation{}, s.failed(ctx, err)
	}
	o, wanted := orZero(opts), *s.wanted
	wanted.RealBuckets, wanted.Report = o.RealBuckets, new(plan.Report)
	if o.Level != nil {
		if *o.Level < 0 || *o.Level > math.MaxInt32 {
			return Explanation{}, invalid("there is no level %d", *o.Level)
		}
		wanted.MinLevel = manifest.Some(int32(*o.Level))
		wanted.MaxLevel = wanted.MinLevel
	}
	var bytes int64
	for split, err := range plan.Splits(ctx, s.view, wanted) {
		if err != nil {
			return Explanation{}, s.failed(ctx, err)
		}
		for _, f := range split.Files {
			bytes += f.Size
		}
	}
	r := wanted.Report
	return Explanation{r.ManifestsTotal, r.ManifestsRead, r.FilesSelected, bytes, r.Skipped}, nil
}
