package write

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/commit"
	"github.com/tarnlake/tarn/internal/engine/merge"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/engine/read"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/must"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/datafile"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/storetest"
	"github.com/tarnlake/tarn/store"
)

// newTable has the columns id and v. Options come in pairs; with a bucket, id is the key.
func newTable(t *testing.T, s store.Store, options ...string) *gate.Permit {
	fields, highest := types.Number(must.Get(types.ParseFields("id BIGINT NOT NULL, v STRING")), 1)
	schema := &meta.Schema{Version: meta.Version, Fields: fields, HighestFieldID: highest, Options: map[string]string{}}
	for pair := range slices.Chunk(options, 2) {
		schema.Options[pair[0]] = pair[1]
	}
	if schema.Options["bucket"] != "" && schema.Options["bucket-key"] == "" {
		schema.PrimaryKeys = []string{"id"}
	}
	return must.Get(gate.New(s).PermitNew(t.Context(), "db.db/t", schema))
}

func batchOf(ids []int64, value string) column.Batch {
	values := array.NewStringBuilder(memory.DefaultAllocator)
	for _, id := range ids {
		values.Append(value + strconv.FormatInt(id*7919, 36))
	}
	return column.Batch{Columns: []arrow.Array{column.FromValues(arrow.PrimitiveTypes.Int64, ids), values.NewArray()}, Rows: len(ids)}
}

func prepare(t *testing.T, p *gate.Permit, b column.Batch, kinds ...int8) commit.Changes {
	w := must.Get(New(p, Options{}))
	if err := w.Write(t.Context(), b, kinds); err != nil {
		t.Fatal(err)
	}
	return must.Get(w.Prepare(t.Context()))
}

func apply(t *testing.T, p *gate.Permit, c commit.Changes) {
	must.Get(commit.Apply(t.Context(), p, c, commit.Options{Renumber: Renumberer(p)}))
}

// firstLetters returns the first letter of each key's value.
func firstLetters(t *testing.T, p *gate.Permit) map[int64]string {
	splits := plan.Splits(t.Context(), p.View, plan.Request{Snapshot: must.Get(meta.LatestSnapshot(t.Context(), p))})
	letters := map[int64]string{}
	for b, err := range read.Batches(t.Context(), p.View, splits, read.Request{Schema: p.Schema, Columns: p.Schema.Fields, Limit: -1}) {
		for i, id := range column.Values[int64](must.Get(b, err).Columns[0].Data()) {
			letters[id] += b.Columns[1].ValueStr(i)[:1]
		}
	}
	return letters
}

func dataFiles(t *testing.T, r store.Reader) (names []string) {
	for info, err := range r.List(t.Context(), "bucket-0") {
		names = append(names, must.Get(info, err).Name)
	}
	return names
}

func TestEntryDescribesItsFile(t *testing.T) {
	p := newTable(t, store.Memory(), "bucket", "1")
	apply(t, p, prepare(t, p, batchOf([]int64{1}, "a")))
	long := strings.Repeat("é", 20)
	f := prepare(t, p, batchOf([]int64{5, -3, 9, 5}, long), merge.Insert, merge.Delete, merge.UpdateBefore, merge.UpdateAfter).Added[0].File

	keys := must.Get(binrow.DecodeRange(p.Schema.KeyFields(), f.MinKey, f.MaxKey))
	got := []int64{f.Rows, f.DeleteRows.Value, keys.Min[0].Int(), keys.Max[0].Int(), f.MinSequence, f.MaxSequence, int64(f.Level)}
	if want := []int64{3, 2, -3, 9, 1, 1, 0}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	stats := must.Get(f.ValueStats.Column(1, types.String))
	if low, high := string(stats.Min.Bytes()), string(stats.Max.Bytes()); low != long[:32] || high != long[:30]+"ê" {
		t.Errorf("got the bounds %q and %q", low, high)
	}

	// A retraction's key must be in the ordinary column too, since Java reads it from there.
	file := must.Get(datafile.Open(t.Context(), p, "bucket-0/"+f.Name, f.Size))
	b := must.Get(must.Get(file.Read(t.Context(), 0, p.Schema.FileFields(false), datafile.ReadOptions{})).Next())
	for i, want := range []string{"[-3 5 9]", "[1 1 1]", "[3 2 1]", "[-3 5 9]"} {
		if got := b.Columns[i].String(); got != want {
			t.Errorf("column %d: got %s, want %s", i, got, want)
		}
	}
}

func TestDenseStatisticsNameTheirColumns(t *testing.T) {
	for mode, want := range map[string]manifest.Maybe[[]string]{"counts": {}, "none": manifest.Some([]string{"id"})} {
		p := newTable(t, store.Memory(), "fields.v.stats-mode", mode)
		got := prepare(t, p, batchOf([]int64{1}, "a")).Added[0].File.StatsColumns
		if got.Valid != want.Valid || !slices.Equal(got.Value, want.Value) {
			t.Errorf("%s: got %v, want %v", mode, got, want)
		}
	}
}

func TestSpilledRowsRollIntoDisjointFiles(t *testing.T) {
	for _, thin := range []string{"false", "true"} {
		p := newTable(t, store.Memory(), "bucket", "2", "target-file-size", "16kb", "data-file.thin-mode", thin)
		w := must.Get(New(p, Options{Memory: 256 << 10, TempDir: t.TempDir()}))
		rng, want := rand.New(rand.NewPCG(1, 1)), map[int64]string{}
		ids := make([]int64, 2000) // reused, as a caller may
		for letter := 'a'; letter <= 'z'; letter++ {
			for i := range ids {
				ids[i] = rng.Int64N(30000)
				want[ids[i]] = string(letter)
			}
			if err := w.Write(t.Context(), batchOf(ids, string(letter)), nil); err != nil {
				t.Fatal(err)
			}
		}
		if spills := w.sink.(*sorter).spills; spills < 10 {
			t.Fatalf("only %d spills", spills)
		}
		changes := must.Get(w.Prepare(t.Context()))
		var rows int64
		for _, e := range changes.Added {
			rows += e.File.Rows
		}
		if len(changes.Added) < 6 || rows != int64(len(want)) {
			t.Errorf("%d files hold %d rows for %d keys", len(changes.Added), rows, len(want))
		}
		if apply(t, p, changes); !maps.Equal(firstLetters(t, p), want) {
			t.Error("the table differs from what was written")
		}
	}
}

func TestTheCallerMayOverwriteABatchOnceItIsWritten(t *testing.T) {
	for _, options := range [][]string{{}, {"bucket", "1"}, {"bucket", "3"}, {"bucket", "-1"}, {"bucket", "2", "merge-engine", "partial-update"}} {
		for _, step := range []int64{1, 7919} { // in key order, and not
			p := newTable(t, store.Memory(), options...)
			w, want := must.Get(New(p, Options{Memory: 512 << 10, TempDir: t.TempDir()})), map[int64]string{}
			for letter := 'a'; letter <= 'j'; letter++ {
				ids := make([]int64, 3000)
				for i := range ids {
					ids[i] = int64(len(want)) * step % 100_003
					want[ids[i]] = string(letter)
				}
				b := batchOf(ids, string(letter))
				if err := w.Write(t.Context(), b, nil); err != nil {
					t.Fatal(err)
				}
				_, text := column.Strings(b.Columns[1].Data())
				clear(text)
				clear(ids)
			}
			if apply(t, p, must.Get(w.Prepare(t.Context()))); !maps.Equal(firstLetters(t, p), want) {
				t.Errorf("%v, step %d: the table differs from what was written", options, step)
			}
		}
	}
}

func TestSmallFilesAreStoredSideBySide(t *testing.T) {
	const buckets = 8
	synctest.Test(t, func(t *testing.T) {
		var waiting atomic.Int32
		proceed := make(chan struct{})
		p := newTable(t, storetest.Watch(store.Memory(), func(op storetest.Op) error {
			if op.Method == "Commit" && !op.Done {
				waiting.Add(1)
				<-proceed
			}
			return nil
		}), "bucket", strconv.Itoa(buckets))
		ids := make([]int64, 200)
		for i := range ids {
			ids[i] = int64(i)
		}
		go func() {
			defer close(proceed)
			if synctest.Wait(); waiting.Load() != buckets {
				t.Errorf("%d files of %d wait for the store", waiting.Load(), buckets)
			}
		}()
		prepare(t, p, batchOf(ids, "a"))
	})
}

func TestBucketedAppendsNumberTheirRows(t *testing.T) {
	p := newTable(t, store.Memory(), "bucket", "1", "bucket-key", "id")
	apply(t, p, prepare(t, p, batchOf([]int64{7, 7, 1}, "a")))
	if f := prepare(t, p, batchOf([]int64{2, 3}, "b")).Added[0].File; f.MinSequence != 3 || f.MaxSequence != 4 {
		t.Errorf("got %d to %d", f.MinSequence, f.MaxSequence)
	}
}

func TestRetractionsThatTheTableCannotTake(t *testing.T) {
	rows, kinds := batchOf([]int64{1, 2, 3}, "b"), []int8{merge.UpdateBefore, merge.Delete, merge.UpdateAfter}
	if err := must.Get(New(newTable(t, store.Memory()), Options{})).Write(t.Context(), rows, kinds); !errors.Is(err, errs.Invalid) {
		t.Errorf("append table: got %v", err)
	}
	for option, want := range map[string]map[int64]string{
		"write-only": {3: "b"}, "ignore-update-before": {1: "a", 3: "b"}, "ignore-delete": {1: "a", 2: "a", 3: "b"},
	} {
		p := newTable(t, store.Memory(), "bucket", "1", option, "true")
		apply(t, p, prepare(t, p, batchOf([]int64{1, 2, 3}, "a")))
		apply(t, p, prepare(t, p, rows, kinds...))
		if got := firstLetters(t, p); !maps.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", option, got, want)
		}
	}
}

func TestLaterPartsWinAndOnlyOverlapsAreRewritten(t *testing.T) {
	p := newTable(t, store.Memory(), "bucket", "1")
	parts := []commit.Changes{
		prepare(t, p, batchOf([]int64{1, 2, 3}, "a")),
		prepare(t, p, batchOf([]int64{2, 3}, "b"), merge.Insert, merge.Delete),
		prepare(t, p, batchOf([]int64{9}, "c")),
	}
	if _, err := Combine(t.Context(), p, append(parts, parts[0])); !errors.Is(err, errs.Invalid) || len(dataFiles(t, p)) != 3 {
		t.Errorf("a part given twice: got %v, and the files %v", err, dataFiles(t, p))
	}
	changes := must.Get(Combine(t.Context(), p, parts))
	if want := "bucket-0/" + parts[1].Added[0].File.Name; !slices.Equal(changes.Superseded, []string{want}) {
		t.Errorf("rewrote %v", changes.Superseded)
	}
	apply(t, p, changes)
	if got, want := firstLetters(t, p), (map[int64]string{1: "a", 2: "b", 9: "c"}); !maps.Equal(got, want) || len(dataFiles(t, p)) != 3 {
		t.Errorf("got %v in the files %v", got, dataFiles(t, p))
	}
}

// A commit looks for its files only in the snapshots after its base.
func TestCombinedPartsKeepTheOldestBase(t *testing.T) {
	p := newTable(t, store.Memory(), "bucket", "1")
	var parts []commit.Changes
	for id := range int64(3) {
		parts = append(parts, prepare(t, p, batchOf([]int64{id}, "a")))
		apply(t, p, prepare(t, p, batchOf([]int64{9}, "b")))
	}
	slices.Reverse(parts)
	if changes := must.Get(Combine(t.Context(), p, parts)); changes.Base != 0 || changes.Origin != "" {
		t.Errorf("got the base %d of origin %q, want the empty table", changes.Base, changes.Origin)
	}
}

func TestAFailedWriterStaysFailedAndAbortLeavesNothing(t *testing.T) {
	broken := errors.New("disk full")
	for _, options := range [][]string{{}, {"bucket", "1"}} {
		commits := 0
		s := storetest.Watch(store.Memory(), func(op storetest.Op) error {
			if op.Method == "Commit" && op.Done {
				if commits++; commits == 3 {
					return broken
				}
			}
			return nil
		})
		p := newTable(t, s, append(options, "target-file-size", "2kb")...)
		w := must.Get(New(p, Options{}))
		ids := make([]int64, 5000)
		for i := range ids {
			ids[i] = int64(i)
		}
		_ = w.Write(t.Context(), batchOf(ids, "a"), nil) // an append table fails here, a keyed one below
		for range 2 {
			if _, err := w.Prepare(t.Context()); !errors.Is(err, broken) {
				t.Errorf("%v: got %v", options, err)
			}
		}
		if err := w.Abort(t.Context()); err != nil || len(dataFiles(t, p)) > 0 {
			t.Errorf("%v: got %v, and the files %v", options, err, dataFiles(t, p))
		}
	}
}

func TestAnUploadOutlivesTheCallThatStartedIt(t *testing.T) {
	p := newTable(t, store.Disk(t.TempDir()))
	w := must.Get(New(p, Options{}))
	for id := range int64(2) {
		ctx, cancel := context.WithCancel(t.Context())
		err := w.Write(ctx, batchOf([]int64{id}, "a"), nil)
		if cancel(); err != nil {
			t.Fatal(err)
		}
	}
	apply(t, p, must.Get(w.Prepare(t.Context())))
	if got := firstLetters(t, p); len(got) != 2 || len(dataFiles(t, p)) != 1 {
		t.Errorf("got %v in the files %v", got, dataFiles(t, p))
	}
}
