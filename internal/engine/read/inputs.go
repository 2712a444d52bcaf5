package read

import (
	"context"
	"math"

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

	buffers int64             // of held, for fetched bytes; 0 unless it is read ahead of the merge
	first   []step[*stackRun] // the parts of the first file, if that has been divided
}

// inputs opens all files, or the first of each run. Where the runs might not fit side by side it opens
// all, and their footers say how much less they take. A file's size alone cannot: text that repeats
// shrinks a thousandfold.
func (s *stackScan) inputs(ctx context.Context, runs section, all bool) ([]input, error) {
	full := int64(types.Type{Kind: types.Row, Fields: s.columns}.Leaves())*bytesPerOpenLeaf + 4*s.budget.batch
	crowded := full*int64(len(runs)) > s.budget.merge/2
	spare := s.budget.merge / 8 // for files that stay open from now on, and so are fetched once
	inputs := make([]input, len(runs))
	var opens []step[func()]
	for i, run := range runs {
		in := &inputs[i]
		for j, f := range run {
			r := s.run(ctx, plan.Stack{f.File})
			in.files, in.stored = append(in.files, r), in.stored+f.Size
			if j > 0 && !crowded && !all {
				in.held = full
				continue
			}
			spare -= r.openBytes()
			stays := spare >= 0 || j == 0 && !crowded
			opens = append(opens, step[func()]{r.openBytes(), func() (func(), error) {
				held, err := r.weigh(full)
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

// share gives each large input, by its size, some of the memory that the inputs leave, to read ahead in.
func (s *stackScan) share(inputs []input, memory int64) {
	large := func(in input) bool { return in.stored >= minEagerBytes && !s.byKey && s.budget.fetch > 0 }
	batches, stored := eagerBatches*s.budget.batch, int64(0)
	for _, in := range inputs {
		if memory -= in.held; large(in) {
			memory, stored = memory-batches, stored+in.stored
		}
	}
	for i := range inputs {
		if in := &inputs[i]; memory >= 0 && large(*in) {
			share := int64(float64(min(memory, maxReadAhead)) * float64(in.stored) / float64(stored+1))
			in.held, in.buffers = in.held+batches+share, share+2*s.budget.batch
			for _, f := range in.files {
				f.readAhead = in.buffers / 2
			}
		}
	}
}

// prime returns a step that fetches the first bytes of an input whose first file is open.
func (in *input) prime() (step[*input], error) {
	file := in.files[0]
	if file.openStack == nil {
		return ready(in), nil
	}
	if in.buffers == 0 {
		return then(file.fetching(in.stored, math.MaxInt64), func(*stackRun) *input { return in }), nil
	}
	parts, err := file.parts(partBuffers(in.buffers))
	if in.first = parts; err != nil || len(parts) == 0 {
		return ready(in), err
	}
	fetch := parts[0]
	return then(fetch, func(part *stackRun) *input {
		parts[0] = ready(part)
		parts[0].bytes = fetch.bytes
		return in
	}), nil
}

// start returns the input as a run, which the crew reads ahead if it has the buffers.
func (in *input) start(c *crew) merge.Input {
	if in.buffers > 0 {
		return merge.Input{Run: c.read(in), Bytes: in.held}
	}
	files := make([]merge.Run, len(in.files))
	for i, f := range in.files {
		files[i] = f
	}
	return merge.Input{Run: merge.Concat(files), Bytes: in.held}
}
