package plan_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/must"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/store"
)

// BenchmarkMillionFiles plans a keyed table of 1,000 partitions from disk, with a cold cache.
func BenchmarkMillionFiles(b *testing.B) {
	tab, rng := newTable(true), rand.New(rand.NewPCG(1, 1))
	tab.store = store.Disk(b.TempDir())
	tab.setSchema(tab.schema)
	var entries []*manifest.Entry
	for p := range int64(1000) {
		for i := range int64(1000) {
			name := fmt.Sprintf("data-%018x%018x-0.parquet", rng.Uint64(), rng.Uint64())
			entries = append(entries, tab.file(name, int32(i/250), 5, row{p, 10 * i, rng.Int64N(1e6)}, row{p, 10*i + 9, rng.Int64N(1e6)}))
		}
		if p%10 == 9 {
			tab.commit(entries...)
			entries = nil
		}
	}
	for _, sql := range []string{"TRUE", "p = 500", "k = 4242", "v < 1000"} {
		b.Run(sql, func(b *testing.B) {
			req := tab.request(sql)
			var memory runtime.MemStats
			for b.Loop() {
				for _, err := range plan.Splits(b.Context(), tab.view(), req) {
					must.Do(err)
				}
			}
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(req.Report.FilesSelected), "files")
			b.ReportMetric(float64(memory.Sys)/(1<<20), "MiB-from-OS")
		})
	}
}
