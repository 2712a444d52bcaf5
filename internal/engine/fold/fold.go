// Package fold holds the merge engines: it makes one row of the versions of a key.
//
// Versions come from a merge that keeps them all, oldest first. The engine turns their row kinds
// and sequence groups into a step for each row, and each column is then folded on its own. A key
// with one version is passed on as it is, as in Java.
package fold

import (
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/merge"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Needs returns the columns that a fold reads besides the key, the system columns and those wanted.
func Needs(rules *meta.MergeRules, wanted []types.Field) []types.Field {
	needed := slices.Clone(rules.Order)
	for _, g := range rules.Groups {
		if g.RemoveOnDelete || slices.ContainsFunc(slices.Concat(g.Order, g.Columns), func(f types.Field) bool { return types.IndexOfID(wanted, f.ID) >= 0 }) {
			needed = append(needed, g.Order...)
		}
	}
	return needed
}

// Ordered returns the layout of a merge that keeps all versions, in the order that a fold needs.
func Ordered(rules *meta.MergeRules, l merge.Layout) merge.Layout {
	l.KeepAll, l.Descending = true, rules.Descending
	for _, f := range rules.Order {
		l.Order = append(l.Order, types.IndexOfID(l.Fields, f.ID))
	}
	return l
}

// Run folds versions that have the layout, which has a Kind, and are in its order. Of the options,
// it follows Columns and DropRetractions.
func Run(schema *meta.Schema, rules *meta.MergeRules, layout merge.Layout, versions merge.Run, opts merge.Options) merge.Run {
	return &folder{Run: versions, opts: opts, engine: newEngine(schema, rules, layout)}
}

type folder struct {
	merge.Run
	*engine
	opts merge.Options
	// held is the result so far for the last key, since the next batch may have more versions. So
	// memory does not grow with the versions of one key.
	held   column.Batch
	folded bool // held is not a version but the result of several
}

func (f *folder) Next() (column.Batch, error) {
	b, err := f.Run.Next()
	if err == io.EOF && f.held.Rows > 0 { //nolint:errorlint // a failure may wrap io.EOF
		b, f.held = f.held, column.Batch{}
		return f.finish(b)
	}
	if err != nil || b.Rows == 0 {
		return column.Batch{}, err
	}
	if f.held.Rows > 0 {
		b = column.CopyBatch([]column.Batch{f.held, b}, []column.Span{{Len: 1}, {Source: 1, Len: int32(b.Rows)}})
	}
	if b, err = f.reduce(b); err != nil {
		return column.Batch{}, err
	}
	f.held = b.Slice(b.Rows-1, b.Rows)
	return f.finish(b.Slice(0, b.Rows-1))
}

// reduce returns a row for each key. Only the keys with several versions are taken apart.
func (f *folder) reduce(b column.Batch) (column.Batch, error) {
	keys := merge.KeysOf(f.layout.Fields, f.layout.Key, b)
	var repeated, out []column.Span
	var v versions
	for from, to := 0, 0; from < b.Rows; from = to {
		for to = from + 1; to < b.Rows && keys.Compare(from, keys, to) == 0; {
			to++
		}
		if to-from == 1 {
			out, f.folded = column.AppendSpan(out, column.Span{Row: int32(from), Len: 1}), from == 0 && f.folded
			continue
		}
		v.resumes, f.folded = v.resumes || from == 0 && f.folded, true
		out = column.AppendSpan(out, column.Span{Source: 1, Row: int32(len(v.ends)), Len: 1})
		repeated = column.AppendSpan(repeated, column.Span{Row: int32(from), Len: int32(to - from)})
		v.Rows += to - from
		v.ends = append(v.ends, v.Rows)
	}
	if len(v.ends) == 0 {
		return b, nil
	}
	v.Batch = column.GatherBatch([]column.Batch{b}, repeated)
	results, err := f.fold(v)
	if err != nil {
		return column.Batch{}, err
	}
	return column.GatherBatch([]column.Batch{b, results}, out), nil
}

func (f *folder) finish(b column.Batch) (column.Batch, error) {
	kinds := column.Values[int8](b.Columns[f.layout.Kind].Data())
	if f.opts.DropRetractions && merge.CountRetractions(kinds) > 0 {
		keep := make([]byte, (b.Rows+7)/8)
		for row, kind := range kinds {
			if !merge.IsRetraction(kind) {
				keep[row/8] |= 1 << (row % 8)
			}
		}
		b = b.Filter(keep)
	}
	if err := f.checkNotNull(b); err != nil {
		return column.Batch{}, err
	}
	if f.opts.Columns != nil {
		b = b.Select(f.opts.Columns)
	}
	return b, nil
}

// versions is several versions of each of some keys, oldest first.
type versions struct {
	column.Batch
	ends    []int // of each key's rows
	resumes bool  // the first row is the result that the last fold ended with
}

// pick returns the given rows of a column, where -1 is NULL.
func pick(t types.Type, values arrow.Array, rows []int32) arrow.Array {
	t.NotNull = false
	spans := make([]column.Span, 0, len(rows))
	for _, row := range rows {
		if row < 0 {
			spans = append(spans, column.Span{Source: 1, Len: 1})
		} else {
			spans = column.AppendSpan(spans, column.Span{Row: row, Len: 1})
		}
	}
	return column.Gather([]arrow.Array{values, column.Repeat(t, types.Value{}, 1)}, spans)
}
