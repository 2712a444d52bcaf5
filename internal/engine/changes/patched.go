package changes

import (
	"context"
	"iter"
	"slices"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// patchedApart sets apart the stacks that differ by column files alone, and so have the same rows
// in both states.
func patchedApart(stacks pair[[]stack]) (patched, others pair[[]stack]) {
	var anchors pair[map[identity]bool]
	for side := range stacks {
		anchors[side] = map[identity]bool{}
		for _, s := range stacks[side] {
			anchors[side][s.anchor().identity()] = true
		}
	}
	for side := range stacks {
		for _, s := range stacks[side] {
			if anchors[1-side][s.anchor().identity()] {
				patched[side] = append(patched[side], s)
			} else {
				others[side] = append(others[side], s)
			}
		}
	}
	return patched, others
}

// byPatches compares such stacks. A column that both states have from the same files is read once,
// which halves the cost of a few changes in wide rows.
func (f *feed) byPatches(ctx context.Context, stacks pair[[]stack]) error {
	var columnFiles []file
	for i, s := range stacks[before] {
		only := unshared(pair[[]file]{s, stacks[after][i]})
		columnFiles = append(append(columnFiles, only[before]...), only[after]...)
	}
	suspects, same := new(rowSet), slices.Clone(f.Schema.Fields)
	if err := f.addTouched(ctx, suspects, columnFiles); err != nil {
		return err
	}
	for _, file := range columnFiles {
		written, err := plan.Written(ctx, f.view, file.File)
		if err != nil {
			return err
		}
		same = without(same, written)
	}
	how := f.rowComparison()
	own := without(how.fields, same)
	old, now := f.request(own), f.request(how.fields)
	for rows := range suspects.portions(cheapGap) {
		old.RowIDs, now.RowIDs = rows, rows
		sides := pair[batches]{f.read(ctx, stackSplits(stacks[before]), old), f.read(ctx, stackSplits(stacks[after]), now)}
		if err := f.joinAligned(ctx, how, how.add(own), sides); err != nil {
			return err
		}
	}
	return nil
}

func without(fields, unwanted []types.Field) []types.Field {
	return slices.DeleteFunc(slices.Clone(fields), func(c types.Field) bool { return types.IndexOfID(unwanted, c.ID) >= 0 })
}

// joinAligned takes the same rows in both states. The earlier has only the columns at the given
// positions, and borrows the rest.
func (f *feed) joinAligned(ctx context.Context, how comparison, own []int, rows pair[batches]) error {
	next, stop := iter.Pull2(rows[before])
	defer stop()
	var old column.Batch
	for now, err := range rows[after] {
		for err == nil && now.Rows > 0 {
			if old.Rows == 0 {
				var more bool
				if old, err, more = next(); !more {
					err = errs.New(errs.Corrupt, "the column files of a range have different numbers of rows")
				}
				continue
			}
			n := min(old.Rows, now.Rows)
			was, is := now.Slice(0, n), now.Slice(0, n)
			was.Columns = slices.Clone(was.Columns)
			for i, values := range old.Slice(0, n).Columns {
				was.Columns[own[i]] = values
			}
			old, now = old.Slice(n, old.Rows), now.Slice(n, now.Rows)
			err = join(ctx, how, pair[batches]{just(was), just(is)}, f.emitKinds)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func just(b column.Batch) batches {
	return func(yield func(column.Batch, error) bool) { yield(b, nil) }
}
