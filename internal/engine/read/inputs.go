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
)

// inputs returns the runs with the memory that each holds. Where they might not fit side by side,
// the footers of small files say how much less they take. A file's size alone cannot: text that
// repeats shrinks a thousandfold.
func (s *stackScan) inputs(ctx context.Context, runs section) ([]merge.Input, error) {
	full := leaves(types.Type{Kind: types.Row, Fields: s.columns})*bytesPerOpenLeaf + 4*s.budget.batch
	crowded := full*int64(len(runs)) > s.budget.merge
	spare := s.budget.merge / 8 // for files that stay open from now on, and so are fetched once
	inputs := make([]merge.Input, len(runs))
	for i, run := range runs {
		var files []merge.Run
		for _, f := range run {
			r, held := s.run(ctx, plan.Stack{f.File}), full
			if crowded && 2*f.Size < full {
				if err := r.open(); err != nil {
					return nil, err
				}
				pages := r.files[0].file.PageBytes(r.files[0].stored, bytesPerOpenLeaf)
				r.batchBytes = min(r.batchBytes, max(pages+f.Rows*int64(8*len(s.columns)), minBatchBytes))
				held = min(full, 2*f.Size+pages+2*r.batchBytes)
				if spare -= 2 * f.Size; spare < 0 {
					r.openStack = nil
				}
			}
			files, inputs[i].Bytes = append(files, r), max(inputs[i].Bytes, held)
		}
		inputs[i].Run = merge.Concat(files)
	}
	return inputs, nil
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
