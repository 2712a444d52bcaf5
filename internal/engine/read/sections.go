package read

import (
	"cmp"
	"slices"
	"sort"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

type keyedFile struct {
	*manifest.File
	keys binrow.Range
}

// sortedRun is files whose keys do not overlap, in key order.
type sortedRun []keyedFile

// section is sorted runs, oldest first, that share no key with any other section.
type section []sortedRun

// keyRange also refuses bounds that are out of order, which would hide the file from a merge.
func keyRange(key []types.Field, f *manifest.File) (binrow.Range, error) {
	keys, err := f.KeyRange(key)
	if err != nil {
		return keys, err
	}
	if binrow.CompareKeys(keys.Min, keys.Max) > 0 {
		return keys, errs.New(errs.Corrupt, "read the key range of %s: it ends before it starts", f.Name)
	}
	return keys, nil
}

// sections divides a bucket's files, in key order.
func sections(key []types.Field, files []*manifest.File) ([]section, error) {
	sorted := make([]keyedFile, len(files))
	for i, f := range files {
		keys, err := keyRange(key, f)
		if err != nil {
			return nil, err
		}
		sorted[i] = keyedFile{f, keys}
	}
	slices.SortFunc(sorted, func(a, b keyedFile) int { return binrow.CompareKeys(a.keys.Min, b.keys.Min) })
	var all []section
	for len(sorted) > 0 {
		n := binrow.Chained(sorted, func(f keyedFile) binrow.Range { return f.keys })
		all, sorted = append(all, layRuns(sorted[:n])), sorted[n:]
	}
	return all, nil
}

// layRuns lays files down by age, each just above the highest run that it overlaps. Of two files
// with a key in common the younger is thus in the later run, and wins a tie of sequence numbers
// whichever other files were pruned.
func layRuns(files []keyedFile) section {
	slices.SortFunc(files, func(a, b keyedFile) int {
		return cmp.Or(cmp.Compare(a.MaxSequence, b.MaxSequence), cmp.Compare(b.Level, a.Level), cmp.Compare(a.Name, b.Name))
	})
	var runs section
	for _, f := range files {
		height, position := len(runs), 0
		for ; height > 0; height-- {
			below := runs[height-1]
			i := sort.Search(len(below), func(i int) bool { return !below[i].keys.Before(f.keys) })
			if i < len(below) && below[i].keys.Overlaps(f.keys) {
				break
			}
			position = i
		}
		if height == len(runs) {
			runs = append(runs, nil)
		}
		runs[height] = slices.Insert(runs[height], position, f)
	}
	return runs
}

func (s section) mayRetract() bool {
	return slices.ContainsFunc(s, func(run sortedRun) bool { return slices.ContainsFunc(run, keyedFile.MayRetract) })
}

// Disjoint divides the files of a keyed bucket into the smallest groups whose key ranges do not overlap.
func Disjoint(key []types.Field, files []*manifest.File) ([][]*manifest.File, error) {
	all, err := sections(key, files)
	groups := make([][]*manifest.File, len(all))
	for i, runs := range all {
		for _, f := range slices.Concat(runs...) {
			groups[i] = append(groups[i], f.File)
		}
	}
	return groups, err
}
