package read

import (
	"context"
	"errors"
	"slices"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/fold"
	"github.com/tarnlake/tarn/internal/engine/merge"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// sectionScan reads overlapping runs. Only conditions on the key go below the merge: one on a value
// could drop the newest version of a row and so revive an older one.
type sectionScan struct {
	*stackScan
	runs   section
	levels int // how many of the runs are whole levels, of which only the lowest counts for a key
	layout merge.Layout
	opts   merge.Options
	result []int // positions among the columns
}

// merged returns the job of a section. Small files are fetched before its turn.
func (s *splitReader) merged(ctx context.Context, runs section) job {
	var bytes int64
	for _, f := range slices.Concat(runs...) {
		bytes += 2 * (f.Size + int64(len(s.Columns))*bytesPerIdleColumn)
	}
	if bytes > s.budget.fetch/2 {
		return single(func(ctx context.Context, emit func(column.Batch) error) error {
			scan := s.sectionScan(runs)
			inputs, err := scan.inputs(ctx, scan.runs, false)
			if err != nil {
				return err
			}
			return scan.read(ctx, inputs, emit)
		})
	}
	return job{bytes, func() ([]step[task], error) {
		scan := s.sectionScan(runs)
		inputs, err := scan.inputs(ctx, scan.runs, true)
		read := ready[task](func(ctx context.Context, emit func(column.Batch) error) error { return scan.read(ctx, inputs, emit) })
		read.bytes = bytes
		return []step[task]{read}, err
	}}
}

func (s *splitReader) sectionScan(runs section) *sectionScan {
	columns, output := s.wanted()
	opts := merge.Options{Columns: columns.add(columns...), DropRetractions: !s.KeepRetractions, BatchBytes: s.budget.batch}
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
	files := &stackScan{splitReader: s, columns: columns, filter: s.filter.Restrict(inKey), kind: merge.None}
	if s.view.Options.IgnoreDelete && s.rules.Engine != meta.Aggregation {
		files.kind = layout.Kind
	}
	scan := &sectionScan{stackScan: files, runs: runs, layout: layout, opts: opts, result: output}
	if s.view.Options.Lookup && s.rules.Engine != meta.FirstRow && !s.EveryVersion {
		scan.runs, scan.levels = runs.byLevel()
	}
	return scan
}

func (s *sectionScan) read(ctx context.Context, inputs []input, emit func(column.Batch) error) (err error) {
	spill, crew := &merge.Spill{Dir: s.TempDir}, newCrew()
	defer func() { err = errors.Join(err, spill.Close()) }()
	defer crew.dismiss()
	rows, err := s.merge(ctx, inputs, crew, spill)
	if err != nil {
		return err
	}
	filter := s.splitReader.filter
	return merge.Each(ctx, rows, func(b column.Batch) error {
		if filter == nil {
			return emit(b.Select(s.result))
		}
		return emit(b.Select(s.result).Filter(s.columns.match(filter, b)))
	})
}

// merge returns one row for each key of the runs.
func (s *sectionScan) merge(ctx context.Context, runs []input, c *crew, spill *merge.Spill) (merge.Run, error) {
	layout, opts, levels := s.layout, s.opts, s.levels
	memory, whole := s.budget.merge, merge.Options{BatchBytes: opts.BatchBytes}
	room := memory
	if 1 < levels && levels < len(runs) {
		room /= 2
	}
	inputs := s.start(runs, room, c)
	switch {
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
