package tarn_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/storetest"
	"github.com/tarnlake/tarn/store"
)

// shapes has a table for each way that rows take into files.
var shapes = map[string]tarn.Definition{
	"append":      define("id INT, p INT", "", "", "target-file-size=1kb"),
	"partitioned": define("id INT, p INT", "", "p", ""),
	"keyed":       define("id INT, p INT", "id", "", "bucket=2"),
}

func eachShape(t *testing.T, test func(*testing.T, tarn.Definition)) {
	for name, def := range shapes {
		t.Run(name, func(t *testing.T) { test(t, def) })
	}
}

func TestRefusedBatchLeavesTheWriterAsItWas(t *testing.T) {
	f := create(t, define("id INT NOT NULL", "", "", ""))
	w := f.writer(nil, "1")
	err := w.Write(f.ctx, batchOf(w.Schema(), "2", "null"))
	if bad, ok := errors.AsType[*tarn.ValueError](err); !ok || bad.Row != 1 || bad.Column != "id" || !errors.Is(err, tarn.ErrInvalid) {
		t.Errorf("got %v", err)
	}
	wantError(t, w.Write(f.ctx, batchOf(w.Schema(), "3", "-D 1")), tarn.ErrInvalid, "primary key")
	wantError(t, tarn.WriteRows(f.ctx, w, []struct{ Idd int }{{4}}), tarn.ErrInvalid, `did you mean "id"`)
	must(w.Commit(f.ctx, nil))
	f.want(nil, "1")
}

func TestWriterLifetime(t *testing.T) {
	eachShape(t, func(t *testing.T, def tarn.Definition) {
		f := create(t, def)
		w := f.writer(nil)
		wantEqual(t, "an empty commit", must(w.Commit(f.ctx, nil)), tarn.Snapshot{})
		for i, row := range []string{"1, 1", "2, 1"} {
			// A call's context governs that call alone.
			ctx, cancel := context.WithCancel(f.ctx)
			check(w.Write(ctx, batchOf(w.Schema(), row)))
			cancel()
			wantEqual(t, "snapshot", must(w.Commit(f.ctx, nil)).ID, int64(i+1))
		}
		check(w.Close())
		wantError(t, w.Write(f.ctx, batchOf(w.Schema(), "3, 1")), tarn.ErrInvalid, "closed")
		wantError(t, errorOf(w.Commit(f.ctx, nil)), tarn.ErrInvalid, "closed")
		f.want(nil, "1 1", "2 1")

		w = f.writer(overwrite, "4, 1")
		must(w.Commit(f.ctx, nil))
		wantError(t, errorOf(w.Commit(f.ctx, nil)), tarn.ErrInvalid, "once")
		wantError(t, w.Write(f.ctx, batchOf(w.Schema(), "5, 1")), tarn.ErrInvalid, "once")
		f.want(nil, "4 1")

		must(f.writer(overwrite).Commit(f.ctx, nil))
		if len(def.PartitionBy) > 0 {
			f.want(nil, "4 1")
		} else {
			f.want(nil)
		}
	})
}

func TestCloseWithoutCommitLeavesNothing(t *testing.T) {
	eachShape(t, func(t *testing.T, def tarn.Definition) {
		dir := t.TempDir()
		cat := must(tarn.Open(t.Context(), store.Disk(dir), &tarn.Options{Memory: 1, TempDir: dir}))
		w := must(cat.CreateOnCommit(t.Context(), "db.t", def, nil))
		for range 5 {
			check(w.Write(t.Context(), batchOf(w.Schema(), numbered(1000, "%d, 1")...)))
		}
		wantError(t, errorOf(cat.Table(t.Context(), "db.t")), tarn.ErrNotFound, "db.t")
		check(w.Close())
		wantEqual(t, "files and directories left", len(must(os.ReadDir(dir))), 0)
	})
}

func TestAFailedSpillEndsTheWriter(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	f := createIn(t, store.Memory(), &tarn.Options{Memory: 16 << 10, TempDir: missing}, shapes["keyed"])
	w := f.writer(nil, "0, 1")
	wantError(t, w.Write(f.ctx, batchOf(w.Schema(), numbered(20_000, "%d, 1")...)), fs.ErrNotExist, "missing")
	check(os.Mkdir(missing, 0o777))
	wantError(t, errorOf(w.Commit(f.ctx, nil)), fs.ErrNotExist, "failed earlier")
	f.want(nil)
}

func TestCreateOnCommit(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	cat := must(tarn.Open(ctx, store.Disk(dir), nil))
	start := func(name string, rows ...string) *tarn.Writer {
		w := must(cat.CreateOnCommit(ctx, name, shapes["keyed"], nil))
		check(w.Write(ctx, batchOf(w.Schema(), rows...)))
		return w
	}
	winner, loser := start("t", "1, 1"), start("t", "2, 2")
	wantError(t, errorOf(winner.Prepare(ctx)), tarn.ErrInvalid, "does not exist yet")
	must(winner.Commit(ctx, nil))
	files := filesIn(dir)
	wantError(t, errorOf(loser.Commit(ctx, nil)), tarn.ErrExists, "exists")
	wantFiles(t, dir, files)
	wantRows(t, must(must(cat.Table(ctx, "t")).Scan(ctx, nil)), "1 1")

	must(start("empty").Commit(ctx, nil))
	wantRows(t, must(must(cat.Table(ctx, "empty")).Scan(ctx, nil)))
}

// impatient makes a table's commits try again without a noticeable wait.
func impatient(def tarn.Definition) tarn.Definition {
	def.Options = maps.Clone(def.Options)
	def.Options["commit.min-retry-wait"], def.Options["commit.max-retry-wait"] = "1ms", "1ms"
	return def
}

var errInjected = errors.New("injected fault")

// TestAFaultAtEveryStep fails, or cancels at, each call to the store in turn.
func TestAFaultAtEveryStep(t *testing.T) {
	before, written := []string{"0 1"}, numbered(40, "%d, 1")
	after := append(numbered(40, "%d 1"), before...)
	run := func(t *testing.T, def tarn.Definition, step int64, cancelling bool) (reached bool) {
		f, tempDir := create(t, impatient(def)), t.TempDir()
		f.commit("0, 1")
		files := objectsIn(f.store, ".")

		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		var calls atomic.Int64
		faulty := storetest.Watch(f.store, func(op storetest.Op) error {
			if op.Method == "Delete" || calls.Add(1) != step {
				return nil
			}
			if cancelling {
				cancel()
				return nil
			}
			return errInjected
		})
		table, err := must(tarn.Open(ctx, faulty, &tarn.Options{Memory: 1, TempDir: tempDir})).Table(ctx, f.Name())
		if err != nil {
			return true
		}
		w, err := table.NewWriter(ctx, nil)
		if err != nil {
			return true
		}
		// Errors are ignored here, as a careless caller would: Commit must still report them.
		_ = w.Write(ctx, batchOf(w.Schema(), written[:20]...))
		_ = w.Write(ctx, batchOf(w.Schema(), written[20:]...))
		if _, err = w.Commit(ctx, nil); err != nil {
			if _, again := w.Commit(t.Context(), nil); again == nil {
				t.Errorf("step %d: a second commit hid %v", step, err)
			}
		}
		check(w.Close())
		switch {
		case err == nil:
			f.want(nil, after...)
		case errors.Is(err, errInjected), errors.Is(err, context.Canceled):
			f.want(nil, before...)
			wantEqual(t, fmt.Sprintf("objects after step %d, %v", step, err), objectsIn(f.store, "."), files)
		default:
			t.Errorf("step %d: the cause is lost in %v", step, err)
		}
		wantFiles(t, tempDir, nil)
		return calls.Load() >= step
	}
	eachShape(t, func(t *testing.T, def tarn.Definition) {
		defer wantNoNewGoroutines(t, runtime.NumGoroutine())
		step := int64(1)
		for run(t, def, step, false) && run(t, def, step, true) && !t.Failed() {
			step++
		}
		if step < 20 {
			t.Errorf("only %d steps were tried", step)
		}
	})
}

func objectsIn(s store.Store, dir string) (n int) {
	for info, err := range s.List(context.Background(), dir) {
		if must(info, err).IsDir {
			n += objectsIn(s, strings.TrimPrefix(dir+"/"+info.Name, "./"))
		} else {
			n++
		}
	}
	return n
}

func TestCommitOfUnknownOutcomeDeletesNothing(t *testing.T) {
	f := create(t, impatient(shapes["keyed"]))
	var down atomic.Bool
	w := f.through(storetest.Watch(f.store, func(op storetest.Op) error {
		if op.Done && op.Method == "Commit" && strings.HasSuffix(op.Name, "snapshot-1") {
			down.Store(true)
		}
		if down.Load() && op.Method != "Delete" {
			return errInjected
		}
		return nil
	})).writer(nil, "1, 1")
	wantError(t, errorOf(w.Commit(f.ctx, nil)), tarn.ErrOutcomeUnknown, errInjected.Error())
	check(w.Close())
	f.want(nil, "1 1")
}

func TestRacingWritersLoseNoRow(t *testing.T) {
	eachShape(t, func(t *testing.T, def tarn.Definition) {
		f := createIn(t, store.Disk(t.TempDir()), nil, def)
		var group sync.WaitGroup
		ids := make([]string, 8)
		for i, row := range numbered(8, "%d, 1") {
			w := f.through(f.store).writer(nil, row)
			group.Go(func() { ids[i] = fmt.Sprint(must(w.Commit(f.ctx, nil)).ID) })
		}
		group.Wait()
		f.want(nil, numbered(8, "%d 1")...)
		appends := where("kind = 'APPEND'")
		appends.Columns = []string{"id"}
		wantRows(t, must(f.Metadata(f.ctx, "snapshots", appends)), ids...)
	})
}

func TestOfRacingUpsertsTheLastSnapshotWins(t *testing.T) {
	f := create(t, shapes["keyed"])
	var (
		group   sync.WaitGroup
		writers sync.Map
	)
	for writer := range 6 {
		w := f.through(f.store).writer(nil, numbered(10, "%d, "+fmt.Sprint(writer))...)
		group.Go(func() { writers.Store(must(w.Commit(f.ctx, nil)).ID, writer) })
	}
	group.Wait()
	var last any
	for id := range must(f.Scan(f.ctx, nil)).Snapshot().ID {
		if writer, ok := writers.Load(id + 1); ok { // or else it is a compaction
			last = writer
		}
		f.want(&tarn.ScanOptions{Snapshot: id + 1}, numbered(10, "%d "+fmt.Sprint(last))...)
	}
}

func TestGoroutinesShareAWriter(t *testing.T) {
	f := create(t, shapes["keyed"])
	w := f.writer(nil)
	var group sync.WaitGroup
	for _, row := range numbered(8, "%d, 1") {
		group.Go(func() {
			check(w.Write(f.ctx, batchOf(w.Schema(), row)))
			must(w.Commit(f.ctx, nil))
		})
	}
	group.Wait()
	f.want(nil, numbered(8, "%d 1")...)
}

func TestAPreparedPartIsCommittedOnce(t *testing.T) {
	eachShape(t, func(t *testing.T, def tarn.Definition) {
		f := create(t, def)
		prepare := func(opts *tarn.WriteOptions, row string) tarn.Prepared {
			w := f.through(f.store).writer(opts, row)
			defer func() { check(w.Close()) }()
			return must(w.Prepare(f.ctx))
		}
		commit := func(parts ...tarn.Prepared) error { return errorOf(f.CommitPrepared(f.ctx, parts, nil)) }
		wantRefused := func(part tarn.Prepared, rows ...string) {
			t.Helper()
			wantError(t, commit(part), tarn.ErrConflict, "")
			f.want(nil, rows...)
		}
		a, b, replace := prepare(nil, "1, 1"), prepare(nil, "2, 1"), prepare(overwrite, "3, 1")
		wantError(t, commit(a, a), tarn.ErrInvalid, "twice")
		wantError(t, commit(a, replace), tarn.ErrInvalid, "overwrite")
		check(commit(a, b))
		wantRefused(a, "1 1", "2 1")
		check(commit(replace))
		wantRefused(a, "3 1")
		wantRefused(replace, "3 1")
	})
}

func TestHandedOffBytesAreChecked(t *testing.T) {
	f := create(t, shapes["keyed"])
	f.commit("1, 1")
	part := must(f.writer(nil, "2, 2").Prepare(f.ctx))
	var split tarn.Split
	for s, err := range must(f.Scan(f.ctx, nil)).Splits(f.ctx) {
		split = must(s, err)
	}
	commit := func(table *tarn.Table, data []byte) error {
		return errorOf(table.CommitPrepared(f.ctx, []tarn.Prepared{data}, nil))
	}
	scan := func(table *tarn.Table, data []byte) error { return errorOf(table.ScanSplit(f.ctx, data)) }
	sibling, stranger := must(f.catalog.Create(f.ctx, "other", shapes["keyed"])), create(t, shapes["append"])
	for _, c := range []struct {
		use         func(*tarn.Table, []byte) error
		data, other []byte
	}{{commit, part, split}, {scan, split, part}} {
		changed := strings.Replace(string(c.data), `"Rows":1`, `"Rows":2`, 1)
		for _, data := range [][]byte{nil, c.data[:30], c.data[:len(c.data)-1], []byte(changed), c.other} {
			wantError(t, c.use(f.Table, data), tarn.ErrInvalid, "damaged")
		}
		wantError(t, c.use(sibling, c.data), tarn.ErrInvalid, "db.db/t")
		wantError(t, c.use(stranger.Table, c.data), tarn.ErrConflict, "made again")
	}
}

func TestARefusedRowKindNamesItsRow(t *testing.T) {
	for _, def := range []tarn.Definition{define("id INT", "", "", ""), define("id INT", "id", "", "merge-engine=first-row")} {
		w := create(t, def).writer(nil, "1")
		err := w.Write(t.Context(), batchOf(w.Schema(), "2", "-D 1"))
		if bad, ok := errors.AsType[*tarn.ValueError](err); !ok || bad.Row != 1 || bad.Column != tarn.RowKindColumn || bad.Value != "-D" {
			t.Errorf("got %v, want an error about the delete in row 1", err)
		}
	}
}
