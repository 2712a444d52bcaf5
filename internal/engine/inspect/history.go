package inspect

import (
	"context"
	"path"
	"path/filepath"
	"slices"

	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// event is what one snapshot did to one file. A move is a DELETE and an ADD of the same name.
type event struct {
	*meta.Snapshot
	name      string
	partition manifest.Maybe[string]
	bucket    int32
	from, to  manifest.Maybe[int32] // levels
}

func (e *event) change() string {
	switch {
	case !e.from.Valid:
		return "added"
	case !e.to.Valid:
		return "removed"
	}
	return "moved"
}

var eventColumns = []columnOf[*event]{
	required("snapshot", asLong, func(e *event) int64 { return e.ID }),
	required("time", asInstant, func(e *event) int64 { return e.TimeMillis }),
	required("kind", asText, func(e *event) string { return e.CommitKind }),
	required("change", asText, (*event).change),
	optional("partition", asText, func(e *event) manifest.Maybe[string] { return e.partition }),
	required("bucket", asInt, func(e *event) int32 { return e.bucket }),
	required("level", asInt, func(e *event) int32 {
		if e.to.Valid {
			return e.to.Value
		}
		return e.from.Value
	}),
	optional("previous_level", asInt, func(e *event) manifest.Maybe[int32] {
		return manifest.Maybe[int32]{Value: e.from.Value, Valid: e.from.Valid && e.to.Valid}
	}),
	required("name", asText, func(e *event) string { return e.name }),
}

// History lists what the snapshots within the range did to the data files, which are given by name
// or path. It opens the delta manifests of those snapshots and no others, so a merge neither hides
// a change nor passes for one.
func History(ctx context.Context, at State, within TimeRange, files []string) (Listing, error) {
	if len(files) == 0 || slices.Contains(files, "") {
		return Listing{}, errs.New(errs.Invalid, "a history needs the name of a data file")
	}
	names := map[string]bool{}
	for _, file := range files {
		names[path.Base(filepath.ToSlash(file))] = true
	}
	timeline, err := at.timeline(ctx, within)
	if err != nil {
		return Listing{}, err
	}
	timeline = slices.DeleteFunc(timeline, func(s *meta.Snapshot) bool { return !within.has(s) })
	return listing(eventColumns, func(ctx context.Context, at State, emit func(*event) error) error {
		for _, s := range timeline {
			events, err := at.events(ctx, s, names)
			for i := 0; i < len(events) && err == nil; i++ {
				err = emit(events[i])
			}
			if err != nil {
				return at.orExpired(ctx, s, err)
			}
		}
		return nil
	})(at), nil
}

func (at State) events(ctx context.Context, s *meta.Snapshot, names map[string]bool) ([]*event, error) {
	var events []*event
	byName, printer := map[string]*event{}, partitionPrinter(at.Schema.PartitionFields())
	for e, err := range plan.Delta(ctx, at.View, s, plan.Request{Schema: at.Schema}) {
		if err != nil {
			return nil, err
		}
		if !names[e.File.Name] {
			continue
		}
		found := byName[e.File.Name]
		if found == nil {
			found = &event{Snapshot: s, name: e.File.Name}
			byName[e.File.Name], events = found, append(events, found)
		}
		if e.Kind == manifest.Add || !found.to.Valid {
			found.partition, found.bucket = printer.print(e.Partition), e.Bucket
		}
		if printer.err != nil {
			return nil, entryError(e, printer.err)
		}
		if e.Kind == manifest.Add {
			found.to = manifest.Some(e.File.Level)
		} else {
			found.from = manifest.Some(e.File.Level)
		}
	}
	return events, nil
}
