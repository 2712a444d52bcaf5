package sim

import (
	"math/rand/v2"

	"github.com/tarnlake/tarn"
)

// shape is the kind of table that a seed has, and of work.
type shape struct {
	lineage, sums, partitioned bool
	renames                    bool // a process or two work on the catalog
	options                    map[string]string
}

var columns = []tarn.Column{{Name: "id", Type: "BIGINT"}, {Name: "part", Type: "BIGINT"}, {Name: "a", Type: "BIGINT"}, {Name: "b", Type: "BIGINT"}}

// newShape sets the options so low that a dozen commits reach compaction, merged manifests and expiry.
func newShape(rng *rand.Rand) shape {
	s := shape{lineage: rng.IntN(3) == 0, partitioned: rng.IntN(4) == 0, renames: rng.IntN(5) == 0}
	s.options = map[string]string{
		"manifest.merge-min-count":          pick(rng, "2", "4", "30"),
		"num-sorted-run.compaction-trigger": pick(rng, "3", "5"),
		"compaction.min.file-num":           pick(rng, "3", "5"),
		"write-only":                        pick(rng, "true", "false"),
	}
	if rng.IntN(2) == 0 {
		s.options["snapshot.num-retained.min"], s.options["snapshot.num-retained.max"] = "1", pick(rng, "1", "3")
	}
	if rng.IntN(4) == 0 {
		s.options["tarn.iceberg.mode"] = pick(rng, "position-deletes", "deletion-vectors", "no-deletes")
		s.options["tarn.iceberg.history"] = pick(rng, "2", "100")
	}
	if s.lineage {
		return s
	}
	s.options["bucket"] = pick(rng, "1", "1", "2", "-1")
	s.options["write.sequence-number-init-mode"] = pick(rng, "scan", "snapshot")
	if s.sums = rng.IntN(4) == 0; s.sums {
		s.options["merge-engine"], s.options["fields.a.aggregate-function"] = "aggregation", "sum"
	}
	return s
}

func (s shape) definition() tarn.Definition {
	def := tarn.Definition{Columns: columns, Lineage: s.lineage, Options: s.options}
	if s.partitioned {
		def.PartitionBy = []string{"part"}
	}
	if !s.lineage {
		def.Key = append([]string{"id"}, def.PartitionBy...)
	}
	return def
}

// plan makes a process's next task, on the scheduler's goroutine.
type plan func(*model, *process) *task

// role returns the plans of the nth process. One that is listed twice is twice as likely.
func (m *model) role(n int) []plan {
	writer := []plan{(*model).write, (*model).write, (*model).writeCheckpoint, (*model).writeCheckpoint}
	editor := []plan{(*model).write, (*model).update, (*model).update, (*model).rollback}
	if m.lineage {
		editor = append(editor, (*model).merge, (*model).merge, (*model).merge)
	} else if !m.partitioned {
		editor = append(editor, (*model).overwrite)
	}
	if !m.sums {
		editor = append(editor, (*model).delete, (*model).delete)
	}
	keeper := []plan{(*model).compact, (*model).compact, (*model).expire, (*model).expire, (*model).expire, (*model).clean, (*model).tag, (*model).tag}
	reader := []plan{(*model).read, (*model).read, (*model).lastCheckpoint, (*model).publish, (*model).alter}
	switch {
	case n == 0:
		return writer
	case m.renames && n < 3:
		return []plan{(*model).createSide, (*model).createSide, (*model).dropSide, (*model).renameSide}
	case n == 1:
		return append(writer, editor...)
	case n == 2:
		return append(keeper, pick(m.rng, nil, editor)...)
	}
	return append(keeper[:m.rng.IntN(2)*len(keeper)], append(reader, pick(m.rng, writer, editor)...)...)
}
