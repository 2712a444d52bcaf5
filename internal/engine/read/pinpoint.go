package read

import (
	"slices"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/merge"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// listsKeys reports whether the filter allows each column of a primary key only listed values.
func (r Request) listsKeys() bool {
	return r.Filter != nil && r.Schema.Keyed() && !slices.ContainsFunc(r.Schema.KeyFields(), func(f types.Field) bool {
		_, listed := r.Filter.Values(f.ID)
		return !listed
	})
}

// pinpoint reads the key ahead of the other columns, and narrows the selection to the rows that have
// a wanted one. Most files of a bucket have none, and so cost one page for each key.
func (r *stackRun) pinpoint() error {
	key := r.Schema.KeyFields()
	scan := &stackScan{splitReader: r.splitReader, kind: merge.None}
	scan.filter = r.filter.Restrict(func(id int) bool { return types.IndexOfID(key, id) >= 0 })
	if scan.columns.add(key...); len(r.columns) <= len(key) || len(r.selected) == 0 {
		return nil
	}
	scan.output = scan.columns.add(meta.PositionField)
	keys := scan.run(r.ctx, r.stack)
	keys.openStack = &openStack{selected: r.selected, left: slices.Clone(r.selected)}
	if err := keys.resolve(); err != nil {
		return err
	}
	for _, f := range keys.files { // a keyed table has one file to a stack
		stored := f.stored
		*f = *r.files[0]
		f.stored = stored
	}
	r.selected = nil
	return merge.Each(r.ctx, keys, func(b column.Batch) error {
		for _, position := range column.Values[int64](b.Columns[0].Data()) {
			r.selected = appendRange(r.selected, position, position+1)
		}
		return nil
	})
}
