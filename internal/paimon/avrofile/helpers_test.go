package avrofile

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/must"
	"github.com/tarnlake/tarn/internal/paimon/avro"
	"github.com/tarnlake/tarn/internal/paimon/datafile"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/store"
)

const fileName = "data-1.avro"

var marker = bytes.Repeat([]byte{7}, avro.MarkerSize)

func longs(values ...int64) (dst []byte) {
	for _, v := range values {
		dst = binary.AppendVarint(dst, v)
	}
	return dst
}

func appendBytes(dst, v []byte) []byte { return append(binary.AppendVarint(dst, int64(len(v))), v...) }

func header(schema, codec string) []byte {
	file := append([]byte(avro.Magic), longs(2)...)
	for _, s := range []string{"avro.schema", schema, "avro.codec", codec} {
		file = appendBytes(file, []byte(s))
	}
	return append(append(file, 0), marker...)
}

func appendBlock(file []byte, records int, stored []byte) []byte {
	return append(appendBytes(append(file, longs(int64(records))...), stored), marker...)
}

// encode writes a file with Java's mapping of types.
func encode(fields []types.Field, b column.Batch, codec string, blockRows int) []byte {
	file := header(schemaOf(types.Type{Kind: types.Row, NotNull: true, Fields: fields}, paimonRecord), codec)
	for from := 0; from < b.Rows; from += blockRows {
		var block []byte
		to := min(from+blockRows, b.Rows)
		for row := from; row < to; row++ {
			for i, f := range fields {
				block = appendValue(block, f.Type, b.Columns[i], row)
			}
		}
		file = appendBlock(file, to-from, must.Get(avro.Compressor(codec)(nil, block)))
	}
	return file
}

func schemaOf(t types.Type, name string) string {
	if !t.NotNull {
		return `["null",` + schemaOf(t.Required(), name) + "]"
	}
	switch {
	case t.Kind == types.Row:
		var fields []string
		for _, f := range t.Fields {
			fields = append(fields, fmt.Sprintf(`{"name":%q,"type":%s}`, f.Name, schemaOf(f.Type, name+"_"+f.Name)))
		}
		return fmt.Sprintf(`{"type":"record","name":%q,"fields":[%s]}`, name, strings.Join(fields, ","))
	case t.Key != nil && t.Key.IsText():
		return `{"type":"map","values":` + schemaOf(*t.Elem, name) + "}"
	case t.Key != nil:
		pair := types.Type{Kind: types.Row, NotNull: true, Fields: []types.Field{{Name: "key", Type: *t.Key}, {Name: "value", Type: *t.Elem}}}
		return `{"type":"array","logicalType":"map","items":` + schemaOf(pair, name) + "}"
	case t.Elem != nil:
		return `{"type":"array","items":` + schemaOf(*t.Elem, name) + "}"
	case t.Kind == types.Decimal:
		return fmt.Sprintf(`{"type":"bytes","logicalType":"decimal","precision":%d,"scale":%d}`, t.Precision, t.Scale)
	case t.Kind == types.Timestamp || t.Kind == types.TimestampLTZ:
		return `{"type":"long","logicalType":"timestamp-` + []string{"", "millis", "micros", "nanos"}[t.Unit()] + `"}`
	case t.IsText():
		return `"string"`
	case t.IsBytes():
		return `"bytes"`
	case t.Kind == types.Boolean || t.Kind == types.Float || t.Kind == types.Double:
		return `"` + strings.ToLower(t.Kind.String()) + `"`
	case t.Kind == types.BigInt:
		return `"long"`
	}
	return `"int"`
}

func appendValue(dst []byte, t types.Type, a arrow.Array, row int) []byte {
	if !t.NotNull {
		if a.IsNull(row) {
			return append(dst, 0)
		}
		dst = append(dst, 2)
	}
	switch a := a.(type) {
	case *array.Struct:
		for i, f := range t.Fields {
			dst = appendValue(dst, f.Type, a.Field(i), row)
		}
		return dst
	case array.ListLike:
		return appendItems(dst, t, a, row)
	}
	switch v := types.ValueAt(a, row); {
	case t.Kind == types.Boolean:
		return append(dst, byte(v.Int()))
	case t.Kind == types.Float:
		return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(v.Float())))
	case t.Kind == types.Double:
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(v.Float()))
	case t.Kind == types.Decimal:
		digits := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(v.Decimal().HighBits())), v.Decimal().LowBits())
		return appendBytes(dst, digits[15-v.Decimal().BigInt().BitLen()/8:])
	case t.IsText() || t.IsBytes():
		return appendBytes(dst, v.Bytes())
	default:
		return binary.AppendVarint(dst, v.Int())
	}
}

// appendItems puts each item in a run of its own, which Avro allows.
func appendItems(dst []byte, t types.Type, a array.ListLike, row int) []byte {
	from, to := a.ValueOffsets(row)
	for i := int(from); i < int(to); i++ {
		dst = append(dst, 2)
		values := a.ListValues()
		if m, ok := a.(*array.Map); ok {
			key := *t.Key
			key.NotNull = key.NotNull || key.IsText()
			dst, values = appendValue(dst, key, m.Keys(), i), m.Items()
		}
		dst = appendValue(dst, *t.Elem, values, i)
	}
	return append(dst, 0)
}

func stored(data []byte) store.Store {
	s := store.Memory()
	must.Get(0, s.Put(context.Background(), fileName, data))
	return s
}

func readAll(ctx context.Context, s store.Reader, size, rows int, fields []types.Field, opts datafile.ReadOptions) (batches []column.Batch, err error) {
	f, err := Open(ctx, s, fileName, int64(size), int64(rows))
	if err != nil {
		return nil, err
	}
	c, err := f.Read(ctx, fields, opts)
	for err == nil {
		var b column.Batch
		if b, err = c.Next(); err == nil {
			batches = append(batches, b)
		}
	}
	if err == io.EOF { //nolint:errorlint // a failure may wrap io.EOF
		return batches, nil
	}
	return nil, err
}

func read(t testing.TB, data []byte, rows int, fields []types.Field, opts datafile.ReadOptions) ([]column.Batch, error) {
	return readAll(t.Context(), stored(data), len(data), rows, fields, opts)
}

// wantRows checks that the batches hold just the given ranges of all.
func wantRows(t *testing.T, got []column.Batch, all column.Batch, ranges ...datafile.RowRange) {
	t.Helper()
	for _, r := range ranges {
		for from := int(r.From); from < int(r.To); {
			if len(got) == 0 {
				t.Fatalf("row %d is missing", from)
			}
			n := min(got[0].Rows, int(r.To)-from)
			want := all.Slice(from, from+n)
			for i, c := range got[0].Slice(0, n).Columns {
				if !array.Equal(c, want.Columns[i]) {
					t.Fatalf("column %d from row %d: got %.300v, want %.300v", i, from, c, want.Columns[i])
				}
			}
			if got[0], from = got[0].Slice(n, got[0].Rows), from+n; got[0].Rows == 0 {
				got = got[1:]
			}
		}
	}
	if len(got) > 0 {
		t.Fatal("there are too many rows")
	}
}

func wantError(t *testing.T, err, kind error, mentions string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), mentions) || !strings.Contains(err.Error(), fileName) {
		t.Errorf("got %v, want %q that mentions the file and %q", err, kind, mentions)
	}
}
