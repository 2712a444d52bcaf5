package tarn_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/tarnlake/tarn"
)

// TestIcebergViewAgainstAModel runs the steps of TestEnginesAgainstAModel under a view in each mode, or
// under one that is published now and then. A larger -seeds tries more tables, for longer.
func TestIcebergViewAgainstAModel(t *testing.T) {
	for round := range max(*seeds/16, 1) {
		for i := range 2 * len(modelEngines) {
			engine, rng := modelEngines[i/2], rand.New(rand.NewPCG(round+1000, uint64(i)))
			options, ok := engine.draw(rng, rng.IntN(3) > 0, i%2 == 1 && rng.IntN(2) == 0)
			if !ok {
				options, _ = engine.draw(rng, true, false)
			}
			onDemand := (i+int(round))%4 == 3
			if !onDemand {
				options += " tarn.iceberg.mode=" + icebergModes[(i+int(round))%4]
			}
			options += oneOf(rng, "", " tarn.iceberg.history=1", " tarn.iceberg.history=3")
			t.Run(fmt.Sprint(engine.name, "/", round, "-", i%2), func(t *testing.T) {
				t.Parallel()
				newEngineModel(t, rng, engine, options).runWithView(min(int(*seeds/2), 24), onDemand)
			})
		}
	}
}

func (m *engineModel) runWithView(steps int, onDemand bool) {
	defer func() {
		if r := recover(); r != nil || m.t.Failed() {
			m.t.Errorf("after %q under %s (partitioned: %t): %v", m.steps, m.options, m.partitioned, r)
		}
	}()
	var tags []string
	for step := 0; step < steps && !m.t.Failed(); step++ {
		switch what := oneOf(m.Rand, "write", "write", "write", "write", "writes", "race", "late", "overwrite", "sync", "update", "delete",
			"compact", "rescale", "rollback", "expire", "tag", "untag", "clean"); {
		case what == "tag" && m.latest() > 0:
			tags = append(tags, fmt.Sprint("t", step))
			must(m.CreateTag(m.ctx, tags[len(tags)-1], nil))
		case what == "untag" && len(tags) > 0:
			must(m.DeleteTag(m.ctx, tags[0], nil))
			tags = tags[1:]
		case what == "clean":
			must(m.Clean(m.ctx, &tarn.CleanOptions{OlderThan: 1}))
		default:
			m.do(what)
		}
		if onDemand && m.IntN(2) == 0 {
			continue
		} else if onDemand {
			must(m.PublishIceberg(m.ctx))
		}
		m.wantExactView()
	}
	must(m.PublishIceberg(m.ctx))
	m.wantExactHistory()
}
