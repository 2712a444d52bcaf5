package intake

import (
	"bytes"
	"encoding/base64"
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// What testdata/generate.py has pyarrow write.
const pyarrowSchema = "id BIGINT, u DECIMAL(20,0), name STRING, kind STRING, price DECIMAL(9,2), day DATE, at TIMESTAMP_LTZ(6)," +
	"tags ARRAY<STRING>, point ROW<x DOUBLE>, counts MAP<STRING NOT NULL, INT>, nothing STRING"

var pyarrowRows = []string{
	`1|0|'007'|'a'|-1.50|2024-02-29|2024-02-29T13:45:00.123456Z|["x",null]|{"x":1.5}|[{"key":"k","value":1}]|NULL`,
	`2|NULL|''|NULL|NULL|NULL|NULL|[]|NULL|NULL|NULL`,
	`9007199254740993|18446744073709551615|NULL|'a'|99.99|0001-01-01|NULL|NULL|{"x":null}|[]|NULL`,
}

func fixture(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestFilesOfPyarrow(t *testing.T) {
	for name, format := range map[string]string{"rows.parquet": "parquet", "rows.feather": "arrow", "rows.arrows": "arrow"} {
		content := fixture(t, name)
		for _, schema := range []string{"", pyarrowSchema} {
			for _, in := range []*Input{
				open(t, Options{}, "testdata/"+name),
				open(t, Options{}, writeFile(t, name+".zst", zstdOf(t, content))),
				open(t, Options{Format: format, Stdin: strings.NewReader(content)}, "-"),
				open(t, Options{Format: format, Stdin: strings.NewReader(gzipped(t, content))}, "-"),
			} {
				got, err := load(t, in, schema)
				if wantRows(t, got, err, pyarrowRows...); t.Failed() {
					t.Fatal(name)
				}
				if want := fieldsOf(t, pyarrowSchema); types.FormatFields(fieldsOf(t, got.schema)) != types.FormatFields(want) {
					t.Errorf("%s: inferred %s", name, got.schema)
				}
				if !strings.HasSuffix(got.places[2], ", row 3") {
					t.Errorf("the third row is at %s", got.places[2])
				}
			}
		}
	}
}

func TestParquetInBands(t *testing.T) {
	in := open(t, Options{}, "testdata/rows.parquet")
	in.pageBytes = 1
	got, err := load(t, in, "")
	wantRows(t, got, err, pyarrowRows...)

	t.Setenv("TMPDIR", "testdata/absent")
	if _, err := load(t, in, ""); !errors.Is(err, errTemporary) || errors.Is(err, errs.Invalid) {
		t.Errorf("with nowhere to stage: got %v", err)
	}
}

func TestBinaryColumnsMatchByName(t *testing.T) {
	got, err := load(t, open(t, Options{}, "testdata/empty.parquet", writeFile(t, "a.csv", "price\n7\n")), "")
	wantRows(t, got, err, "NULL|NULL|NULL|NULL|7.00|NULL|NULL|NULL|NULL|NULL|NULL")

	_, err = load(t, open(t, Options{}, "testdata/rows.parquet"), strings.Replace(pyarrowSchema, "price", "prize", 1))
	wantInvalid(t, err, `rows.parquet: unknown column "price"; did you mean "prize"?`)

	_, err = load(t, open(t, Options{}, "testdata/rows.parquet"), strings.Replace(pyarrowSchema, "id BIGINT", "ID INT", 1))
	wantInvalid(t, err, `rows.parquet, row 3, column "ID"`)
}

func TestJoinedArrowStreams(t *testing.T) {
	stream := fixture(t, "rows.arrows")
	got, err := load(t, open(t, Options{}, writeFile(t, "a.arrow", stream+stream)), "")
	wantRows(t, got, err, slices.Concat(pyarrowRows, pyarrowRows)...)

	_, err = load(t, open(t, Options{}, writeFile(t, "a.arrow", stream+"more")), "")
	wantInvalid(t, err, "what follows")
}

func TestBinaryFileCutShort(t *testing.T) {
	// A stream needs no end marker, so it may stop after its schema or either batch.
	for name, want := range map[string][]int{"rows.parquet": nil, "rows.feather": nil, "rows.arrows": {0, 2, 3}} {
		content, accepted := fixture(t, name), []int(nil)
		step := 8 // every place at which a message can end
		if want == nil {
			step = 101
		}
		for n := 0; n < len(content); n += step {
			in := open(t, Options{Format: name[len("rows."):], Stdin: strings.NewReader(content[:n])}, "-")
			if got, err := load(t, in, pyarrowSchema); err == nil {
				accepted = append(accepted, len(got.rows))
			} else {
				wantInvalid(t, err, "stdin: ")
			}
			if err := in.Close(); err != nil {
				t.Fatal(err)
			}
		}
		if !slices.Equal(accepted, want) {
			t.Errorf("%s: accepted prefixes of %d rows, want %d", name, accepted, want)
		}
	}
}

func TestParquetPageChecksum(t *testing.T) {
	damaged := strings.Replace(fixture(t, "rows.parquet"), "\x03\x00\x00\x00007", "\x03\x00\x00\x00008", 1)
	_, err := load(t, open(t, Options{}, writeFile(t, "a.parquet", damaged)), "")
	wantInvalid(t, err, `column "name", row group 1: a page fails its checksum`)
}

func TestDamagedBinaryFileNeverPanics(t *testing.T) {
	for _, name := range []string{"rows.parquet", "rows.arrows", "rows.feather"} {
		content := []byte(fixture(t, name))
		for at := 0; at < len(content); at += 29 {
			content[at] ^= 0x10
			in := open(t, Options{Format: name[len("rows."):], Stdin: bytes.NewReader(bytes.Clone(content))}, "-")
			if _, err := load(t, in, pyarrowSchema); errors.Join(err, in.Close()) != nil && !errors.Is(err, errs.Invalid) {
				t.Errorf("%s, byte %d: %v", name, at, err)
			}
			content[at] ^= 0x10
		}
	}
}

func TestParquetBatchesFollowTheSizeOfValues(t *testing.T) {
	const rows = 1000
	fields := fieldsOf(t, "a STRING")
	values := column.Repeat(types.String, types.BytesValue(bytes.Repeat([]byte("x"), 20_000)), rows)
	rec := array.NewRecordBatch(types.ArrowSchema(fields), []arrow.Array{values}, rows)
	var file bytes.Buffer
	table := array.NewTableFromRecords(rec.Schema(), []arrow.RecordBatch{rec})
	if err := pqarrow.WriteTable(table, &file, rows, nil, pqarrow.DefaultWriterProps()); err != nil {
		t.Fatal(err)
	}
	var got int64
	for b, err := range open(t, Options{}, writeFile(t, "a.parquet", file.String())).Batches(t.Context(), fields, ReadOptions{}) {
		if err != nil || recordBytes(b.Record) > 2*binaryBatchBytes {
			t.Fatalf("a batch is too large, or %v", err)
		}
		got += b.Record.NumRows()
	}
	if got != rows {
		t.Errorf("got %d rows", got)
	}
}

func TestDamagedLengthInAnArrowSchema(t *testing.T) {
	// The schema's list of eleven fields now claims two billion.
	lengthen := strings.NewReplacer("\x04\x00\x00\x00\x0b\x00\x00\x00", "\x04\x00\x00\x00\x0b\x00\x00\x7f")
	for _, name := range []string{"rows.arrows", "rows.feather"} {
		damaged := lengthen.Replace(fixture(t, name))
		_, err := load(t, open(t, Options{}, writeFile(t, name, damaged)), "")
		wantInvalid(t, err, "its schema is damaged")
	}
	// Parquet holds it in base64.
	content := fixture(t, "rows.parquet")
	stored := regexp.MustCompile(`/////[A-Za-z0-9+/=]{100,}`).FindString(content)
	schema, err := base64.StdEncoding.DecodeString(stored)
	if err != nil {
		t.Fatal(err)
	}
	damaged := base64.StdEncoding.EncodeToString([]byte(lengthen.Replace(string(schema))))
	_, err = load(t, open(t, Options{}, writeFile(t, "a.parquet", strings.Replace(content, stored, damaged, 1))), "")
	wantInvalid(t, err, "its schema is damaged")
}
