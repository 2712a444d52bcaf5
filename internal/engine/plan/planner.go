package plan

import (
	"context"
	"iter"
	"slices"

	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// planner serves one iteration. Only the iterating goroutine touches the Report.
type planner struct {
	Request
	view       *gate.View
	partitions *partitions
	buckets    *keyBuckets // nil unless the filter fixes the bucket key
	stats      *statsFilter
}

func newPlanner(v *gate.View, req Request) (*planner, error) {
	if req.Schema == nil {
		req.Schema = v.Schema
	}
	if req.Report == nil {
		req.Report = new(Report)
	}
	*req.Report = Report{Skipped: map[string]int64{}}
	partitions, err := newPartitions(req)
	return &planner{
		Request: req, view: v, partitions: partitions,
		buckets: newKeyBuckets(v, req), stats: newStatsFilter(v, req),
	}, err
}

// live yields the wanted files that no DELETE entry hides, a pack for each manifest.
func (p *planner) live(ctx context.Context) iter.Seq2[*pack, error] {
	return func(yield func(*pack, error) bool) {
		manifests, deleted, err := p.firstPass(ctx)
		if err != nil {
			yield(nil, err)
			return
		}
		p.scan(ctx, manifests, &liveFilter{deleted: deleted}, yield)
	}
}

func (p *planner) delta(ctx context.Context) iter.Seq2[*pack, error] {
	return func(yield func(*pack, error) bool) {
		manifests, err := p.deltaManifests(ctx)
		if err != nil {
			yield(nil, err)
			return
		}
		p.scan(ctx, manifests, nil, yield)
	}
}

func (p *planner) deltaManifests(ctx context.Context) ([]manifest.Meta, error) {
	delta, err := List(ctx, p.view, p.Snapshot.DeltaManifestList, p.Snapshot.DeltaManifestListSize)
	if err != nil {
		return nil, err
	}
	return p.choose(delta)
}

func (p *planner) manifests(ctx context.Context) ([]manifest.Meta, error) {
	base, delta, err := Manifests(ctx, p.view, p.Snapshot)
	if err != nil {
		return nil, err
	}
	return p.choose(append(base, delta...))
}

// firstPass returns the manifests that the second pass must read, and the deleted files.
func (p *planner) firstPass(ctx context.Context) ([]manifest.Meta, map[manifest.Identity]struct{}, error) {
	if err := checkDeletionVectors(ctx, p.view, p.Snapshot); err != nil {
		return nil, nil, err
	}
	manifests, err := p.manifests(ctx)
	if err != nil {
		return nil, nil, err
	}
	deleted, err := p.deleted(ctx, manifests)
	return slices.DeleteFunc(manifests, func(m manifest.Meta) bool { return m.Added == 0 && m.Deleted != 0 }), deleted, err
}

// deleted opens only the manifests that delete something.
func (p *planner) deleted(ctx context.Context, manifests []manifest.Meta) (map[manifest.Identity]struct{}, error) {
	deleting := slices.DeleteFunc(slices.Clone(manifests), func(m manifest.Meta) bool { return m.Deleted == 0 })
	deleted := map[manifest.Identity]struct{}{}
	for identities, err := range inOrder(ctx, deleting, p.deletions) {
		if err != nil {
			return nil, err
		}
		p.Report.ManifestsRead++
		for _, identity := range identities {
			deleted[identity] = struct{}{}
		}
	}
	return deleted, nil
}

func (p *planner) scan(ctx context.Context, manifests []manifest.Meta, live *liveFilter, yield func(*pack, error) bool) {
	read := func(ctx context.Context, m manifest.Meta) (*pack, error) { return p.readPack(ctx, m, live) }
	next := 0
	for pack, err := range inOrder(ctx, manifests, read) {
		if err == nil {
			if live == nil || manifests[next].Deleted == 0 {
				p.Report.ManifestsRead++
			}
			for why, count := range pack.skipped {
				p.Report.skip(reason(why), count)
			}
		}
		if next++; !yield(pack, err) {
			return
		}
	}
}

// choose returns, in a new slice, the manifests that have to be opened.
func (p *planner) choose(all []manifest.Meta) ([]manifest.Meta, error) {
	p.Report.ManifestsTotal = int64(len(all))
	var chosen []manifest.Meta
	for i := range all {
		why, err := p.judgeManifest(&all[i])
		switch {
		case err != nil:
			return nil, damaged("partition bounds of", all[i].Name, err)
		case why == wanted:
			chosen = append(chosen, all[i])
		default:
			p.Report.skip(why, 1)
		}
	}
	return chosen, nil
}

// judgeManifest decides from a list row alone. Its bounds cover ADD and DELETE entries alike. The
// buckets that a key filter implies play no part, as the row does not give the bucket count.
func (p *planner) judgeManifest(m *manifest.Meta) (reason, error) {
	if m.MinBucket.Valid && m.MaxBucket.Valid && !p.wantsBuckets(m.MinBucket.Value, m.MaxBucket.Value) {
		return manifestBucket, nil
	}
	if m.MinLevel.Valid && m.MaxLevel.Valid && !p.wantsLevels(m.MinLevel.Value, m.MaxLevel.Value) {
		return manifestLevel, nil
	}
	if m.MinRowID.Valid && m.MaxRowID.Valid && !p.wantsRowIDs(m.MinRowID.Value, m.MaxRowID.Value) {
		return manifestRowID, nil
	}
	if ok, err := p.partitions.mightBeIn(m); !ok {
		return manifestPartition, err
	}
	return wanted, nil
}

// wantsBuckets reports whether the request admits any bucket from low to high.
func (r *Request) wantsBuckets(low, high int32) bool {
	return (!r.RealBuckets || high >= 0) && (!r.Bucket.Valid || low <= r.Bucket.Value && r.Bucket.Value <= high)
}

// wantsLevels reports whether the request admits any level from low to high.
func (r *Request) wantsLevels(low, high int32) bool {
	return (!r.MinLevel.Valid || high >= r.MinLevel.Value) && (!r.MaxLevel.Valid || low <= r.MaxLevel.Value)
}

// wantsRowIDs reports whether the filter admits any row id from low to high.
func (r *Request) wantsRowIDs(low, high int64) bool {
	return r.Filter.MightMatch(high-low+1, func(id int) types.Stats {
		if id != meta.RowIDField.ID {
			return types.UnknownStats
		}
		return types.Stats{Min: types.IntValue(low), Max: types.IntValue(high)}
	})
}
