package commit

import (
	"context"
	"errors"
	"io/fs"
	"math"

	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// Begin is called just before data files are written, with the buckets that they go to. It returns
// a sequence number for each that is above those of its files. Unless the files will overwrite
// them, partitions that have another bucket count than the permit's are errs.Conflict.
func Begin(ctx context.Context, p *gate.Permit, buckets []Bucket, overwrite bool) (Start, error) {
	for {
		latest, err := p.Latest(ctx)
		if err != nil {
			return Start{}, err
		}
		start, err := begin(ctx, p.View, latest, buckets, overwrite)
		if !expired(ctx, p.View, latest, err) {
			return start, err
		}
	}
}

// expired reports whether err may come from expiry, which took a file of s once s was not the latest.
func expired(ctx context.Context, v *gate.View, s *meta.Snapshot, err error) bool {
	if !errors.Is(err, fs.ErrNotExist) {
		return false
	}
	latest, err := meta.LatestSnapshot(ctx, v)
	return err == nil && !latest.Same(s)
}

func begin(ctx context.Context, v *gate.View, latest *meta.Snapshot, buckets []Bucket, overwrite bool) (Start, error) {
	start := Start{Sequence: make(map[Bucket]int64, len(buckets))}
	if latest != nil {
		start.Base, start.Origin = latest.ID, originOf(latest)
	}
	mark, err := highWaterMark(v, latest)
	if err != nil {
		return Start{}, err
	}
	var highest map[Bucket]int64
	switch {
	case latest == nil || overwrite || len(buckets) == 0:
	case mark.Valid && v.Options.WriteOnly:
		err = checkCountsBySchema(ctx, v, partitionsOf(latest, buckets))
	default:
		highest, err = highestSequences(ctx, v, partitionsOf(latest, buckets), buckets)
	}
	if err != nil {
		return Start{}, err
	}
	for _, b := range buckets {
		last, ok := highest[b.normal()]
		if !ok {
			last = -1
		}
		if mark.Valid {
			last = max(last, mark.Value)
		}
		if start.Sequence[b], err = sequenceAfter(last, 0); err != nil {
			return Start{}, err
		}
	}
	return start, nil
}

// originOf names one commit. Snapshots of old writers have no UUID, but lists are never shared.
func originOf(s *meta.Snapshot) string { return s.DeltaManifestList }

func sequenceAfter(last, headroom int64) (int64, error) {
	if last >= math.MaxInt64-headroom {
		return 0, errs.New(errs.Unsupported, "the table has sequence number %d, which leaves none for newer rows", last)
	}
	return last + 1 + headroom, nil
}

// partitionsOf asks for all buckets of the given ones' partitions, as any of them can show that
// the partition has another bucket count.
func partitionsOf(s *meta.Snapshot, buckets []Bucket) plan.Request {
	req := plan.Request{Snapshot: s, RealBuckets: true, Partitions: [][]byte{}}
	seen := map[string]bool{}
	for _, b := range buckets {
		if b = b.normal(); !seen[b.Partition] {
			seen[b.Partition] = true
			req.Partitions = append(req.Partitions, []byte(b.Partition))
		}
	}
	return req
}

// highestSequences also checks the bucket counts. Deleted files may raise its answer, which does
// no harm and lets each manifest be summed up on its own.
func highestSequences(ctx context.Context, v *gate.View, req plan.Request, buckets []Bucket) (map[Bucket]int64, error) {
	manifests, err := plan.Choose(ctx, v, req)
	if err != nil {
		return nil, err
	}
	wanted := map[string][]Bucket{}
	for _, b := range buckets {
		b = b.normal()
		wanted[b.Partition] = append(wanted[b.Partition], b)
	}
	highest, suspect := map[Bucket]int64{}, false
	err = eachSummary(ctx, v, manifests, func(s summary) {
		for partition, buckets := range wanted {
			found, ok := s[partition]
			if !ok {
				continue
			}
			suspect = suspect || found.hasOtherCount(v.Options.Bucket)
			for _, b := range buckets {
				if n, ok := found.highest[b.Number]; ok {
					highest[b] = max(highest[b], n)
				}
			}
		}
	})
	if err == nil && suspect {
		err = checkCounts(ctx, v, req)
	}
	return highest, err
}
