package tarn_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/iceberg/icebergtest"
	"github.com/tarnlake/tarn/internal/storetest"
	"github.com/tarnlake/tarn/store"
)

func inEachMode(t *testing.T, test func(t *testing.T, mode string)) {
	for _, mode := range icebergModes {
		t.Run(mode, func(t *testing.T) { test(t, mode) })
	}
}

func TestIcebergViewSharesWhatItCan(t *testing.T) {
	for _, c := range []struct{ columns, options, first, second, want string }{
		{"id INT, v INT", withView, "1", "2", "2 shared, 0 own, 1 deletes"},
		{"id INT, v INT", "tarn.iceberg.mode=deletion-vectors", "1", "2", "2 shared, 0 own, 1 deletes"},
		{"id INT, v INT", "tarn.iceberg.mode=no-deletes", "1", "2", "1 shared, 1 own, 0 deletes"},
		{"id INT, v INT", withView + aggregated + "fields.v.aggregate-function=sum", "1", "2", "2 shared, 1 own, 2 deletes"},
		{"id INT, v TIMESTAMP(6)", withView, "1", "2", "2 shared, 0 own, 1 deletes"},
		{"id INT, v TIMESTAMP(3)", withView, "1", "2", "0 shared, 2 own, 1 deletes"},
		{"id INT, v ARRAY<TIME(3)>", withView, "[1]", "[2]", "0 shared, 2 own, 1 deletes"},
		{"id INT, v TIMESTAMP(9)", "tarn.iceberg.mode=deletion-vectors", "1", "2", "0 shared, 2 own, 1 deletes"},
	} {
		f := create(t, define(c.columns, "id", "", "bucket=1 "+c.options))
		f.commit("1, "+c.first, "2, "+c.first)
		f.commit("2, "+c.second, "3, "+c.second)
		wantEqual(t, c.columns+" "+c.options, f.viewFiles(), c.want)
		wantEqual(t, "rows", len(must(f.icebergView().Rows(f.ctx, 0))), 3)
	}
}

func TestIcebergViewOfAnEmptyTable(t *testing.T) {
	def := define("id INT, v INT", "id", "", "")
	def.Iceberg = true
	f := create(t, def)
	f.wantExactView()
	wantEqual(t, "Iceberg", must(f.Definition(f.ctx)).Iceberg, true)
	check(f.Alter(f.ctx, tarn.AddColumn(tarn.Column{Name: "w", Type: "INT"})))
	wantEqual(t, "columns", len(f.icebergView().Schemas[0].Fields), 3)
	f.commit("1, 2, 3")
	must(f.deleteWhere("id = 1"))
	f.wantExactView()
	wantEqual(t, "files", f.viewFiles(), "0 shared, 0 own, 0 deletes")
}

func TestIcebergViewFollowsTheSchema(t *testing.T) {
	for _, options := range []string{"", aggregated + "fields.a.aggregate-function=sum"} {
		inEachMode(t, func(t *testing.T, mode string) {
			f := create(t, define("id INT, a INT, b STRING", "id", "", "bucket=1 write-only=true tarn.iceberg.mode="+mode+" "+options))
			f.commit(`1, 300, "7"`, `2, 1, "8"`)
			f.commit(`2, 2, "9"`, `3, 3, "10"`)
			must(f.CreateTag(f.ctx, "before", nil))
			for i, change := range []tarn.Alteration{
				tarn.AddColumn(tarn.Column{Name: "c", Type: "INT"}), tarn.RenameColumn("b", "d"), tarn.RenameColumn("d", "b"),
				tarn.SetType("a", "BIGINT"), tarn.ForceType("a", "TINYINT"), tarn.SetType("b", "INT"), tarn.DropColumn("b"),
				tarn.AddColumn(tarn.Column{Name: "b", Type: "INT"}), tarn.SetOption("owner", "x"),
			} {
				check(f.Alter(f.ctx, change))
				if f.wantExactView(); i%2 == 0 {
					f.commit(fmt.Sprint(i%4, ", 1"))
					f.wantExactView()
				}
			}
			f.wantExactHistory()
		})
	}
}

func TestIcebergViewOfColumnFiles(t *testing.T) {
	inEachMode(t, func(t *testing.T, mode string) {
		def := define("id INT, v INT", "", "", "write-only=true tarn.iceberg.mode="+mode)
		def.Lineage = true
		f := create(t, def)
		f.commit("1, 1", "2, 2")
		f.commit("3, 3", "4, 4")
		must(f.mergeRows(false, "id INT, w INT", "3, 30"))
		f.wantExactView()
		wantEqual(t, "files", f.viewFiles(), "1 shared, 1 own, 0 deletes")
		for _, step := range []func() error{
			func() error { return errorOf(f.deleteWhere("id IN (1, 4)")) },
			func() error { return errorOf(f.setWhere("v", 9, "id = 2")) },
			func() error { return errorOf(f.mergeRows(true, "id INT, w INT", "2, 20", "5, 50")) },
			func() error { return errorOf(f.Compact(f.ctx, &tarn.CompactOptions{Full: true})) },
			func() error { return errorOf(f.Rollback(f.ctx, &tarn.RollbackOptions{Snapshot: 3})) },
		} {
			check(step())
			f.wantExactView()
		}
		f.wantExactHistory()
	})
}

func TestIcebergRowIDsAreTheTables(t *testing.T) {
	def := define("id INT", "", "", "write-only=true tarn.iceberg.mode=deletion-vectors")
	def.Lineage = true
	f := create(t, def)
	firstIDs := func() (ids []int64) {
		view := f.icebergView()
		for _, m := range must(view.Manifests(f.ctx, view.CurrentID)) {
			for _, e := range m.Entries {
				ids = append(ids, *e.File.FirstRowID)
			}
		}
		return slices.Sorted(slices.Values(ids))
	}
	f.commit("1", "2")
	f.commit("3")
	wantEqual(t, "first row ids", fmt.Sprint(firstIDs()), "[0 2]")
	must(f.Compact(f.ctx, &tarn.CompactOptions{Full: true}))
	wantEqual(t, "after a compaction", fmt.Sprint(firstIDs()), "[0]")
}

func TestIcebergRefusesWhatItCannotCarry(t *testing.T) {
	cat := must(tarn.Open(t.Context(), store.Memory(), nil))
	for _, c := range [][3]string{
		{"at TIMESTAMP(9)", "", "TIMESTAMP(9)"}, {"r ROW<at TIMESTAMP(7) WITH LOCAL TIME ZONE>", "", "r.at"},
		{"m MAP<ARRAY<INT>, ARRAY<INT>>", "", "key is a list"}, {"`r.a` INT, r ROW<a INT>", "", `"r.a"`},
		{"id INT", "data-file.path-directory=iceberg/data", "data-file.path-directory"},
	} {
		wantError(t, errorOf(cat.Create(t.Context(), "refused", define(c[0], "", "", withView+c[1]))), tarn.ErrUnsupported, c[2])
		f := create(t, define(c[0], "", "", c[1]))
		f.commit("null")
		wantError(t, f.Alter(f.ctx, tarn.SetOption("tarn.iceberg.mode", "no-deletes")), tarn.ErrUnsupported, c[2])
		wantError(t, errorOf(f.PublishIceberg(f.ctx)), tarn.ErrUnsupported, c[2])
		check(f.Alter(f.ctx, tarn.SetOption("tarn.iceberg.mode", "off")))
		must(f.Verify(f.ctx, thorough))
	}
	f := create(t, define("id INT", "", "", withView))
	wantError(t, f.Alter(f.ctx, tarn.AddColumn(tarn.Column{Name: "at", Type: "TIMESTAMP(9)"})), tarn.ErrUnsupported, "deletion-vectors")
}

func TestIcebergViewChangesItsMode(t *testing.T) {
	f := create(t, define("id INT, v INT", "id", "", "bucket=1"))
	f.commit("1, 1", "2, 1")
	f.commit("2, 2")
	must(f.CreateTag(f.ctx, "old", &tarn.CreateTagOptions{Snapshot: 1}))
	for _, mode := range append(slices.Clone(icebergModes), "off", icebergModes[0]) {
		if check(f.Alter(f.ctx, tarn.SetOption("tarn.iceberg.mode", mode))); mode == "off" {
			f.wantTidy()
			wantError(t, errorOf(f.PublishIceberg(f.ctx)), tarn.ErrUnsupported, "mode=off")
			continue
		}
		f.wantExactView()
		f.wantExactHistory()
	}
}

func TestIcebergViewOfAMovedWarehouse(t *testing.T) {
	dir := t.TempDir()
	f := createIn(t, store.Disk(dir+"/a"), nil, define("id INT, p STRING, v INT", "id p", "p", withView+"bucket=1"))
	f.commit(`1, "x/y", 1`, `2, "x/y", 1`)
	f.commit(`2, "x/y", 2`)
	check(os.Rename(dir+"/a", dir+"/b"))
	f = f.through(store.Disk(dir + "/b"))
	status := must(f.IcebergStatus(f.ctx))
	wantEqual(t, "stale and without files", status.Stale && status.FilesGone, true)
	wantEqual(t, "location", must(f.PublishIceberg(f.ctx)).Location, "file://"+dir+"/b/db.db/t/iceberg")
	f.commit(`1, "x/y", 3`)
	f.wantExactView()
	f.wantExactHistory()
}

func TestIcebergManifestsAreReusedAndMerged(t *testing.T) {
	f := create(t, define("id INT, p INT", "", "p", withView+"write-only=true tarn.iceberg.history=5"))
	var counts []int
	for i := range 20 {
		f.commit(fmt.Sprint(i, ", ", i))
		view := f.icebergView()
		counts = append(counts, len(must(view.Manifests(f.ctx, view.CurrentID))))
	}
	wantEqual(t, "manifests", fmt.Sprint(counts), "[1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 1 2 3 4]")
	wantEqual(t, "snapshots", len(f.icebergView().Snapshots), 5)
	f.wantExactHistory()
	var versions int
	for name := range f.stored() {
		versions += strings.Count(name, ".metadata.json")
	}
	wantEqual(t, "metadata files", versions, 5)
	var keys struct{ Snapshots []map[string]any }
	check(json.Unmarshal(must(f.IcebergStatus(f.ctx)).Metadata, &keys))
	wantEqual(t, "inline manifests", keys.Snapshots[0]["manifests"], nil)
}

// The reads of a publication do not grow with the partitions that a commit left alone.
func TestIcebergPublicationCostsWhatChanged(t *testing.T) {
	calls := func(partitions int) (n int) {
		f := create(t, define("id INT, p INT, v INT", "id p", "p", "bucket=1 write-only=true"))
		f.commit(numbered(partitions, "1, %d, 1")...)
		must(f.PublishIceberg(f.ctx))
		f.commit("1, 1, 2")
		var names []string
		counted := make(chan string, 1000)
		watched := f.through(storetest.Watch(f.store, func(op storetest.Op) error { counted <- op.Name; return nil }))
		must(watched.PublishIceberg(f.ctx))
		for len(counted) > 0 {
			names = append(names, <-counted)
		}
		must(watched.PublishIceberg(f.ctx))
		for len(counted) > 0 {
			if name := <-counted; strings.Contains(name, ".avro") || strings.Contains(name, ".parquet") {
				t.Errorf("a view that was current touched %s", name)
			}
		}
		f.wantExactView()
		return len(names)
	}
	wantEqual(t, "calls among 40 partitions", calls(40), calls(2))
}

func TestIcebergTagOutlivesItsSnapshot(t *testing.T) {
	for _, from := range []string{"the start", "the end"} {
		f := create(t, define("id INT, v INT", "id", "", "bucket=1"))
		switchOn := func(when string) {
			if when == from {
				check(f.Alter(f.ctx, tarn.SetOption("tarn.iceberg.mode", "position-deletes")))
			}
		}
		switchOn("the start")
		f.commit("1, 1", "2, 1")
		f.commit("2, 2")
		must(f.CreateTag(f.ctx, "v1", nil))
		must(f.writer(overwrite, "3, 3").Commit(f.ctx, nil))
		f.expire(1)
		f.clean()
		switchOn("the end")
		view := f.icebergView()
		wantEqual(t, "the tag", fmt.Sprint(must(view.Rows(f.ctx, view.Refs["v1"].SnapshotID))), "[1 1 2 2]")
		f.wantExactHistory()
		f.wantRemoval(func(dryRun bool) (tarn.Removal, error) {
			return f.DeleteTag(f.ctx, "v1", &tarn.DeleteTagOptions{DryRun: dryRun})
		})
		wantEqual(t, "refs", len(f.icebergView().Refs), 1)
		f.wantExactHistory()
		wantEqual(t, "orphans", len(f.clean().Files), 0)
	}
}

func TestIcebergRowsAfterAddingAColumn(t *testing.T) {
	f := create(t, define("id INT", "id", "", withView))
	f.commit("1")
	check(f.Alter(f.ctx, tarn.AddColumn(tarn.Column{Name: "v", Type: "INT"})))
	f.commit("2, 20")
	wantEqual(t, "rows", fmt.Sprint(must(f.icebergView().Rows(f.ctx, 0))), "[1 NULL 2 20]")
}

func TestIcebergPartitionSummaries(t *testing.T) {
	f := create(t, define("id INT, region STRING", "", "region", withView))
	f.commit(`1, "eu"`, `2, "ap"`)
	f.commit("3, null")
	var got []string
	for _, m := range must(f.icebergView().Manifests(f.ctx, 2)) {
		s, bounds := m.Partitions[0], "none"
		if s.Lower != nil {
			bounds = fmt.Sprintf("%q to %q", *s.Lower, *s.Upper)
		}
		got = append(got, fmt.Sprintf("snapshot %d: null %t, NaN %t, %s", m.SnapshotID, s.HasNull, *s.HasNaN, bounds))
	}
	wantEqual(t, "summaries", strings.Join(got, "; "), `snapshot 2: null true, NaN false, none; snapshot 1: null false, NaN false, "ap" to "eu"`)
}

// The reader finds columns by id, so its rows show that the metadata and the files agree.
func TestIcebergFieldIDsArePositive(t *testing.T) {
	f := create(t, define("id INT, v STRING", "id", "", withView))
	f.commit(`1, "a"`)
	wantEqual(t, "ids", fmt.Sprint(f.icebergView().Schemas[0].Fields), "[{1} {2}]")
	f.wantExactView()
}

func TestIcebergTimesAreInItsUnits(t *testing.T) {
	f := create(t, define("ms TIMESTAMP(3), ns TIMESTAMP(9), t TIME(3)", "", "", "tarn.iceberg.mode=deletion-vectors"))
	f.commit(`"2024-05-01 08:30:00.250", "1969-12-31 23:59:59.000000001", "08:30:00.250"`, "null, null, null")
	view := f.icebergView()
	wantEqual(t, "rows", fmt.Sprintf("%q", must(view.Rows(f.ctx, 0))),
		`["2024-05-01T08:30:00.25 1969-12-31T23:59:59.000000001 08:30:00.250000" "NULL NULL NULL"]`)
	wantEqual(t, "lower bounds", fmt.Sprint(lowerBounds(must(view.Manifests(f.ctx, 1))[0].Entries[0])), "[1714552200250000 -999999999 30600250000]")
}

func lowerBounds(e icebergtest.Entry) (bounds []int64) {
	for _, b := range e.File.Lower {
		var n int64
		for _, digit := range slices.Backward(b.Value) {
			n = n<<8 | int64(digit)
		}
		bounds = append(bounds, n)
	}
	return bounds
}
