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
	opened []input // one for each of runs
	levels int     // how many of the runs are whole levels, of which only the lowest counts for a key
	layout merge.Layout
	opts   merge.Options
	result []int // positions among the columns
}

// merged returns the job of a section. Its files are opened before its turn unless they are too many.
func (s *splitReader) merged(ctx context.Context, runs section) job {
	var bytes int64
	for _, f := range slices.Concat(runs...) {
		bytes += openBytes(f.File, len(s.Schema.Fields))
	}
	if bytes > s.budget.fetch/2 {
		return single(func(ctx context.Context, emit func(column.Batch) error) error {
			scan := s.sectionScan(runs)
			if err := scan.open(ctx, false); err != nil {
				return err
			}
			return scan.read(ctx, emit)
		})
	}
	return job{bytes, func() ([]step[task], error) {
		scan := s.sectionScan(runs)
		if err := scan.open(ctx, true); err != nil {
			return nil, err
		}
		fetch, err := scan.fetching(bytes)
		return []step[task]{fetch}, err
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

	inKey := func(id int) bool { return s.partitionedBy(id) || types.IndexOfID(key, id) >= 0 }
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

func (s *sectionScan) open(ctx context.Context, all bool) (err error) {
	memory := s.budget.merge
	if 1 < s.levels && s.levels < len(s.runs) { // two merges share it
		memory /= 2
	}
	s.opened, err = s.inputs(ctx, s.runs, all)
	s.share(s.opened, memory)
	return err
}

// fetching returns the step that fetches the first bytes of every run, as far as there is room for
// them beside the open files.
func (s *sectionScan) fetching(held int64) (step[task], error) {
	var fetches []step[*input]
	for i := range s.opened {
		fetch, err := s.opened[i].prime()
		if err != nil {
			return step[task]{}, err
		}
		if held+fetch.bytes <= s.budget.fetch {
			fetches, held = append(fetches, fetch), held+fetch.bytes
		}
	}
	return step[task]{held, func() (task, error) {
		for _, err := range early(infallible(fetches), partsAhead, held) {
			if err != nil {
				return nil, err
			}
		}
		return s.read, nil
	}}, nil
}

func (s *sectionScan) read(ctx context.Context, emit func(column.Batch) error) (err error) {
	spill, crew := &merge.Spill{Dir: s.TempDir}, newCrew()
	defer func() { err = errors.Join(err, spill.Close()) }()
	defer crew.dismiss()
	rows, err := s.merge(ctx, crew, spill)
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
func (s *sectionScan) merge(ctx context.Context, c *crew, spill *merge.Spill) (merge.Run, error) {
	layout, opts, levels := s.layout, s.opts, s.levels
	memory, whole := s.budget.merge, merge.Options{BatchBytes: opts.BatchBytes}
	inputs := make([]merge.Input, len(s.opened))
	for i := range s.opened {
		inputs[i] = s.opened[i].start(c)
	}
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
