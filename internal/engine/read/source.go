package read

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/cast"
	"github.com/tarnlake/tarn/internal/paimon/datafile"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// slice is the same rows of each file that a stackRun reads.
type slice struct {
	rows      int
	positions []RowRange
	files     []column.Batch
}

// source makes one column of a stack. The parts of a run call values side by side.
type source struct {
	values func(slice) (arrow.Array, error)
	stats  types.Stats                                      // over all rows
	zones  func(byPage []RowRange) ([]datafile.Page, error) // finer than stats; may be nil
}

// resolve finds each column by its id among those that the files were written with.
func (r *stackRun) resolve() error {
	holdings, err := r.stack.Holdings(r.ctx, r.view)
	if err != nil {
		return err
	}
	r.sources = make([]source, len(r.columns))
	for i, f := range r.columns {
		switch h, held := holdings[f.ID]; {
		case f.ID == meta.PositionField.ID:
			r.sources[i] = numbered(0)
		case f.ID == meta.OriginField.ID:
			r.sources[i] = numbered(int64(slices.Index(r.split.Files, r.stack.Anchor())) << 32)
		case f.ID == meta.RowIDField.ID:
			r.sources[i] = r.rowIDs()
		case f.ID == meta.CreatedField.ID:
			r.sources[i] = r.created()
		case f.ID == meta.UpdatedField.ID:
			r.sources[i] = r.updated()
		case f.ID == meta.SequenceField.ID && r.view.Options.SnapshotOrdering && r.stack[0].Source.Value == manifest.SourceAppend:
			r.sources[i] = r.constant(f.Type, types.IntValue(r.stack[0].MinSequence))
		case !held || r.partitionedBy(f.ID):
			r.sources[i] = r.constant(f.Type, r.partition[f.ID])
		default:
			if r.sources[i], err = r.stored(r.stack[h.File], h.Written[h.Column], f.Type); err != nil {
				return fmt.Errorf("read %s: column %q: %w", r.stack[h.File].Name, f.Name, err)
			}
		}
	}
	return nil
}

// decode has a column of a file read, and returns the means to find it in a slice.
func (r *stackRun) decode(f *manifest.File, field types.Field) (*fileReader, func(slice) arrow.Array) {
	file := slices.IndexFunc(r.files, func(other *fileReader) bool { return other.File == f })
	if file < 0 {
		file, r.files = len(r.files), append(r.files, &fileReader{File: f})
	}
	position := r.files[file].stored.place(field, &r.files[file].highestID)
	return r.files[file], func(s slice) arrow.Array { return s.files[file].Columns[position] }
}

func (r *stackRun) stored(f *manifest.File, field types.Field, as types.Type) (source, error) {
	convert, err := cast.New(field.Type, as)
	file, decoded := r.decode(f, field)
	s := source{stats: types.UnknownStats, values: func(s slice) (arrow.Array, error) {
		a, err := convert.Apply(decoded(s))
		if err != nil {
			return nil, fmt.Errorf("read %s: column %q: %w", f.Name, field.Name, err)
		}
		return a, nil
	}}
	if as.Scalar() && cast.KeepsValues(field.Type, as) {
		s.zones = func(byPage []RowRange) ([]datafile.Page, error) { return file.zones(r.ctx, field, byPage) }
	}
	return s, err
}

func (r *stackRun) constant(t types.Type, v types.Value) source {
	c := &column.Constant{Type: t, Value: v}
	var mu sync.Mutex
	return source{stats: types.ConstantStats(v, r.stack.Anchor().Rows), values: func(s slice) (arrow.Array, error) {
		mu.Lock()
		defer mu.Unlock()
		return c.Array(s.rows), nil
	}}
}

func positionsFrom(first int64, s slice) []int64 {
	numbers := column.Uninitialized[int64](s.rows)
	rest := numbers
	for _, p := range s.positions {
		for i := range rest[:p.To-p.From] {
			rest[i] = first + p.From + int64(i)
		}
		rest = rest[p.To-p.From:]
	}
	return numbers
}

func int64Array(values []int64) arrow.Array {
	return column.FromValues(arrow.PrimitiveTypes.Int64, values)
}

// numbered counts the rows from first on.
func numbered(first int64) source {
	return source{stats: types.UnknownStats, values: func(s slice) (arrow.Array, error) { return int64Array(positionsFrom(first, s)), nil }}
}

func (r *stackRun) rowIDs() source {
	anchor := r.stack.Anchor()
	first := anchor.FirstRowID.Value
	if anchor.FirstRowID.Valid && !slices.Contains(anchor.WriteColumns.Value, meta.StoredRowIDField.Name) {
		s := numbered(first)
		s.zones = func([]RowRange) (zones []datafile.Page, _ error) {
			const step = 1024 // of the order of a page
			for from := int64(0); from < anchor.Rows; from += step {
				to := min(from+step, anchor.Rows)
				stats := types.Stats{Min: types.IntValue(first + from), Max: types.IntValue(first + to - 1)}
				zones = append(zones, datafile.Page{Rows: RowRange{From: from, To: to}, Stats: stats})
			}
			return zones, nil
		}
		return s
	}
	_, decoded := r.decode(anchor, meta.StoredRowIDField)
	return source{stats: types.UnknownStats, values: func(s slice) (arrow.Array, error) {
		stored, ids := decoded(s), positionsFrom(first, s)
		for row, id := range column.Values[int64](stored.Data()) {
			if stored.IsValid(row) {
				ids[row] = id
			} else if !anchor.FirstRowID.Valid {
				return nil, errs.New(errs.Corrupt, "read %s: a row has no id", anchor.Name)
			}
		}
		return int64Array(ids), nil
	}}
}

// created is NULL where Java has compacted rows of several versions together.
func (r *stackRun) created() source {
	anchor := r.stack.Anchor()
	if plan.Original(anchor) {
		return r.constant(meta.CreatedField.Type, types.IntValue(anchor.MaxSequence))
	}
	s, _ := r.stored(anchor, meta.StoredCreatedField, meta.StoredCreatedField.Type) // no change of type, so no error
	return s
}

// updated is the highest version over a row's files. A file that does not say which rows it
// changed counts for all of them.
func (r *stackRun) updated() source {
	field := meta.StoredSequenceField
	if r.view.Options.DataEvolution {
		field = meta.StoredUpdatedField
	}
	decoded := make([]func(slice) arrow.Array, len(r.stack))
	var zones func([]RowRange) ([]datafile.Page, error)
	for i, f := range r.stack {
		var file *fileReader
		if file, decoded[i] = r.decode(f, field); len(r.stack) == 1 {
			zones = func(byPage []RowRange) ([]datafile.Page, error) { return file.versionZones(r.ctx, field, byPage) }
		}
	}
	return source{stats: r.stack.LineageStats(meta.UpdatedField.ID), zones: zones, values: func(s slice) (arrow.Array, error) {
		versions := make([]int64, s.rows)
		for i, f := range r.stack {
			stored := decoded[i](s)
			for row, version := range column.Values[int64](stored.Data()) {
				if stored.IsNull(row) {
					version = f.MaxSequence
				}
				versions[row] = max(versions[row], version)
			}
		}
		return int64Array(versions), nil
	}}
}

// versionZones is zones for a stored version, in which NULL stands for the file's own.
func (r *fileReader) versionZones(ctx context.Context, field types.Field, byPage []RowRange) ([]datafile.Page, error) {
	zones, err := r.zones(ctx, field, byPage)
	for i, z := range zones {
		if z.Stats.Nulls != 0 {
			zones[i].Stats = types.Stats{Min: types.IntValue(0), Max: types.IntValue(r.MaxSequence)}
		}
	}
	return zones, err
}
