package changes

import (
	"cmp"
	"context"
	"slices"
	"sort"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/expr"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Reading through so few rows is no dearer than skipping them.
const cheapGap = 16

var (
	rowID   = []types.Field{meta.RowIDField}
	version = []types.Field{meta.UpdatedField}
)

// stack is the files of one range of rows, newest first.
type stack []file

func (s stack) anchor() file { return s[len(s)-1] }
func (s stack) first() int64 { return s.anchor().FirstRowID.Value }
func (s stack) end() int64   { return s.first() + s.anchor().Rows }

func stackSplits(stacks []stack) []plan.Split {
	splits := make([]plan.Split, len(stacks))
	for i, s := range stacks {
		splits[i] = splitOf(s...)
	}
	return splits
}

func (f *feed) rowComparison() comparison {
	if len(f.Changed) > 0 {
		return newComparison(f.columns, rowID, version, f.Changed)
	}
	return newComparison(f.columns, rowID, version)
}

// byRowID finds the rows that can differ from versions and deletion vectors, and fetches only those.
func (f *feed) byRowID(ctx context.Context, states pair[[]plan.Split]) error {
	stacks, err := f.differingStacks(states)
	if err != nil {
		return err
	}
	patched, stacks := patchedApart(stacks)
	if err := f.byPatches(ctx, patched); err != nil {
		return err
	}
	suspects, err := f.suspectIDs(ctx, stacks)
	if err != nil {
		return err
	}
	how, splits := f.rowComparison(), pair[[]plan.Split]{stackSplits(stacks[before]), stackSplits(stacks[after])}
	req := f.request(how.fields)
	for req.RowIDs = range suspects.portions(cheapGap) {
		if err := join(ctx, how, pair[batches]{f.read(ctx, splits[before], req), f.read(ctx, splits[after], req)}, f.emitKinds); err != nil {
			return err
		}
	}
	return nil
}

// differingStacks returns them in order of row id.
func (f *feed) differingStacks(states pair[[]plan.Split]) (stacks pair[[]stack], err error) {
	for side := range states {
		for _, split := range states[side] {
			all, err := plan.Stacks(f.view, split.Files)
			if err != nil {
				return stacks, err
			}
			for _, split.Files = range all {
				stacks[side] = append(stacks[side], filesOf([]plan.Split{split}))
			}
		}
	}
	var differ pair[[]stack]
	for _, g := range grouped(stacks, stack.first) {
		same := func(a, b file) bool { return a.identity() == b.identity() }
		if !slices.EqualFunc(g[before], g[after], func(a, b stack) bool { return slices.EqualFunc(a, b, same) }) {
			differ[before], differ[after] = append(differ[before], g[before]...), append(differ[after], g[after]...)
		}
	}
	for side := range differ {
		slices.SortFunc(differ[side], func(a, b stack) int { return cmp.Compare(a.first(), b.first()) })
	}
	return differ, nil
}

func (f *feed) suspectIDs(ctx context.Context, stacks pair[[]stack]) (*rowSet, error) {
	var (
		suspects    = new(rowSet)
		columnFiles []file
		rewritten   pair[[]stack]
	)
	for side := range stacks {
		others := stacks[1-side]
		for _, s := range stacks[side] {
			at := sort.Search(len(others), func(i int) bool { return others[i].end() > s.first() })
			switch {
			case at == len(others) || others[at].first() >= s.end():
				suspects.addRange(s.first(), s.anchor().Rows)
			case others[at].anchor().whole().identity() != s.anchor().whole().identity():
				rewritten[side] = append(rewritten[side], s)
			case side == before:
				toggled, err := f.toggled(ctx, s.anchor(), others[at].anchor())
				if err != nil {
					return nil, err
				}
				suspects.addPositions(s.first(), toggled)
				only := unshared(pair[[]file]{s[:len(s)-1], others[at][:len(others[at])-1]})
				columnFiles = append(append(columnFiles, only[before]...), only[after]...)
			}
		}
	}
	if err := f.addTouched(ctx, suspects, columnFiles); err != nil {
		return nil, err
	}
	how := newComparison(rowID, rowID, version)
	req := f.request(how.fields)
	versions := pair[batches]{f.read(ctx, stackSplits(rewritten[before]), req), f.read(ctx, stackSplits(rewritten[after]), req)}
	return suspects, join(ctx, how, versions, func(b column.Batch, _ []kind) error {
		suspects.addColumn(b)
		return nil
	})
}

// addTouched adds the rows that column files do not merely repeat.
func (f *feed) addTouched(ctx context.Context, suspects *rowSet, files []file) (err error) {
	var relevant []file
	for _, file := range files {
		written, err := plan.Written(ctx, f.view, file.File)
		if err != nil {
			return err
		}
		if len(f.Changed) == 0 || slices.ContainsFunc(f.Changed, func(c types.Field) bool { return types.IndexOfID(written, c.ID) >= 0 }) {
			relevant = append(relevant, file)
		}
	}
	req := f.request(rowID)
	if req.Filter, err = expr.Bind(expr.Compare(expr.Gt, meta.UpdatedField.Name, 0), version); err != nil {
		return err
	}
	for b, err := range f.read(ctx, apart(relevant), req) {
		if err != nil {
			return err
		}
		suspects.addColumn(b)
	}
	return nil
}

// byStoredRowID is for row tracking without data evolution, where a rewritten file stores its rows'
// ids, in any order.
func (f *feed) byStoredRowID(ctx context.Context, states pair[[]plan.Split]) error {
	how, files := f.rowComparison(), differing(states)
	req := f.request(how.fields)
	return f.sortAndJoin(ctx, how, pair[batches]{f.read(ctx, apart(files[before]), req), f.read(ctx, apart(files[after]), req)}, f.emitKinds)
}
