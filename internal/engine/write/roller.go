package write

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"path"
	"time"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/merge"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/datafile"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/options"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/store"
)

// roller writes one bucket's rows, in key order if there is a key, to files of the target size.
type roller struct {
	*fileSet
	to            place
	prefix        string
	level, source int32
	targetBytes   int64
	rowGroupBytes int64
	nextSequence  int64 // of a bucketed append table, which numbers its rows
	keys          *binrow.Encoder

	path    string
	upload  store.Upload // nil between files
	writer  *datafile.Writer
	file    manifest.File
	entries []manifest.Entry
}

// Smaller row groups would cost more in footers and dictionaries than they save in memory.
const minRowGroupBytes = 256 << 10

func (s *fileSet) roller(to place, memory int64) *roller {
	o := s.permit.Options
	return &roller{
		fileSet: s, to: to, prefix: o.DataFilePrefix, source: manifest.SourceAppend, keys: binrow.NewEncoder(s.key),
		targetBytes: o.TargetFileSize, rowGroupBytes: min(o.RowGroupSize, max(memory, minRowGroupBytes)),
	}
}

func (r *roller) write(ctx context.Context, b column.Batch) error {
	for from := 0; from < b.Rows; {
		piece := b.Slice(from, from+b.Fit(from, r.targetBytes/2))
		from += piece.Rows
		if err := r.writePiece(ctx, piece); err != nil {
			return err
		}
		if r.writer.Size() >= r.targetBytes {
			if err := r.endFile(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *roller) writeAll(ctx context.Context, rows iter.Seq2[column.Batch, error]) error {
	for b, err := range rows {
		if err == nil {
			err = r.write(ctx, b)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *roller) writePiece(ctx context.Context, b column.Batch) error {
	if r.upload == nil {
		if err := r.startFile(ctx); err != nil {
			return err
		}
	}
	if len(r.key) > 0 {
		r.keys.Reset(b.Select(r.keyColumns).Columns)
		if r.file.Rows == 0 {
			r.file.MinKey = bytes.Clone(r.keys.Row(0))
		}
		r.file.MaxKey = bytes.Clone(r.keys.Row(b.Rows - 1))
		r.file.DeleteRows.Value += int64(merge.CountRetractions(column.Values[int8](b.Columns[kindColumn].Data())))
	}
	r.file.Rows += int64(b.Rows)
	if err := r.writer.Write(b.Select(r.columns)); err != nil {
		return fmt.Errorf("write %s: %w", r.path, err)
	}
	return nil
}

func (r *roller) startFile(ctx context.Context) (err error) {
	r.path = r.newPath(r.to, r.prefix)
	if r.upload, err = r.permit.Create(ctx, r.path); err != nil {
		return err
	}
	// Java stores the local wall clock as though it were UTC.
	now := time.Now()
	_, zone := now.Zone()
	r.file = manifest.File{
		Name: path.Base(r.path), SchemaID: r.schema.ID, Level: r.level, MinKey: binrow.Empty, MaxKey: binrow.Empty,
		CreationTime: manifest.Some(now.UnixMilli() + int64(zone)*1000),
		DeleteRows:   manifest.Some[int64](0), Source: manifest.Some(r.source),
	}
	o := r.permit.Options
	r.writer, err = datafile.NewWriter(r.upload, r.fields, datafile.WriterOptions{
		Codec: o.Compression, ZstdLevel: o.ZstdLevel, RowGroupBytes: r.rowGroupBytes, FullGroups: o.RowGroupSizeStated,
		CopyOf: r.copyOf, NoDeltas: o.ParquetV1,
	})
	return err
}

func (r *roller) endFile() error {
	if err := r.seal(); err != nil {
		return err
	}
	if err := r.upload.Commit(); err != nil {
		return fmt.Errorf("write %s: %w", r.path, err)
	}
	r.upload = nil
	r.entries = append(r.entries, manifest.Entry{
		Kind: manifest.Add, Partition: r.to.partition, Bucket: r.to.bucket, TotalBuckets: r.to.total, File: r.file,
	})
	return nil
}

// seal encodes the rest of the open file, if there is one. All that finish then does is wait for the store.
func (r *roller) seal() error {
	if r.writer == nil {
		return nil
	}
	summary, err := r.writer.Close()
	if err != nil {
		return fmt.Errorf("write %s: %w", r.path, err)
	}
	r.writer, r.file.Size = nil, summary.Size
	stats := summary.Stats[len(r.copyOf):] // as in a batch
	r.describeKeys(stats)
	r.describeValues(stats[r.firstValue:])
	return nil
}

var keyStatsMode = options.StatsMode{Counts: true, Bounds: true, Truncate: 128}

func (r *roller) describeKeys(stats []types.Stats) {
	kept := make([]types.Stats, len(r.key))
	for i, f := range r.key {
		kept[i] = manifest.ApplyStatsMode(f.Type, stats[r.keyColumns[i]], keyStatsMode)
	}
	r.file.KeyStats = manifest.EncodeStats(r.key, kept)
	switch {
	case len(r.key) > 0:
		r.file.MinSequence, r.file.MaxSequence = stats[sequenceColumn].Min.Int(), stats[sequenceColumn].Max.Int()
	case r.to.total > 0:
		r.file.MinSequence, r.file.MaxSequence = r.nextSequence, r.nextSequence+r.file.Rows-1
		r.nextSequence += r.file.Rows
	}
}

func (r *roller) describeValues(stats []types.Stats) {
	o := r.permit.Options
	var fields []types.Field
	var kept []types.Stats
	for i, f := range r.values {
		if mode := o.StatsMode(f.Name, r.level); mode.Counts || !o.DenseStats {
			fields, kept = append(fields, f), append(kept, manifest.ApplyStatsMode(f.Type, stats[i], mode))
		}
	}
	r.file.ValueStats = manifest.EncodeStats(fields, kept)
	if len(fields) < len(r.values) {
		r.file.StatsColumns = manifest.Some(types.Names(fields))
	}
}

// finish ends the open file, and returns the entries of all files.
func (r *roller) finish() ([]manifest.Entry, error) {
	if r.upload != nil {
		if err := r.endFile(); err != nil {
			return nil, err
		}
	}
	return r.entries, nil
}

// abandon drops the open file, if there is one.
func (r *roller) abandon() {
	if r.upload != nil {
		r.upload.Abort()
		r.upload, r.writer = nil, nil
	}
}
