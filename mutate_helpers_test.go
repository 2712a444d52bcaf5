package tarn_test

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// inputOf yields rows of the given columns, in batches of at most size.
func inputOf(columns string, size int, rows ...string) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		schema := types.ArrowSchema(must(types.ParseFields(columns)))
		for chunk := range slices.Chunk(rows, size) {
			b := batchOf(schema, chunk...)
			if !yield(withoutLastColumn(b), nil) {
				return
			}
		}
	}
}

func withoutLastColumn(b arrow.RecordBatch) arrow.RecordBatch {
	n := int(b.NumCols()) - 1
	return array.NewRecordBatch(arrow.NewSchema(b.Schema().Fields()[:n], nil), b.Columns()[:n], b.NumRows())
}

// mergeRows matches by the first of the columns.
func (f fixture) mergeRows(insert bool, columns string, rows ...string) (tarn.Mutation, error) {
	return f.Merge(f.ctx, inputOf(columns, 700, rows...), &tarn.MergeOptions{On: strings.Fields(columns)[:1], Insert: insert})
}

// mergeWithoutLineage passes over the refusal that follows all checks of feature flags.
func (f fixture) mergeWithoutLineage() error {
	_, err := f.mergeRows(false, "id INT, v INT", "1, 1")
	if errors.Is(err, tarn.ErrInvalid) && strings.Contains(err.Error(), "lineage") {
		return nil
	}
	return err
}

func (f fixture) setWhere(column string, value any, sql string) (tarn.Mutation, error) {
	return f.Update(f.ctx, map[string]any{column: value}, tarn.Where(sql))
}

func (f fixture) deleteWhere(sql string) (tarn.Mutation, error) {
	return f.Delete(f.ctx, tarn.Where(sql))
}

// wantMutation takes text such as "snapshot 2: 1 updated, 0 deleted, 0 inserted".
func (f fixture) wantMutation(m tarn.Mutation, want string) {
	f.t.Helper()
	wantEqual(f.t, "the mutation", fmt.Sprintf("snapshot %d: %d updated, %d deleted, %d inserted", m.Snapshot.ID, m.Updated, m.Deleted, m.Inserted), want)
}

// wantRefusal checks that a change fails, and leaves every file as it was.
func (f fixture) wantRefusal(kind error, mentions string, change func() (tarn.Mutation, error)) {
	f.t.Helper()
	before := f.stored()
	wantError(f.t, errorOf(change()), kind, mentions)
	if !maps.Equal(f.stored(), before) {
		f.t.Errorf("the refusal of %q changed the table's files", mentions)
	}
}
