package fold

import (
	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/merge"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// LoneRetractions folds each retraction among the results of an aggregation as a key's only version,
// which a read does not and a lift does. So what it takes back is not lost with it.
func LoneRetractions(schema *meta.Schema, rules *meta.MergeRules, layout merge.Layout, b column.Batch) (column.Batch, error) {
	var lone, out []column.Span
	var v versions
	for row, kind := range column.Values[int8](b.Columns[layout.Kind].Data()) {
		span := column.Span{Row: int32(row), Len: 1}
		if merge.IsRetraction(kind) {
			lone, span = column.AppendSpan(lone, span), column.Span{Source: 1, Row: int32(len(v.ends)), Len: 1}
			v.ends = append(v.ends, len(v.ends)+1)
		}
		out = column.AppendSpan(out, span)
	}
	if len(lone) == 0 {
		return b, nil
	}
	v.Batch = column.GatherBatch([]column.Batch{b}, lone)
	e := newEngine(schema, rules, layout)
	results, err := e.fold(v)
	if err != nil {
		return column.Batch{}, err
	}
	return column.GatherBatch([]column.Batch{b, results}, out), e.checkNotNull(results)
}
