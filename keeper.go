package tarn

import (
	"context"

	"github.com/tarnlake/tarn/internal/engine/keeper"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

func (t *Table) keeper(v *gate.View, memory int64) *keeper.Keeper {
	return &keeper.Keeper{
		View:      v,
		Open:      t.entry.Permit,
		Compact:   t.compacting(memory),
		Compacted: func(ctx context.Context, s *meta.Snapshot) { t.republish(ctx, v, s.SchemaID) },
		Warn: func(err error) {
			t.catalog.options.Logger.Warn("the rows are committed, but the upkeep after them failed", "table", t.name, "error", err)
		},
	}
}

// lookAfter does the compaction and expiry that a commit has made due.
func (t *Table) lookAfter(ctx context.Context, v *gate.View, committed Snapshot) {
	if committed.ID != 0 {
		t.keeper(v, t.catalog.options.Memory).Now(ctx, committed.ID)
	}
}

// lookAfter gives the background a share of the memory only once the writer proves long-lived.
func (w *Writer) lookAfter(ctx context.Context, committed Snapshot) {
	switch memory := w.table.catalog.options.Memory; {
	case committed.ID == 0 || w.permit.Options.WriteOnly:
	case w.keeper == nil:
		w.table.lookAfter(ctx, w.permit.View, committed)
		w.keeper = w.table.keeper(w.permit.View, max(memory/4, 1))
		w.engine.SetMemory(memory - memory/4)
	default:
		w.keeper.Later(ctx, committed.ID, w.permit.Options.Compaction.Backlog)
	}
}
