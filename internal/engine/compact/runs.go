package compact

import (
	"github.com/tarnlake/tarn/internal/engine/commit"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/observe"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
)

// runCount counts the sorted runs of buckets: each file on level 0, and each higher level.
type runCount struct {
	runs map[commit.Bucket]int
	seen map[bucketLevel]bool
	most int
}

type bucketLevel struct {
	commit.Bucket
	level int32
}

func newRunCount() *runCount {
	return &runCount{runs: map[commit.Bucket]int{}, seen: map[bucketLevel]bool{}}
}

// add returns how many runs the file's bucket has so far.
func (c *runCount) add(e *manifest.Entry) int {
	b := commit.BucketOf(e)
	if l := (bucketLevel{b, e.File.Level}); l.level == 0 || !c.seen[l] {
		c.seen[l], c.runs[b] = true, c.runs[b]+1
		c.most = max(c.most, c.runs[b])
	}
	return c.runs[b]
}

func (c *runCount) report(v *gate.View) {
	if v.Schema.Keyed() && c.most > 0 {
		v.Observer.Measure(observe.Metric{Name: observe.SortedRuns, Value: float64(c.most)})
	}
}
