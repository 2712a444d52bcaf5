package alter

import (
	"context"

	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// refuseRetypingIndexed keeps Java from reading a global index, which holds values of the old
// type, by a new one.
func refuseRetypingIndexed(ctx context.Context, v *gate.View, s *meta.Snapshot, next []types.Field) error {
	retyped := map[int32]string{}
	for _, f := range next {
		if at := types.IndexOfID(v.Schema.Fields, f.ID); at >= 0 && !v.Schema.Fields[at].Type.Required().Equal(f.Type.Required()) {
			retyped[int32(f.ID)] = f.Name
		}
	}
	if len(retyped) == 0 || s == nil {
		return nil
	}
	indexes, err := plan.Indexes(ctx, v, s)
	for _, e := range indexes {
		for _, id := range append([]int32{e.Global.Value.FieldID}, e.Global.Value.ExtraFieldIDs.Value...) {
			if name, ok := retyped[id]; ok && e.Global.Valid {
				return errs.New(errs.Unsupported, "column %q has a global index (%s), which a new type would make stale: drop the index first", name, e.Type)
			}
		}
	}
	return err
}
