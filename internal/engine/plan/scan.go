package plan

import (
	"bytes"
	"cmp"
	"context"

	"github.com/tarnlake/tarn/internal/paimon/manifest"
)

// liveFilter is what sets a scan for live files apart from one for changes.
type liveFilter struct {
	deleted map[manifest.Identity]struct{}
}

// locator judges the entries of one manifest by partition and bucket, before their files are
// decoded. Neighbours mostly share a partition, so it remembers the last.
type locator struct {
	*planner
	last *partition
	err  error
}

func (l *locator) judge(row []byte, bucket int32) reason {
	if l.err == nil && (l.last == nil || !bytes.Equal(row, l.last.row)) {
		l.last, l.err = l.partitions.find(row)
	}
	switch {
	case l.err != nil || !l.last.wanted:
		return filePartition
	case !l.wantsBuckets(bucket, bucket):
		return fileBucket
	}
	return wanted
}

func (l *locator) read(ctx context.Context, m manifest.Meta, opts manifest.DecodeOptions, each func(*manifest.Entry) error) error {
	err := ReadManifest(ctx, l.view, m, opts, each)
	if l.err != nil {
		return cmp.Or(err, damaged("a partition in", m.Name, l.err))
	}
	return err
}

// deletions returns the files that a manifest deletes. Only fields of the identity may filter them:
// a DELETE can differ from its ADD in statistics and in bucket count.
func (p *planner) deletions(ctx context.Context, m manifest.Meta) ([]manifest.Identity, error) {
	l := locator{planner: p}
	opts := manifest.DecodeOptions{
		SkipKeyStats: true, SkipValueStats: true,
		Keep: func(kind manifest.Kind, partition []byte, bucket, _ int32) bool {
			return kind == manifest.Delete && l.judge(partition, bucket) == wanted
		},
	}
	var identities []manifest.Identity
	err := l.read(ctx, m, opts, func(e *manifest.Entry) error {
		if p.wantsLevels(e.File.Level, e.File.Level) {
			identities = append(identities, e.Identity())
		}
		return nil
	})
	return identities, err
}

// readPack returns a manifest's wanted entries: the live ones, or if live is nil all.
func (p *planner) readPack(ctx context.Context, m manifest.Meta, live *liveFilter) (*pack, error) {
	s := manifestScan{locator: locator{planner: p}, live: live, name: m.Name, pack: growingPacks.Get().(*pack)}
	opts := manifest.DecodeOptions{
		Keep:           s.keep,
		SkipKeyStats:   !p.KeepStats && (live == nil || !p.stats.readsKeys),
		SkipValueStats: !p.KeepStats && (live == nil || !p.stats.readsValues),
	}
	err := s.read(ctx, m, opts, func(e *manifest.Entry) error { return s.add(ctx, e) })
	return s.pack.seal(), err
}

// manifestScan is the second pass over one manifest.
type manifestScan struct {
	locator
	live     *liveFilter
	name     string
	pack     *pack
	layout   *layout // of the last file
	identity []byte  // scratch
}

func (s *manifestScan) keep(kind manifest.Kind, partition []byte, bucket, total int32) bool {
	if s.live != nil && kind == manifest.Delete {
		return false
	}
	why := s.judge(partition, bucket)
	// A primary key never changes type, so its hash is known without the file's schema.
	if why == wanted && s.live != nil && s.Schema.Keyed() && s.buckets.excludes(bucket, total) {
		why = fileBucket
	}
	if why != wanted {
		s.pack.skipped[why]++
	}
	return why == wanted
}

func (s *manifestScan) add(ctx context.Context, e *manifest.Entry) error {
	if !s.wantsLevels(e.File.Level, e.File.Level) {
		s.pack.skipped[fileLevel]++
		return nil
	}
	if s.isDeleted(e) {
		return nil
	}
	why, matches, err := s.judgeFile(ctx, e)
	if why != wanted {
		s.pack.skipped[why]++
	} else if err == nil {
		s.pack.add(e, s.last, matches, s.KeepStats)
	}
	return err
}

func (s *manifestScan) isDeleted(e *manifest.Entry) bool {
	if s.live == nil || len(s.live.deleted) == 0 {
		return false
	}
	s.identity = e.AppendIdentity(s.identity[:0])
	_, found := s.live.deleted[manifest.Identity(s.identity)]
	return found
}

// judgeFile also reports whether any row of the file, taken alone, might pass the filter.
func (s *manifestScan) judgeFile(ctx context.Context, e *manifest.Entry) (why reason, matches bool, err error) {
	if s.live == nil || s.Filter == nil || s.view.Options.DataEvolution { // newer files may replace its columns
		return wanted, true, nil
	}
	if s.layout == nil || s.layout.schemaID != e.File.SchemaID {
		if s.layout, err = s.stats.layoutOf(ctx, e.File.SchemaID); err != nil {
			return wanted, false, err
		}
	}
	if !s.Schema.Keyed() && s.layout.sameBucketKey && s.buckets.excludes(e.Bucket, e.TotalBuckets) {
		return fileBucket, false, nil
	}
	needed, matches, err := s.layout.judge(&e.File, s.last)
	switch {
	case err != nil:
		return wanted, false, damaged("statistics in", s.name, err)
	case !needed:
		return fileStats, false, nil
	}
	return wanted, matches, nil
}
