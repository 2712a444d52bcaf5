package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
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
	required("file_size", asLong, func(f *file) int64 { return f.File.Size }),
	optional("delete_row_count", asLong, func(f *file) manifest.Maybe[int64] { return f.File.DeleteRows }),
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

func (at State) eachEntry(ctx context.Context, visit func(*manifest.Entry) error) error {
	for e, err := range plan.Entries(ctx, at.View, plan.Request{Snapshot: at.Snapshot, Schema: at.Schema}) {
		if err == nil {
			err = visit(e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func files(ctx context.Context, at State, emit func(*file) error) error {
	partition, key := partitionPrinter(at.Schema.PartitionFields()), keyPrinter(at.Schema.KeyFields())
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
func (at State) path(e *manifest.Entry) (manifest.Maybe[string], error) {
	if e.File.ExternalPath.Valid {
		return e.File.ExternalPath, nil
	}
	path, err := meta.DataPath(at.Schema, at.View.Options, e.Partition, e.Bucket, e.File.Name)
	if errors.Is(err, errs.Unsupported) {
		return manifest.Maybe[string]{}, nil
	}
	return manifest.Some(path), err
}
