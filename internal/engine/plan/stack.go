package plan

import (
	"cmp"
	"context"
	"slices"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/cast"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Stack is the files that hold columns of the same rows, newest first. Only with data evolution
// can there be more than one.
type Stack []*manifest.File

// Anchor returns the oldest file, under whose name the rows' deletion vector is kept.
func (s Stack) Anchor() *manifest.File { return s[len(s)-1] }

// Stacks groups files. With data evolution the stacks are in order of row id.
func Stacks(v *gate.View, files []*manifest.File) ([]Stack, error) {
	var stacks []Stack
	if !v.Options.DataEvolution {
		for i := range files {
			stacks = append(stacks, files[i:i+1:i+1])
		}
		return stacks, nil
	}
	files = slices.SortedFunc(slices.Values(files), func(a, b *manifest.File) int {
		return cmp.Or(cmp.Compare(a.FirstRowID.Value, b.FirstRowID.Value), cmp.Compare(b.MaxSequence, a.MaxSequence), cmp.Compare(b.Name, a.Name))
	})
	for len(files) > 0 {
		first, n := files[0], 0
		for ; n < len(files) && (n == 0 || files[n].FirstRowID.Value < first.FirstRowID.Value+first.Rows); n++ {
			if f := files[n]; !f.FirstRowID.Valid {
				return nil, errs.New(errs.Corrupt, "%s has no row ids, in a table with data evolution", f.Name)
			} else if f.FirstRowID != first.FirstRowID || f.Rows != first.Rows {
				return nil, errs.New(errs.Corrupt, "%s and %s share some row ids but not all", first.Name, f.Name)
			}
		}
		stacks, files = append(stacks, files[:n:n]), files[n:]
	}
	return stacks, nil
}

// Written returns the columns that a file holds, as its own schema has them.
func Written(ctx context.Context, v *gate.View, f *manifest.File) ([]types.Field, error) {
	schema, err := v.SchemaByID(ctx, f.SchemaID)
	if err != nil {
		return nil, err
	}
	all := schema.FileFields(true)
	if !f.WriteColumns.Valid {
		return all, nil
	}
	all = slices.Concat(all, []types.Field{meta.StoredRowIDField, meta.StoredSequenceField})
	fields := make([]types.Field, len(f.WriteColumns.Value))
	for i, name := range f.WriteColumns.Value {
		at := types.IndexOf(all, name)
		if at < 0 {
			return nil, errs.New(errs.Corrupt, "%s is said to hold the column %q, which schema %d lacks", f.Name, name, f.SchemaID)
		}
		fields[i] = all[at]
	}
	return fields, nil
}

// Holding is where a stack keeps a column's values: in the newest file that has the column, even
// for rows where that says NULL.
type Holding struct {
	File    int           // in the stack
	Written []types.Field // by that file
	Column  int           // in Written
}

// Holdings returns the place of each column that some file of the stack has, by field id.
func (s Stack) Holdings(ctx context.Context, v *gate.View) (map[int]Holding, error) {
	holdings := map[int]Holding{}
	for file, f := range slices.Backward(s) {
		written, err := Written(ctx, v, f)
		if err != nil {
			return nil, err
		}
		for i, field := range written {
			holdings[field.ID] = Holding{file, written, i}
		}
	}
	return holdings, nil
}

// LineageStats bounds one of meta.LineageFields over a stack's rows.
func (s Stack) LineageStats(id int) types.Stats {
	anchor := s.Anchor()
	between := func(low, high, nulls int64) types.Stats {
		return types.Stats{Min: types.IntValue(low), Max: types.IntValue(high), Nulls: nulls}
	}
	switch {
	case id == meta.RowIDField.ID && anchor.FirstRowID.Valid:
		return between(anchor.FirstRowID.Value, anchor.FirstRowID.Value+anchor.Rows-1, 0)
	case id == meta.UpdatedField.ID:
		return between(0, s[0].MaxSequence, 0)
	case id == meta.CreatedField.ID && Original(anchor):
		return between(anchor.MaxSequence, anchor.MaxSequence, 0)
	case id == meta.CreatedField.ID:
		return between(0, anchor.MaxSequence, -1)
	}
	return types.UnknownStats
}

// Original reports whether all rows of an anchor were created at its version. A compaction gives
// its output the lowest and the highest version of its inputs.
func Original(anchor *manifest.File) bool {
	return anchor.MinSequence == anchor.MaxSequence && anchor.FirstRowID.Valid
}

// stackedSplits is appendSplits for data evolution, where statistics prune whole stacks only.
func (p *planner) stackedSplits(ctx context.Context, yield func(Split) bool) error {
	p.KeepStats = p.KeepStats || p.stats.readsValues
	var files []*manifest.File
	places := map[*manifest.File]header{}
	for pack, err := range p.live(ctx) {
		if err != nil {
			return err
		}
		for _, h := range pack.headers {
			f := new(manifest.File)
			pack.unpack(f, h.offset)
			files, places[f] = append(files, f), h
		}
	}
	stacks, err := Stacks(p.view, files)
	if err != nil {
		return err
	}
	out := splitter{yield: yield}
	for _, stack := range stacks {
		h := places[stack.Anchor()]
		if needed, err := p.mightMatch(ctx, stack, h.partition); err != nil {
			return err
		} else if !needed {
			p.Report.skip(fileStats, int64(len(stack)))
		} else if !out.add(h, stack...) {
			return nil
		}
	}
	out.flush()
	return nil
}

func (p *planner) mightMatch(ctx context.Context, stack Stack, in *partition) (bool, error) {
	if p.Filter == nil {
		return true, nil
	}
	holdings, err := stack.Holdings(ctx, p.view)
	if err != nil {
		return false, err
	}
	found, rows := map[int]types.Stats{}, stack.Anchor().Rows
	for _, id := range p.stats.ids {
		h, held := holdings[id]
		switch i := types.IndexOfID(p.Schema.PartitionFields(), id); {
		case meta.IsLineage(id):
			found[id] = stack.LineageStats(id)
		case i >= 0:
			found[id] = types.ConstantStats(in.values[i], rows)
		case !held:
			found[id] = types.ConstantStats(types.Value{}, rows)
		case !cast.KeepsValues(h.Written[h.Column].Type, p.Schema.Fields[types.IndexOfID(p.Schema.Fields, id)].Type):
			found[id] = types.UnknownStats
		default:
			if found[id], err = valueStats(stack[h.File], h.Written[h.Column], h.Column, len(h.Written)); err != nil {
				return false, errs.New(errs.Corrupt, "read the statistics of %s: %w", stack[h.File].Name, err)
			}
		}
	}
	return p.Filter.MightMatch(rows, func(id int) types.Stats { return found[id] }), nil
}
