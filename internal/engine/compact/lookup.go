package compact

import (
	"context"
	"iter"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/fold"
	"github.com/tarnlake/tarn/internal/engine/merge"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/engine/probe"
	"github.com/tarnlake/tarn/internal/engine/read"
	"github.com/tarnlake/tarn/internal/engine/write"
	"github.com/tarnlake/tarn/internal/expr"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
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

	freshKeys *probe.Keys
	found     map[string]*roaring.Bitmap // by file, the live rows that have such a key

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
	k.freshKeys = k.probe(ctx)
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

// find fills in found, with one pass over the key columns of the files that may have a fresh key.
func (k *lookup) find(ctx context.Context, levels [][]keyedFile) error {
	key := k.view.Schema.KeyFields()
	for _, f := range slices.Concat(levels...) {
		found, err := k.freshKeys.Find(ctx, f.keys, f.File.Rows, func(filter *expr.Predicate) batches {
			return k.read(ctx, []*manifest.Entry{f.Entry}, read.Request{Columns: append(slices.Clone(key), meta.PositionField), Filter: filter, PruneOnly: true})
		})
		if err != nil {
			return err
		}
		if !found.IsEmpty() {
			k.found[f.File.Name] = found
		}
	}
	return nil
}

// probe returns the keys that level 0 has a row or a retraction for.
func (k *lookup) probe(ctx context.Context) *probe.Keys {
	key := k.view.Schema.KeyFields()
	files, ranges := make([]*manifest.Entry, len(k.fresh)), make([]binrow.Range, len(k.fresh))
	for i, f := range k.fresh {
		files[i], ranges[i] = f.Entry, f.keys
	}
	return probe.New(key, ranges, k.memory/8, func(filter *expr.Predicate) batches {
		return k.read(ctx, files, read.Request{Columns: key, Filter: filter})
	})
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
