// Package avrotest reads any Avro file by its own schema, for tests that must not rely on what a
// decoder expects to find.
package avrotest

import (
	"cmp"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/avro"
)

// Read returns a file's records and the text of its schema. A record is a map without its null
// fields, a whole number an int64, and a fixed or a floating-point number its bytes.
func Read(data []byte) (records []any, schema string, err error) {
	file := &avro.Reader{Data: data}
	header, err := avro.ReadHeader(file)
	if err != nil {
		return nil, "", err
	}
	recordType, err := avro.ParseSchema(header.Schema)
	if err != nil {
		return nil, "", err
	}
	for file.Left() > 0 {
		block, err := header.ReadBlock(file, int64(file.Pos))
		if err != nil {
			return nil, "", err
		}
		r := new(avro.Reader)
		if r.Data, err = header.Decompress(nil, block); err != nil {
			return nil, "", err
		}
		for range block.Records {
			records = append(records, value(r, recordType))
		}
		if r.Err != nil || r.Left() > 0 {
			return nil, "", cmp.Or(r.Err, errs.New(errs.Corrupt, "%d bytes follow a block's last record", r.Left()))
		}
	}
	return records, string(header.Schema), nil
}

func value(r *avro.Reader, t *avro.Type) any {
	switch t.Kind {
	case avro.Long:
		return r.Long()
	case avro.Bytes:
		if t.Name == "string" {
			return string(r.Bytes())
		}
		return r.Bytes()
	case avro.Fixed:
		if t.Name == "boolean" {
			return string(r.Take(1)) == "\x01"
		}
		return r.Take(t.Size)
	case avro.Record:
		record := map[string]any{}
		for i, field := range t.Parts {
			if v := value(r, field); v != nil {
				record[t.Names[i]] = v
			}
		}
		return record
	case avro.Array:
		items := []any{}
		for n := r.Items(); n > 0; n = r.Items() {
			for range n {
				items = append(items, value(r, t.Parts[0]))
			}
		}
		return items
	case avro.Union:
		if branch := r.Long(); uint64(branch) < uint64(len(t.Parts)) {
			return value(r, t.Parts[branch])
		}
		r.Damaged("an Avro union has no such branch")
	}
	return nil
}
