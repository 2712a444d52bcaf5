package compact

import (
	"context"
	"iter"
	"slices"
	"sort"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/fold"
	"github.com/tarnlake/tarn/internal/engine/merge"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/engine/read"
	"github.com/tarnlake/tarn/internal/engine/write"
	"github.com/tarnlake/tarn/internal/expr"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

type batches = iter.Seq2[column.Batch, error]

// lookup is a rewrite, or a move, that takes files off level 0. It first joins their keys with those
// of the higher levels, and then reads the values of only the rows that it found.
type lookup struct {
	rewrite
	state
	rules   *meta.MergeRules
	moves   bool // its one file stays as it is
	memory  int64
	tempDir string

	fresh []keyedFile // those of files that are on level 0
	// The files above level 0 that may share a key with fresh, by level and in key order. Those
	// among files are absorbed, and those below stay.
	absorbed, below [][]keyedFile

	held  []column.Batch             // the keys of fresh, if they are few
	found map[string]*roaring.Bitmap // by file, the live rows that have such a key

	written, changelog []manifest.Entry
}

func (l *lifting) newLookup(t tree, r rewrite) *lookup {
	k := &lookup{rewrite: r, state: l.state, rules: l.rules, found: map[string]*roaring.Bitmap{}}
	for _, run := range t.runs { // level 0 comes first
		if run[0].File.Level == 0 {
			if slices.Contains(r.files, run[0].Entry) {
				k.fresh = append(k.fresh, run[0])
			}
			continue
		}
		rivals := slices.DeleteFunc(slices.Clone(run), func(f keyedFile) bool {
			return !slices.ContainsFunc(k.fresh, func(fresh keyedFile) bool { return fresh.keys.Overlaps(f.keys) })
		})
		slices.SortFunc(rivals, func(a, b keyedFile) int { return binrow.CompareKeys(a.keys.Min, b.keys.Min) })
		switch {
		case len(rivals) == 0:
		case run[0].File.Level > r.level:
			k.below = append(k.below, rivals)
		default:
			k.absorbed = append(k.absorbed, rivals)
		}
	}
	return k
}

// outranks reports whether the rows below can have no part in the result.
func (k *lookup) outranks() bool {
	return !slices.ContainsFunc(slices.Concat(k.below...), func(old keyedFile) bool {
		return !k.rules.Plain() || slices.ContainsFunc(k.fresh, func(f keyedFile) bool {
			return f.File.MinSequence <= old.File.MaxSequence || k.view.Options.IgnoreDelete && f.mayRetract()
		})
	})
}

func (k *lookup) run(ctx context.Context, out *write.Rewriter) (err error) {
	o, first := k.view.Options, k.files[0]
	switch {
	case o.Changelog.Lookup:
		err = k.find(ctx, slices.Concat(k.absorbed, k.below))
	case o.DeletionVectors || !k.outranks():
		err = k.find(ctx, k.below)
	}
	if err != nil || k.moves && !o.Changelog.Lookup {
		return err
	}
	to := write.Target{Partition: first.Partition, Bucket: first.Bucket, TotalBuckets: first.TotalBuckets, Level: k.level}
	rows := k.results(ctx)
	if o.Changelog.Lookup {
		log, err := out.Changelog(to, k.memory/8)
		if err != nil {
			return err
		}
		defer log.Close()
		rows = k.logged(ctx, rows, log)
	}
	if k.moves {
		for _, err := range rows {
			if err != nil {
				return err
			}
		}
		return nil
	}
	k.written, err = out.Write(ctx, to, k.stored(ctx, rows), k.memory/4)
	return err
}

// read returns a row for each key of the files, or a retraction.
func (k *lookup) read(ctx context.Context, files []*manifest.Entry, req read.Request) batches {
	req.Schema, req.Limit, req.KeepRetractions, req.TempDir = k.view.Schema, -1, true, k.tempDir
	if req.Memory == 0 {
		req.Memory = max(k.memory/8, 1)
	}
	return read.Batches(ctx, k.view, func(yield func(plan.Split, error) bool) {
		if len(files) > 0 {
			yield(k.splitOf(files), nil)
		}
	}, req)
}

// holders returns the files in which keys were found.
func (k *lookup) holders(levels [][]keyedFile) (files []*manifest.Entry) {
	for _, f := range slices.Concat(levels...) {
		if k.found[f.File.Name] != nil {
			files = append(files, f.Entry)
		}
	}
	return files
}

// freshKeys returns the keys that level 0 has a row or a retraction for.
func (k *lookup) freshKeys(ctx context.Context) batches {
	if k.held != nil {
		return func(yield func(column.Batch, error) bool) {
			for _, b := range k.held {
				if !yield(b, nil) {
					return
				}
			}
		}
	}
	files := make([]*manifest.Entry, len(k.fresh))
	for i, f := range k.fresh {
		files[i] = f.Entry
	}
	return k.read(ctx, files, read.Request{Columns: k.view.Schema.KeyFields()})
}

// find fills in found, with one pass over the key columns of each level.
func (k *lookup) find(ctx context.Context, levels [][]keyedFile) error {
	if len(levels) == 0 {
		return nil
	}
	filter, mayHold, err := k.narrow(ctx)
	for _, files := range levels {
		if err == nil {
			err = k.findIn(ctx, slices.DeleteFunc(slices.Clone(files), func(f keyedFile) bool { return !mayHold(f.keys) }), filter)
		}
	}
	return err
}

// bytesPerKey is a generous bound on what a key takes in a filter.
const bytesPerKey = 2 << 10

// narrow returns what spares the files and pages that have none of the fresh keys.
func (k *lookup) narrow(ctx context.Context) (filter *expr.Predicate, mayHold func(binrow.Range) bool, err error) {
	key := k.view.Schema.KeyFields()
	var rows int64
	span := k.fresh[0].keys
	for _, f := range k.fresh {
		rows += f.File.Rows
		span.Min = slices.MinFunc([][]types.Value{span.Min, f.keys.Min}, binrow.CompareKeys)
		span.Max = slices.MaxFunc([][]types.Value{span.Max, f.keys.Max}, binrow.CompareKeys)
	}
	if rows > k.memory/8/bytesPerKey {
		return expr.Spanning(key, [][2][]types.Value{{span.Min, span.Max}}), span.Overlaps, nil
	}
	var held []column.Batch
	values := make([][]types.Value, len(key))
	for b, err := range k.freshKeys(ctx) {
		if err != nil {
			return nil, nil, err
		}
		held = append(held, b)
		for c, a := range b.Columns {
			for row := range b.Rows {
				values[c] = append(values[c], types.ValueAt(a, row))
			}
		}
	}
	k.held = held
	columns := make([][]types.Value, len(key))
	for c := range values {
		columns[c] = slices.Clone(values[c]) // a filter sorts each on its own
	}
	compare := func(row int, other []types.Value) (order int) {
		for c := 0; c < len(key) && order == 0; c++ {
			order = types.Compare(values[c][row], other[c])
		}
		return order
	}
	return expr.Among(key, columns), func(r binrow.Range) bool {
		row := sort.Search(len(values[0]), func(row int) bool { return compare(row, r.Min) >= 0 })
		return row < len(values[0]) && compare(row, r.Max) <= 0
	}, nil
}

func (k *lookup) findIn(ctx context.Context, files []keyedFile, filter *expr.Predicate) error {
	key := k.view.Schema.KeyFields()
	columns := append(slices.Clone(key), meta.PositionField)
	fresh := follow(k.freshKeys(ctx), key, key, columns)
	defer fresh.stop()
	var hits []uint32
	for _, f := range files {
		found := roaring.New()
		for b, err := range k.read(ctx, []*manifest.Entry{f.Entry}, read.Request{Columns: columns, Filter: filter}) {
			if err != nil {
				return err
			}
			err = fresh.match(b, func(part, _ column.Batch, at []int32) error {
				hits = hits[:0]
				for row, position := range column.Values[int64](part.Columns[len(key)].Data()) {
					if at[row] >= 0 {
						hits = append(hits, uint32(position))
					}
				}
				found.AddMany(hits)
				return nil
			})
			if err != nil {
				return err
			}
		}
		if !found.IsEmpty() {
			k.found[f.File.Name] = found
		}
	}
	return nil
}

// results returns what each key of the files comes to, retractions included.
func (k *lookup) results(ctx context.Context) batches {
	files, positions := slices.Clone(k.files), map[string]*roaring.Bitmap{}
	if k.rules.Engine != meta.FirstRow && !k.outranks() {
		for _, e := range k.holders(k.below) {
			files, positions[e.File.Name] = append(files, e), k.found[e.File.Name]
		}
	}
	layout := merge.Layout{Fields: k.view.Schema.FileFields(true), Sequence: sequenceColumn, Kind: kindColumn}
	return func(yield func(column.Batch, error) bool) {
		for b, err := range k.read(ctx, files, read.Request{Columns: layout.Fields, Positions: positions, Memory: max(k.memory/8*3, 1)}) {
			if err == nil && k.rules.Engine == meta.Aggregation {
				b, err = fold.LoneRetractions(k.view.Schema, k.rules, layout, b)
			}
			if !yield(b, err) || err != nil {
				return
			}
		}
	}
}

// stored leaves out of the results the retractions that have done their work, and the first rows
// that come too late.
func (k *lookup) stored(ctx context.Context, results batches) batches {
	return func(yield func(column.Batch, error) bool) {
		key := k.view.Schema.KeyFields()
		var earlier []*manifest.Entry
		if k.rules.Engine == meta.FirstRow {
			earlier = k.holders(k.below)
		}
		taken := follow(k.read(ctx, earlier, read.Request{Columns: key, Positions: k.found}), key, key, k.view.Schema.FileFields(true))
		defer taken.stop()
		for b, err := range results {
			if err == nil && len(earlier) > 0 {
				b, err = taken.filter(b, false)
			}
			if err == nil && !k.keepRetractions {
				b = withoutRetractions(b)
			}
			if !yield(b, err) || err != nil {
				return
			}
		}
	}
}

// The first columns of a thin data file.
const (
	sequenceColumn = iota
	kindColumn
)

func kindsOf(b column.Batch) []int8 { return column.Values[int8](b.Columns[kindColumn].Data()) }

func withoutRetractions(b column.Batch) column.Batch {
	kinds := kindsOf(b)
	if merge.CountRetractions(kinds) == 0 {
		return b
	}
	keep := make([]byte, (b.Rows+7)/8)
	for row, kind := range kinds {
		if !merge.IsRetraction(kind) {
			keep[row/8] |= 1 << (row % 8)
		}
	}
	return b.Filter(keep)
}
