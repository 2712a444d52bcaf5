package meta

import (
	"reflect"
	"strings"
	"testing"

	"github.com/tarnlake/tarn/store"
)

func TestASchemaReadAgainIsWhatTheFileNowHolds(t *testing.T) {
	const file = `{"version":3,"id":0,"partitionKeys":[],"primaryKeys":["k"],"options":{"bucket":"1"},"fields":[
		{"id":0,"name":"k","type":"INT NOT NULL","defaultValue":"1"},
		{"id":1,"name":"v","type":{"type":"ARRAY","element":{"type":"ROW","fields":[{"id":2,"name":"a","type":"INT"}]}}}]}`
	s := store.Memory()
	read := func(text string) *Schema {
		if err := s.Put(t.Context(), SchemaPath(0), []byte(text)); err != nil {
			t.Fatal(err)
		}
		schema, err := ReadSchema(t.Context(), s, 0)
		if err != nil {
			t.Fatal(err)
		}
		return schema
	}
	want := read(file + " ")
	for range 3 {
		got := read(file)
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
		got.Options["bucket"], got.PrimaryKeys[0], *got.Fields[0].Default, got.Fields[1].Type.Elem.Fields[0].Name = "x", "x", "x", "x"
	}
	if got := read(strings.Replace(file, `"bucket":"1"`, `"bucket":"2"`, 1)); got.Options["bucket"] != "2" {
		t.Errorf("a replaced file gives %v", got.Options)
	}
}

func TestAMemoKeepsToItsBound(t *testing.T) {
	m := memo[Snapshot]{clone: cloneSnapshot}
	for _, size := range []int{memoBytes / 2, memoBytes / 3, memoBytes / 4, memoBytes + 1, memoBytes} {
		m.keep(make([]byte, size), new(Snapshot))
		held := 0
		for file := range m.byFile {
			held += len(file)
		}
		if held == 0 || held > memoBytes {
			t.Errorf("after a file of %d bytes it holds %d", size, held)
		}
	}
}
