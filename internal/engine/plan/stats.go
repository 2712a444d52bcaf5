package plan

import (
	"bytes"
	"context"
	"slices"

	"github.com/tarnlake/tarn/internal/expr"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/cast"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// statsFilter is a request's filter as it applies to the statistics of files.
type statsFilter struct {
	view   *gate.View
	schema *meta.Schema
	ids    []int // the columns that whole reads, ascending
	whole  *expr.Predicate
	// perFile may drop a file whatever its neighbours hold. In a keyed table that is the part on
	// the key, which all versions of a row share.
	perFile *expr.Predicate

	readsKeys, readsValues bool
}

func newStatsFilter(v *gate.View, req Request) *statsFilter {
	s := &statsFilter{view: v, schema: req.Schema, ids: req.Filter.FieldIDs(), whole: req.Filter, perFile: req.Filter}
	partition, key := req.Schema.PartitionFields(), req.Schema.KeyFields()
	inPartitionOrKey := func(id int) bool { return types.IndexOfID(partition, id) >= 0 || types.IndexOfID(key, id) >= 0 }
	for _, id := range s.ids {
		s.readsKeys = s.readsKeys || types.IndexOfID(key, id) >= 0
		s.readsValues = s.readsValues || !inPartitionOrKey(id)
	}
	if req.Schema.Keyed() {
		s.perFile = req.Filter.Restrict(inPartitionOrKey)
	}
	return s
}

// layout finds the filter's columns in the statistics of files of one schema. It belongs to one
// goroutine.
type layout struct {
	*statsFilter
	schemaID      int64
	sameBucketKey bool // such files were placed by the hash that the filter's values get
	keys, values  int  // how many columns each kind of statistics covers, when it covers all
	sources       []source
	found         []types.Stats // for each of ids, in the current file
}

// source is where the statistics of one column come from.
type source struct {
	origin origin
	index  int
	field  types.Field // as the file's schema has it
}

type origin uint8

const (
	nowhere origin = iota
	addedLater
	fromPartition
	fromKeyStats
	fromValueStats
)

func (s *statsFilter) layoutOf(ctx context.Context, schemaID int64) (*layout, error) {
	written, err := s.view.SchemaByID(ctx, schemaID)
	if err != nil {
		return nil, err
	}
	l := &layout{
		statsFilter: s, schemaID: schemaID, keys: len(written.KeyFields()), values: len(written.Fields),
		sameBucketKey: slices.EqualFunc(written.BucketFields(), s.schema.BucketFields(), sameColumn),
		found:         make([]types.Stats, len(s.ids)),
	}
	for _, id := range s.ids {
		l.sources = append(l.sources, s.sourceOf(id, written))
	}
	return l, nil
}

func sameColumn(a, b types.Field) bool {
	return a.ID == b.ID && a.Type.Required().Equal(b.Type.Required())
}

func (s *statsFilter) sourceOf(id int, written *meta.Schema) source {
	now, then := types.IndexOfID(s.schema.Fields, id), types.IndexOfID(written.Fields, id)
	switch {
	case now < 0:
		return source{origin: nowhere}
	case then < 0:
		return source{origin: addedLater}
	case !cast.KeepsValues(written.Fields[then].Type, s.schema.Fields[now].Type):
		return source{origin: nowhere} // a cast may change order, and may make NULLs
	}
	f := written.Fields[then]
	if i := types.IndexOfID(s.schema.PartitionFields(), id); i >= 0 {
		return source{fromPartition, i, f}
	}
	if i := types.IndexOfID(written.KeyFields(), id); i >= 0 {
		return source{fromKeyStats, i, f}
	}
	return source{fromValueStats, then, f}
}

// judge reports whether a read needs the file, and whether a row of it might pass the filter.
func (l *layout) judge(f *manifest.File, p *partition) (needed, matches bool, err error) {
	for i := range l.sources {
		if l.found[i], err = l.read(&l.sources[i], f, p); err != nil {
			return false, false, err
		}
	}
	stats := l.stats
	needed = l.perFile.MightMatch(f.Rows, stats)
	return needed, needed && (l.perFile == l.whole || l.whole.MightMatch(f.Rows, stats)), nil
}

func (l *layout) stats(id int) types.Stats {
	i, _ := slices.BinarySearch(l.ids, id)
	return l.found[i]
}

func (l *layout) read(s *source, f *manifest.File, p *partition) (types.Stats, error) {
	switch {
	case s.origin == fromPartition:
		return types.ConstantStats(p.values[s.index], f.Rows), nil
	case s.origin == fromKeyStats:
		return truncatedStats(f.KeyStats, s.index, l.keys, s.field.Type)
	case s.origin == nowhere, f.WriteColumns.Valid: // its statistics are of other columns than the schema's
		return types.UnknownStats, nil
	case s.origin == addedLater:
		return types.Stats{Nulls: f.Rows}, nil
	default:
		return valueStats(f, s.field, s.index, l.values)
	}
}

// valueStats returns a file's statistics of a field, which is the i-th of the columns it holds.
func valueStats(f *manifest.File, field types.Field, i, columns int) (types.Stats, error) {
	if names := f.StatsColumns; names.Valid {
		i, columns = slices.Index(names.Value, field.Name), len(names.Value)
	}
	return truncatedStats(f.ValueStats, i, columns, field.Type)
}

// truncatedStats is columnStats for a data file. Java rounds a cut maximum that ends in U+D7FF up to
// a lone surrogate and stores that as "?", which is below the value. U+E000 is above either reading.
func truncatedStats(s manifest.Stats, i, columns int, t types.Type) (types.Stats, error) {
	stats, err := columnStats(s, i, columns, t)
	if err == nil && (t.Kind == types.Char || t.Kind == types.VarChar) && !stats.Max.IsNull() {
		if prefix, ok := bytes.CutSuffix(stats.Max.Bytes(), []byte("?")); ok {
			stats.Max = types.BytesValue(slices.Concat(prefix, []byte("\ue000")))
		}
	}
	return stats, err
}

// columnStats reads column i of statistics that should cover the given number of columns. If they
// cover another number, as when a writer kept none, positions mean nothing.
func columnStats(s manifest.Stats, i, columns int, t types.Type) (types.Stats, error) {
	if i < 0 || len(s.Min) == 0 {
		return types.UnknownStats, nil
	}
	if arity, err := binrow.Arity(s.Min); err != nil || arity != columns {
		return types.UnknownStats, err
	}
	return s.Column(i, t)
}
