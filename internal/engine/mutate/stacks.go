package mutate

import (
	"context"
	"iter"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"golang.org/x/sync/errgroup"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/engine/read"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/expr"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// stack is the files of some rows of a table without a key, and those of the rows that are to change.
type stack struct {
	plan.Stack
	partition []byte
	bucket    int32
	deletion  plan.Deletion
	touched   *roaring.Bitmap // by position
}

func (s *stack) rows() int64       { return s.Anchor().Rows }
func (s *stack) firstRowID() int64 { return s.Anchor().FirstRowID.Value }
func (s *stack) count() int64      { return int64(s.touched.GetCardinality()) }

// stacksOf returns the stacks that may hold the requested rows: with data evolution, by row id.
func stacksOf(ctx context.Context, v *gate.View, req plan.Request) (all []*stack, err error) {
	for split, err := range plan.Splits(ctx, v, req) {
		if err != nil {
			return nil, err
		}
		stacks, err := plan.Stacks(v, split.Files)
		if err != nil {
			return nil, err
		}
		for _, s := range stacks {
			if s.Anchor().Rows > math.MaxUint32 {
				return nil, errs.New(errs.Unsupported, "changing rows of %s, which has more than 2^32, is not supported", s.Anchor().Name)
			}
			all = append(all, &stack{s, split.Partition, split.Bucket, split.Deletions[s.Anchor().Name], roaring.New()})
		}
	}
	return all, nil
}

func readStacks(ctx context.Context, v *gate.View, req read.Request, stacks ...*stack) iter.Seq2[column.Batch, error] {
	return read.Batches(ctx, v, func(yield func(plan.Split, error) bool) {
		for _, s := range stacks {
			split := plan.Split{Partition: s.partition, Bucket: s.bucket, Files: s.Stack}
			if s.deletion.Path != "" {
				split.Deletions = map[string]plan.Deletion{s.Anchor().Name: s.deletion}
			}
			if !yield(split, nil) {
				return
			}
		}
	}, req)
}

// find returns the stacks that have rows which pass the filter, and the number of those rows.
func (r *run) find(ctx context.Context, filter *expr.Predicate) (stacks []*stack, rows int64, err error) {
	if stacks, err = stacksOf(ctx, r.permit.View, plan.Request{Snapshot: r.base, Filter: filter}); err != nil {
		return nil, 0, err
	}
	req := r.reading([]types.Field{meta.PositionField}, filter)
	limit := column.Workers(r.Memory)
	req.Memory = r.Memory / int64(limit)
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(limit)
	for _, s := range stacks {
		workers.Go(func() error {
			for b, err := range readStacks(ctx, r.permit.View, req, s) {
				if err != nil {
					return err
				}
				s.touch(column.Values[int64](b.Columns[0].Data()), 0)
			}
			return nil
		})
	}
	if err := workers.Wait(); err != nil {
		return nil, 0, err
	}
	stacks, rows = onlyTouched(stacks)
	return stacks, rows, nil
}

// touch marks the rows at the given numbers, which count from first.
func (s *stack) touch(numbers []int64, first int64) {
	for len(numbers) > 0 {
		n := 1
		for n < len(numbers) && numbers[n] == numbers[0]+int64(n) {
			n++
		}
		if from := numbers[0] - first; n == 1 {
			s.touched.Add(uint32(from))
		} else {
			s.touched.AddRange(uint64(from), uint64(from)+uint64(n))
		}
		numbers = numbers[n:]
	}
}

func onlyTouched(stacks []*stack) (touched []*stack, rows int64) {
	for _, s := range stacks {
		if n := s.count(); n > 0 {
			touched, rows = append(touched, s), rows+n
		}
	}
	return touched, rows
}

// remove takes a stack's files out of the table.
func (r *run) remove(s *stack) {
	for _, f := range s.Stack {
		r.changes.Deleted = append(r.changes.Deleted, manifest.Entry{Partition: s.partition, Bucket: s.bucket, File: *f})
	}
}

// guard has the commit check that the touched rows are still there, and that the files which hold
// the given columns of their stacks are the same. A name tells a file, which never changes.
func (r *run) guard(stacks []*stack, columns []int) {
	r.checks = append(r.checks, func(ctx context.Context, v *gate.View, latest *meta.Snapshot) error {
		req := plan.Request{Snapshot: latest, Partitions: [][]byte{}}
		for _, s := range stacks {
			req.Partitions = append(req.Partitions, s.partition)
		}
		live, err := stacksOf(ctx, v, req)
		if err != nil {
			return err
		}
		byAnchor := make(map[string]*stack, len(live))
		for _, s := range live {
			byAnchor[s.Anchor().Name] = s
		}
		for _, s := range stacks {
			if err := s.compare(ctx, v, byAnchor[s.Anchor().Name], columns); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *stack) compare(ctx context.Context, v *gate.View, now *stack, columns []int) error {
	name := s.Anchor().Name
	if now == nil {
		return errs.New(errs.Conflict, "another commit compacted or removed %s", name)
	}
	if same, err := s.sameColumns(ctx, v, now, columns); err != nil {
		return err
	} else if !same {
		return errs.New(errs.Conflict, "another commit wrote a column of the rows in %s", name)
	}
	if now.deletion == s.deletion {
		return nil
	}
	deleted, err := now.deletion.Load(ctx, v, s.rows())
	if err == nil && deleted.Intersects(s.touched) {
		return errs.New(errs.Conflict, "another commit deleted rows of %s", name)
	}
	return err
}

func (s *stack) sameColumns(ctx context.Context, v *gate.View, now *stack, columns []int) (bool, error) {
	if slices.EqualFunc(s.Stack, now.Stack, func(a, b *manifest.File) bool { return a.Name == b.Name }) {
		return true, nil
	}
	if slices.Contains(columns, meta.UpdatedField.ID) { // every file has a say in it
		return false, nil
	}
	before, err := s.holders(ctx, v, columns)
	if err != nil {
		return false, err
	}
	after, err := now.holders(ctx, v, columns)
	return slices.Equal(before, after), err
}

// holders returns the name of the file that has each column's values, or "" if none does.
func (s *stack) holders(ctx context.Context, v *gate.View, columns []int) ([]string, error) {
	holdings, err := s.Holdings(ctx, v)
	names := make([]string, len(columns))
	for i, id := range columns {
		if h, held := holdings[id]; held {
			names[i] = s.Stack[h.File].Name
		}
	}
	return names, err
}

func idsOf(fields []types.Field) []int {
	ids := make([]int, len(fields))
	for i, f := range fields {
		ids[i] = f.ID
	}
	return ids
}
