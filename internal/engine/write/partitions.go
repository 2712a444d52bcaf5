package write

import (
	"bytes"
	"fmt"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/conform"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// File systems take no longer name, and a table must survive being copied to one.
const longestDirectory = 255

// checkPartitions refuses a value that is too long to name a directory, while its row is known.
func (w *Writer) checkPartitions(b column.Batch) error {
	schema := w.permit.Schema
	for _, f := range schema.PartitionFields() {
		if !f.Type.IsText() && !f.Type.IsBytes() {
			continue
		}
		a := b.Columns[types.IndexOfID(schema.Fields, f.ID)]
		offsets, values := column.Strings(a.Data())
		var checked []byte
		for row := range b.Rows {
			value := values[offsets[row]:offsets[row+1]]
			// Escaping at most triples a name.
			if 3*(len(f.Name)+len(value)) < longestDirectory || a.IsNull(row) || bytes.Equal(value, checked) {
				continue
			}
			dir, err := meta.PartitionDir(f, types.ValueAt(a, row), w.permit.Options)
			if err != nil {
				return err
			}
			if len(dir) > longestDirectory {
				cause := fmt.Errorf("its partition's directory would have a name of %d bytes, and the limit is %d", len(dir), longestDirectory)
				return conform.InColumn(f.Name, conform.NewValueError(row, string(value), cause))
			}
			checked = value
		}
	}
	return nil
}
