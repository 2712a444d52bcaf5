package spec

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"io"
	"math"
	"strconv"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/datafile"
	"github.com/tarnlake/tarn/internal/paimon/deletion"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// The columns of a file of position deletes.
var (
	pathField     = types.Field{ID: 2147483546, Name: "file_path", Type: types.String.Required()}
	PositionField = types.Field{ID: 2147483545, Name: "pos", Type: types.Type{Kind: types.BigInt, NotNull: true}}
)

// WritePositions writes the Parquet file that deletes some rows of one data file, and describes it
// but for its URL.
func WritePositions(out io.Writer, of *File, positions *roaring.Bitmap, noDeltas bool) (File, error) {
	fields := []types.Field{pathField, PositionField}
	w, err := datafile.NewWriter(out, fields, datafile.WriterOptions{RowGroupBytes: 8 << 20, NoDeltas: noDeltas})
	if err != nil {
		return File{}, err
	}
	path := column.Constant{Type: pathField.Type, Value: types.BytesValue([]byte(of.URL))}
	wide := make([]uint64, min(positions.GetCardinality(), 4<<10))
	for it := positions.ManyIterator(); err == nil; {
		n := it.NextMany64(0, wide)
		if n == 0 {
			break
		}
		err = w.Write(column.Batch{Columns: []arrow.Array{path.Array(n), column.FromValues(arrow.PrimitiveTypes.Int64, wide[:n])}, Rows: n})
	}
	written, err := w.Close() // with any error of Write
	if err != nil {
		return File{}, err
	}
	// Readers that do not know of the referenced file find it by these bounds, so they stay whole.
	metrics := MetricsOf(fields, written.Stats, written.Rows, math.MaxInt)
	return File{Content: Deletes, Partition: of.Partition, Rows: written.Rows, Size: written.Size, Metrics: metrics, Referenced: of.URL}, nil
}

const (
	puffinMagic = "PFA1"
	// rowPositionID is the reserved field that a deletion vector is about.
	rowPositionID = math.MaxInt32 - 2
)

// WriteVector is WritePositions for a Puffin file with one deletion vector.
func WriteVector(out io.Writer, of *File, positions *roaring.Bitmap) (File, error) {
	data, length, err := deletion.Append([]byte(puffinMagic), positions, true)
	if err != nil {
		return File{}, err
	}
	rows := positions.GetCardinality()
	footer, err := json.Marshal(map[string]any{"blobs": []any{map[string]any{
		"type": "deletion-vector-v1", "fields": []int{rowPositionID}, "snapshot-id": -1, "sequence-number": -1,
		"offset": len(puffinMagic), "length": length,
		"properties": map[string]string{"referenced-data-file": of.URL, "cardinality": strconv.FormatUint(rows, 10)},
	}}})
	if err != nil {
		return File{}, err
	}
	data = binary.LittleEndian.AppendUint32(append(append(data, puffinMagic...), footer...), uint32(len(footer)))
	data = append(append(data, 0, 0, 0, 0), puffinMagic...) // no flags
	_, err = out.Write(data)
	return File{Content: Deletes, Partition: of.Partition, Rows: int64(rows), Size: int64(len(data)), Referenced: of.URL, BlobLength: int64(length)}, err
}

// DecodeVector returns the positions in a file of WriteVector.
func DecodeVector(data []byte) (*roaring.Bitmap, error) {
	blob, ok := bytes.CutPrefix(data, []byte(puffinMagic))
	if !ok || len(blob) < deletion.Framing {
		return nil, errs.New(errs.Corrupt, "it does not start as a Puffin file does")
	}
	return deletion.Decode(blob, int32(binary.BigEndian.Uint32(blob))+deletion.Framing)
}
