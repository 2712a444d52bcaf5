// Package libraries holds Tarn's own encoders to Go libraries that share no code with them.
package libraries

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"testing"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/tarnlake/tarn/internal/must"
)

type object = map[string]any

func libraryWrite(t testing.TB, schema string, records []object, opts ...ocf.WriterOpt) []byte {
	t.Helper()
	var file bytes.Buffer
	w := must.Get(ocf.NewWriter(&file, must.Get(avro.Parse(schema)), append(opts, ocf.WithSchema(schema))...))
	for _, r := range records {
		if err := w.Encode(r); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

// libraryRead leaves out null fields, so that records of older schemas equal those of newer.
func libraryRead(t testing.TB, data []byte) (records []object, schema string) {
	t.Helper()
	r := must.Get(ocf.NewReader(bytes.NewReader(data)))
	for {
		var record any
		err := r.Decode(&record)
		if errors.Is(err, io.EOF) {
			return records, string(r.Metadata()["avro.schema"])
		}
		if err != nil {
			t.Fatal(err)
		}
		dropNulls(record)
		records = append(records, record.(object))
	}
}

func dropNulls(node any) {
	switch node := node.(type) {
	case object:
		maps.DeleteFunc(node, func(_ string, v any) bool { dropNulls(v); return v == nil })
	case []any:
		for _, item := range node {
			dropNulls(item)
		}
	}
}
