package datafile

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/shareddata"
	"github.com/tarnlake/tarn/store"
)

// Each published file is read as Arrow reads it, and then written again: the schema must come out
// as Java Paimon laid it out, and the statistics as Java found them.
func TestPublishedFiles(t *testing.T) {
	root := shareddata.Path(t, "paimon/warehouse")
	files, fromJava := 0, 0
	check(t, fs.WalkDir(os.DirFS(root), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".parquet") {
			return err
		}
		t.Run(name, func(t *testing.T) {
			data, err := os.ReadFile(filepath.Join(root, name))
			check(t, err)
			theirs := open(t, data)
			table := filepath.Join(strings.Split(name, "/")[:2]...)
			fields := publishedFields(t, filepath.Join(root, table), theirs)
			batches := read(t, data, fields, ReadOptions{})
			if len(batches) != 1 {
				t.Fatalf("%d batches", len(batches))
			}
			got := batches[0]
			if strings.HasPrefix(name, negativeNanos) {
				sameRows(t, fields[4:], []column.Batch{got.Select([]int{4})}, fromJSON(t, fields[4:], javasTimes))
			} else {
				bothRead(t, data, fields, got)
			}
			statsHold(t, theirs, fields, got)
			selectionsHold(t, data, fields, got, 3)
			files++
			if strings.HasPrefix(theirs.meta.CreatedBy, "parquet-mr version 1.16") {
				rewritten, _ := write(t, fields, WriterOptions{}, got)
				sameFooter(t, open(t, rewritten), theirs)
				fromJava++
			}
		})
		return nil
	}))
	if files < 148 || fromJava < 30 {
		t.Errorf("read %d files, and compared the footers of %d", files, fromJava)
	}
}

// negativeNanos is a table with INT96 values from before 1970, which Arrow refuses to read.
const negativeNanos = "index.db/bloom_bsi_bitmap/"

// javasTimes is its last column, as its publisher lists it.
const javasTimes = `["2025-04-25T01:00:02.000123", "2025-04-25T01:01:42.000123", "2025-04-25T00:56:42.000123",
	"1969-12-31T23:59:58.255123", "1969-12-31T23:59:58.235123", null,
	"2025-04-25T01:00:02.000123001", "1969-12-31T23:59:58.275123"]`

// publishedFields returns a file's columns as of the first schema that can have written it.
func publishedFields(t *testing.T, table string, f *File) []types.Field {
	dirs, err := filepath.Glob(filepath.Join(table, "branch", "*"))
	check(t, err)
	for _, dir := range append([]string{table}, dirs...) {
		ids, err := meta.SchemaIDs(t.Context(), store.Disk(dir))
		check(t, err)
		for _, id := range ids {
			schema, err := meta.ReadSchema(t.Context(), store.Disk(dir), id)
			check(t, err)
			fields := slices.Concat(schema.FileFields(false), []types.Field{
				{ID: 2147483642, Name: "_ROW_ID", Type: types.Type{Kind: types.BigInt}},
			})
			if !schema.Keyed() {
				fields = append(fields, types.Field{ID: meta.SequenceField.ID, Name: meta.SequenceField.Name, Type: types.Type{Kind: types.BigInt}})
			}
			fields = slices.DeleteFunc(fields, func(field types.Field) bool {
				n := f.columns[field.Name]
				return n == nil || n.FieldID.Valid && int(n.FieldID.V) != field.ID
			})
			slices.SortFunc(fields, func(a, b types.Field) int { return f.columns[a.Name].leaf - f.columns[b.Name].leaf })
			if _, err := f.Read(t.Context(), 0, fields, ReadOptions{}); err == nil && len(fields) == len(f.columns) {
				return fields
			}
		}
	}
	t.Fatal("no schema fits the file")
	return nil
}

func sameFooter(t *testing.T, ours, theirs *File) {
	t.Helper()
	if len(ours.meta.Schema) != len(theirs.meta.Schema) {
		t.Fatalf("%d schema elements, Java has %d", len(ours.meta.Schema), len(theirs.meta.Schema))
	}
	for i, want := range theirs.meta.Schema {
		if got := ours.meta.Schema[i]; !reflect.DeepEqual(got, want) {
			t.Errorf("schema element\n got %+v\nwant %+v", got, want)
		}
	}
	for i, chunk := range theirs.meta.RowGroups[0].Chunks {
		got, want := ours.meta.RowGroups[0].Chunks[i].Column, chunk.Column
		g, w := got.Statistics, want.Statistics
		if want.Type == format.Float && bytes.Equal(w.Min, []byte{0, 0, 0, 0}) {
			w.Min = []byte{0, 0, 0, 0x80} // as Parquet asks; Java does that when it reads
		}
		// Java drops the statistics of long values, where we cut them.
		agree := !w.Nulls.Valid || reflect.DeepEqual([]any{g.Min, g.Max, g.Nulls}, []any{w.Min, w.Max, w.Nulls})
		if !slices.Equal(got.Path, want.Path) || got.Values != want.Values || !agree {
			t.Errorf("chunk\n got %+v\nwant %+v", got, want)
		}
	}
}

// statsHold checks what a file of one row group claims against its rows.
func statsHold(t *testing.T, f *File, fields []types.Field, b column.Batch) {
	t.Helper()
	for i, field := range fields {
		got, exact := f.Stats(0, field), statsOf(field.Type, b.Columns[i])
		if got.Nulls >= 0 && got.Nulls != exact.Nulls ||
			!got.Min.IsNull() && types.Compare(got.Min, exact.Min) > 0 ||
			!got.Max.IsNull() && types.Compare(got.Max, exact.Max) < 0 {
			t.Errorf("column %s: the footer says %v, the rows %v", field.Name, got, exact)
		}
	}
}

func statsOf(t types.Type, a arrow.Array) (s types.Stats) {
	for i := range a.Len() {
		if a.IsNull(i) {
			s.Nulls++
		} else if t.Scalar() {
			v := types.ValueAt(a, i)
			if s.Min.IsNull() || types.Compare(v, s.Min) < 0 {
				s.Min = v
			}
			if s.Max.IsNull() || types.Compare(v, s.Max) > 0 {
				s.Max = v
			}
		}
	}
	return s
}
