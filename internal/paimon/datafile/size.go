package datafile

import (
	"iter"

	"github.com/tarnlake/tarn/internal/paimon/datafile/footer"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// PageBytes returns how much the fields' pages and dictionaries take once decompressed, in the
// row group where that is most. Each leaf counts for at most perLeaf.
func (f *File) PageBytes(fields []types.Field, perLeaf int64) int64 {
	var most int64
	for group := range f.meta.RowGroups {
		var bytes int64
		for c := range f.chunksOf(group, fields) {
			limit := perLeaf
			if f.ours() && dictionaryBytes(&c.Column) == 0 {
				limit = min(limit, 2*maxPageBytes)
			}
			bytes += min(max(c.Column.UncompressedSize, 0), limit)
		}
		most = max(most, bytes)
	}
	return most
}

// chunksOf yields the chunks of the fields that the file has.
func (f *File) chunksOf(group int, fields []types.Field) iter.Seq[*footer.Chunk] {
	return func(yield func(*footer.Chunk) bool) {
		chunks := f.meta.RowGroups[group].Chunks
		for _, field := range fields {
			n := f.columns[field.Name]
			if n == nil {
				continue
			}
			for i := n.leaf; i < len(chunks) && chunks[i].Column.Path[0] == field.Name; i++ {
				if !yield(&chunks[i]) {
					return
				}
			}
		}
	}
}

// dictionaryBytes returns the stored size of a chunk's dictionary, if the footer tells it.
func dictionaryBytes(c *footer.Column) int64 {
	return min(max(c.DataOffset-c.Start(), 0), c.CompressedSize)
}

// decodedBytes guesses the size of a chunk's values as Arrow holds them.
func decodedBytes(c *footer.Column) float64 {
	const perValue = 8 // for one that a dictionary or deltas make look smaller
	return max(float64(c.UncompressedSize), perValue*float64(c.Values))
}
