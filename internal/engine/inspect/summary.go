package inspect

import (
	"context"
	"errors"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/expr"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

var summaryColumns = slices.Concat(totalColumns, []columnOf[*partition]{
	optional("last_change", asInstant, func(p *partition) manifest.Maybe[int64] { return p.lastTime }),
	optional("last_snapshot", asLong, func(p *partition) manifest.Maybe[int64] { return p.lastSnapshot }),
})

// Summary totals, for each partition that passes the filter, the live files that were added within
// the range. A file that moved to another level counts as added by the move.
func Summary(ctx context.Context, at State, within TimeRange, filter *expr.Predicate) (Listing, error) {
	for _, f := range at.Schema.Fields {
		if slices.Contains(filter.FieldIDs(), f.ID) && !slices.Contains(at.Schema.PartitionKeys, f.Name) {
			return Listing{}, errs.New(errs.Invalid, "a summary counts whole files, so its filter takes only partition columns, and %q is not one", f.Name)
		}
	}
	timeline, err := at.timeline(ctx, within)
	if err != nil {
		return Listing{}, err
	}
	return listing(summaryColumns, func(ctx context.Context, at State, emit func(*partition) error) error {
		if len(timeline) == 0 {
			return nil
		}
		s := summary{
			State: at, within: within, timeline: timeline,
			request: plan.Request{Snapshot: at.Snapshot, Schema: at.Schema, Filter: filter},
			deltas:  map[string]*meta.Snapshot{}, carried: map[xxh3.Uint128]*meta.Snapshot{},
		}
		return s.run(ctx, emit)
	})(at), nil
}

// summary dates the live files. Entries do not say which snapshot added them, but delta lists do:
// a file is dated by its manifest while that is the delta that brought it, and after a merge by
// finding it in that delta, which lasts as long as its snapshot.
type summary struct {
	State
	within   TimeRange
	timeline []*meta.Snapshot
	request  plan.Request

	deltas  map[string]*meta.Snapshot       // by the name of the manifest
	carried map[xxh3.Uint128]*meta.Snapshot // files added within the range whose delta was merged
	scratch []byte
}

func (s *summary) run(ctx context.Context, emit func(*partition) error) error {
	current, err := s.currentManifests(ctx)
	if err != nil {
		return err
	}
	if err := s.traceDeltas(ctx, nameSet(current)); err != nil {
		return err
	}
	adding := slices.DeleteFunc(slices.Clone(current), func(m manifest.Meta) bool { return !s.mightAdd(m) })
	if len(adding) == 0 {
		return nil
	}
	totals := newTotals(s.Schema)
	for e, err := range plan.EntriesOf(ctx, s.View, s.request, adding, current) {
		if err != nil {
			return err
		}
		by := s.deltas[e.Manifest]
		if by == nil {
			by = s.carried[s.identify(e.Entry)]
		}
		if by != nil || s.within.unbounded() {
			if err := totals.add(e.Entry, by); err != nil {
				return err
			}
		}
	}
	return totals.each(emit)
}

// currentManifests leaves out those that the range's first snapshot inherited: they can neither add
// nor delete a file that came later. Any that a merge has written since might do both.
func (s *summary) currentManifests(ctx context.Context) ([]manifest.Meta, error) {
	current, err := plan.Choose(ctx, s.View, s.request)
	if err != nil || s.within.unbounded() {
		return current, err
	}
	inherited, err := plan.BaseManifests(ctx, s.View, s.timeline[0])
	older := nameSet(inherited)
	return slices.DeleteFunc(current, func(m manifest.Meta) bool { return older[m.Name] }), s.orExpired(ctx, s.timeline[0], err)
}

// traceDeltas fills deltas and carried. Without a range, expiry only leaves files undated.
func (s *summary) traceDeltas(ctx context.Context, current map[string]bool) error {
	for _, snapshot := range s.timeline {
		err := s.orExpired(ctx, snapshot, s.traceDelta(ctx, snapshot, current))
		if err != nil && (!s.within.unbounded() || !errors.Is(err, errs.NotFound)) {
			return err
		}
	}
	return nil
}

func (s *summary) traceDelta(ctx context.Context, snapshot *meta.Snapshot, current map[string]bool) error {
	request, inRange := s.request, s.within.has(snapshot)
	request.Snapshot = snapshot
	delta, err := plan.DeltaManifests(ctx, s.View, request)
	if err != nil {
		return err
	}
	var merged []manifest.Meta
	for _, m := range delta {
		if current[m.Name] {
			s.deltas[m.Name] = snapshot
		} else if inRange && m.Added > 0 || m.Deleted > 0 && len(s.carried) > 0 {
			merged = append(merged, m)
		}
	}
	return plan.ReadManifests(ctx, s.View, merged, withoutStats, func(_ int, e *manifest.Entry) error {
		if e.Kind == manifest.Add && inRange {
			s.carried[s.identify(e)] = snapshot
		} else {
			delete(s.carried, s.identify(e)) // it may come back, and then dates from that
		}
		return nil
	})
}

var withoutStats = manifest.DecodeOptions{SkipKeyStats: true, SkipValueStats: true}

// mightAdd reports whether a current manifest can hold a file that was added within the range.
func (s *summary) mightAdd(m manifest.Meta) bool {
	if m.Added == 0 && m.Deleted > 0 {
		return false
	}
	if by := s.deltas[m.Name]; by != nil {
		return s.within.has(by)
	}
	return len(s.carried) > 0 || s.within.unbounded()
}

// identify hashes, as a million identities would take several times the memory.
func (s *summary) identify(e *manifest.Entry) xxh3.Uint128 {
	s.scratch = e.AppendIdentity(s.scratch[:0])
	return xxh3.Hash128(s.scratch)
}
