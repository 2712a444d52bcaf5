package tarn_test

import (
	"bytes"
	"fmt"
	"iter"
	"math"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/shareddata"
	"github.com/tarnlake/tarn/store"
)

// Each test here is a way in which an implementation of Paimon can be wrong without any error.

func TestKeyOrderDiffersFromColumnOrder(t *testing.T) {
	f := create(t, define("shop INT, item INT, qty INT", "item shop", "", "bucket=1"))
	f.commit("1, 20, 5", "2, 10, 6", "3, 5, 7")
	f.commit("2, 10, 9")
	f.want(nil, "1 20 5", "2 10 9", "3 5 7")
	f.want(where("item = 10"), "2 10 9")
	f.want(where("shop = 2"), "2 10 9")
	f.want(&tarn.ScanOptions{Columns: []string{"qty"}}, "5", "9", "7")
}

func TestFilterDoesNotReviveAnOldVersion(t *testing.T) {
	for _, first := range []*tarn.WriteOptions{nil, overwrite} { // an overwrite writes to the top level
		f := create(t, define("id INT, price INT", "id", "", "bucket=1"))
		must(f.writer(first, "7, 100", "8, 100").Commit(f.ctx, nil))
		f.commit("7, 200")
		f.commit("-D 8")
		f.want(where("price = 100"))
		f.want(where("price = 100 AND id = 7"))
		f.want(where("price < 150 OR id = 9"))
		f.want(where("price = 200"), "7 200")
	}
}

func TestWritersFromOneSnapshotHaveOneWinner(t *testing.T) {
	f := create(t, define("id INT, v STRING", "id", "", "bucket=1"))
	parts := []tarn.Prepared{must(f.writer(nil, `1, "a"`).Prepare(f.ctx)), must(f.writer(nil, `1, "b"`).Prepare(f.ctx))}
	must(f.CommitPrepared(f.ctx, parts[1:], nil))
	must(f.CommitPrepared(f.ctx, parts[:1], nil))
	f.want(nil, "1 a")
	// With equal sequence numbers, a compaction could choose either.
	files := must(collect[struct{ MinSequence, MaxSequence int64 }](f.ctx, must(f.Metadata(f.ctx, "files", nil))))
	if len(files) != 2 || files[0].MaxSequence >= files[1].MinSequence {
		t.Errorf("the files have the sequence numbers %v", files)
	}
}

func TestLookupAfterTheBucketCountChanges(t *testing.T) {
	f := create(t, define("id INT", "id", "", "bucket=2"))
	ids := numbered(100, "%d")
	f.commit(ids...)
	f.alter(1, `{"options": {"bucket": "4"}}`)
	for _, id := range ids {
		f.want(where("id = "+id), id)
	}
	if _, err := f.writer(nil, ids...).Commit(f.ctx, nil); err == nil || !strings.Contains(err.Error(), "bucket") {
		t.Errorf("an upsert by the new count onto files of the old: got %v", err)
	}
	must(f.writer(overwrite, ids...).Commit(f.ctx, nil))
	f.commit(ids...)
	f.want(nil, ids...)
}

func TestColumnsFollowIDsNotNames(t *testing.T) {
	for _, key := range []string{"", "id"} {
		f := create(t, define("id INT NOT NULL, a STRING, b STRING", key, "", ""))
		f.commit(`1, "p", "q"`)
		early := f.writer(nil, `3, "x", "y"`)
		f.alter(1, `{"highestFieldId": 4, "fields": [{"id": 4, "name": "b", "type": "STRING"},
			{"id": 1, "name": "id", "type": "INT NOT NULL"}, {"id": 2, "name": "c", "type": "STRING"}]}`)

		wantEqual(t, "last column", must(f.Definition(f.ctx)).Columns[2].Name, "c")
		f.want(nil, "NULL 1 p")
		f.want(where("c = 'p'"), "NULL 1 p")
		f.want(where("b IS NULL"), "NULL 1 p")
		f.want(where("b = 'q'"))
		f.want(&tarn.ScanOptions{Snapshot: 1, Filter: tarn.Eq("b", "q")}, "1 p q")

		f.commit(`"r", 2, "s"`)
		must(early.Commit(f.ctx, nil))
		f.want(nil, "NULL 1 p", "r 2 s", "NULL 3 x")
	}
}

// copyPublished returns a copy of a table that Java wrote.
func copyPublished(t *testing.T, namespace, name string) fixture {
	dir := t.TempDir()
	check(os.CopyFS(filepath.Join(dir, "db.db", "t"), os.DirFS(shareddata.Path(t, "paimon/warehouse/"+namespace+".db/"+name))))
	s := store.Disk(dir)
	cat := must(tarn.Open(t.Context(), s, nil))
	return fixture{must(cat.Table(t.Context(), "db.t")), t, t.Context(), s, cat}
}

// A key in the wrong bucket, or with too low a sequence number, would outlive its deletion.
func TestDeletingEveryKeyThatJavaWrote(t *testing.T) {
	for _, name := range []string{"word_count_two_buckets", "merge_on_read"} {
		f := copyPublished(t, "pk", name)
		keys := must(f.Scan(f.ctx, &tarn.ScanOptions{Columns: must(f.Definition(f.ctx)).Key}))
		var deletes []string
		w := must(f.NewWriter(f.ctx, nil))
		for batch, err := range keys.Batches(f.ctx) {
			for i := range int(must(batch, err).NumRows()) {
				var cells []string
				for _, c := range batch.Columns() {
					cells = append(cells, fmt.Sprintf("%#v", c.GetOneForMarshal(i)))
				}
				deletes = append(deletes, "-D "+strings.Join(cells, ","))
			}
		}
		check(w.Write(f.ctx, batchOf(keys.Schema(), deletes...)))
		must(w.Commit(f.ctx, nil))
		if f.want(nil); len(deletes) < 5 {
			t.Errorf("%s has only %d keys", name, len(deletes))
		}
	}
}

func TestPartitionColumnsAreNoPartOfTheKeyOrBucket(t *testing.T) {
	plain, parted := create(t, define("id INT, p INT", "id", "", "bucket=7")), create(t, define("id INT, p INT", "p id", "p", "bucket=7"))
	for _, f := range []fixture{plain, parted} {
		f.commit(numbered(30, "%d, 5")...)
	}
	const columns = "bucket row_count min_key max_key"
	parted.wantMetadata("files", columns, must(rowsOf(t.Context(), must(plain.Metadata(t.Context(), "files", &tarn.ScanOptions{Columns: strings.Fields(columns)}))))...)
}

func TestPartitionDirectories(t *testing.T) {
	for options, want := range map[string]string{
		"":                            "day=19723/at=2024-01-01T00%3A00%3A00.100/name=a b%2Fé",
		"partition.legacy-name=false": "day=2024-01-01/at=2024-01-01 00%3A00%3A00.100/name=a b%2Fé",
	} {
		dir := t.TempDir()
		f := createIn(t, store.Disk(dir), nil, define("day DATE, at TIMESTAMP(3), name STRING, v INT", "", "day at name", options))
		f.commit(`"2024-01-01", "2024-01-01T00:00:00.100", "a b/é", 1`)
		wantEqual(t, "directory", path.Dir(filesIn(dir + "/db.db/t")[0]), want+"/bucket-0")
		f.want(where("day = '2024-01-01' AND name = 'a b/é'"), "2024-01-01 2024-01-01T00:00:00.100 a b/é 1")
	}
}

func TestBucketDefaults(t *testing.T) {
	def := define("id INT", "id", "", "")
	f := create(t, def)
	f.wantMetadata("options", "key value", "bucket 4", "snapshot.time-retained 1 d")
	def.ExpectedBytes = 20 << 30
	create(t, def).wantMetadata("options", "key value", "bucket 32", "snapshot.time-retained 1 d")

	f.alter(1, `{"options": {}}`)
	wantError(t, errorOf(f.Compact(f.ctx, &tarn.CompactOptions{Buckets: 2})), tarn.ErrInvalid, "dynamic buckets")
	f.alter(2, `{"version": 2, "options": {"bucket": "1"}}`)
	wantError(t, errorOf(f.NewWriter(f.ctx, nil)), tarn.ErrUnsupported, "orc")
	f.alter(3, `{"version": 1, "options": {"file.format": "parquet"}}`)
	f.commit(numbered(20, "%d")...)
	f.wantMetadata("files", "bucket total_buckets", "0 1")
}

func TestFilterDoesNotReviveOverwrittenFiles(t *testing.T) {
	f := create(t, define("p INT, v INT", "", "p", ""))
	f.commit("1, 10", "2, 20")
	must(f.writer(overwrite, "1, 99").Commit(f.ctx, nil))
	f.want(where("v = 10"))
	f.want(where("p = 1"), "1 99")
	f.want(where("v < 50"), "2 20")
}

func TestLongStringsAreFoundPastTruncatedStatistics(t *testing.T) {
	for _, v := range []string{strings.Repeat("a", 16) + "z", strings.Repeat("é", 40), strings.Repeat("\U0010FFFF", 17), "fifteen letters\ud7ffx"} {
		f := create(t, define("v STRING", "", "", ""))
		f.commit(`"` + v + `"`)
		f.want(where("v = ?", v), v)
		f.want(where("v >= ?", v), v)
		f.want(where("v > ?", v))
	}
}

func TestSequenceNumbersRiseAcrossWriters(t *testing.T) {
	f := create(t, define("id INT, v INT", "id", "", "bucket=1"))
	f.commit("1, 1", "1, 2", "1, 3")
	late := f.writer(nil, "1, 5")
	f.through(f.store).commit("1, 4")
	must(late.Commit(f.ctx, nil))
	f.want(nil, "1 5")
	f.wantMetadata("files", "min_sequence max_sequence", "0 0", "1 1", "2 2")
}

func TestDeletesAreCountedAndCarryTheirKey(t *testing.T) {
	f := create(t, define("id INT, v INT NOT NULL", "id", "", "bucket=1"))
	f.commit("1, 10", "-D 2", "-U 3")
	f.want(nil, "1 10")
	f.wantMetadata("files", "row_count delete_row_count", "3 2")

	name := must(rowsOf(f.ctx, must(f.Metadata(f.ctx, "files", &tarn.ScanOptions{Columns: []string{"path"}}))))[0]
	data := must(f.store.Get(f.ctx, f.Location()+"/"+name))
	file := must(pqarrow.ReadTable(f.ctx, bytes.NewReader(data), nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator))
	for column, want := range map[string]string{"_KEY_id": "[1 2 3]", "id": "[1 2 3]", "_VALUE_KIND": "[0 3 1]"} {
		wantEqual(t, column, file.Column(file.Schema().FieldIndices(column)[0]).Data().Chunk(0).String(), want)
	}
}

func TestCommitsCarryTheWatermarkForward(t *testing.T) {
	f := create(t, define("v INT", "", "", ""))
	f.commit("1")
	f.editJSON("snapshot/snapshot-1", "snapshot/snapshot-1", func(s map[string]any) { s["watermark"] = 42 })
	f.commit("2")
	must(f.writer(overwrite, "3").Commit(f.ctx, nil))
	f.wantMetadata("snapshots", "id kind watermark total_row_count", "1 APPEND 42 1", "2 APPEND 42 2", "3 OVERWRITE 42 1")
}

func TestTheLatestHintIsNotTrusted(t *testing.T) {
	f := create(t, define("v INT", "", "", "write-only=true"))
	rows := numbered(6, "%d")
	f.commit(rows[0])
	f.commit(rows[1])
	for i, hint := range []string{"1", "99", "", "junk"} {
		check(f.store.Put(f.ctx, f.Location()+"/snapshot/LATEST", []byte(hint)))
		f.want(nil, rows[:i+2]...)
		wantEqual(t, "snapshot", f.commit(rows[i+2]).ID, int64(i+3))
	}
}

func TestFloatKeysAreOrderedAsInJava(t *testing.T) {
	type row struct {
		K float64
		V int
	}
	f := create(t, define("k DOUBLE, v INT", "k", "", "bucket=5"))
	upsert(f.ctx, f.Table, row{math.NaN(), 1}, row{0, 1}, row{math.Copysign(0, -1), 1}, row{math.Inf(1), 1})
	for payload := range uint64(8) {
		upsert(f.ctx, f.Table, row{math.Float64frombits(0xfff8000000000000 + payload), 2}, row{0, 2})
	}
	f.want(nil, "NaN 2", "0.0 2", "-0.0 1", "Infinity 1")
	f.want(where("k = 0"), "0.0 2", "-0.0 1")
	f.want(where("k = ?", math.NaN()), "NaN 2")
}

func TestOptionsThatChangeResultsAreRefusedByName(t *testing.T) {
	for _, option := range []string{
		"pk-clustering-override=true", "chain-table.enabled=true", "scan.fallback-branch=b",
	} {
		name, value, _ := strings.Cut(option, "=")
		f := create(t, define("id INT, v INT", "id", "", ""))
		open := f.writer(nil, "1, 1")
		f.alter(1, fmt.Sprintf(`{"options": {"bucket": "4", %q: %q}}`, name, value))
		for _, err := range []error{
			errorOf(f.Scan(f.ctx, nil)),
			errorOf(f.NewWriter(f.ctx, nil)),
			errorOf(open.Commit(f.ctx, nil)),
			errorOf(f.catalog.Create(f.ctx, "other", define("id INT, v INT", "id", "", option))),
		} {
			wantError(t, err, tarn.ErrUnsupported, name)
		}
		wantEqual(t, name, must(f.Definition(f.ctx)).Options[name], value)
	}
}

func TestNilInputIsRefused(t *testing.T) {
	def := define("id INT, n INT", "id", "", "")
	f := create(t, def)
	f.commit("1, 1")
	lineage := define("id INT, n INT", "", "", "")
	lineage.Lineage = true
	l := create(t, lineage)
	for _, input := range []iter.Seq2[arrow.RecordBatch, error]{nil, streamOf[arrow.RecordBatch](nil, nil), tarn.BatchesOf[struct{ ID int }](nil)} {
		wantError(t, errorOf(f.Sync(f.ctx, input)), tarn.ErrInvalid, "nil")
		wantError(t, errorOf(f.catalog.CreateAndSync(f.ctx, "new", def, input)), tarn.ErrInvalid, "nil")
		wantError(t, errorOf(l.Merge(f.ctx, input, &tarn.MergeOptions{On: []string{"id"}})), tarn.ErrInvalid, "nil")
	}
	wantError(t, errorOf(tarn.ColumnsOf(nil)), tarn.ErrInvalid, "nil")
	wantError(t, errorOf(must(f.Scan(f.ctx, nil)).ExportLance(f.ctx, nil, "t")), tarn.ErrInvalid, "nil")
	w := f.writer(nil, "2, 2")
	wantError(t, w.Write(f.ctx, nil), tarn.ErrInvalid, "nil")
	must(w.Commit(f.ctx, nil))
	f.want(nil, "1 1", "2 2")
}
