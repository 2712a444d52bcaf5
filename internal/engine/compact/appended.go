package compact

import (
	"cmp"
	"context"
	"slices"

	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/options"
)

// addAppended adds what one bucket of an append table needs. Its files come in commit order.
func (w *work) addAppended(ctx context.Context, s state, files []*manifest.Entry, full, thrifty bool) error {
	o := s.view.Options
	// Java's clustering puts the files that it has sorted on higher levels.
	files = slices.DeleteFunc(slices.Clone(files), func(e *manifest.Entry) bool { return e.File.Level > 0 })
	inReadingOrder(files)
	sizes := make([]int64, len(files))
	for i, e := range files {
		sizes[i] = e.File.Size
	}
	from := pickTail(sizes, o, full)
	if thrifty {
		from = trimTail(sizes, from, o)
	}
	for i, e := range files[:from] {
		deleted, err := s.deletedRows(ctx, &e.File)
		if err != nil {
			return err
		}
		if deleted > 0 && (full || float64(deleted) > float64(e.File.Rows)*o.Compaction.DeleteRatio) {
			w.rewrites = append(w.rewrites, rewrite{files: files[i : i+1]})
		}
	}
	if from < len(files) {
		w.rewrites = append(w.rewrites, rewrite{files: files[from:]})
	}
	return nil
}

// trimTail moves the start of a tail past the files that outweigh all later ones.
func trimTail(sizes []int64, from int, o *options.Options) int {
	var later int64
	for _, size := range sizes[from:] {
		later += size
	}
	for ; len(sizes)-from >= max(o.Compaction.MinFiles, 2); from++ {
		if later -= sizes[from]; sizes[from] < o.SmallFileSize() && !outweighs(sizes[from], later) {
			return from
		}
	}
	return len(sizes)
}

// inReadingOrder sorts the files of a bucket as Java reads them. Without buckets it is commit order.
func inReadingOrder(files []*manifest.Entry) {
	if len(files) > 0 && files[0].TotalBuckets > 0 {
		slices.SortStableFunc(files, func(a, b *manifest.Entry) int { return cmp.Compare(a.File.MinSequence, b.File.MinSequence) })
	}
}

// pickTail returns the position from which files are merged. New files are listed last, so only
// rewriting a whole tail keeps the rows in order. Unless full, a large file is part of it only if
// there are enough small ones before it to be worth that.
func pickTail(sizes []int64, o *options.Options, full bool) int {
	worth := o.TargetFileSize / 32 // the bytes that it pays to copy for one file less
	from, taken := len(sizes), 0
	var small int
	var balance int64 // of the files before from
	for i, size := range slices.Backward(sizes) {
		if size >= o.SmallFileSize() {
			balance -= size
			continue
		}
		small, balance = small+1, balance+worth
		if full || balance >= 0 {
			from, taken, balance = i, small, 0
		}
	}
	if taken < 2 || !full && taken < o.Compaction.MinFiles {
		return len(sizes)
	}
	return from
}
