package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

type file struct {
	*manifest.Entry
	path, partition, minKey, maxKey manifest.Maybe[string]
}

var sourceNames = map[manifest.Maybe[int32]]string{
	manifest.Some[int32](manifest.SourceAppend):  meta.CommitAppend,
	manifest.Some[int32](manifest.SourceCompact): meta.CommitCompact,
}

var fileColumns = []columnOf[*file]{
	optional("path", asText, func(f *file) manifest.Maybe[string] { return f.path }),
	optional("partition", asText, func(f *file) manifest.Maybe[string] { return f.partition }),
	required("bucket", asInt, func(f *file) int32 { return f.Bucket }),
	required("level", asInt, func(f *file) int32 { return f.File.Level }),
	required("row_count", asLong, func(f *file) int64 { return f.File.Rows }),
	optional("delete_row_count", asLong, func(f *file) manifest.Maybe[int64] { return f.File.DeleteRows }),
	required("file_size", asLong, func(f *file) int64 { return f.File.Size }),
	optional("min_key", asText, func(f *file) manifest.Maybe[string] { return f.minKey }),
	optional("max_key", asText, func(f *file) manifest.Maybe[string] { return f.maxKey }),
	required("min_sequence", asLong, func(f *file) int64 { return f.File.MinSequence }),
	required("max_sequence", asLong, func(f *file) int64 { return f.File.MaxSequence }),
	required("schema_id", asLong, func(f *file) int64 { return f.File.SchemaID }),
	required("total_buckets", asInt, func(f *file) int32 { return f.TotalBuckets }),
	optional("source", asText, func(f *file) manifest.Maybe[string] { return nonZero(sourceNames[f.File.Source]) }),
	optional("creation_time", asWallClock, func(f *file) manifest.Maybe[int64] { return f.File.CreationTime }),
	optional("first_row_id", asLong, func(f *file) manifest.Maybe[int64] { return f.File.FirstRowID }),
	required("name", asText, func(f *file) string { return f.File.Name }),
}

func (at state) eachEntry(ctx context.Context, visit func(*manifest.Entry) error) error {
	for e, err := range plan.Entries(ctx, at.view, plan.Request{Snapshot: at.snapshot, Schema: at.schema}) {
		if err == nil {
			err = visit(e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func files(ctx context.Context, at state, emit func(*file) error) error {
	partition, key := partitionPrinter(at.schema.PartitionFields()), keyPrinter(at.schema.KeyFields())
	var f file
	return at.eachEntry(ctx, func(e *manifest.Entry) error {
		path, err := at.path(e)
		f = file{e, path, partition.print(e.Partition), key.print(e.File.MinKey), key.print(e.File.MaxKey)}
		if err = cmp.Or(err, partition.err, key.err); err != nil {
			return entryError(e, err)
		}
		return emit(&f)
	})
}

func entryError(e *manifest.Entry, err error) error {
	return fmt.Errorf("read the manifest entry of %s: %w", e.File.Name, err)
}

// path is from the table's root, unless the file lies elsewhere. There is none where Java's name
// for the partition's directory cannot be reproduced.
func (at state) path(e *manifest.Entry) (manifest.Maybe[string], error) {
	if e.File.ExternalPath.Valid {
		return e.File.ExternalPath, nil
	}
	path, err := meta.DataPath(at.schema, at.view.Options, e.Partition, e.Bucket, e.File.Name)
	if errors.Is(err, errs.Unsupported) {
		return manifest.Maybe[string]{}, nil
	}
	return manifest.Some(path), err
}

type partition struct {
	values             []types.Value
	text               manifest.Maybe[string]
	files, rows, bytes int64
	totalBuckets       int32 // of the newest file
}

var partitionColumns = []columnOf[*partition]{
	optional("partition", asText, func(p *partition) manifest.Maybe[string] { return p.text }),
	required("file_count", asLong, func(p *partition) int64 { return p.files }),
	required("row_count", asLong, func(p *partition) int64 { return p.rows }),
	required("file_size", asLong, func(p *partition) int64 { return p.bytes }),
	required("total_buckets", asInt, func(p *partition) int32 { return p.totalBuckets }),
}

// partitions lists those that have files, in the order of their values.
func partitions(ctx context.Context, at state, emit func(*partition) error) error {
	fields := at.schema.PartitionFields()
	printer, byRow := partitionPrinter(fields), map[string]*partition{}
	err := at.eachEntry(ctx, func(e *manifest.Entry) error {
		p := byRow[string(e.Partition)]
		if p == nil {
			values, err := binrow.Decode(nil, fields, e.Partition)
			if err != nil {
				return entryError(e, err)
			}
			p = &partition{values: values, text: printer.print(e.Partition)}
			byRow[string(e.Partition)] = p
		}
		p.files++
		p.rows += e.File.Rows
		p.bytes += e.File.Size
		p.totalBuckets = e.TotalBuckets
		return nil
	})
	sorted := slices.SortedFunc(maps.Values(byRow), func(a, b *partition) int {
		return slices.CompareFunc(a.values, b.values, types.Compare)
	})
	for i := 0; i < len(sorted) && err == nil; i++ {
		err = emit(sorted[i])
	}
	return err
}
