package changes

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// byValue is for rows that have no identity: those that came, less those that went, as multisets.
func (f *feed) byValue(ctx context.Context, states pair[[]plan.Split]) error {
	files := differing(states)
	if written, ok, err := f.written(ctx, files); err != nil {
		return err
	} else if ok {
		files = unshared(written)
	}
	for _, partition := range grouped(files, func(f file) string { return string(f.partition) }) {
		if err := f.appendedPartition(ctx, partition); err != nil {
			return err
		}
	}
	return nil
}

func (f *feed) appendedPartition(ctx context.Context, files pair[[]file]) error {
	splits, rows, err := f.number(ctx, files)
	if err != nil {
		return err
	}
	if !rows[before].IsEmpty() && !rows[after].IsEmpty() {
		if rows, err = f.cancel(ctx, splits, rows); err != nil {
			return err
		}
	}
	for side := range rows {
		if err := f.emitAll(side, f.fetch(ctx, splits[side], rows[side], f.columns)); err != nil {
			return err
		}
	}
	return nil
}

// number gives the rows ids for the time being, by which they can be fetched, and returns those
// that the other state does not have in the same file.
func (f *feed) number(ctx context.Context, files pair[[]file]) (splits pair[[]plan.Split], rows pair[*rowSet], err error) {
	rows = pair[*rowSet]{new(rowSet), new(rowSet)}
	var first int64
	for _, states := range grouped(files, func(f file) identity { return f.whole().identity() }) {
		for side := range states {
			for _, file := range states[side] {
				if len(states[1-side]) == 0 {
					rows[side].addRange(first, file.Rows)
				} else if toggled, err := f.toggled(ctx, file, states[1-side][0]); err != nil {
					return splits, rows, err
				} else if hidden, err := file.deletion.Load(ctx, f.view, file.Rows); err != nil {
					return splits, rows, err
				} else {
					toggled.AndNot(hidden)
					rows[side].addPositions(first, toggled)
				}
				file.File = new(*file.File)
				file.FirstRowID, first = manifest.Some(first), first+file.Rows
				splits[side] = append(splits[side], splitOf(file))
			}
		}
	}
	return splits, rows, nil
}

func (f *feed) fetch(ctx context.Context, splits []plan.Split, rows *rowSet, columns []types.Field) batches {
	return func(yield func(column.Batch, error) bool) {
		req := f.request(columns)
		for req.RowIDs = range rows.portions(0) {
			for b, err := range f.read(ctx, splits, req) {
				if !yield(b, err) || err != nil {
					return
				}
			}
		}
	}
}

// digestFields hold the first 128 bits of the SHA-256 of a row's values.
var digestFields = []types.Field{{ID: 0, Type: meta.RowIDField.Type}, {ID: 1, Type: meta.RowIDField.Type}}

// cancel returns the rows that are left when equal ones are struck from both sides. It sorts digests,
// so wide rows spill no more than narrow ones.
func (f *feed) cancel(ctx context.Context, splits pair[[]plan.Split], rows pair[*rowSet]) (pair[*rowSet], error) {
	var digests pair[batches]
	for side := range rows {
		digests[side] = func(yield func(column.Batch, error) bool) {
			for b, err := range f.fetch(ctx, splits[side], rows[side], slices.Concat(rowID, f.Schema.Fields)) {
				if err == nil {
					b = digest(b)
				}
				if !yield(b, err) {
					return
				}
			}
		}
	}
	left := pair[*rowSet]{new(rowSet), new(rowSet)}
	return left, f.sortAndJoin(ctx, newComparison(rowID, digestFields, nil), digests, func(b column.Batch, kinds []kind) error {
		for row, id := range column.Values[uint64](b.Columns[0].Data()) {
			left[slices.Index(unmatched[:], kinds[row])].Add(id)
		}
		return nil
	})
}

// digest keeps a batch's first column, and replaces the others by digestFields.
func digest(b column.Batch) column.Batch {
	encode := column.Batch{Columns: b.Columns[1:]}.Encoder()
	high, low := make([]uint64, b.Rows), make([]uint64, b.Rows)
	var text []byte
	for row := range b.Rows {
		text = encode(text[:0], row)
		sum := sha256.Sum256(text)
		high[row], low[row] = binary.BigEndian.Uint64(sum[:]), binary.BigEndian.Uint64(sum[8:])
	}
	return column.Batch{Rows: b.Rows, Columns: []arrow.Array{
		b.Columns[0], column.FromValues(arrow.PrimitiveTypes.Int64, high), column.FromValues(arrow.PrimitiveTypes.Int64, low),
	}}
}
