package types

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/shareddata"
)

func mustMarshal(t *testing.T, v any) []byte {
	t.Helper()
	data, err := json.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func unmarshal[T any](t *testing.T, data []byte) (v T) {
	t.Helper()
	if err := json.Unmarshal(data, &v); err != nil {
		t.Fatal(err)
	}
	return v
}

func TestFieldsOfPublishedSchemasAreWrittenBackUnchanged(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(shareddata.Path(t, "paimon/warehouse"), "*", "*", "schema", "schema-*"))
	if len(paths) == 0 {
		t.Fatal("no schemas")
	}
	// Old writers spell out the length of STRING and BYTES, and some write empty descriptions.
	modernize := strings.NewReplacer("VARCHAR(2147483647)", "STRING", "VARBINARY(2147483647)", "BYTES", `"description":"",`, "")
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		want := modernize.Replace(string(mustMarshal(t, unmarshal[struct{ Fields any }](t, data).Fields)))
		written := mustMarshal(t, unmarshal[struct{ Fields []Field }](t, data).Fields)
		if got := string(mustMarshal(t, unmarshal[any](t, written))); got != want {
			t.Errorf("%s:\n got %s\nwant %s", path, got, want)
		}
	}
}

const storedField = `{"id":0,"name":"m","type":{"type":"MAP NOT NULL","key":{"type":"MULTISET","element":"INT"},` +
	`"value":{"type":"ROW","fields":[{"id":1,"name":"v","type":{"type":"VECTOR","element":"FLOAT","length":2}}]}},` +
	`"description":"d","defaultValue":""}`

func TestFieldJSON(t *testing.T) {
	f := unmarshal[Field](t, []byte(storedField))
	if want := "MAP<MULTISET<INT>, ROW<v VECTOR<FLOAT, 2>>> NOT NULL"; f.Type.String() != want {
		t.Errorf("got %s, want %s", f.Type, want)
	}
	if got := string(mustMarshal(t, f)); got != storedField {
		t.Errorf("written back as %s", got)
	}
	if got := unmarshal[Type](t, []byte(`"VARCHAR"`)); got.Length != 1 {
		t.Errorf("a stored VARCHAR is %s, but VARCHAR(1) in Java", got)
	}
}

func TestFieldJSONErrors(t *testing.T) {
	for _, c := range []struct {
		stored string
		kind   error
		want   string
	}{
		{`{"id":0,"name":"g","type":"GEOMETRY(OGC:CRS84)"}`, errs.Unsupported, `unknown type "GEOMETRY"`},
		{`{"id":0,"name":"g","type":{"type":"ARRAY","element":{"type":"TENSOR"}}}`, errs.Unsupported, `field "g": unknown type "TENSOR"`},
		{`{"id":0,"name":"g","type":{"type":"VECTOR","length":2}}`, errs.Corrupt, "a type is missing"},
		{`{"id":0,"name":"g","type":{"type":"ROW"}}`, errs.Corrupt, "no list of fields"},
		{`{"id":0,"name":"g","type":"DECIMAL(99)"}`, errs.Corrupt, "precision"},
		{`{"name":"g","type":"INT"}`, errs.Corrupt, `"id" is missing`},
		{`{"id":0,"name":"g","type":null}`, errs.Corrupt, "a type is missing"},
		{`null`, errs.Corrupt, "no name"},
	} {
		if err := json.Unmarshal([]byte(c.stored), new(Field)); !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s fails with %v, want %v: %s", c.stored, err, c.kind, c.want)
		}
	}
}

func TestNumber(t *testing.T) {
	fields, err := ParseFields("a ROW<b ARRAY<ROW<c INT>>, d INT>, e MAP<ROW<f INT>, ROW<g INT>>")
	if err != nil {
		t.Fatal(err)
	}
	before := string(mustMarshal(t, fields))
	numbered, highest := Number(fields, 10)
	a, e := numbered[0], numbered[1]
	b := a.Type.Fields[0]
	got := []int{a.ID, b.Type.Elem.Fields[0].ID, b.ID, a.Type.Fields[1].ID, e.ID, e.Type.Key.Fields[0].ID, e.Type.Elem.Fields[0].ID, highest}
	if want := []int{10, 11, 12, 13, 14, 15, 16, 16}; !reflect.DeepEqual(got, want) {
		t.Errorf("ids are %v, want %v", got, want)
	}
	if string(mustMarshal(t, fields)) != before {
		t.Error("Number changed its argument")
	}
}

func FuzzFieldJSON(f *testing.F) {
	f.Add([]byte(storedField))
	f.Add([]byte(`{"id":1,"name":"a","type":"INT ARRAY NOT NULL","defaultValue":3}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		var field Field
		if err := field.UnmarshalJSON(data); err != nil {
			if !errors.Is(err, errs.Corrupt) && !errors.Is(err, errs.Unsupported) {
				t.Errorf("error of no kind: %v", err)
			}
			return
		}
		if again := unmarshal[Field](t, mustMarshal(t, field)); !reflect.DeepEqual(again, field) {
			t.Errorf("%v reads back as %v", field, again)
		}
	})
}
