// Package probe finds the rows of sorted files that have one of some keys, by reading only their key
// columns, and of those only the pages that can hold a key.
package probe

import (
	"context"
	"iter"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/expr"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Source yields, in key order, at least the rows that pass a filter, which may be nil. The key's
// columns come first, and no batch is empty.
type Source func(*expr.Predicate) iter.Seq2[column.Batch, error]

const (
	// Where a file has fewer rows than this for each key, listing the keys would spare few pages.
	sparse = 2 << 10
	// bytesPerListedKey is a generous bound on what a key takes in a filter.
	bytesPerListedKey = 2 << 10
)

// Keys are the keys to look for, which may repeat. They serve one goroutine.
type Keys struct {
	fields []types.Field
	ranges []binrow.Range
	memory int64
	source Source

	tried  bool
	held   []column.Batch // all of them, if they fit the memory
	count  int64          // of held
	listed *expr.Predicate
}

// New returns the keys of a source, all of which lie in the ranges. It reads nothing yet.
func New(fields []types.Field, ranges []binrow.Range, memory int64, source Source) *Keys {
	return &Keys{fields: fields, ranges: ranges, memory: memory, source: source}
}

// All yields the keys.
func (k *Keys) All() iter.Seq2[column.Batch, error] { return k.within(binrow.Range{}) }

// within yields at least the keys in a range.
func (k *Keys) within(r binrow.Range) iter.Seq2[column.Batch, error] {
	if k.held == nil {
		return k.source(k.spanning(r))
	}
	return func(yield func(column.Batch, error) bool) {
		for _, b := range k.held {
			if !yield(b, nil) {
				return
			}
		}
	}
}

func (k *Keys) hold() error {
	k.tried = true
	var held []column.Batch
	var bytes, count int64
	for b, err := range k.source(nil) {
		if bytes += b.Bytes(); err != nil || bytes > k.memory {
			return err
		}
		held, count = append(held, b), count+int64(b.Rows)
	}
	k.held, k.count = held, count
	return nil
}

// Find returns the positions of the rows that have one of the keys, in a file of so many rows. The
// file's batches have the position after the key. Its range may be the zero Range, for unknown.
func (k *Keys) Find(ctx context.Context, within binrow.Range, rows int64, file Source) (*roaring.Bitmap, error) {
	found := roaring.New()
	near := slices.DeleteFunc(slices.Clone(k.ranges), func(r binrow.Range) bool { return within.Min != nil && !r.Overlaps(within) })
	if len(near) == 0 {
		return found, nil
	}
	if !k.tried {
		if err := k.hold(); err != nil {
			return nil, err
		}
	}
	filter, possible := k.narrow(near, within, rows)
	if !possible {
		return found, nil
	}
	next, stop := iter.Pull2(k.within(within))
	defer stop()
	wanted, err, more := next()
	var hits []uint32
	at := 0
	for b, readErr := range file(filter) {
		if readErr != nil {
			return nil, readErr
		}
		positions := column.Values[int64](b.Columns[len(k.fields)].Data())
		hits = hits[:0]
		for row := 0; row < b.Rows && more && err == nil; {
			for order := comparerOf(k.fields, wanted, b); row < b.Rows && at < wanted.Rows; {
				switch c := order(at, row); {
				case c < 0:
					at = seek(at+1, wanted.Rows, func(i int) bool { return order(i, row) < 0 })
				case c > 0:
					row = seek(row+1, b.Rows, func(i int) bool { return order(at, i) > 0 })
				default:
					hits, row, at = append(hits, uint32(positions[row])), row+1, at+1
				}
			}
			if at == wanted.Rows {
				wanted, err, more = next()
				at = 0
			}
		}
		if found.AddMany(hits); err != nil || !more {
			break
		}
	}
	if err != nil {
		return nil, err
	}
	return found, ctx.Err()
}

func (k *Keys) spanning(r binrow.Range) *expr.Predicate {
	if r.Min == nil {
		return nil
	}
	return expr.Spanning(k.fields, [][2][]types.Value{{r.Min, r.Max}})
}

// narrow returns what spares the pages of a file that have none of the keys, and whether any may have one.
func (k *Keys) narrow(near []binrow.Range, within binrow.Range, rows int64) (filter *expr.Predicate, possible bool) {
	if k.held != nil && within.Min != nil && !k.holdsOneIn(within) {
		return nil, false
	}
	if k.held != nil && k.count <= rows/sparse && k.count <= k.memory/bytesPerListedKey {
		return k.list(), true
	}
	span := near[0]
	for _, r := range near {
		span.Min = slices.MinFunc([][]types.Value{span.Min, r.Min}, binrow.CompareKeys)
		span.Max = slices.MaxFunc([][]types.Value{span.Max, r.Max}, binrow.CompareKeys)
	}
	return k.spanning(span), true
}

func (k *Keys) holdsOneIn(r binrow.Range) bool {
	compare := func(b column.Batch, row int, key []types.Value) (order int) {
		for c := 0; c < len(key) && order == 0; c++ {
			order = types.Compare(types.ValueAt(b.Columns[c], row), key[c])
		}
		return order
	}
	for _, b := range k.held {
		if row := seek(0, b.Rows, func(i int) bool { return compare(b, i, r.Min) < 0 }); row < b.Rows {
			return compare(b, row, r.Max) <= 0
		}
	}
	return false
}

func (k *Keys) list() *expr.Predicate {
	if k.listed == nil {
		values := make([][]types.Value, len(k.fields))
		for _, s := range k.held {
			for c := range values {
				for row := range s.Rows {
					values[c] = append(values[c], types.ValueAt(s.Columns[c], row))
				}
			}
		}
		k.listed = expr.Among(k.fields, values)
	}
	return k.listed
}
