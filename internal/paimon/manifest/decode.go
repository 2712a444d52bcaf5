package manifest

import (
	"slices"
	"sync"
)

// DecodeOptions say what Decode may pass over.
type DecodeOptions struct {
	// Keep, if set, is asked about every entry. The file of one that it rejects is not decoded.
	Keep func(kind Kind, partition []byte, bucket, totalBuckets int32) bool
	// Skipped statistics are left zero, which rules nothing out. StatsColumns goes with ValueStats.
	SkipKeyStats, SkipValueStats bool
}

// entryDecoder holds all the memory that decoding needs, so that a pooled one allocates nothing.
type entryDecoder struct {
	reader
	opts  DecodeOptions
	block []byte
	entry Entry
}

var entryDecoders = sync.Pool{New: func() any { return new(entryDecoder) }}

// Decode calls each for the entries of a manifest, in order, and returns its first error as it is.
// The Entry and all its memory, strings too, are valid only during the call: Clone it to keep it.
func Decode(data []byte, opts DecodeOptions, each func(*Entry) error) error {
	c, err := manifestLayout.open(data)
	if err != nil {
		return err
	}
	d := entryDecoders.Get().(*entryDecoder)
	d.opts, d.Err = opts, nil
	defer func() {
		d.opts = DecodeOptions{}
		entryDecoders.Put(d)
	}()
	return c.records(&d.reader, &d.block, func() error {
		if d.readEntry(c.plan) {
			return each(&d.entry)
		}
		return nil
	})
}

// readEntry reports whether the next entry is sound and wanted.
func (d *entryDecoder) readEntry(plan *step) bool {
	e := &d.entry
	seen, asked, wanted := 0, false, false
	for i := range plan.fields {
		s := &plan.fields[i]
		if !d.present(s) {
			continue
		}
		switch s.field {
		case entryVersion:
			d.version(manifestLayout)
		case entryKind:
			e.Kind = d.kind()
		case entryPartition:
			e.Partition = d.Bytes()
		case entryBucket:
			e.Bucket = d.Int()
		case entryTotalBuckets:
			e.TotalBuckets = d.Int()
		case entryFile:
			// Keep can spare the work only if all else came first, as it does from every known writer.
			asked = seen == entryFile
			if wanted = !asked || d.wanted(); wanted {
				d.readFile(s, &e.File)
			} else {
				d.Skip(s.stored)
			}
		default:
			d.Skip(s.stored)
			continue
		}
		seen++
	}
	return d.Err == nil && wanted && (asked || d.wanted())
}

func (d *entryDecoder) wanted() bool {
	e := &d.entry
	return d.Err == nil && (d.opts.Keep == nil || d.opts.Keep(e.Kind, e.Partition, e.Bucket, e.TotalBuckets))
}

func (d *entryDecoder) readFile(plan *step, f *File) {
	*f = File{}
	d.counts, d.names = d.counts[:0], d.names[:0]
	for i := range plan.fields {
		s := &plan.fields[i]
		if !d.present(s) {
			continue
		}
		switch s.field {
		case fileName:
			f.Name = d.string()
		case fileSize:
			f.Size = d.count(s)
		case fileRows:
			f.Rows = d.count(s)
		case fileMinKey:
			f.MinKey = d.Bytes()
		case fileMaxKey:
			f.MaxKey = d.Bytes()
		case fileKeyStats:
			d.statsUnless(d.opts.SkipKeyStats, s, &f.KeyStats)
		case fileValueStats:
			d.statsUnless(d.opts.SkipValueStats, s, &f.ValueStats)
		case fileMinSequence:
			f.MinSequence = d.Long()
		case fileMaxSequence:
			f.MaxSequence = d.Long()
		case fileSchemaID:
			f.SchemaID = d.Long()
		case fileLevel:
			f.Level = d.Int()
		case fileExtraFiles:
			f.ExtraFiles = d.strings(s)
		case fileCreationTime:
			f.CreationTime = Some(d.Long())
		case fileDeleteRows:
			f.DeleteRows = Some(d.Long())
		case fileEmbeddedIndex:
			f.EmbeddedIndex = d.Bytes()
		case fileSource:
			f.Source = Some(d.Int())
		case fileStatsColumns:
			if d.opts.SkipValueStats {
				d.Skip(s.stored)
			} else {
				f.StatsColumns = Some(d.strings(s))
			}
		case fileExternalPath:
			f.ExternalPath = Some(d.string())
		case fileFirstRowID:
			f.FirstRowID = Some(d.Long())
		case fileWriteColumns:
			f.WriteColumns = Some(d.strings(s))
		default:
			d.Skip(s.stored)
		}
	}
}

func (d *entryDecoder) statsUnless(skip bool, plan *step, stats *Stats) {
	if skip {
		d.Skip(plan.stored)
	} else {
		d.stats(plan, stats)
	}
}

// count reads a size or a number of rows.
func (r *reader) count(s *step) int64 {
	n := r.Long()
	if n < 0 {
		r.Damaged("%s is %d", s.name, n)
	}
	return n
}

func (r *reader) stats(plan *step, stats *Stats) {
	for i := range plan.fields {
		s := &plan.fields[i]
		if !r.present(s) {
			continue
		}
		switch s.field {
		case statsMin:
			stats.Min = r.Bytes()
		case statsMax:
			stats.Max = r.Bytes()
		case statsNulls:
			stats.Nulls = r.nullCounts(s.item)
		default:
			r.Skip(s.stored)
		}
	}
}

func (r *reader) nullCounts(item *step) []int64 {
	start := len(r.counts)
	for n := r.Items(); n > 0; n = r.Items() {
		for ; n > 0 && r.Err == nil; n-- {
			count := int64(-1)
			if r.present(item) {
				count = r.Long()
			}
			r.counts = append(r.counts, count)
		}
	}
	if len(r.counts) == start {
		return nil
	}
	return slices.Clip(r.counts[start:])
}
