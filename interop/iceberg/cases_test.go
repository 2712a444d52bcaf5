package iceberg

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/interop"
)

// DuckDB has no way to name a tag.
var tagFaults = faults{"duckdb": "Could not convert string"}

var keyedPairs = interop.Table{Columns: "id INT NOT NULL, v STRING", Key: []string{"id"}}

func pairs(rows string) interop.Result {
	return interop.Result{Columns: []string{"id", "v"}, Rows: rowsIn(rows)}
}

func TestEmptyTable(t *testing.T) {
	t.Parallel()
	eachMode(t, func(t *testing.T, mode string) {
		x := create(t, mode, keyedPairs, "")
		x.holds(nil, "")
		x.write("1 a, 2 b")
		x.must(x.Delete(t.Context(), tarn.Where("TRUE")))
		x.holds(nil, "")
		x.must(x.Compact(t.Context(), &tarn.CompactOptions{Full: true}))
		x.holds(nil, "")
	})
}

func TestVersionHint(t *testing.T) {
	t.Parallel()
	x := create(t, positionDeletes, keyedPairs, "")
	x.write("1 a, 2 b")
	x.write("2 c")
	expect(t, interop.View{Location: x.current().Location}, pairs("1 a, 2 c"), faults{"iceberg-go": "is a directory"})
}

func TestTimeTravel(t *testing.T) {
	t.Parallel()
	eachMode(t, func(t *testing.T, mode string) {
		x := create(t, mode, keyedPairs, "bucket=1")
		x.write("1 a, 2 b")
		x.write("2 c, 3 d")
		x.alter(tarn.RenameColumn("v", "w"), tarn.AddColumn(tarn.Column{Name: "n", Type: "INT"}))
		x.write("1 e 7")
		at := x.current().MetadataLocation
		expect(t, interop.View{Location: at, Snapshot: 1}, pairs("1 a, 2 b"), nil)
		expect(t, interop.View{Location: at, Snapshot: 2, Where: where("id", ">", "1")}, pairs("2 c, 3 d"), nil)
		x.holds(nil, "1 e 7, 2 c NULL, 3 d NULL")
	})
}

func TestChangeOfMode(t *testing.T) {
	t.Parallel()
	x := create(t, positionDeletes, keyedPairs, "bucket=1 write-only=true")
	x.write("1 a, 2 b, 3 c")
	for i, mode := range []string{deletionVectors, noDeletes, positionDeletes} {
		x.write(fmt.Sprintf("2 v%d", i))
		x.alter(tarn.SetOption(modeOption, mode))
		x.holds(nil, fmt.Sprintf("1 a, 2 v%d, 3 c", i))
	}
}

func TestPlannerSkips(t *testing.T) {
	t.Parallel()
	eachMode(t, func(t *testing.T, mode string) {
		x := create(t, mode, interop.Table{Columns: "id INT, p STRING, v STRING", PartitionBy: []string{"p"}}, "write-only=true")
		for _, rows := range []string{"1 eu a, 2 eu b", "3 eu c, 4 eu d", "5 us e", "6 NULL f"} {
			x.write(rows)
		}
		for _, c := range []struct {
			filter                                []interop.Condition
			skippedManifests, skippedFiles, files int
			rows                                  string
		}{
			{where("p", "=", "us"), 3, 0, 1, "5 us e"},
			{where("p", "IS NULL"), 3, 0, 1, "6 NULL f"},
			{where("p", ">", "us"), 4, 0, 0, ""},
			{where("id", "=", "3"), 0, 3, 1, "3 eu c"},
			{append(where("p", "=", "eu"), where("v", "<", "c")...), 2, 1, 1, "1 eu a, 2 eu b"},
		} {
			plan := x.plan(c.filter)
			if plan.SkippedManifests != c.skippedManifests || plan.SkippedFiles != c.skippedFiles || len(plan.Files) != c.files {
				t.Errorf("the plan is %+v, want %+v", plan, c)
			}
			x.holds(c.filter, c.rows)
		}
	})
}

// Positions count from the start of the file, whichever row groups a filter skips.
func TestDeletesAcrossRowGroups(t *testing.T) {
	t.Parallel()
	eachMode(t, func(t *testing.T, mode string) {
		const count = 70_000 // past one container of a bitmap
		x := create(t, mode, keyedPairs, "bucket=1 file.block-size=64kb")
		var first, second interop.Commit
		random := rand.New(rand.NewPCG(1, 2))
		for id := range count {
			first.Rows = append(first.Rows, interop.Row{strconv.Itoa(id), strconv.FormatUint(random.Uint64(), 36)})
			if id%7 == 0 {
				second.Rows = append(second.Rows, interop.Row{strconv.Itoa(id), "new"})
			}
		}
		x.commit(ours, first)
		x.commit(ours, second)
		if !slices.ContainsFunc(x.parquetFooters(), func(f *metadata.FileMetaData) bool { return f.NumRowGroups() > 2 }) {
			t.Fatal("the files are too plain to prove anything")
		}
		x.agree(interop.View{Where: where("id", ">=", strconv.Itoa(count-100))}, nil)
	})
}

func TestRowIDsInFormat3(t *testing.T) {
	t.Parallel()
	x := create(t, deletionVectors, interop.Table{Columns: "id INT, v STRING"}, lineageOptions)
	x.write("10 a, 11 b, 12 c")
	x.write("13 d, 14 e")
	x.must(x.Delete(t.Context(), tarn.Eq("id", 11)))
	x.must(x.Update(t.Context(), map[string]any{"v": "z"}, tarn.Eq("id", 14)))
	got, err := duckdb.RunSQL(t.Context(), "SELECT id, v, _row_id FROM iceberg_scan('"+x.current().MetadataLocation+"')")
	check(t, err)
	check(t, difference(got, interop.Result{Columns: []string{"id", "v", "_row_id"}, Rows: rowsIn("10 a 0, 12 c 2, 13 d 3, 14 z 4")}))
}

// iceberg-go compares a row group's count of NULLs with that of its other values, not of all.
func TestColumnThatIsHalfNull(t *testing.T) {
	t.Parallel()
	x := create(t, positionDeletes, keyedPairs, "bucket=1")
	x.write("1 a, 2 NULL")
	x.agree(interop.View{Where: where("v", "=", "a")}, faults{"iceberg-go": wrongRows})
}

// The tests below are failures that users have met in other projects' Iceberg views.

func TestTagOutlivesItsSnapshot(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]string{"view first": modeOption + "=" + positionDeletes, "tag first": ""} {
		t.Run(name, func(t *testing.T) {
			x := createBy(t, ours, keyedPairs, "bucket=1 "+options)
			x.write("1 a, 2 b")
			x.write("2 c")
			x.must(x.CreateTag(t.Context(), "kept", nil))
			x.write("1 d, 3 e")
			x.must(x.Compact(t.Context(), &tarn.CompactOptions{Full: true}))
			x.must(x.Expire(t.Context(), &tarn.ExpireOptions{Keep: 1}))
			if options == "" {
				x.alter(tarn.SetOption(modeOption, positionDeletes))
			}
			x.must(x.Clean(t.Context(), &tarn.CleanOptions{OlderThan: time.Nanosecond}))
			x.holds(nil, "1 d, 2 c, 3 e")
			expect(t, interop.View{Location: x.current().MetadataLocation, Tag: "kept"}, pairs("1 a, 2 c"), tagFaults)
			expect(t, interop.View{Location: x.current().MetadataLocation, Snapshot: 2}, pairs("1 a, 2 c"), nil)

			x.must(x.DeleteTag(t.Context(), "kept", nil))
			x.holds(nil, "1 d, 2 c, 3 e")
		})
	}
}

func TestRowsWrittenAfterAddingAColumn(t *testing.T) {
	t.Parallel()
	x := create(t, positionDeletes, keyedPairs, "")
	x.write("1 a")
	x.alter(tarn.AddColumn(tarn.Column{Name: "n", Type: "INT"}))
	x.write("2 b 7")
	x.holds(nil, "1 a NULL, 2 b 7")
	x.holds(where("n", "IS NULL"), "1 a NULL")
}

func TestPartitionBounds(t *testing.T) {
	t.Parallel()
	x := create(t, positionDeletes, interop.Table{Columns: "id INT, region STRING", PartitionBy: []string{"region"}}, "")
	x.write("1 eu")
	x.write("2 NULL")
	x.holds(where("region", "=", "eu"), "1 eu")
	x.holds(where("region", "IS NULL"), "2 NULL")
}

func TestFieldIDsArePositiveAndAgree(t *testing.T) {
	t.Parallel()
	x := create(t, positionDeletes, keyedPairs, "")
	x.write("1 a")
	x.holds(nil, "1 a")
	root := x.parquetFooters()[0].Schema.Root()
	for _, name := range []string{"id", "v"} {
		if id, stored := x.fieldID(name), root.Field(root.FieldIndexByName(name)).FieldID(); id <= 0 || id != stored {
			t.Errorf("%s has the id %d in the metadata, and %d in Parquet", name, id, stored)
		}
	}
}

func TestMillisecondTimestamps(t *testing.T) {
	t.Parallel()
	const before, at, after = "1704097800249000000", "1704097800250000000", "1704097800251000000" // 08:30:00.250
	eachMode(t, func(t *testing.T, mode string) {
		x := create(t, mode, interop.Table{Columns: "ts TIMESTAMP(3)"}, "")
		x.write(at)
		x.holds(append(where("ts", ">", before), where("ts", "<", after)...), at)
		x.holds(where("ts", ">", at), "")
		if stored := x.parquetFooters()[0].Schema.Column(0).LogicalType(); !strings.Contains(stored.String(), "microseconds") {
			t.Errorf("the view's file holds %v", stored)
		}
	})
}
