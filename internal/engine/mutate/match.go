package mutate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/conform"
	"github.com/tarnlake/tarn/internal/engine/merge"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/expr"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/text"
)

// matches is what the join of an input with one snapshot found.
type matches struct {
	*run
	in     *input
	filter *expr.Predicate
	stacks []*stack // all that were searched, by row id

	touched []*stack
	matched int64
	values  *merge.Sorter // the written columns, by the row id that follows them

	inserts    *merge.Sorter // in the input's order; nil unless rows may be inserted
	absentKeys *merge.Sorter

	unmatched, repeated fault
	partitions          map[*stack][]types.Value
}

func (r *run) match(ctx context.Context, in *input, insert bool) (m *matches, err error) {
	m = &matches{run: r, in: in, partitions: map[*stack][]types.Value{}}
	if m.filter, err = r.bind(in.filter()); err != nil {
		return nil, err
	}
	if m.stacks, err = stacksOf(ctx, r.permit.View, plan.Request{Snapshot: r.base, Filter: m.filter}); err != nil {
		return nil, err
	}
	written := in.written(r.permit.Schema)
	m.values = merge.NewSorter(append(slices.Clip(written), meta.RowIDField), []int{len(written)}, r.Memory/4, r.spill)
	if insert {
		m.inserts = merge.NewSorter(in.fields, []int{len(in.given)}, r.Memory/8, r.spill)
		m.absentKeys = merge.NewSorter(in.key, nil, r.Memory/16, r.spill)
	}
	if err := m.join(ctx, positions(in.given, written)); err != nil {
		return nil, err
	}
	m.touched, m.matched = onlyTouched(m.stacks)
	if err := m.validate(); err != nil {
		return nil, err
	}
	return m, refuseIndexed(ctx, r.permit.View, r.base, m.touched, written)
}

func (m *matches) join(ctx context.Context, written []int) error {
	key := positions(m.in.given, m.in.key)
	unmatched := func(b column.Batch) error {
		if m.unmatched.add(m.in, b); m.inserts == nil {
			return nil
		}
		return m.inserts.Add(ctx, b)
	}
	j := &join{
		key: m.in.key,
		matched: func(b column.Batch, rowIDs []int64) error {
			if err := m.touch(b, rowIDs); err != nil {
				return err
			}
			return m.values.Add(ctx, with(b.Select(written), int64s(rowIDs)))
		},
		absent: func(b column.Batch) error {
			if err := unmatched(b); err != nil || m.inserts == nil {
				return err
			}
			return m.absentKeys.Add(ctx, b.Select(key))
		},
		repeated: func(b column.Batch) error {
			m.repeated.add(m.in, b)
			return nil
		},
	}
	if err := m.sortKeys(ctx, m.permit.View, j, m.stacks, m.filter); err != nil {
		return err
	}
	if err := j.run(ctx, m.in.keyed, m.in.fields); err != nil {
		return err
	}
	keyless, err := m.in.keyless.Sorted(ctx)
	if err != nil {
		return err
	}
	return merge.Each(ctx, keyless, unmatched)
}

// stackOf returns nil if the row is in none of the stacks that were searched.
func (m *matches) stackOf(rowID int64) *stack {
	i := sort.Search(len(m.stacks), func(i int) bool { return m.stacks[i].firstRowID() > rowID }) - 1
	if i < 0 || rowID >= m.stacks[i].firstRowID()+m.stacks[i].rows() {
		return nil
	}
	return m.stacks[i]
}

func (m *matches) touch(b column.Batch, rowIDs []int64) error {
	var partitioning [][2]int // a column's position in the input, and in a partition
	for i, f := range m.permit.Schema.PartitionFields() {
		if at := types.IndexOf(m.in.given, f.Name); at >= 0 {
			partitioning = append(partitioning, [2]int{at, i})
		}
	}
	for from, to := 0, 0; from < len(rowIDs); from = to {
		s := m.stackOf(rowIDs[from])
		if s == nil {
			return errs.New(errs.Corrupt, "row id %d lies outside the range of its file", rowIDs[from])
		}
		first, end := s.firstRowID(), s.firstRowID()+s.rows()
		for to < len(rowIDs) && rowIDs[to] >= first && rowIDs[to] < end {
			to++
		}
		s.touch(rowIDs[from:to], first)
		for _, at := range partitioning {
			if err := m.checkPartition(s, at[1], b, at[0], from, to); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkPartition holds some rows of the input to the value of one partition column of their stack.
func (m *matches) checkPartition(s *stack, part int, b column.Batch, at, from, to int) (err error) {
	if m.partitions[s] == nil {
		if m.partitions[s], err = binrow.Decode(nil, m.permit.Schema.PartitionFields(), s.partition); err != nil {
			return errs.New(errs.Corrupt, "read the partition of %s: %w", s.Anchor().Name, err)
		}
	}
	f, want := m.in.given[at], m.partitions[s][part]
	for row := from; row < to; row++ {
		if got := types.ValueAt(b.Columns[at], row); types.Compare(got, want) != 0 {
			cause := fmt.Errorf("the matching row has %q, and a merge cannot move it to another partition", textOf(f, want))
			return conform.InColumn(f.Name, conform.NewValueError(int(ordinals(b)[row]), textOf(f, got), cause))
		}
	}
	return nil
}

func (m *matches) validate() error {
	switch {
	case m.repeated.rows > 0:
		return m.repeated.error(m.in, errors.New("duplicate key: an earlier row of the input has it too"))
	case m.unmatched.rows == 0:
		return nil
	case m.inserts == nil:
		return m.unmatched.error(m.in, ErrUnmatched)
	}
	for _, f := range m.permit.Schema.Fields {
		if f.Type.NotNull && types.IndexOf(m.in.given, f.Name) < 0 {
			return m.unmatched.error(m.in, fmt.Errorf("the row cannot be inserted without the column %q, which is NOT NULL", f.Name))
		}
	}
	return nil
}

// ErrUnmatched is the cause for a row of the input that was not to be inserted.
var ErrUnmatched = errors.New("unmatched key: no row of the table has it")

// fault counts rows of the input, and remembers the earliest.
type fault struct {
	rows    int64
	ordinal int64
	key     string
}

func ordinals(b column.Batch) []int64 {
	return column.Values[int64](b.Columns[len(b.Columns)-1].Data())
}

func (f *fault) add(in *input, b column.Batch) {
	numbers := ordinals(b)
	if least := slices.Min(numbers); f.rows == 0 || least < f.ordinal {
		parts := make([]string, len(in.key))
		for i, at := range positions(in.given, in.key) {
			parts[i] = textOf(in.key[i], types.ValueAt(b.Columns[at], slices.Index(numbers, least)))
		}
		f.ordinal, f.key = least, strings.Join(parts, ", ")
	}
	f.rows += int64(b.Rows)
}

func (f *fault) error(in *input, cause error) error {
	if f.rows > 1 {
		cause = fmt.Errorf("%w (the first of %d such rows)", cause, f.rows)
	}
	return conform.InColumn(strings.Join(types.Names(in.key), ", "), conform.NewValueError(int(f.ordinal), f.key, cause))
}

func textOf(f types.Field, v types.Value) string {
	if v.IsNull() {
		return "NULL"
	}
	return string(text.Append(nil, f.Type, v))
}
