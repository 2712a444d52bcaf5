package plan

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// A split of an append table ends at either limit, so that splits can be shared among readers.
const (
	splitBytes = 128 << 20
	splitFiles = 256
)

// Split is files of one bucket that can be read without any others.
type Split struct {
	Partition []byte
	Bucket    int32
	Files     []*manifest.File    // in manifest order; with data evolution, whole stacks by row id
	Deletions map[string]Deletion // by the name of a file

	TotalBuckets int32 // of a keyed table's partition; 0 if its files disagree
}

// Splits yields the files that a read needs. A keyed table has one split for each bucket, ordered
// by partition and bucket; its merged rows are right only where they pass the filter. An append
// table's splits are streamed in commit order, unless it has buckets.
func Splits(ctx context.Context, v *gate.View, req Request) iter.Seq2[Split, error] {
	return stream(v, req, func(p *planner, yield func(Split) bool) error {
		deletions, err := Deletions(ctx, v, p.Snapshot)
		if err != nil {
			return err
		}
		counted := func(s Split) bool {
			p.Report.FilesSelected += int64(len(s.Files))
			return yield(s.with(deletions))
		}
		switch {
		case p.Schema.Keyed():
			return p.keyedSplits(ctx, deletions, counted)
		case v.Options.DataEvolution:
			return p.stackedSplits(ctx, counted)
		case v.Options.Bucket > 0:
			return p.orderedSplits(ctx, counted)
		}
		return p.appendSplits(ctx, counted)
	})
}

// Given is Splits for a caller that has made its own.
func Given(splits ...Split) iter.Seq2[Split, error] {
	return func(yield func(Split, error) bool) {
		for _, s := range splits {
			if !yield(s, nil) {
				return
			}
		}
	}
}

// Alone yields the split that reads one file as it is stored.
func Alone(e *manifest.Entry) iter.Seq2[Split, error] {
	return Given(Split{Partition: e.Partition, Bucket: e.Bucket, Files: []*manifest.File{&e.File}})
}

// packedFile is an entry where it lies in its pack.
type packedFile struct {
	*header
	pack *pack
}

func splitOf(packed []packedFile) Split {
	s := Split{Partition: packed[0].partition.row, Bucket: packed[0].bucket, Files: make([]*manifest.File, len(packed))}
	files := make([]manifest.File, len(packed))
	s.TotalBuckets = packed[0].totalBuckets
	for i, f := range packed {
		if f.totalBuckets != s.TotalBuckets {
			s.TotalBuckets = 0
		}
		f.pack.unpack(&files[i], f.offset)
		s.Files[i] = &files[i]
	}
	return s
}

// with gives a split the deletion vectors of its files.
func (s Split) with(deletions map[string]Deletion) Split {
	if len(deletions) == 0 {
		return s
	}
	s.Deletions = map[string]Deletion{}
	for _, f := range s.Files {
		if d, ok := deletions[f.Name]; ok {
			s.Deletions[f.Name] = d
		}
	}
	return s
}

// splitter gathers the files of an append table into splits.
type splitter struct {
	yield func(Split) bool
	split Split
	size  int64
}

// add keeps its files in one split. It returns false once no more splits are wanted.
func (s *splitter) add(h header, files ...*manifest.File) bool {
	if s.size >= splitBytes || len(s.split.Files) >= splitFiles || h.bucket != s.split.Bucket || !bytes.Equal(h.partition.row, s.split.Partition) {
		if !s.flush() {
			return false
		}
		s.split, s.size = Split{Partition: h.partition.row, Bucket: h.bucket}, 0
	}
	for _, f := range files {
		s.split.Files, s.size = append(s.split.Files, f), s.size+f.Size
	}
	return true
}

func (s *splitter) flush() bool { return len(s.split.Files) == 0 || s.yield(s.split) }

func (p *planner) appendSplits(ctx context.Context, yield func(Split) bool) error {
	out := splitter{yield: yield}
	for pack, err := range p.live(ctx) {
		if err != nil {
			return err
		}
		for _, h := range pack.headers {
			f := new(manifest.File)
			pack.unpack(f, h.offset)
			if !out.add(h, f) {
				return nil
			}
		}
	}
	out.flush()
	return nil
}

// orderedSplits serves an append table with buckets. Sequence numbers give the order of a bucket's
// rows; manifests do not, once Java has compacted files that are not the newest.
func (p *planner) orderedSplits(ctx context.Context, yield func(Split) bool) error {
	order, byPartition, err := p.partitioned(ctx)
	if err != nil {
		return err
	}
	out := splitter{yield: yield}
	for _, partition := range order {
		for packed := range byBucket(byPartition[partition]) {
			files := splitOf(packed).Files
			slices.SortStableFunc(files, func(a, b *manifest.File) int { return cmp.Compare(a.MinSequence, b.MinSequence) })
			for _, f := range files {
				if !out.add(*packed[0].header, f) {
					return nil
				}
			}
		}
	}
	out.flush()
	return nil
}

// partitioned returns the live files of each partition, and the partitions in order.
func (p *planner) partitioned(ctx context.Context) ([]*partition, map[*partition][]packedFile, error) {
	byPartition := map[*partition][]packedFile{}
	var order []*partition
	for pack, err := range p.live(ctx) {
		if err != nil {
			return nil, nil, err
		}
		for i := range pack.headers {
			h := &pack.headers[i]
			files, seen := byPartition[h.partition]
			if !seen {
				order = append(order, h.partition)
			}
			byPartition[h.partition] = append(files, packedFile{h, pack})
		}
	}
	slices.SortStableFunc(order, func(a, b *partition) int { return slices.CompareFunc(a.values, b.values, types.Compare) })
	return order, byPartition, nil
}

func (p *planner) keyedSplits(ctx context.Context, deletions map[string]Deletion, yield func(Split) bool) error {
	// Rows in the postpone bucket are invisible until compaction moves them.
	p.RealBuckets = true
	hide := p.view.Options.HidesLevelZero && !p.MinLevel.Valid
	if hide && !p.maySwitch() {
		p.MinLevel = manifest.Some[int32](1)
	}
	order, byPartition, err := p.partitioned(ctx)
	if err != nil {
		return err
	}
	for _, partition := range order {
		if err := ctx.Err(); err != nil {
			return err
		}
		for files := range byBucket(byPartition[partition]) {
			files, err := p.visible(ctx, files, deletions, hide)
			if err != nil {
				return err
			}
			if len(files) > 0 && !yield(splitOf(files)) {
				return nil
			}
		}
		delete(byPartition, partition)
	}
	return nil
}

// byBucket groups the files of one partition, keeping their order within each bucket.
func byBucket(files []packedFile) iter.Seq[[]packedFile] {
	return func(yield func([]packedFile) bool) {
		slices.SortStableFunc(files, func(a, b packedFile) int { return cmp.Compare(a.bucket, b.bucket) })
		for rest := files; len(rest) > 0; {
			n := 1
			for n < len(rest) && rest[n].bucket == rest[0].bucket {
				n++
			}
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// pruneByValues applies value statistics to one bucket. Where keys may overlap, a file without a
// matching row can still hide one in another file, so only the whole bucket may go, and that only
// if a merged row is always one of the stored rows.
func (p *planner) pruneByValues(files []packedFile, unmarked bool) []packedFile {
	before, level := len(files), files[0].level
	disjoint := before == 1 || level > 0 && !slices.ContainsFunc(files, func(f packedFile) bool { return f.level != level })
	engine := p.view.Options.MergeEngine
	// Above level 0, a lookup has left each key one live row.
	lookedUp := p.view.Options.DeletionVectors && !unmarked || engine == meta.FirstRow
	disjoint = disjoint || lookedUp && !slices.ContainsFunc(files, func(f packedFile) bool { return f.level == 0 })
	switch {
	case disjoint:
		files = slices.DeleteFunc(files, func(f packedFile) bool { return !f.matches })
	case (engine == meta.Deduplicate || engine == meta.FirstRow) && !slices.ContainsFunc(files, func(f packedFile) bool { return f.matches }):
		files = nil
	}
	p.Report.skip(fileStats, int64(before-len(files)))
	return files
}
