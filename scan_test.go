package tarn_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/storetest"
	"github.com/tarnlake/tarn/store"
)

func TestCatalog(t *testing.T) {
	def := define("day DATE NOT NULL COMMENT 'of sale', id BIGINT NOT NULL, tags MAP<STRING, ARRAY<INT>>", "day id", "day", "bucket=3 snapshot.time-retained=2h")
	def.Comment = "sales"
	f := create(t, def)
	wantEqual(t, "definition", fmt.Sprint(must(f.Definition(f.ctx))), fmt.Sprint(def))
	wantEqual(t, "name", must(f.catalog.Create(f.ctx, "plain", def)).Name(), "default.plain")
	wantEqual(t, "namespaces", fmt.Sprint(must(f.catalog.List(f.ctx, ""))), "[{db false db.db false} {default false default.db false}]")
	wantEqual(t, "tables", fmt.Sprint(must(f.catalog.List(f.ctx, "db"))), "[{db.t true db.db/t false}]")

	wantError(t, errorOf(f.catalog.Create(f.ctx, "db.t", def)), tarn.ErrExists, "db.t")
	wantError(t, errorOf(f.catalog.Table(f.ctx, "db.nope")), tarn.ErrNotFound, "db.nope")
	wantError(t, errorOf(f.catalog.Create(f.ctx, "x", tarn.Definition{Columns: []tarn.Column{{Name: "a", Type: "NUMBR"}}})), tarn.ErrInvalid, `column "a"`)
	wantError(t, errorOf(tarn.Open(f.ctx, nil, nil)), tarn.ErrInvalid, "nil")
	wantError(t, errorOf(tarn.Open(f.ctx, store.Memory(), &tarn.Options{Memory: -1})), tarn.ErrInvalid, "negative")

	schema := arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Uint32}, {Name: tarn.RowKindColumn, Type: arrow.BinaryTypes.String}}, nil)
	wantEqual(t, "columns", fmt.Sprint(must(tarn.ColumnsOf(schema))), "[{n BIGINT NOT NULL }]")
}

func TestScanOptionsAreChecked(t *testing.T) {
	f := create(t, define("id INT, name STRING", "id", "", ""))
	f.commit(`1, "a"`)
	for want, opts := range map[string]tarn.ScanOptions{
		`did you mean "name"`: {Columns: []string{"nam"}},
		"twice":               {Columns: []string{"id", "id"}},
		"negative":            {Limit: -1},
		"no bucket -1":        {Bucket: new(-1)},
		"one of":              {Snapshot: 1, Tag: "a"},
		"position":            {Filter: tarn.Not(tarn.Or(tarn.Eq("id", 1), tarn.Where("id = = 1")))},
		`"idd"`:               {Filter: tarn.Eq("idd", 1)},
	} {
		wantError(t, errorOf(f.Scan(f.ctx, &opts)), tarn.ErrInvalid, want)
	}
	wantError(t, errorOf(f.Scan(f.ctx, &tarn.ScanOptions{Snapshot: 2})), tarn.ErrNotFound, "snapshot 2")
	wantError(t, errorOf(f.Metadata(f.ctx, "file", nil)), tarn.ErrInvalid, `did you mean "files"`)
	for _, scan := range []*tarn.Scan{must(f.Scan(f.ctx, &tarn.ScanOptions{Limit: 1})), must(f.Metadata(f.ctx, "files", nil))} {
		var last error
		for _, last = range scan.Splits(f.ctx) {
		}
		wantError(t, last, tarn.ErrInvalid, "cannot be split")
	}
}

func TestFiltersMeanTheSameInASplit(t *testing.T) {
	f := create(t, define("id INT, s STRING, b BYTES, x DOUBLE, day DATE", "", "", ""))
	f.commit(`1, "a%", "/w==", 0.1, "2024-01-01"`, `2, "ab", "AA==", "NaN", "2024-01-02"`, "3")
	for _, c := range []struct {
		filter tarn.Filter
		want   string
	}{
		{tarn.Filter{}, "1 2 3"},
		{tarn.And(), "1 2 3"},
		{tarn.Or(), ""},
		{tarn.In("id", []int{1, 7}, 3), "1 3"},
		{tarn.Not(tarn.In("id", 1, nil)), ""},
		{tarn.Where("s LIKE ?", "a_"), "1 2"},
		{tarn.Where("s LIKE 'a!%' ESCAPE '!' OR 2 < id"), "1 3"},
		{tarn.Eq("b", []byte{0xff}), "1"},
		{tarn.Eq("x", math.NaN()), "2"},
		{tarn.Where("x <= ?", 0.1), "1"},
		{tarn.Eq("day", time.Date(2024, 1, 2, 0, 0, 0, 0, time.FixedZone("", 5*3600))), "2"},
		{isNull("day"), "3"},
	} {
		scan := must(f.Scan(f.ctx, &tarn.ScanOptions{Columns: []string{"id"}, Filter: c.filter}))
		wantRows(t, scan, strings.Fields(c.want)...)
		var got []string
		for split, err := range scan.Splits(f.ctx) {
			part := must(f.through(f.store).ScanSplit(f.ctx, must(split, err)))
			wantEqual(t, "snapshot", part.Snapshot().ID, 1)
			got = append(got, must(rowsOf(f.ctx, part))...)
		}
		wantEqual(t, "rows of the splits", strings.Join(got, " "), c.want)
	}
}

func TestTimeTravel(t *testing.T) {
	f := create(t, define("id INT, v INT", "id", "", ""))
	empty := must(f.Scan(f.ctx, nil))
	first := f.commit("1, 1")
	early := must(f.Scan(f.ctx, nil))
	second := f.commit("1, 2")
	second.Time = second.Time.Add(time.Minute)
	f.editJSON("snapshot/snapshot-2", "snapshot/snapshot-2", func(s map[string]any) { s["timeMillis"] = second.Time.UnixMilli() })
	f.editJSON("snapshot/snapshot-1", "tag/tag-old", func(map[string]any) {})

	wantRows(t, empty)
	wantRows(t, early, "1 1")
	wantEqual(t, "snapshot of the empty table", empty.Snapshot(), tarn.Snapshot{})
	wantEqual(t, "snapshot", early.Snapshot(), first)
	f.want(&tarn.ScanOptions{Tag: "old"}, "1 1")
	f.want(&tarn.ScanOptions{At: second.Time.Add(-time.Millisecond)}, "1 1")
	f.want(&tarn.ScanOptions{At: second.Time}, "1 2")
	wantError(t, errorOf(f.Scan(f.ctx, &tarn.ScanOptions{At: first.Time.Add(-time.Second)})), tarn.ErrNotFound, "")
}

func TestBucketsPartitionTheRows(t *testing.T) {
	f := create(t, define("id INT", "id", "", "bucket=3"))
	ids := numbered(30, "%d")
	f.commit(ids...)
	var got []string
	for bucket := range 4 {
		got = append(got, must(rowsOf(f.ctx, must(f.Scan(f.ctx, &tarn.ScanOptions{Bucket: &bucket}))))...)
	}
	wantEqual(t, "rows", fmt.Sprint(slices.Sorted(slices.Values(got))), fmt.Sprint(slices.Sorted(slices.Values(ids))))
}

func TestMetadataIsFilteredAndLimited(t *testing.T) {
	f := create(t, define("v INT", "", "", ""))
	for _, row := range numbered(4, "%d") {
		f.commit(row)
	}
	opts := &tarn.ScanOptions{Columns: []string{"total_row_count", "kind"}, Filter: tarn.Where("id > 1"), Limit: 2}
	wantRows(t, must(f.Metadata(f.ctx, "snapshots", opts)), "2 APPEND", "3 APPEND")
	wantRows(t, must(f.Metadata(f.ctx, "files", &tarn.ScanOptions{Columns: []string{"row_count"}, Snapshot: 2})), "1", "1")
}

func collect[T any](ctx context.Context, scan *tarn.Scan) (rows []T, last error) {
	for row, err := range tarn.Rows[T](ctx, scan) {
		if last = err; err == nil {
			rows = append(rows, row)
		}
	}
	return rows, last
}

func TestRowsMatchStructsToColumns(t *testing.T) {
	f := create(t, define("id INT, name STRING", "", "", ""))
	f.commit(`1, "a"`)
	f.commit("2, null")
	all := must(f.Scan(f.ctx, nil))
	type both struct {
		ID   int
		Name string
	}
	wantEqual(t, "fewer fields", fmt.Sprint(must(collect[struct{ ID int }](f.ctx, all))), "[{1} {2}]")
	wantEqual(t, "fewer columns", fmt.Sprint(must(collect[both](f.ctx, must(f.Scan(f.ctx, &tarn.ScanOptions{Columns: []string{"id"}}))))), "[{1 } {2 }]")
	wantError(t, errorOf(collect[struct{ Nmae string }](f.ctx, all)), tarn.ErrInvalid, `unknown column "nmae"`)
	wantError(t, errorOf(collect[struct{ Name int }](f.ctx, all)), tarn.ErrInvalid, "does not match")
	_, err := collect[both](f.ctx, all)
	if bad, ok := errors.AsType[*tarn.ValueError](err); !ok || bad.Row != 1 || bad.Column != "name" {
		t.Errorf("got %v for a NULL in a string", err)
	}
}

func TestAScanThatStopsLeavesNothingAndHidesNothing(t *testing.T) {
	eachShape(t, func(t *testing.T, def tarn.Definition) {
		defer wantNoNewGoroutines(t, runtime.NumGoroutine())
		f, tempDir := create(t, def), t.TempDir()
		for range 3 {
			f.commit(numbered(50, "%d, 1")...)
		}
		want := must(must(f.Scan(f.ctx, nil)).Count(f.ctx))
		for range must(f.Scan(f.ctx, nil)).Batches(f.ctx) {
			break
		}
		for step, reached := int64(2), true; reached; step++ {
			ctx, cancel := context.WithCancel(f.ctx)
			var calls atomic.Int64
			faulty := storetest.Watch(f.store, func(storetest.Op) error {
				if calls.Add(1) != step/2 {
					return nil
				} else if step%2 == 0 {
					return errInjected
				}
				cancel()
				return nil
			})
			rows, err := readAll(ctx, must(tarn.Open(f.ctx, faulty, &tarn.Options{Memory: 1, TempDir: tempDir})))
			cancel()
			if err == nil && int64(len(rows)) != want || err != nil && !errors.Is(err, errInjected) && !errors.Is(err, context.Canceled) {
				t.Fatalf("step %d: got %d of %d rows, %v", step, len(rows), want, err)
			}
			reached = calls.Load() >= step/2
		}
		wantFiles(t, tempDir, nil)
	})
}

func readAll(ctx context.Context, cat *tarn.Catalog) ([]string, error) {
	table, err := cat.Table(ctx, "db.t")
	if err != nil {
		return nil, err
	}
	scan, err := table.Scan(ctx, nil)
	if err != nil {
		return nil, err
	}
	return rowsOf(ctx, scan)
}

func TestADamagedOrMissingFileIsNamed(t *testing.T) {
	dir := t.TempDir()
	f := createIn(t, store.Disk(dir), nil, shapes["keyed"])
	f.commit(numbered(9, "%d, 1")...)
	for _, name := range filesIn(dir + "/" + f.Location()) {
		name = f.Location() + "/" + name
		if strings.HasSuffix(name, "EST") { // LATEST and EARLIEST are only hints
			continue
		}
		whole := must(f.store.Get(f.ctx, name))
		wantNamed := func() {
			wantError(t, errorOf(readAll(f.ctx, f.through(f.store).catalog)), tarn.ErrCorrupt, path.Base(name))
		}
		check(f.store.Put(f.ctx, name, whole[:len(whole)/2]))
		wantNamed()
		if strings.Contains(name, "manifest") || strings.HasSuffix(name, ".parquet") {
			check(f.store.Delete(f.ctx, name))
			wantNamed()
		}
		check(f.store.Put(f.ctx, name, whole))
	}
}
