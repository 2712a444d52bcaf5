package datafile

import "github.com/tarnlake/tarn/internal/paimon/types"

// PageBytes returns how much the fields' pages and dictionaries take once decompressed, in the
// row group where that is most. Each leaf counts for at most perLeaf.
func (f *File) PageBytes(fields []types.Field, perLeaf int64) int64 {
	wanted := make(map[string]bool, len(fields))
	for _, field := range fields {
		wanted[field.Name] = true
	}
	var most int64
	for _, group := range f.meta.RowGroups {
		var bytes int64
		for i := range group.Chunks {
			if c := &group.Chunks[i].Column; wanted[c.Path[0]] {
				bytes += min(max(c.UncompressedSize, 0), perLeaf)
			}
		}
		most = max(most, bytes)
	}
	return most
}
