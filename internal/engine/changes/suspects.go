package changes

import (
	"context"
	"slices"

	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/expr"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

const (
	// Suspect files are read for their keys first if they have at most one in so many of the rows.
	fewKeysRatio = 4
	bytesPerKey  = 2 << 10 // a generous bound on what a key takes in a filter
	// Each range costs a comparison for every row, so more are treated as one.
	maxKeyRanges = 16
)

// suspectRows reads buckets in both states, with at least the keys that the suspects hold. One filter
// chooses the keys and the files, so every key that is read shows its true row.
func (f *feed) suspectRows(ctx context.Context, columns []types.Field, buckets pair[[]plan.Split], suspects []file) (rows pair[batches], err error) {
	req := f.request(columns)
	if keys := countRows(suspects); keys <= req.Memory/bytesPerKey && keys*fewKeysRatio <= countRows(filesOf(buckets[before]), filesOf(buckets[after])) {
		req.Filter, err = f.keysOf(ctx, suspects)
	} else {
		req.Filter, err = f.keyRangesOf(suspects)
	}
	if err != nil {
		return rows, err
	}
	for side := range buckets {
		var splits []plan.Split
		for _, s := range buckets[side] {
			if s.Files, err = f.mightMatch(s.Files, req.Filter); err != nil {
				return rows, err
			}
			splits = append(splits, s)
		}
		rows[side] = f.read(ctx, splits, req)
	}
	return rows, nil
}

func (f *feed) keysOf(ctx context.Context, files []file) (*expr.Predicate, error) {
	key := f.Schema.KeyFields()
	req := f.request(key)
	req.KeepRetractions, req.KeepDeleted = true, true
	values := make([][]types.Value, len(key))
	for b, err := range f.read(ctx, apart(files), req) {
		if err != nil {
			return nil, err
		}
		for c, a := range b.Columns {
			for row := range b.Rows {
				values[c] = append(values[c], types.ValueAt(a, row))
			}
		}
	}
	return expr.Among(key, values), nil
}

func (f *feed) keyRangesOf(files []file) (*expr.Predicate, error) {
	key := f.Schema.KeyFields()
	ranges := make([]binrow.Range, len(files))
	for i, file := range files {
		var err error
		if ranges[i], err = file.KeyRange(key); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(ranges, func(a, b binrow.Range) int { return binrow.CompareKeys(a.Min, b.Min) })
	var joined [][2][]types.Value
	for _, r := range ranges {
		if n := len(joined); n == 0 || n < maxKeyRanges && binrow.CompareKeys(joined[n-1][1], r.Min) < 0 {
			joined = append(joined, [2][]types.Value{r.Min, r.Max})
		} else if binrow.CompareKeys(joined[n-1][1], r.Max) < 0 {
			joined[n-1][1] = r.Max
		}
	}
	return expr.Spanning(key, joined), nil
}

// mightMatch returns the files whose key range can hold a key that passes the filter.
func (f *feed) mightMatch(files []*manifest.File, filter *expr.Predicate) (kept []*manifest.File, err error) {
	key := f.Schema.KeyFields()
	for _, file := range files {
		r, err := file.KeyRange(key)
		if err != nil {
			return nil, err
		}
		// A range bounds a column only if it fixes all those before it.
		stats := func(id int) types.Stats {
			if c := types.IndexOfID(key, id); binrow.CompareKeys(r.Min[:c], r.Max[:c]) == 0 {
				return types.Stats{Min: r.Min[c], Max: r.Max[c]}
			}
			return types.UnknownStats
		}
		if filter.MightMatch(file.Rows, stats) {
			kept = append(kept, file)
		}
	}
	return kept, nil
}
