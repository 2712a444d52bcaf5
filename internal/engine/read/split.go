package read

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/merge"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/expr"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

type reader struct {
	Request
	view   *gate.View
	budget budget
	rules  *meta.MergeRules // of a keyed table, once a split needs them
	byKey  bool             // the filter lists the wanted keys
}

// splitReader is a reader's work on one split.
type splitReader struct {
	*reader
	split     plan.Split
	partition map[int]types.Value // by field id
	filter    *expr.Predicate     // nil if the partition settles it
}

func (r *reader) splitJobs(ctx context.Context, split plan.Split) ([]job, error) {
	fields := r.Schema.PartitionFields()
	values, err := binrow.Decode(nil, fields, split.Partition)
	if err != nil {
		return nil, fmt.Errorf("read a partition's values: %w", err)
	}
	s := &splitReader{reader: r, split: split, partition: map[int]types.Value{}, filter: r.Filter}
	for i, f := range fields {
		s.partition[f.ID] = values[i]
	}
	if s.filter != nil && !slices.ContainsFunc(s.filter.FieldIDs(), func(id int) bool { return !s.partitionedBy(id) }) {
		oneRow := func(id int) arrow.Array { return column.Repeat(s.field(id).Type, s.partition[id], 1) }
		if s.filter.Select(1, oneRow)[0] == 0 {
			return nil, nil
		}
		s.filter = nil
	}

	var jobs []job
	if r.rules == nil && r.Schema.Keyed() {
		if r.rules, err = r.Schema.MergeRules(); err != nil {
			return nil, err
		}
	}
	unmerged := !r.Schema.Keyed()
	if !unmerged && r.AnyOrder {
		if unmerged, err = LookedUp(ctx, r.view, split); err != nil {
			return nil, err
		}
	}
	if unmerged {
		stacks, err := plan.Stacks(r.view, split.Files)
		for _, stack := range stacks {
			jobs = append(jobs, s.alone(ctx, stack))
		}
		return jobs, err
	}
	all, err := sections(r.Schema.KeyFields(), split.Files)
	for _, runs := range all {
		if len(runs) > 1 {
			jobs = append(jobs, s.merged(ctx, runs))
		} else {
			jobs = append(jobs, s.alone(ctx, plan.Stack{runs[0][0].File}))
		}
	}
	return jobs, err
}

// LookedUp reports whether lookups have left each key of a keyed split one live row, so that its
// files need no merge.
func LookedUp(ctx context.Context, v *gate.View, split plan.Split) (bool, error) {
	if !v.Options.DeletionVectors && v.Options.MergeEngine != meta.FirstRow ||
		slices.ContainsFunc(split.Files, func(f *manifest.File) bool { return f.Level == 0 }) {
		return false, nil
	}
	unmarked, err := plan.FindUnmarked(ctx, v, split.Files, split.Deletions)
	return !unmarked.Any(), err
}

func (s *splitReader) partitionedBy(id int) bool {
	_, ok := s.partition[id]
	return ok
}

func (s *splitReader) field(id int) types.Field {
	if i := types.IndexOfID(meta.LineageFields, id); i >= 0 {
		return meta.LineageFields[i]
	}
	return s.Schema.Fields[types.IndexOfID(s.Schema.Fields, id)]
}

// wanted returns the columns that the output and the filter need, and the output's positions.
func (s *splitReader) wanted() (columns columnSet, output []int) {
	output = columns.add(s.Columns...)
	for _, id := range s.filter.FieldIDs() {
		columns.add(s.field(id))
	}
	return columns, output
}

// alone reads rows that have no other version, so the whole filter can go into their files.
func (s *splitReader) alone(ctx context.Context, stack plan.Stack) job {
	columns, output := s.wanted()
	scan := &stackScan{splitReader: s, filter: s.filter, output: output, kind: merge.None}
	if s.Schema.Keyed() && !s.KeepRetractions && stack[0].MayRetract() {
		scan.kind = columns.add(meta.KindField)[0]
	}
	anchor := stack.Anchor()
	if d, ok := s.split.Deletions[anchor.Name]; len(columns) == 0 && s.RowIDs == nil && (!ok || d.Cardinality.Valid && !s.KeepDeleted) {
		return single(func(_ context.Context, emit func(column.Batch) error) error {
			return emit(column.Batch{Rows: int(anchor.Rows - d.Cardinality.Value)})
		})
	}
	scan.columns = columns
	run := scan.run(ctx, stack)
	// With one stack open at a time, there is room for larger requests and batches.
	run.readAhead = min(s.budget.merge/4, maxReadAhead)
	run.batchBytes = max(s.budget.batch, min(s.budget.part/4, 2<<20), min(int64(len(columns))*column.BytesPerArray, s.budget.merge/4))
	return job{run.openBytes(), func() ([]step[task], error) {
		parts, err := run.parts(s.budget.fetch)
		steps := make([]step[task], len(parts))
		for i, part := range parts {
			steps[i] = then(part, func(run *stackRun) task {
				return func(ctx context.Context, emit func(column.Batch) error) error { return merge.Each(ctx, run, emit) }
			})
		}
		return steps, err
	}}
}
