package tarn_test

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/paimon/datafile"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/storetest"
	"github.com/tarnlake/tarn/store"
)

func keyedWith(options string) tarn.Definition {
	return define("id BIGINT, v STRING", "id", "", "bucket=1 "+options)
}

const withVectors = "deletion-vectors.enabled=true "

func (f fixture) latest() (id int64) {
	for name := range f.stored() {
		var n int64
		if _, err := fmt.Sscanf(name, "snapshot/snapshot-%d", &n); err == nil {
			id = max(id, n)
		}
	}
	return id
}

// changelog returns the changes of the snapshots after one, as a streaming reader finds them, each
// with its sequence number. The table has no partitions.
func (f fixture) changelog(after int64) (changes []string, sequences []int64) {
	fields := []types.Field{meta.SequenceField, meta.KindField}
	for i, c := range must(f.Scan(f.ctx, nil)).Columns() {
		fields = append(fields, types.Field{ID: i, Name: c.Name, Type: must(types.Parse(c.Type))})
	}
	read := func(e *manifest.Entry) error {
		file := must(datafile.Open(f.ctx, f.store, fmt.Sprintf("%s/bucket-%d/%s", f.Location(), e.Bucket, e.File.Name), e.File.Size))
		for group := range file.RowGroups() {
			cursor := must(file.Read(f.ctx, group, fields, datafile.ReadOptions{}))
			for b, err := cursor.Next(); !errors.Is(err, io.EOF); b, err = cursor.Next() {
				for row := range must(b, err).Rows {
					cells := []string{[]string{"+I", "-U", "+U", "-D"}[types.ValueAt(b.Columns[1], row).Int()]}
					for c := 2; c < len(fields); c++ {
						cells = append(cells, cell(b.Columns[c], fields[c].Type, row))
					}
					changes, sequences = append(changes, strings.Join(cells, " ")), append(sequences, types.ValueAt(b.Columns[0], row).Int())
				}
			}
		}
		return nil
	}
	for id, latest := after+1, f.latest(); id <= latest; id++ {
		if s, before := f.snapshotFile(meta.SnapshotPath(id)), len(changes); s.ChangelogManifestList != "" {
			for _, m := range must(manifest.DecodeList(f.load(meta.ManifestPath(s.ChangelogManifestList)))) {
				check(manifest.Decode(f.load(meta.ManifestPath(m.Name)), manifest.DecodeOptions{}, read))
			}
			wantEqual(f.t, "changelogRecordCount", *s.ChangelogRecordCount, int64(len(changes)-before))
		}
	}
	return changes, sequences
}

func (f fixture) wantChangelog(after int64, want string) {
	f.t.Helper()
	changes, _ := f.changelog(after)
	wantEqual(f.t, "the changelog", strings.Join(changes, ", "), want)
}

// streamer keeps a copy of a table from its changelog alone.
type streamer struct {
	fixture
	read int64
	rows map[string]string // by key
}

func (f fixture) stream() *streamer { return &streamer{fixture: f, rows: map[string]string{}} }

// follow checks that the changes lead to want, each from the row before it. If they were not logged,
// it starts again from want.
func (s *streamer) follow(want []string, logged bool) {
	s.t.Helper()
	changes, _ := s.changelog(s.read)
	if s.read = s.latest(); !logged {
		changes = nil
		clear(s.rows)
		for _, row := range want {
			changes = append(changes, "+I "+row)
		}
	}
	for _, change := range changes {
		key, row := strings.Fields(change)[1], change[3:]
		if change[0] == '-' {
			wantEqual(s.t, "the row that is taken back", row, s.rows[key])
			delete(s.rows, key)
		} else {
			wantEqual(s.t, "the row before "+change, s.rows[key], "")
			s.rows[key] = row
		}
	}
	wantEqual(s.t, "the streamed rows", fmt.Sprint(slices.Sorted(maps.Values(s.rows))), fmt.Sprint(slices.Sorted(slices.Values(want))))
}

// unlifted returns the table as seen by a process that dies once its rows are committed.
func (f fixture) unlifted() fixture {
	committed := false
	return f.through(storetest.Watch(f.store, func(op storetest.Op) error {
		if committed {
			return errStoreDown
		}
		if op.Done && op.Method == "Put" && strings.HasSuffix(op.Name, "/LATEST") {
			committed = true
		}
		return nil
	}))
}

func (f fixture) commitUnlifted(rows ...string) {
	f.t.Helper()
	_, err := f.unlifted().writer(nil, rows...).Commit(f.ctx, nil)
	wantError(f.t, err, tarn.ErrNotVisible, "not yet visible")
}

func TestACommitReturnsTheFirstSnapshotThatShowsIt(t *testing.T) {
	for _, options := range []string{withVectors, withVectors + "write-only=true", "merge-engine=first-row"} {
		f := create(t, keyedWith(options))
		wantEqual(t, "the snapshot", f.commit(`1, "a"`).ID, 2)
		f.want(&tarn.ScanOptions{Snapshot: 1})
		// Another writer's lift takes these rows along, and a third commit follows.
		overtaken := f.pausing("Create", "snapshot-4", func() { f.commit(`3, "a"`); f.commit(`4, "a"`) })
		wantEqual(t, "the overtaken snapshot", must(overtaken.writer(nil, `2, "a"`).Commit(f.ctx, nil)).ID, 5)
		f.want(&tarn.ScanOptions{Snapshot: 5}, "1 a", "2 a", "3 a")
	}
}

func TestWriteOnlyLeavesVisibleRowsToACompactor(t *testing.T) {
	f := create(t, keyedWith("changelog-producer=lookup write-only=true"))
	f.commit(`1, "a"`)
	f.want(nil, "1 a")
	f.wantChangelog(0, "")
	must(f.Compact(f.ctx, nil))
	f.wantChangelog(0, "+I 1 a")
}

func TestALiftSurvivesAFaultAtAnyCall(t *testing.T) {
	t.Parallel()
	f := create(t, keyedWith(withVectors+"changelog-producer=lookup write-only=true compaction.size-ratio=-90"))
	f.commit(`1, "a"`, `2, "a"`, `3, "a"`)
	eachFault(f, func(f fixture) error {
		w, err := f.NewWriter(f.ctx, nil)
		if err != nil {
			return err
		}
		defer func() { _ = w.Close() }() // the store may be down
		check(w.Write(f.ctx, batchOf(w.Schema(), `1, "b"`, `-D 2`)))
		return errorOf(w.Commit(f.ctx, nil))
	}, func(f fixture, err error, _ bool) {
		committed := f.latest() > 2
		if err == nil {
			f.want(nil, "1 b", "3 a")
		} else if committed != errors.Is(err, tarn.ErrOutcomeUnknown) && (committed || errors.Is(err, tarn.ErrNotVisible)) {
			t.Errorf("committed is %t", committed)
		}
		if f.commit(); committed { // a commit of nothing finishes the lift
			f.want(nil, "1 b", "3 a")
			f.wantChangelog(2, "-U 1 a, +U 1 b, -D 2 a")
		} else {
			f.want(nil, "1 a", "2 a", "3 a")
		}
	})
}

func TestRacingLiftsCountEachRowOnce(t *testing.T) {
	t.Parallel()
	f := create(t, define("id INT, n INT", "id", "", withVectors+"bucket=2 changelog-producer=lookup merge-engine=aggregation fields.n.aggregate-function=sum"))
	var writers sync.WaitGroup
	for id := 11; id <= 14; id++ {
		writers.Go(func() {
			f := f.through(f.store)
			for round := 1; round <= 4; round++ {
				at := f.commit("1, 1", "2, 1", "3, 1", fmt.Sprint(id, ", 1"))
				f.want(&tarn.ScanOptions{Snapshot: at.ID, Filter: tarn.Where("id = ?", id)}, fmt.Sprint(id, " ", round))
			}
		})
	}
	writers.Wait()
	want := []string{"1 16", "2 16", "3 16", "11 4", "12 4", "13 4", "14 4"}
	f.want(nil, want...)
	f.stream().follow(want, true)
	must(f.Verify(f.ctx, thorough))
	wantEqual(t, "files left behind", len(f.clean().Files), 0)
}

func TestALiftMarksRowsAndLeavesLargeFilesAlone(t *testing.T) {
	for _, memory := range []int64{0, 1 << 20} {
		f := createIn(t, store.Memory(), &tarn.Options{Memory: memory}, keyedWith(withVectors+"changelog-producer=lookup"))
		f.commit(numbered(10000, `%[1]d, "v%[1]d"`)...)
		large := f.liveFiles()[0]
		f.commit(append(numbered(99, `%d01, "new"`), `-D 10000`, `-D 10001`)...)
		f.commit(`101, "newer"`, `7, "new"`)
		wantEqual(t, "the large file stays", slices.Contains(f.liveFiles(), large), true)
		f.wantChangelog(4, "-U 7 v7, +U 7 new, -U 101 new, +U 101 newer")
		f.want(where("id IN (7, 100, 101, 9901, 10000)"), "7 new", "100 v100", "101 newer", "9901 new")
		wantEqual(t, "rows", must(must(f.Scan(f.ctx, nil)).Count(f.ctx)), 9999)
		must(f.Compact(f.ctx, fully))
		wantEqual(t, "rows stored", f.snapshotFile(meta.SnapshotPath(f.latest())).TotalRecordCount, 9999)
	}
}

func TestALimitCountsNoDeletedRow(t *testing.T) {
	f := create(t, keyedWith(withVectors+"compaction.size-ratio=-90"))
	f.commit(numbered(5, `%d, "a"`)...)
	f.commit(numbered(3, `-D %d`)...)
	f.want(&tarn.ScanOptions{Limit: 2}, "4 a", "5 a")
}

func TestARowDeletedDuringACompactionStaysDeleted(t *testing.T) {
	f := create(t, keyedWith(withVectors+"compaction.size-ratio=-90"))
	f.commit(`1, "a"`, `2, "a"`)
	f.commit(`3, "a"`)
	_, err := f.pausing("Create", "snapshot-", func() { f.commit(`-D 1`) }).Compact(f.ctx, fully)
	wantError(t, err, tarn.ErrConflict, "")
	f.want(nil, "2 a", "3 a")
}

func TestAnUpdateDoesNotReviveARowThatWasDeletedMeanwhile(t *testing.T) {
	f := create(t, keyedWith(withVectors+"compaction.size-ratio=-90"))
	f.commit(`1, "a"`, `2, "a"`, `3, "a"`)
	must(f.pausing("Create", "snapshot-", func() { f.commit(`-D 1`) }).Update(f.ctx, map[string]any{"v": "b"}, tarn.Where("id < 3")))
	f.want(nil, "2 b", "3 a")
}

func TestRowsThatWaitForTheirLiftAreChangedAndRestored(t *testing.T) {
	f := create(t, keyedWith(withVectors+"compaction.size-ratio=-90"))
	f.commit(`1, "a"`, `2, "a"`, `3, "a"`)
	f.commitUnlifted(`1, "b"`, `2, "b"`)
	f.want(nil, "1 a", "2 a", "3 a")
	waiting := f.clone()
	wantEqual(t, "deleted", must(waiting.Delete(f.ctx, tarn.Where("v = 'a'"))).Deleted, 1)
	waiting.want(nil, "1 b", "2 b")

	must(f.Compact(f.ctx, nil)) // which moves the file
	f.want(&tarn.ScanOptions{Snapshot: must(f.Rollback(f.ctx, &tarn.RollbackOptions{Snapshot: 3})).ID}, "1 b", "2 b", "3 a")
	must(f.Verify(f.ctx, thorough))
}

func TestALiftedDeleteNoLongerOutranksALateRow(t *testing.T) {
	for _, compacted := range []bool{false, true} {
		f := create(t, keyedWith(withVectors+"sequence.field=v"))
		f.commit(`1, "a"`, `2, "a"`)
		if f.commit(`-D 1, "c"`); compacted {
			must(f.Compact(f.ctx, fully))
		}
		f.commit(`1, "b"`)
		f.want(nil, "1 b", "2 a")
	}
}

func TestLookupsCannotBeSwitchedWhereRowsWouldChange(t *testing.T) {
	f := create(t, keyedWith("changelog-producer=lookup"))
	f.commit(`1, "a"`, `2, "a"`, `3, "a"`)
	for i := range 5 {
		f.commit(fmt.Sprintf(`1, "%d"`, i))
	}
	wantError(t, f.change("deletion-vectors.enabled=true"), tarn.ErrInvalid, "deletion-vectors.enabled")
	f.want(nil, "1 4", "2 a", "3 a")

	f = create(t, keyedWith("merge-engine=partial-update"))
	f.commit(`1, "a"`)
	wantError(t, f.change("changelog-producer=lookup"), tarn.ErrInvalid, "changelog-producer")

	f = create(t, keyedWith(""))
	early := f.writer(nil, `1, "a"`)
	check(f.change("deletion-vectors.enabled=true"))
	wantError(t, errorOf(early.Commit(f.ctx, nil)), tarn.ErrConflict, "switched on")

	for options, mentions := range map[string]string{
		"changelog-producer=full-compaction": "full-compaction", withVectors + "merge-engine=first-row": "first-row",
	} {
		wantError(t, errorOf(f.catalog.Create(f.ctx, "other", keyedWith(options))), tarn.ErrUnsupported, mentions)
	}
}

func TestTheSameRowAfterADeleteIsLoggedAgain(t *testing.T) {
	f := create(t, define("id INT, v STRING, seen INT", "id", "", withVectors+
		"bucket=1 changelog-producer=lookup changelog-producer.row-deduplicate=true changelog-producer.row-deduplicate-ignore-fields=seen"))
	w := f.writer(nil)
	for _, row := range []string{`1, "x", 1`, `-D 1`, `1, "x", 1`, `1, "x", 2`, `1, "y", 3`} {
		check(w.Write(f.ctx, batchOf(w.Schema(), row)))
		must(w.Commit(f.ctx, nil))
	}
	f.wantChangelog(0, "+I 1 x 1, -D 1 x 1, +I 1 x 1, -U 1 x 2, +U 1 y 3")
}

func TestTheInputChangelogHoldsEveryRow(t *testing.T) {
	f := create(t, keyedWith("changelog-producer=input"))
	f.commit(`2, "a"`, `1, "a"`, `-U 1, "a"`, `+U 1, "b"`, `3, "a"`, `-D 3, "a"`)
	f.wantChangelog(0, "+I 1 a, -U 1 a, +U 1 b, +I 2 a, +I 3 a, -D 3 a")
	must(f.Update(f.ctx, map[string]any{"v": "c"}, tarn.Where("id = 1")))
	must(f.Delete(f.ctx, tarn.Where("id = 2")))
	f.want(nil, "1 c")
	must(f.writer(overwrite, `9, "a"`).Commit(f.ctx, nil))
	f.wantChangelog(1, "-U 1 b, +U 1 c, -D 2 a")

	wantEqual(t, "orphans", len(f.clean().Files), 0)
	f.expire(1)
	f.wantTidy() // which allows no changelog file
}

func TestAChangelogIsRenumberedWithItsRows(t *testing.T) {
	f := create(t, keyedWith("changelog-producer=input"))
	parts := []tarn.Prepared{must(f.writer(nil, `1, "b"`, `1, "c"`).Prepare(f.ctx)), must(f.writer(nil, `1, "d"`).Prepare(f.ctx))}
	f.commit(`1, "a"`)
	must(f.CommitPrepared(f.ctx, parts, nil))
	f.want(nil, "1 d")
	f.wantChangelog(0, "+I 1 a, +I 1 b, +I 1 c, +I 1 d")
	if _, sequences := f.changelog(0); !slices.IsSorted(sequences) || sequences[0] == sequences[1] {
		t.Errorf("the sequence numbers are %d", sequences)
	}
	wantError(t, errorOf(f.CommitPrepared(f.ctx, parts, nil)), tarn.ErrConflict, "")
	wantEqual(t, "orphans", len(f.clean().Files), 0)

	for name := range f.stored() {
		if strings.Contains(name, "/changelog-") {
			damaged := f.clone()
			damaged.lose(name)
			wantError(t, errorOf(damaged.Verify(f.ctx, nil)), tarn.ErrCorrupt, name)
		}
	}
}

// ErrNotVisible tells the caller not to write its rows again, so it must not pass to rows that were refused.
func TestOnlyTheCommitThatLandedIsErrNotVisible(t *testing.T) {
	f := create(t, keyedWith(withVectors))
	w := f.unlifted().writer(nil, `1, "a"`)
	wantError(t, errorOf(w.Commit(f.ctx, nil)), tarn.ErrNotVisible, "not yet visible")
	for _, err := range []error{w.Write(f.ctx, batchOf(w.Schema(), `2, "a"`)), errorOf(w.Commit(f.ctx, nil))} {
		wantError(t, err, tarn.ErrOutcomeUnknown, "make a new one")
		wantEqual(t, "a later call is ErrNotVisible", errors.Is(err, tarn.ErrNotVisible), false)
	}
}
