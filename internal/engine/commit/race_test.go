package commit_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/must"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

func TestRacingWritersAllLandInOrder(t *testing.T) {
	inBothModes(t, func(t *testing.T, options ...string) {
		const writers, rounds = 16, 4
		tb := newTable(append(options, "manifest.merge-min-count=5")...)
		var acknowledged sync.Map
		var running sync.WaitGroup
		for n := range writers {
			running.Go(func() {
				w := tb.writer()
				for round := range rounds {
					f := named("w", n, "r", round)
					s, err := w.apply(w.upsert(f))
					if err != nil {
						t.Error(err)
						return
					}
					acknowledged.Store(s.ID, f.name)
				}
			})
		}
		running.Wait()

		v, last := tb.view(), int64(-1)
		for id := int64(1); id <= writers*rounds; id++ {
			name, _ := acknowledged.Load(id)
			for e, err := range plan.Delta(ctx, v, must.Get(meta.ReadSnapshot(ctx, v, id)), plan.Request{}) {
				must.Do(err)
				wantEqual(t, fmt.Sprint("file of snapshot ", id), any(label(e)), name)
				if e.File.MinSequence <= last {
					t.Errorf("snapshot %d has sequence number %d after %d", id, e.File.MinSequence, last)
				}
				last = e.File.MaxSequence
			}
		}
		wantEqual(t, "live files", len(tb.entries()), writers*rounds)
		tb.wantTidy(t)
	})
}
