package upkeep

import (
	"context"
	"time"

	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// An expiry reads all the snapshots that stay, so it waits until this share of them can go.
const slack = 16

// Due returns what the table's options let expire, or nil if that is not yet worth it. latest is a
// recent snapshot.
func Due(ctx context.Context, v *gate.View, latest int64) (*Retention, error) {
	o := v.Options.Retention
	if latest <= int64(o.Min) {
		return nil, nil
	}
	earliest, err := meta.EarliestSnapshotID(ctx, v)
	if err != nil {
		return nil, err
	}
	r := Retention{Keep: o.Min, OlderThan: o.Time}
	switch count := latest - earliest + 1; {
	case count > int64(o.Max):
		r.AtMost = o.Max - o.Max/slack
	case count <= int64(o.Min+o.Min/slack):
		return nil, nil
	default:
		second, err := meta.FindSnapshot(ctx, v, earliest+1)
		if second == nil || time.Since(second.Time())-o.Time/slack < o.Time {
			return nil, err
		}
	}
	return &r, nil
}
