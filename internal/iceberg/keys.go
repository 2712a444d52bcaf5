package iceberg

import (
	"context"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/merge"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/engine/probe"
	"github.com/tarnlake/tarn/internal/engine/read"
	"github.com/tarnlake/tarn/internal/expr"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// rows are positions, by the name of their file.
type rows = map[string]*roaring.Bitmap

// updateKeys serves a bucket whose files must be merged. Only the keys of the files that came or
// went can have another row now, so it finds all versions of those, and settles them afresh.
func (k *bucket) updateKeys(ctx context.Context) error {
	added, removed, kept := k.difference()
	present := map[string]bool{}
	for _, f := range k.after.Files {
		present[f.Name] = true
	}
	changed := slices.Clone(added)
	for _, f := range removed {
		if !present[f.Name] {
			changed = append(changed, f)
			k.drop(f.Name)
		}
	}
	groups, err := read.Disjoint(k.to.schema.KeyFields(), slices.Concat(changed, kept))
	if err != nil {
		return err
	}
	lone := map[*manifest.File]bool{}
	for _, group := range groups {
		lone[group[0]] = len(group) == 1
	}
	for _, f := range added {
		if lone[f] {
			if err := k.showAlone(ctx, plan.Stack{f}); err != nil {
				return err
			}
		}
	}
	isLone := func(f *manifest.File) bool { return lone[f] }
	added, changed, kept = slices.DeleteFunc(added, isLone), slices.DeleteFunc(changed, isLone), slices.DeleteFunc(kept, isLone)
	if len(changed) == 0 {
		return nil
	}
	touched, err := k.findRivals(ctx, changed, kept)
	if err != nil {
		return err
	}
	kept = slices.DeleteFunc(kept, func(f *manifest.File) bool { return touched[f.Name] == nil })
	return k.settle(ctx, added, kept, touched, len(removed) == 0 && k.outrank(added, kept))
}

// findRivals returns the rows of the kept files that have a key of a changed one, and hides such
// rows in the patches.
func (k *bucket) findRivals(ctx context.Context, changed, kept []*manifest.File) (touched rows, err error) {
	key := k.to.schema.KeyFields()
	ranges := make([]binrow.Range, len(changed))
	for i, f := range changed {
		if ranges[i], err = f.KeyRange(key); err != nil {
			return nil, err
		}
	}
	keys := probe.New(key, ranges, k.work()/4, func(filter *expr.Predicate) batches {
		return k.read(ctx, changed, read.Request{Columns: key, Filter: filter, EveryVersion: true, KeepRetractions: true, KeepDeleted: true})
	})
	find := func(f *manifest.File, within binrow.Range) (*roaring.Bitmap, error) {
		return keys.Find(ctx, within, f.Rows, func(filter *expr.Predicate) batches {
			return k.stored(ctx, plan.Stack{f}, read.Request{Columns: append(slices.Clone(key), meta.PositionField), Filter: filter, PruneOnly: true})
		})
	}
	touched = rows{}
	for _, f := range kept {
		within, err := f.KeyRange(key)
		if err != nil {
			return nil, err
		}
		if found, err := find(f, within); err != nil {
			return nil, err
		} else if !found.IsEmpty() {
			touched[f.Name] = found
		}
	}
	for _, source := range slices.Sorted(maps.Keys(k.shown)) {
		if patch := k.patch(source); patch != nil {
			found, err := find(patch, binrow.Range{})
			if err == nil && !found.IsEmpty() {
				err = k.revise(ctx, patch, found, roaring.New())
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return touched, nil
}

// outrank reports whether each row of the added files replaces whatever the kept ones have for its key.
func (k *bucket) outrank(added, kept []*manifest.File) bool {
	return k.rules.Plain() && !slices.ContainsFunc(added, func(f *manifest.File) bool {
		return f.Level > 0 || k.view.Options.IgnoreDelete && f.MayRetract() ||
			slices.ContainsFunc(kept, func(old *manifest.File) bool { return old.MaxSequence >= f.MinSequence })
	})
}

// settle decides which rows show, of the added files and of the touched rows of the kept ones.
func (k *bucket) settle(ctx context.Context, added, kept []*manifest.File, touched rows, outranked bool) (err error) {
	files, live := slices.Clone(added), rows{}
	if !outranked {
		for _, f := range kept {
			deleted, err := k.after.Deletions[f.Name].Load(ctx, k.view, f.Rows)
			if err != nil {
				return err
			}
			if live[f.Name] = roaring.AndNot(touched[f.Name], deleted); !live[f.Name].IsEmpty() {
				files = append(files, f)
			}
		}
	}
	visible := newOrigins(files)
	switch {
	case len(files) == 1 && len(added) == 1:
		err, added = k.showAlone(ctx, plan.Stack{added[0]}), nil
	case folds(k.rules):
		err = k.fold(ctx, files, live, visible)
	default:
		for b, err := range k.read(ctx, files, read.Request{Columns: []types.Field{meta.OriginField}, Positions: live}) {
			if err != nil {
				return err
			}
			for _, origin := range column.Values[int64](b.Columns[0].Data()) {
				visible.add(origin)
			}
		}
	}
	for i := 0; i < len(added) && err == nil; i++ {
		err = k.show(ctx, plan.Stack{added[i]}, roaring.Flip(visible.of(added[i]), 0, uint64(added[i].Rows)))
	}
	for i := 0; i < len(kept) && err == nil; i++ {
		err = k.revise(ctx, kept[i], touched[kept[i].Name], visible.of(kept[i]))
	}
	return err
}

// revise hides the touched rows of a file that was there before, but for the visible ones.
func (k *bucket) revise(ctx context.Context, f *manifest.File, touched, visible *roaring.Bitmap) error {
	hidden, err := k.hidden(ctx, f)
	if err != nil {
		return err
	}
	hidden = roaring.Or(hidden, touched)
	hidden.AndNot(visible)
	return k.show(ctx, plan.Stack{f}, hidden)
}

// fold finds the rows that are their key's only version, and so show where they are. It merges the
// others into patches.
func (k *bucket) fold(ctx context.Context, files []*manifest.File, live rows, visible *origins) error {
	key := k.to.schema.KeyFields()
	positions := make([]int, len(key))
	for i := range positions {
		positions[i] = i
	}
	contested := newOrigins(files)
	var last struct {
		keys                *merge.Keys // nil before the first row
		row                 int
		origin              int64
		retracts, contested bool
	}
	// A row's place is known once the next has been seen.
	place := func(repeated bool) {
		if repeated || last.contested {
			contested.add(last.origin)
		} else if last.keys != nil && !last.retracts {
			visible.add(last.origin)
		}
	}
	columns := append(slices.Clone(key), meta.OriginField, meta.KindField)
	for b, err := range k.read(ctx, files, read.Request{Columns: columns, Positions: live, EveryVersion: true, KeepRetractions: true}) {
		if err != nil {
			return err
		}
		keys, kinds := merge.KeysOf(key, positions, b), column.Values[int8](b.Columns[len(key)+1].Data())
		for row, origin := range column.Values[int64](b.Columns[len(key)].Data()) {
			repeated := last.keys != nil && keys.Compare(row, last.keys, last.row) == 0
			place(repeated)
			last.keys, last.row, last.origin, last.retracts, last.contested = keys, row, origin, merge.IsRetraction(kinds[row]), repeated
		}
	}
	place(false)
	wanted := rows{}
	files = slices.DeleteFunc(slices.Clone(files), func(f *manifest.File) bool {
		wanted[f.Name] = contested.of(f)
		return wanted[f.Name].IsEmpty()
	})
	return k.writePatches(ctx, k.read(ctx, files, read.Request{Columns: k.to.schema.Fields, Positions: wanted}))
}

// origins gathers values of meta.OriginField by file.
type origins struct {
	files   []*manifest.File
	found   []*roaring.Bitmap
	waiting [][]uint32 // which a bitmap takes faster together
}

func newOrigins(files []*manifest.File) *origins {
	o := &origins{files: files, found: make([]*roaring.Bitmap, len(files)), waiting: make([][]uint32, len(files))}
	for i := range o.found {
		o.found[i] = roaring.New()
	}
	return o
}

func (o *origins) add(origin int64) {
	file := origin >> 32
	if o.waiting[file] = append(o.waiting[file], uint32(origin)); len(o.waiting[file]) == 1024 {
		o.flush(int(file))
	}
}

func (o *origins) flush(file int) {
	o.found[file].AddMany(o.waiting[file])
	o.waiting[file] = o.waiting[file][:0]
}

func (o *origins) of(f *manifest.File) *roaring.Bitmap {
	file := slices.Index(o.files, f)
	if file < 0 {
		return roaring.New()
	}
	o.flush(file)
	return o.found[file]
}
