package inspect

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Row counts are sums over files, so a keyed table's include old versions and deletions.
var snapshotColumns = []columnOf[*meta.Snapshot]{
	required("id", asLong, func(s *meta.Snapshot) int64 { return s.ID }),
	required("time", asInstant, func(s *meta.Snapshot) int64 { return s.TimeMillis }),
	required("kind", asText, func(s *meta.Snapshot) string { return s.CommitKind }),
	required("schema_id", asLong, func(s *meta.Snapshot) int64 { return s.SchemaID }),
	required("total_row_count", asLong, func(s *meta.Snapshot) int64 { return s.TotalRecordCount }),
	required("delta_row_count", asLong, func(s *meta.Snapshot) int64 { return s.DeltaRecordCount }),
	optional("changelog_row_count", asLong, func(s *meta.Snapshot) manifest.Maybe[int64] { return nonNil(s.ChangelogRecordCount) }),
	optional("operation", asText, func(s *meta.Snapshot) manifest.Maybe[string] { return nonZero(s.Operation) }),
	required("commit_user", asText, func(s *meta.Snapshot) string { return s.CommitUser }),
	required("commit_identifier", asLong, func(s *meta.Snapshot) int64 { return s.CommitIdentifier }),
	optional("watermark", asLong, func(s *meta.Snapshot) manifest.Maybe[int64] { return nonNil(s.Watermark) }),
	required("properties", asPairs, func(s *meta.Snapshot) map[string]string { return s.Properties }),
}

func snapshots(ctx context.Context, at State, emit func(*meta.Snapshot) error) error {
	if at.Snapshot == nil {
		return nil
	}
	ids, err := meta.SnapshotIDs(ctx, at.View)
	if err != nil {
		return err
	}
	earliest, err := meta.ReadableFrom(ctx, at.View)
	if err != nil {
		return err
	}
	first, _ := slices.BinarySearch(ids, min(earliest, at.Snapshot.ID))
	for _, id := range ids[first:] {
		if id > at.Snapshot.ID {
			break
		}
		s, err := meta.FindSnapshot(ctx, at.View, id)
		if s != nil { // else it has expired since it was listed
			err = emit(s)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

var schemaColumns = []columnOf[*meta.Schema]{
	required("id", asLong, func(s *meta.Schema) int64 { return s.ID }),
	optional("time", asInstant, func(s *meta.Schema) manifest.Maybe[int64] { return nonZero(s.TimeMillis) }),
	required("columns", asText, func(s *meta.Schema) string { return types.FormatFields(s.Fields) }),
	required("key", asNames, func(s *meta.Schema) []string { return s.PrimaryKeys }),
	required("partition_by", asNames, func(s *meta.Schema) []string { return s.PartitionKeys }),
	required("options", asPairs, func(s *meta.Schema) map[string]string { return s.Options }),
	optional("comment", asText, func(s *meta.Schema) manifest.Maybe[string] { return nonZero(s.Comment) }),
}

func schemas(ctx context.Context, at State, emit func(*meta.Schema) error) error {
	ids, err := meta.SchemaIDs(ctx, at.View)
	if err != nil {
		return err
	}
	for _, id := range ids {
		if id > at.Schema.ID {
			break
		}
		s, err := meta.ReadSchema(ctx, at.View, id)
		if err == nil {
			err = emit(s)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

type option struct{ key, value string }

var optionColumns = []columnOf[option]{
	required("key", asText, func(o option) string { return o.key }),
	required("value", asText, func(o option) string { return o.value }),
}

func options(_ context.Context, at State, emit func(option) error) error {
	for _, key := range slices.Sorted(maps.Keys(at.Schema.Options)) {
		if err := emit(option{key, at.Schema.Options[key]}); err != nil {
			return err
		}
	}
	return nil
}

type tag struct {
	name string
	*meta.Snapshot
}

var tagColumns = []columnOf[tag]{
	required("name", asText, func(t tag) string { return t.name }),
	required("snapshot", asLong, func(t tag) int64 { return t.ID }),
	required("snapshot_time", asInstant, func(t tag) int64 { return t.TimeMillis }),
	required("schema_id", asLong, func(t tag) int64 { return t.SchemaID }),
	required("total_row_count", asLong, func(t tag) int64 { return t.TotalRecordCount }),
}

func tags(ctx context.Context, at State, emit func(tag) error) error {
	names, err := meta.TagNames(ctx, at.View)
	if err != nil {
		return err
	}
	for _, name := range names {
		s, err := meta.ReadTag(ctx, at.View, name)
		if err == nil {
			err = emit(tag{name, s})
		}
		if err != nil && !errors.Is(err, errs.NotFound) { // deleted since it was listed
			return err
		}
	}
	return nil
}

var consumerColumns = []columnOf[meta.Consumer]{
	required("id", asText, func(c meta.Consumer) string { return c.ID }),
	required("next_snapshot", asLong, func(c meta.Consumer) int64 { return c.NextSnapshot }),
}

func consumers(ctx context.Context, at State, emit func(meta.Consumer) error) error {
	all, err := meta.Consumers(ctx, at.View)
	for i := 0; i < len(all) && err == nil; i++ {
		err = emit(all[i])
	}
	return err
}
