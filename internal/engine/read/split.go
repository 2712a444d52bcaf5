package read

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/fold"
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

func tasksOf(ctx context.Context, splits iter.Seq2[plan.Split, error], divide func(context.Context, plan.Split) ([]task, error)) iter.Seq2[task, error] {
	return func(yield func(task, error) bool) {
		for split, err := range splits {
			var tasks []task
			if err == nil {
				tasks, err = divide(ctx, split)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			for _, t := range tasks {
				if !yield(t, nil) {
					return
				}
			}
		}
	}
}

func (r *reader) splitTasks(ctx context.Context, split plan.Split) ([]task, error) {
	fields := r.Schema.PartitionFields()
	values, err := binrow.Decode(nil, fields, split.Partition)
	if err != nil {
		return nil, fmt.Errorf("read a partition's values: %w", err)
	}
	s := &splitReader{reader: r, split: split, partition: map[int]types.Value{}, filter: r.Filter}
	for i, f := range fields {
		s.partition[f.ID] = values[i]
	}
	if s.filter != nil && !slices.ContainsFunc(s.filter.FieldIDs(), func(id int) bool { return !s.partitions(id) }) {
		oneRow := func(id int) arrow.Array { return column.Repeat(s.field(id).Type, s.partition[id], 1) }
		if s.filter.Select(1, oneRow)[0] == 0 {
			return nil, nil
		}
		s.filter = nil
	}

	var tasks []task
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
			tasks = append(tasks, s.alone(stack))
		}
		return tasks, err
	}
	all, err := sections(r.Schema.KeyFields(), split.Files)
	for _, runs := range all {
		if len(runs) > 1 {
			tasks = append(tasks, s.merged(runs))
		} else {
			tasks = append(tasks, s.alone(plan.Stack{runs[0][0].File}))
		}
	}
	return tasks, err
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

func (s *splitReader) partitions(id int) bool {
	_, ok := s.partition[id]
	return ok
}

func (s *splitReader) field(id int) types.Field {
	if i := types.IndexOfID(meta.LineageFields, id); i >= 0 {
		return meta.LineageFields[i]
	}
	return s.Schema.Fields[types.IndexOfID(s.Schema.Fields, id)]
}

// columnSet is the columns that a task loads, each once.
type columnSet []types.Field

// add returns the positions of the fields, adding those that are new.
func (c *columnSet) add(fields ...types.Field) []int {
	positions := make([]int, len(fields))
	highest := -1
	for i := range *c {
		highest = max(highest, (*c)[i].ID)
	}
	for i, f := range fields {
		if positions[i] = i; i >= len(*c) || (*c)[i].ID != f.ID {
			positions[i] = c.place(f, &highest)
		}
	}
	return positions
}

// place is add for one field. Ids mostly ascend, so the highest yet spares a wide table the search.
func (c *columnSet) place(f types.Field, highest *int) int {
	if f.ID > *highest {
		*highest = f.ID
	} else if at := types.IndexOfID(*c, f.ID); at >= 0 {
		return at
	}
	*c = append(*c, f)
	return len(*c) - 1
}

// match returns the bitmap of the rows that pass a filter.
func (c columnSet) match(filter *expr.Predicate, b column.Batch) []byte {
	return filter.Select(b.Rows, func(id int) arrow.Array { return b.Columns[types.IndexOfID(c, id)] })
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
func (s *splitReader) alone(stack plan.Stack) task {
	return func(ctx context.Context, emit func(column.Batch) error) error {
		columns, output := s.wanted()
		scan := &stackScan{splitReader: s, filter: s.filter, output: output, kind: merge.None, readAhead: min(s.budget.merge/4, maxReadAhead)}
		if s.Schema.Keyed() && !s.KeepRetractions && MayRetract(stack[0]) {
			scan.kind = columns.add(meta.KindField)[0]
		}
		anchor := stack.Anchor()
		if d, ok := s.split.Deletions[anchor.Name]; len(columns) == 0 && s.RowIDs == nil && (!ok || d.Cardinality.Valid && !s.KeepDeleted) {
			return emit(column.Batch{Rows: int(anchor.Rows - d.Cardinality.Value)})
		}
		scan.columns = columns
		return merge.Each(ctx, scan.run(ctx, stack), emit)
	}
}

// merged reads overlapping runs. Only conditions on the key go below the merge: one on a value
// could drop the newest version of a row and so revive an older one.
func (s *splitReader) merged(runs section) task {
	return func(ctx context.Context, emit func(column.Batch) error) (err error) {
		columns, output := s.wanted()
		opts := merge.Options{
			Columns: columns.add(columns...), DropRetractions: !s.KeepRetractions, BatchBytes: s.budget.batch,
		}
		key := s.Schema.KeyFields()
		layout := merge.Layout{Key: columns.add(key...), Sequence: merge.None, Kind: merge.None, KeepAll: s.EveryVersion}
		if !s.EveryVersion {
			layout.Sequence = columns.add(meta.SequenceField)[0]
			if columns.add(fold.Needs(s.rules, columns)...); runs.mayRetract() || !s.rules.Plain() {
				layout.Kind = columns.add(meta.KindField)[0]
			}
		}
		layout.Fields = columns

		inKey := func(id int) bool { return s.partitions(id) || types.IndexOfID(key, id) >= 0 }
		scan := &stackScan{splitReader: s, columns: columns, filter: s.filter.Restrict(inKey), kind: merge.None}
		if s.view.Options.IgnoreDelete && s.rules.Engine != meta.Aggregation {
			scan.kind = layout.Kind
		}
		spill := &merge.Spill{Dir: s.TempDir}
		defer func() { err = errors.Join(err, spill.Close()) }()
		rows, err := scan.merge(ctx, runs, layout, opts, spill)
		if err != nil {
			return err
		}
		return merge.Each(ctx, rows, func(b column.Batch) error {
			if s.filter == nil {
				return emit(b.Select(output))
			}
			return emit(b.Select(output).Filter(columns.match(s.filter, b)))
		})
	}
}

// merge returns one row for each key of the runs.
func (s *stackScan) merge(ctx context.Context, runs section, layout merge.Layout, opts merge.Options, spill *merge.Spill) (merge.Run, error) {
	levels, memory, whole := 0, s.budget.merge, merge.Options{BatchBytes: opts.BatchBytes}
	if s.view.Options.Lookup && s.rules.Engine != meta.FirstRow && !s.EveryVersion {
		runs, levels = runs.byLevel()
	}
	inputs, err := s.inputs(ctx, runs)
	switch {
	case err != nil:
		return nil, err
	case levels == len(inputs):
		return lowestLevel(ctx, layout, inputs, opts, memory, spill)
	case levels > 1:
		lifted, err := lowestLevel(ctx, layout, inputs[:levels], whole, memory/2, spill)
		if err != nil {
			return nil, err
		}
		inputs = slices.Replace(inputs, 0, levels, merge.Input{Run: lifted, Bytes: memory / 2})
	}
	if s.rules.Plain() || s.EveryVersion {
		return merge.Bounded(ctx, layout, inputs, opts, memory, spill)
	}
	layout = fold.Ordered(s.rules, layout)
	versions, err := merge.Bounded(ctx, layout, inputs, whole, memory, spill)
	if err != nil {
		return nil, err
	}
	return fold.Run(s.Schema, s.rules, layout, versions, opts), nil
}
