package read

import (
	"context"

	"github.com/tarnlake/tarn/internal/engine/merge"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

const (
	// What an open file holds for each leaf: a page, a dictionary and their compressed forms.
	bytesPerOpenLeaf = 3 << 19
	minBatchBytes    = 4 << 10
	// A smaller run does not repay a goroutine.
	minEagerBytes = 256 << 10
)

// input is a sorted run of a merge.
type input struct {
	files  []*stackRun
	stored int64 // the size of the files
	held   int64 // the memory that it takes while it is read
}

// inputs opens the first file of each run. Where the runs might not fit side by side, it opens all,
// and their footers say how much less they take. A file's size alone cannot: text that repeats
// shrinks a thousandfold. With fetch, the files that stay open get their first bytes too.
func (s *stackScan) inputs(ctx context.Context, runs section, fetch bool) ([]input, error) {
	full := leaves(types.Type{Kind: types.Row, Fields: s.columns})*bytesPerOpenLeaf + 4*s.budget.batch
	crowded := full*int64(len(runs)) > s.budget.merge/2
	spare := s.budget.merge / 8 // for files that stay open from now on, and so are fetched once
	inputs := make([]input, len(runs))
	var opens []step[func()]
	for i, run := range runs {
		in := &inputs[i]
		for j, f := range run {
			r := s.run(ctx, plan.Stack{f.File})
			in.files, in.stored = append(in.files, r), in.stored+f.Size
			if j > 0 && !crowded && !fetch {
				in.held = full
				continue
			}
			spare -= r.openBytes()
			stays := spare >= 0 || j == 0 && !crowded
			opens = append(opens, step[func()]{r.openBytes(), func() (func(), error) {
				held, err := r.weigh(full)
				if err == nil && stays && fetch {
					err = r.fetch()
				}
				if !stays {
					r.openStack = nil
				}
				return func() { in.held = max(in.held, held) }, err
			}})
		}
	}
	for record, err := range early(infallible(opens), filesAhead, s.budget.merge/8) {
		if err != nil {
			return nil, err
		}
		record()
	}
	return inputs, nil
}

// weigh opens the run of one file, and returns the memory that reading it takes, up to full.
func (r *stackRun) weigh(full int64) (int64, error) {
	if err := r.open(); err != nil || len(r.files) == 0 {
		return 0, err
	}
	f := r.files[0]
	pages := f.file.PageBytes(f.stored, bytesPerOpenLeaf)
	if 2*f.Size < full {
		r.batchBytes = min(r.batchBytes, max(pages+f.Rows*int64(8*len(r.columns)), minBatchBytes))
	}
	return min(full, min(2*f.Size, r.openBytes()+r.bufferBytes(1))+pages+2*r.batchBytes), nil
}

// start returns the inputs as runs. Of the memory that they leave, each large one gets a share by
// its size, to be read ahead by the crew.
func (s *stackScan) start(inputs []input, memory int64, c *crew) []merge.Input {
	large := func(in input) bool { return in.stored >= minEagerBytes && !s.byKey && s.budget.fetch > 0 }
	var stored int64
	for _, in := range inputs {
		if memory -= in.held; large(in) {
			memory, stored = memory-eagerBatches*s.budget.batch, stored+in.stored
		}
	}
	started := make([]merge.Input, len(inputs))
	for i, in := range inputs {
		if memory < 0 || !large(in) {
			files := make([]merge.Run, len(in.files))
			for i, f := range in.files {
				files[i] = f
			}
			started[i] = merge.Input{Run: merge.Concat(files), Bytes: in.held}
			continue
		}
		share := int64(float64(min(memory, maxReadAhead)) * float64(in.stored) / float64(stored+1))
		buffers := share + 2*s.budget.batch
		for _, f := range in.files {
			f.readAhead = buffers / 2
		}
		started[i] = merge.Input{Run: c.read(in.files, buffers), Bytes: in.held + eagerBatches*s.budget.batch + share}
	}
	return started
}

// leaves counts the Parquet columns of a type.
func leaves(t types.Type) (n int64) {
	for _, f := range t.Fields {
		n += leaves(f.Type)
	}
	for _, part := range []*types.Type{t.Key, t.Elem} {
		if part != nil {
			n += leaves(*part)
		}
	}
	return max(n, 1)
}
