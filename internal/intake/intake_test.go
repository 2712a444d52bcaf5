package intake

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/tarnlake/tarn/internal/conform"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/text"
)

func writeFile(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func open(t testing.TB, opts Options, paths ...string) *Input {
	t.Helper()
	in, err := Open(t.Context(), paths, opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := in.Close(); err != nil {
			t.Error(err)
		}
	})
	return in
}

func fieldsOf(t testing.TB, schema string) []types.Field {
	t.Helper()
	fields, err := types.ParseFields(schema)
	if err != nil {
		t.Fatal(err)
	}
	return fields
}

// loaded is an input as a table would get it.
type loaded struct {
	schema string
	rows   []string // values between bars, with text in quotes
	places []string
}

// load reads all of in, inferring the schema if none is given.
func load(t testing.TB, in *Input, schema string) (l loaded, err error) {
	t.Helper()
	if l.schema = schema; schema == "" {
		inferred, err := in.Infer(t.Context())
		if err != nil {
			return l, err
		}
		l.schema = types.FormatFields(inferred.Fields)
	}
	fields := fieldsOf(t, l.schema)
	for batch, err := range in.Batches(t.Context(), fields, ReadOptions{}) {
		if err != nil {
			return l, err
		}
		b, kinds, err := conform.Batch(batch.Record, fields, nil)
		if bad, ok := errors.AsType[*conform.ValueError](err); ok {
			return l, errs.New(errs.Invalid, "%s, column %q: %w", batch.Locate(bad.Row), bad.Column, bad.Cause)
		} else if err != nil {
			return l, err
		}
		for row := range b.Rows {
			var cells []string
			for i, f := range fields {
				cells = append(cells, show(f.Type, b.Columns[i], row))
			}
			if kinds != nil {
				cells = append(cells, fmt.Sprint("kind ", kinds[row]))
			}
			l.rows, l.places = append(l.rows, strings.Join(cells, "|")), append(l.places, filepath.Base(batch.Locate(row)))
		}
	}
	return l, nil
}

func show(t types.Type, a arrow.Array, row int) string {
	switch {
	case a.IsNull(row):
		return "NULL"
	case t.IsText():
		return "'" + a.ValueStr(row) + "'"
	case t.Scalar():
		return string(text.Append(nil, t, types.ValueAt(a, row)))
	}
	return a.ValueStr(row)
}

func wantRows(t *testing.T, got loaded, err error, want ...string) {
	t.Helper()
	if err != nil || !slices.Equal(got.rows, want) {
		t.Errorf("got %q, %v\nwant %q", got.rows, err, want)
	}
}

func wantInvalid(t *testing.T, err error, parts ...string) {
	t.Helper()
	if !errors.Is(err, errs.Invalid) {
		t.Fatalf("got %v, want invalid input", err)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("%q lacks %q", err, part)
		}
	}
}

// textCase is a file, and either its rows or a part of its error.
type textCase struct {
	name, content, schema string
	opts                  Options
	rows                  []string
	err                   string
}

// runText reads each case in chunks of several sizes, which must make no difference.
func runText(t *testing.T, file string, cases []textCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			path := writeFile(t, file, c.content)
			for _, size := range []int{1, 7, 32, 1 << 16} {
				in := open(t, c.opts, path)
				in.chunkBytes = size
				if got, err := load(t, in, c.schema); c.err != "" {
					wantInvalid(t, err, c.err)
				} else {
					wantRows(t, got, err, c.rows...)
				}
			}
		})
	}
}

func gzipped(t *testing.T, content string) string {
	t.Helper()
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	if _, err := io.WriteString(w, content); errors.Join(err, w.Close()) != nil {
		t.Fatal("cannot compress")
	}
	return out.String()
}

func zstdOf(t *testing.T, content string) string {
	t.Helper()
	w, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	if err != nil {
		t.Fatal(err)
	}
	return string(w.EncodeAll([]byte(content), nil))
}

func TestFilesKeepTheirOrder(t *testing.T) {
	in := open(t, Options{},
		writeFile(t, "a.CSV.gz", gzipped(t, "id,a\n1,x\n")+gzipped(t, "2,y\n")),
		writeFile(t, "b.tsv.zst", zstdOf(t, "b\tid\ntrue\t3\n")),
		writeFile(t, "c.csv", "id,c\n"),
		writeFile(t, "d.jsonl", `{"id":4.5}`))
	got, err := load(t, in, "")
	wantRows(t, got, err, "1.0|'x'|NULL|NULL", "2.0|'y'|NULL|NULL", "3.0|NULL|true|NULL", "4.5|NULL|NULL|NULL")
	if want := []string{"a.CSV.gz, line 2", "a.CSV.gz, line 3", "b.tsv.zst, line 2", "d.jsonl, line 1"}; !slices.Equal(got.places, want) {
		t.Errorf("places are %q, want %q", got.places, want)
	}
}

func TestCompressedFileCutShort(t *testing.T) {
	const content = "id\n1\n2\n3\n"
	for name, whole := range map[string]string{"a.csv.gz": gzipped(t, content), "a.csv.zst": zstdOf(t, content)} {
		for n := 1; n < len(whole); n++ {
			_, err := load(t, open(t, Options{}, writeFile(t, name, whole[:n])), "id INT")
			wantInvalid(t, err, name)
		}
	}
}

func TestOpenRefuses(t *testing.T) {
	path := writeFile(t, "a.csv", "")
	for want, c := range map[string]struct {
		paths []string
		opts  Options
	}{
		"absent.csv: ":               {paths: []string{"absent.csv"}},
		"is a directory":             {paths: []string{t.TempDir()}},
		"names no format":            {paths: []string{writeFile(t, "a.dat", "")}},
		"save it as CSV":             {paths: []string{writeFile(t, "a.xlsx", "")}},
		"stdin needs --input-format": {paths: []string{"-"}},
		"given twice":                {[]string{"-", "-"}, Options{Format: "csv"}},
		`--input-format "xml"`:       {[]string{path}, Options{Format: "xml"}},
		`--encoding "morse"`:         {[]string{path}, Options{Encoding: "morse"}},
		`--delimiter "::"`:           {[]string{path}, Options{Delimiter: "::"}},
		`--date-format "DD"`:         {[]string{path}, Options{DateFormat: "DD"}},
		"--skip-lines":               {[]string{path}, Options{SkipLines: -1}},
	} {
		_, err := Open(t.Context(), c.paths, c.opts)
		wantInvalid(t, err, want)
	}
}

func TestStdinIsSpooledOnlyToInfer(t *testing.T) {
	for schema, spools := range map[string]bool{"": true, "id BIGINT": false} {
		in := open(t, Options{Format: "csv", Stdin: strings.NewReader(gzipped(t, "id\n1\n"))}, "-")
		got, err := load(t, in, schema)
		wantRows(t, got, err, "1")
		if spooled := in.sources[0].spooled != nil; spooled != spools {
			t.Errorf("schema %q: spooled is %v", schema, spooled)
		}
		if got, err = load(t, in, "id BIGINT"); spools {
			wantRows(t, got, err, "1")
		} else {
			wantInvalid(t, err, "stdin: a pipe cannot be read twice")
		}
	}
}

// stalled is a pipe whose writer says nothing until the test ends.
type stalled struct {
	reading func()
	end     <-chan struct{}
}

func (s stalled) Read([]byte) (int, error) {
	s.reading()
	<-s.end
	return 0, io.EOF
}

func TestCancelEndsAWaitingRead(t *testing.T) {
	for _, infer := range []bool{true, false} {
		ctx, cancel := context.WithCancel(t.Context())
		in := open(t, Options{Format: "csv", Stdin: stalled{cancel, t.Context().Done()}}, "-")
		var err error
		if infer {
			_, err = in.Infer(ctx)
		} else {
			for _, last := range in.Batches(ctx, nil, ReadOptions{}) {
				err = last
			}
		}
		if !errors.Is(err, context.Canceled) || errors.Is(err, errs.Invalid) {
			t.Errorf("infer %v: got %v", infer, err)
		}
	}
}

// endless is a CSV file without an end.
type endless struct{ read int }

func (e *endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = "a\n"[(e.read+i)%2]
	}
	e.read += len(p)
	return len(p), nil
}

func TestReadAheadIsBounded(t *testing.T) {
	in := open(t, Options{Format: "csv", Stdin: &endless{}, Progress: func(int64, int64) {}}, "-")
	batches := 0
	for b, err := range in.Batches(t.Context(), fieldsOf(t, "a STRING"), ReadOptions{}) {
		if err != nil || recordBytes(b.Record) > 3*maxChunkBytes {
			t.Fatalf("batch %d is too large, or %v", batches, err)
		}
		if batches++; batches == 3 {
			break
		}
	}
	if read := in.done.Load(); read == 0 || read > 2*pipelineBytes {
		t.Errorf("read %d bytes for three batches", read)
	}
}

func TestProgressReachesTheSize(t *testing.T) {
	var done, total int64
	path := writeFile(t, "a.csv.gz", gzipped(t, "id\n1\n"))
	in := open(t, Options{Progress: func(d, t int64) { done, total = d, t }}, path, path)
	if _, err := load(t, in, ""); err != nil || done == 0 || done != total || total != in.Size() {
		t.Errorf("ended at %d of %d, %v; the size is %d", done, total, err, in.Size())
	}
}

func TestIgnoreUnknown(t *testing.T) {
	in := open(t, Options{}, writeFile(t, "a.csv", "x,id\na,1\n"), writeFile(t, "b.jsonl", `{"x":[{}],"id":1}`), "testdata/rows.arrows")
	var names []string
	for b, err := range in.Batches(t.Context(), fieldsOf(t, "id BIGINT"), ReadOptions{IgnoreUnknown: true}) {
		if err != nil {
			t.Fatal(err)
		}
		names = append(names, fieldNames(b.Record.Schema())...)
	}
	if want := []string{"id", "id", "id", "id"}; !slices.Equal(names, want) {
		t.Errorf("the batches have the columns %q", names)
	}
}
