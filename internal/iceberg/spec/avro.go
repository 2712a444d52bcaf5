package spec

import (
	"fmt"

	"github.com/tarnlake/tarn/internal/paimon/avro"
)

// The branches of a union with null, encoded.
const (
	absent  = 0
	present = 2
)

func required(name string, id int, avroType string) string {
	return fmt.Sprintf(`{"name":"%s","type":%s,"field-id":%d}`, name, avroType, id)
}

func optional(name string, id int, avroType string) string {
	return fmt.Sprintf(`{"name":"%s","type":["null",%s],"default":null,"field-id":%d}`, name, avroType, id)
}

func listOf(id int, items string) string {
	return fmt.Sprintf(`{"type":"array","items":%s,"element-id":%d}`, items, id)
}

// byColumn is a map from field ids, whose key and value have ids of their own.
func byColumn(keyID int, values string) string {
	return fmt.Sprintf(`{"type":"array","items":{"type":"record","name":"k%d_v%d","fields":[%s,%s]},"logicalType":"map"}`,
		keyID, keyID+1, required("key", keyID, `"int"`), required("value", keyID+1, values))
}

func appendOptional(dst []byte, v int64, valid bool) []byte {
	if !valid {
		return append(dst, absent)
	}
	return avro.AppendLong(append(dst, present), v)
}

func readOptional(r *avro.Reader) int64 {
	if r.Long() == 0 {
		return 0
	}
	return r.Long()
}

func appendOptionalBytes(dst, b []byte) []byte {
	if b == nil {
		return append(dst, absent)
	}
	return avro.AppendBytes(append(dst, present), b)
}

func readOptionalBytes(r *avro.Reader) []byte {
	if r.Long() == 0 {
		return nil
	}
	return append([]byte{}, r.Bytes()...)
}

// encodeAll uses deflate, the one codec that every Iceberg reader has.
func encodeAll[T any](schema string, header [][2]string, rows []T, appendRow func([]byte, *T) []byte) ([]byte, error) {
	w := avro.NewWriter(schema, "deflate", header...)
	for i := range rows {
		if err := w.End(appendRow(w.Begin(), &rows[i])); err != nil {
			return nil, err
		}
	}
	return w.Finish()
}

// decodeAll reads a file of the given schema. The rows may keep what they read.
func decodeAll[T any](schema string, data []byte, read func(*avro.Reader) T) (rows []T, err error) {
	file := avro.Reader{Data: data}
	header, err := avro.ReadHeader(&file)
	if err == nil && string(header.Schema) != schema {
		file.Damaged("its schema is not the one that Tarn writes")
		err = file.Err
	}
	for err == nil && file.Left() > 0 {
		var block avro.Block
		var r avro.Reader
		if block, err = header.ReadBlock(&file, int64(file.Pos)); err == nil {
			r.Data, err = header.Decompress(nil, block)
		}
		for n := block.Records; n > 0 && err == nil; n-- {
			rows, err = append(rows, read(&r)), r.Err
		}
		if err == nil && r.Left() > 0 {
			r.Damaged("an Avro block has %d bytes after its last record", r.Left())
			err = r.Err
		}
	}
	if err != nil {
		return nil, err
	}
	return rows, nil
}
