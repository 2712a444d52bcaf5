package upkeep

import (
	"context"
	"math"
	"time"

	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// Space is the bytes of a table's files, each counted under the first of these that needs it.
type Space struct {
	Live, History, Consumers, Tags, Branches, Iceberg, Unreferenced int64
}

// Measure lists the table's files, and finds their holders.
func Measure(ctx context.Context, v *gate.View) (space Space, err error) {
	// The cutoff lets in every file, whatever the store's clock.
	s := sweep{view: v, cutoff: time.Now().AddDate(100, 0, 0), suspects: map[string][]target{}}
	if err := s.all(ctx); err != nil {
		return Space{}, err
	}
	consumers, err := meta.Consumers(ctx, v)
	if err != nil {
		return Space{}, err
	}
	unread := int64(math.MaxInt64)
	for _, c := range consumers {
		unread = min(unread, c.NextSnapshot)
	}
	var into *int64
	claim := func(name string) {
		for _, t := range s.suspects[name] {
			*into += t.size
		}
		delete(s.suspects, name)
	}
	w := &walker{view: v, visit: func(f file) { claim(f.name) }, wants: func(name string) bool { return s.suspects[name] != nil }}
	var latest int64
	var replaced time.Time // the retained snapshots come newest first, and age from the next one's commit
	c := census{view: v, skip: map[string]bool{}, each: func(ctx context.Context, h holder) error {
		switch o := v.Options.Retention; {
		case h.role == tagged:
			into = &space.Tags
		case h.role == branched:
			into = &space.Branches
		case h.role == retained && h.ID >= latest:
			into, latest = &space.Live, h.ID
		case h.role == retained && h.ID >= unread && (latest-h.ID >= int64(o.Max) || latest-h.ID >= int64(o.Min) && time.Since(replaced) > o.Time):
			into = &space.Consumers
		default:
			into = &space.History
		}
		replaced = h.Time()
		return w.walk(ctx, h)
	}}
	if err := c.take(ctx); err != nil {
		return Space{}, err
	}
	into = &space.Iceberg
	if err := s.visitView(ctx, claim); err != nil {
		return Space{}, err
	}
	into = &space.Unreferenced
	for name := range s.suspects {
		claim(name)
	}
	return space, nil
}
