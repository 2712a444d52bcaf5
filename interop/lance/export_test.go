package lance_test

import (
	"errors"
	"io/fs"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/column/columntest"
	"github.com/tarnlake/tarn/internal/lance"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/store"
)

// everyType has all that file version 2.0 can hold. Its first column is id.
func everyType() []types.Field {
	fields := slices.DeleteFunc(columntest.AllTypes(), func(f types.Field) bool {
		return slices.Contains([]string{"attributes", "bag", "point", "deep"}, f.Name)
	})
	return append(fields, must(types.ParseFields(`
		"odd näme" ROW<x INT NOT NULL, "y.z" STRING, r ROW<l ARRAY<BYTES>, v VECTOR<DOUBLE, 2>> NOT NULL> NOT NULL,
		deep ARRAY<ROW<tags ARRAY<DECIMAL(30, 3)>, inner ROW<ok BOOLEAN> NOT NULL> NOT NULL>,
		cube ARRAY<ARRAY<ARRAY<BOOLEAN>>>, vectors ARRAY<VECTOR<FLOAT, 5>>,
		bits VECTOR<BOOLEAN, 3>, bytes VECTOR<TINYINT, 4>, longs VECTOR<BIGINT, 1> NOT NULL`))...)
}

// withFullVectors forbids NULL elements in vectors, as a table does.
func withFullVectors(fields []types.Field) []types.Field {
	elements := regexp.MustCompile(`(VECTOR<\w+),`)
	return must(types.ParseFields(elements.ReplaceAllString(types.FormatFields(fields), "$1 NOT NULL,")))
}

func sequence(from, n int) []int64 {
	values := make([]int64, n)
	for i := range values {
		values[i] = int64(from + i)
	}
	return values
}

func int64s(values []int64) arrow.Array { return column.FromValues(arrow.PrimitiveTypes.Int64, values) }

func randomRows(rng *rand.Rand, fields []types.Field, firstID, n int) arrow.RecordBatch {
	b := columntest.Random(rng, fields, n)
	b.Columns[0] = int64s(sequence(firstID, n))
	return array.NewRecordBatch(types.ArrowSchema(fields), b.Columns, int64(n))
}

// exportDirectly passes batches to the writer as they are, with no table between.
func exportDirectly(t *testing.T, d lance.Dataset, batches ...arrow.RecordBatch) (path string) {
	dir := t.TempDir()
	d.Name = "t"
	must(lance.Export(t.Context(), store.Disk(dir), d, func(yield func(column.Batch, error) bool) {
		for _, b := range batches {
			if !yield(column.Batch{Columns: b.Columns(), Rows: int(b.NumRows())}, nil) {
				return
			}
		}
	}))
	return filepath.Join(dir, "t.lance")
}

func TestEveryType(t *testing.T) {
	for name, def := range map[string]tarn.Definition{"append": {}, "keyed": {Key: []string{"id"}}, "lineage": {Lineage: true}} {
		t.Run(name, func(t *testing.T) {
			rng, fields := rand.New(rand.NewPCG(1, uint64(len(name)))), withFullVectors(everyType())
			table := create(t, types.FormatFields(fields), def)
			first, second := randomRows(rng, fields, 0, 3000), randomRows(rng, fields, 3000, 1001)
			load(t, table, first)
			load(t, table, second)
			path, want := export(t, table, nil), description{Version: 2, Stable: def.Lineage, Fragments: 1}
			if def.Lineage {
				scan := withLineage(t, table, 0)
				wantDataset(t, path, want, scan.Schema(), scan.Batches(t.Context()))
			} else {
				wantDataset(t, path, want, first.Schema(), only(first, second))
			}
			if rows := pylance[int](t, "append_self", path, args{}); rows != 8002 {
				t.Errorf("%d rows after Lance appended, want 8002", rows)
			}
		})
	}
}

// With no memory to spare, each column's pages end at other rows than its parent's and neighbours'.
func TestManyPages(t *testing.T) {
	rng, fields := rand.New(rand.NewPCG(2, 2)), everyType()
	var batches []arrow.RecordBatch
	for id := 0; id < 40_000; {
		n := 1 + rng.IntN(700)
		batches, id = append(batches, randomRows(rng, fields, id, n)), id+n
	}
	path := exportDirectly(t, lance.Dataset{Columns: fields, Version: 7}, batches...)
	wantDataset(t, path, description{Version: 7, Fragments: 1}, batches[0].Schema(), only(batches...))
}

func TestColumnsWithoutValues(t *testing.T) {
	fields := must(types.ParseFields("id BIGINT, n INT, s STRING, e STRING, v VECTOR<FLOAT, 2>, l ARRAY<ARRAY<STRING>>, r ARRAY<ROW<a INT>>"))
	rows, _, err := array.RecordFromJSON(memory.DefaultAllocator, types.ArrowSchema(fields),
		strings.NewReader(`[{"id": 1, "e": "", "l": [], "r": []}, {"id": 2, "e": ""}]`))
	check(err)
	path := exportDirectly(t, lance.Dataset{Columns: fields, Version: 1}, rows)
	wantDataset(t, path, description{Version: 1, Fragments: 1}, rows.Schema(), only(rows))
}

// Arrow lets a NULL cover bytes or items, which must not pass to its neighbours.
func TestNullsThatCoverValues(t *testing.T) {
	fields := must(types.ParseFields("id BIGINT, s STRING, l ARRAY<ROW<a INT>>"))
	full, _, err := array.RecordFromJSON(memory.DefaultAllocator, types.ArrowSchema(fields), strings.NewReader(`[
		{"id": 1, "s": "a", "l": [null]}, {"id": 2, "s": "bb", "l": [{"a": 2}]}, {"id": 3, "s": "ccc", "l": [null, {"a": 3}]},
		{"id": 4, "s": "d", "l": [{"a": 4}, {"a": 5}]}, {"id": 5, "s": "e", "l": [{"a": 6}]}]`))
	check(err)
	columns := slices.Clone(full.Columns())
	for i, c := range columns[1:] {
		buffers := slices.Clone(c.Data().Buffers())
		buffers[0] = memory.NewBufferBytes([]byte{0b01010})
		columns[1+i] = array.MakeFromData(array.NewData(c.DataType(), 5, buffers, c.Data().Children(), 3, 0))
	}
	rows := array.NewRecordBatch(full.Schema(), columns, 5)
	path := exportDirectly(t, lance.Dataset{Columns: fields, Version: 1}, rows)
	wantDataset(t, path, description{Version: 1, Fragments: 1}, rows.Schema(), only(rows))
}

// The ids are dense, then sparse, then out of order, and the manifest does not fit the budget.
func TestRowIDsOfEveryShapeOverTwoFragments(t *testing.T) {
	const n = 1<<20 + 5000
	rng := rand.New(rand.NewPCG(3, 3))
	ids, created, updated := make([]int64, n), make([]int64, n), make([]int64, n)
	next := int64(1) << 33
	for i := range ids {
		switch {
		case i < 3000 || i > n-8000:
			next += rng.Int64N(3)
		case i < 5000:
			next += rng.Int64N(400)
		}
		ids[i], created[i], updated[i] = next, int64(1+i/300_000), 4
		if next++; i%1000 < 3 {
			updated[i] += rng.Int64N(5)
		}
	}
	rng.Shuffle(500, func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
	fields := must(types.ParseFields("id BIGINT"))
	schema := types.ArrowSchema(slices.Concat(fields, meta.LineageFields))
	rowsOf := func(created arrow.Array) arrow.RecordBatch {
		return array.NewRecordBatch(schema, []arrow.Array{int64s(sequence(0, n)), int64s(ids), created, int64s(updated)}, n)
	}
	known := slices.Repeat([]bool{true}, n)
	known[0], known[700_000] = false, false
	partly := array.NewInt64Builder(memory.DefaultAllocator)
	partly.AppendValues(created, known)
	created[700_000] = 1

	path := exportDirectly(t, lance.Dataset{Columns: fields, Version: 9, Lineage: true, NextRowID: next, TempDir: t.TempDir()}, rowsOf(partly.NewArray()))
	wantDataset(t, path, description{Version: 9, Stable: true, Fragments: 2}, schema, only(rowsOf(int64s(created))))
}

func TestLanceCarriesOnWhereTheExportEnds(t *testing.T) {
	table := create(t, "id BIGINT, a BIGINT", tarn.Definition{Lineage: true})
	for _, s := range []step{
		{Op: "append", Columns: columnsOf(sequence(0, 4), "a")},
		{Op: "append", Columns: columnsOf(sequence(4, 4), "a")},
		{Op: "update", Column: "a", Value: 100, Where: "id IN (1, 5)"},
		{Op: "delete", Where: "id = 2 OR id >= 6"},
	} {
		s.apply(t, table)
	}
	earlier := withLineage(t, table, 2)
	wantDataset(t, export(t, table, &tarn.ScanOptions{Snapshot: 2}), description{Version: 2, Stable: true, Fragments: 1}, earlier.Schema(), earlier.Batches(t.Context()))

	path := export(t, table, nil)
	wantChanges := func(begin, end int, inserted, updated []int) {
		t.Helper()
		got := pylance[map[string][]int](t, "changes", path, args{"begin": begin, "end": end})
		if !slices.Equal(got["inserted"], inserted) || !slices.Equal(got["updated"], updated) {
			t.Errorf("changes over (%d, %d] are %v, want inserted %v and updated %v", begin, end, got, inserted, updated)
		}
	}
	wantChanges(1, 4, []int{4, 5}, []int{1})

	states := pylance[[]state](t, "script", path, args{"steps": []step{
		{Op: "append", Columns: columnsOf([]int64{50}, "a")},
		{Op: "update", Column: "a", Value: 7, Where: "id = 4"},
		{Op: "compact"},
	}})
	got := map[int64][3]int64{}
	for _, r := range states[2].Rows {
		got[*r["id"]] = [3]int64{*r[lineageColumns[0]], *r[lineageColumns[1]], *r[lineageColumns[2]]}
	}
	// The new row does not get the id of a deleted one.
	want := map[int64][3]int64{0: {0, 1, 1}, 1: {1, 1, 3}, 3: {3, 1, 1}, 4: {4, 2, 6}, 5: {5, 2, 3}, 50: {8, 5, 5}}
	if !maps.Equal(got, want) {
		t.Errorf("ids and versions are %v, want %v", got, want)
	}
	wantChanges(4, 6, []int{50}, []int{4})
}

func TestTableWithoutRows(t *testing.T) {
	table := create(t, "id BIGINT, a BIGINT", tarn.Definition{Lineage: true})
	path := export(t, table, nil)
	wantDataset(t, path, description{Version: 1, Stable: true}, withLineage(t, table, 0).Schema(), only())
	states := pylance[[]state](t, "script", path, args{"steps": []step{{Op: "append", Columns: columnsOf([]int64{5}, "a")}}})
	if s := states[0]; s.Version != 2 || len(s.Rows) != 1 || *s.Rows[0]["_row_id"] != 0 {
		t.Errorf("after Lance appended: %s", s.Rows)
	}
}

func TestExportIntoALanceCatalog(t *testing.T) {
	const reader, writer = "lance.namespace.manifest.reader_feature_flags", "lance.namespace.manifest.writer_feature_flags"
	table := create(t, "id BIGINT, a BIGINT", tarn.Definition{})
	step{Op: "append", Columns: columnsOf(sequence(0, 3), "a")}.apply(t, table)
	scan := must(table.Scan(t.Context(), nil))
	for _, c := range []struct {
		commits []map[string]string
		refusal string
	}{
		{[]map[string]string{}, ""},
		{[]map[string]string{{writer: "1"}, {writer: "0", reader: "0"}}, ""},
		{[]map[string]string{{writer: "1"}, {"owner": "x"}}, writer + " has unknown flags (found 1, known 0)"},
		{[]map[string]string{{reader: "9223372036854775808"}}, reader + " has unknown flags (found 9223372036854775808"},
		{[]map[string]string{{writer: "-1"}}, writer + ` is "-1"`},
	} {
		dir := t.TempDir()
		pylance[any](t, "make_catalog", dir, args{"metadata": c.commits})
		before := namesIn(dir)
		_, err := scan.ExportLance(t.Context(), store.Disk(dir), "t")
		if c.refusal == "" {
			check(err)
			if got := pylance[map[string]int](t, "count_tables", dir, args{}); !maps.Equal(got, map[string]int{"t": 3}) {
				t.Errorf("after %v the catalog has %v", c.commits, got)
			}
		} else if !errors.Is(err, tarn.ErrIncompatible) || !strings.Contains(err.Error(), c.refusal) || !slices.Equal(namesIn(dir), before) {
			t.Errorf("after %v: got %v, and the files %q", c.commits, err, namesIn(dir))
		}
	}
}

func namesIn(dir string) (names []string) {
	check(filepath.WalkDir(dir, func(name string, _ fs.DirEntry, err error) error {
		names = append(names, name)
		return err
	}))
	return names
}
