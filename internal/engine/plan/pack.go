package plan

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
)

// pack holds the chosen entries of one manifest in about a quarter of the memory that
// manifest.Entry values take, and with few pointers for the collector to follow.
type pack struct {
	headers []header
	data    []byte           // a record for each header
	whole   []*manifest.File // files with fields that a record lacks
	skipped [reasons]int64
}

// header is the part of an entry that planning still looks at.
type header struct {
	partition            *partition
	offset               int // into data; if negative, the complement of an index into whole
	bucket, totalBuckets int32
	level                int32
	kind                 manifest.Kind
	matches              bool // value statistics leave room for a row that passes the filter
}

// growingPacks lends packs to grow in, since how many entries a manifest yields is known only
// at its end.
var growingPacks = sync.Pool{New: func() any { return new(pack) }}

// seal returns a copy with no spare capacity, and gives p back to growingPacks.
func (p *pack) seal() *pack {
	sealed := *p
	sealed.headers, sealed.data = slices.Clone(p.headers), bytes.Clone(p.data)
	*p = pack{headers: p.headers[:0], data: p.data[:0]}
	growingPacks.Put(p)
	return &sealed
}

func (p *pack) add(e *manifest.Entry, partition *partition, matches, keepStats bool) {
	f := &e.File
	h := header{
		partition: partition, offset: len(p.data), bucket: e.Bucket, totalBuckets: e.TotalBuckets,
		level: f.Level, kind: e.Kind, matches: matches,
	}
	if keepStats || len(f.ExtraFiles) > 0 || f.EmbeddedIndex != nil || f.ExternalPath.Valid || f.WriteColumns.Valid {
		kept := *e
		if !keepStats {
			dropStats(&kept.File)
		}
		kept = kept.Clone()
		h.offset = ^len(p.whole)
		p.whole = append(p.whole, &kept.File)
	} else {
		p.data = appendRecord(p.data, f)
	}
	p.headers = append(p.headers, h)
}

// dropStats leaves a file that says, validly, that it has no statistics.
func dropStats(f *manifest.File) {
	f.KeyStats = manifest.Stats{Min: binrow.Empty, Max: binrow.Empty}
	f.ValueStats = f.KeyStats
	f.StatsColumns = manifest.Some([]string{})
}

func appendRecord(b []byte, f *manifest.File) []byte {
	for _, n := range [...]int64{
		f.Size, f.Rows, f.MinSequence, f.MaxSequence, f.SchemaID, int64(f.Level),
		int64(len(f.Name)), int64(len(f.MinKey)), int64(len(f.MaxKey)),
	} {
		b = binary.AppendVarint(b, n)
	}
	b = append(append(append(b, f.Name...), f.MinKey...), f.MaxKey...)
	b = appendMaybe(b, f.CreationTime)
	b = appendMaybe(b, f.DeleteRows)
	b = appendMaybe(b, f.Source)
	return appendMaybe(b, f.FirstRowID)
}

func appendMaybe[T int32 | int64](b []byte, m manifest.Maybe[T]) []byte {
	if !m.Valid {
		return append(b, 0)
	}
	return binary.AppendVarint(append(b, 1), int64(m.Value))
}

// unpack fills a zero File, which then shares no memory with the records.
func (p *pack) unpack(f *manifest.File, offset int) {
	if offset < 0 {
		*f = *p.whole[^offset]
		return
	}
	r := record(p.data[offset:])
	f.Size, f.Rows, f.MinSequence, f.MaxSequence = r.number(), r.number(), r.number(), r.number()
	f.SchemaID, f.Level = r.number(), int32(r.number())
	nameSize, minSize, maxSize := r.number(), r.number(), r.number()
	f.Name = string(r.take(nameSize))
	keys := bytes.Clone(r.take(minSize + maxSize))
	f.MinKey, f.MaxKey = keys[:minSize:minSize], keys[minSize:]
	f.CreationTime, f.DeleteRows = takeMaybe[int64](&r), takeMaybe[int64](&r)
	f.Source, f.FirstRowID = takeMaybe[int32](&r), takeMaybe[int64](&r)
	dropStats(f)
}

// record is what remains to be read of appendRecord's output.
type record []byte

func (r *record) take(size int64) []byte {
	taken := (*r)[:size]
	*r = (*r)[size:]
	return taken
}

func (r *record) number() int64 {
	n, size := binary.Varint(*r)
	*r = (*r)[size:]
	return n
}

func takeMaybe[T int32 | int64](r *record) manifest.Maybe[T] {
	if r.take(1)[0] == 0 {
		return manifest.Maybe[T]{}
	}
	return manifest.Some(T(r.number()))
}
