package commit

import (
	"errors"
	"slices"

	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// keyRange holds a file's first and last key. The zero keyRange stands for keys that cannot be
// represented, and overlaps every other.
type keyRange struct{ binrow.Range }

// keysOf returns a range that shares the memory of f.
func keysOf(key []types.Field, f *manifest.File) (keyRange, error) {
	r, err := f.KeyRange(key)
	if errors.Is(err, binrow.ErrTimestampRange) {
		return keyRange{}, nil
	}
	return keyRange{r}, err
}

func (r keyRange) overlaps(other keyRange) bool {
	return r.Min == nil || other.Min == nil || r.Overlaps(other.Range)
}

// findOverlap returns two of the files that may share a key, or nils if they form a sorted run.
func findOverlap(key []types.Field, entries []*manifest.Entry) (a, b *manifest.Entry, err error) {
	type file struct {
		keyRange
		entry *manifest.Entry
	}
	files := make([]file, len(entries))
	for i, e := range entries {
		files[i].entry = e
		if files[i].keyRange, err = keysOf(key, &e.File); err != nil {
			return nil, nil, err
		}
	}
	slices.SortFunc(files, func(a, b file) int { return binrow.CompareKeys(a.Min, b.Min) })
	for i := 1; i < len(files); i++ {
		if files[i-1].overlaps(files[i].keyRange) {
			return files[i-1].entry, files[i].entry, nil
		}
	}
	return nil, nil, nil
}

// partitionValues returns what orders a partition: nothing, if a value cannot be represented.
func partitionValues(fields []types.Field, row []byte) ([]types.Value, error) {
	values, err := binrow.Decode(nil, fields, row)
	if errors.Is(err, binrow.ErrTimestampRange) {
		return nil, nil
	}
	return values, err
}
