package compact

import (
	"bytes"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/merge"
	"github.com/tarnlake/tarn/internal/engine/read"
	"github.com/tarnlake/tarn/internal/engine/write"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// logged passes the results on, and writes how they differ from the rows that were found. Once they
// end, k.changelog holds the files.
func (k *lookup) logged(ctx context.Context, results batches, log write.Changelog) batches {
	return func(yield func(column.Batch, error) bool) {
		schema := k.view.Schema
		key, columns := schema.KeyFields(), schema.FileFields(true)
		found := k.holders(slices.Concat(k.absorbed, k.below))
		before := follow(k.read(ctx, found, read.Request{Columns: columns, Positions: k.found}), key, columns, columns)
		defer before.stop()
		fresh := follow(k.freshKeys.All(), key, key, columns)
		defer fresh.stop()
		d := k.differ()
		for b, err := range results {
			touched := b
			if err == nil && len(k.fresh) < len(k.files) {
				touched, err = fresh.filter(b, true)
			}
			if err == nil {
				err = before.match(touched, func(after, before column.Batch, at []int32) error {
					return log.Write(ctx, d.changes(before, after, at))
				})
			}
			if !yield(b, err) || err != nil {
				return
			}
		}
		var err error
		if k.changelog, err = log.Finish(); err != nil {
			yield(column.Batch{}, err)
		}
	}
}

// differ turns the rows before and after a lift into changes.
type differ struct {
	firstRow bool
	compared []int // the columns of which an update must change one; nil if it need not
	old, new []byte
}

func (k *lookup) differ() *differ {
	d, o := &differ{firstRow: k.rules.Engine == meta.FirstRow}, k.view.Options.Changelog
	for _, f := range k.view.Schema.Fields {
		if o.Deduplicate && (!slices.Contains(o.Ignored, f.Name) || slices.Contains(k.view.Schema.PrimaryKeys, f.Name)) {
			d.compared = append(d.compared, types.IndexOfID(k.view.Schema.FileFields(true), f.ID))
		}
	}
	return d
}

// changes takes for each row of after its row in before, or -1.
func (d *differ) changes(before, after column.Batch, at []int32) column.Batch {
	const ofAfter, ofBefore = 0, 1
	var spans []column.Span
	var kinds, kindsBefore []int8
	take := func(source, row int32, kind int8) {
		spans, kinds = column.AppendSpan(spans, column.Span{Source: source, Row: row, Len: 1}), append(kinds, kind)
	}
	sources, same := []column.Batch{after}, func(_, _ int32) bool { return false }
	if before.Rows > 0 {
		sources, kindsBefore = append(sources, before), kindsOf(before)
		if d.compared != nil {
			encodeOld, encodeNew := before.Select(d.compared).Encoder(), after.Select(d.compared).Encoder()
			same = func(old, row int32) bool {
				d.old, d.new = encodeOld(d.old[:0], int(old)), encodeNew(d.new[:0], int(row))
				return bytes.Equal(d.old, d.new)
			}
		}
	}
	for i, kind := range kindsOf(after) {
		row, old := int32(i), at[i]
		switch was, is := old >= 0 && !merge.IsRetraction(kindsBefore[old]), !merge.IsRetraction(kind); {
		case is && !was:
			take(ofAfter, row, merge.Insert)
		case !was, d.firstRow:
		case !is:
			take(ofBefore, old, merge.Delete)
		case !same(old, row):
			take(ofBefore, old, merge.UpdateBefore)
			take(ofAfter, row, merge.UpdateAfter)
		}
	}
	if len(kinds) == 0 {
		return column.Batch{}
	}
	changes := column.GatherBatch(sources, spans)
	changes.Columns = slices.Clone(changes.Columns)
	changes.Columns[kindColumn] = column.FromValues(arrow.PrimitiveTypes.Int8, kinds)
	return changes
}
