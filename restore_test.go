package tarn_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

func toSnapshot(id int64) *tarn.RollbackOptions { return &tarn.RollbackOptions{Snapshot: id} }

func (f fixture) restore(id int64) int64 { return must(f.Rollback(f.ctx, toSnapshot(id))).ID }

func (f fixture) untag(name string) tarn.Removal {
	f.t.Helper()
	return f.wantRemoval(func(dryRun bool) (tarn.Removal, error) {
		return f.DeleteTag(f.ctx, name, &tarn.DeleteTagOptions{DryRun: dryRun})
	})
}

// wantNoOrphans serves for tables with index files too.
func (f fixture) wantNoOrphans() {
	f.t.Helper()
	if _, err := f.Verify(f.ctx, thorough); err != nil {
		f.t.Fatal(err)
	}
	if orphans := must(f.Clean(f.ctx, &tarn.CleanOptions{OlderThan: 1, DryRun: true})).Files; len(orphans) > 0 {
		f.t.Fatalf("nothing refers to %q", orphans)
	}
}

// rewritten has the snapshots {1 a, 2 a}, {1 b}, the same compacted, and {1 b, 3 c}.
func rewritten(t *testing.T, options string) fixture {
	f := create(t, define("id BIGINT, v STRING", "id", "", "bucket=1 "+options))
	f.commit(`1, "a"`, `2, "a"`)
	f.commit(`1, "b"`, `-D 2`)
	must(f.Compact(f.ctx, fully))
	f.commit(`3, "c"`)
	return f
}

func TestATagOutlivesItsSnapshot(t *testing.T) {
	f := rewritten(t, "")
	f.editSnapshot(1, map[string]any{"writerVersion": "later"})
	wantEqual(t, "tagged", must(f.CreateTag(f.ctx, "first", &tarn.CreateTagOptions{Snapshot: 1})).ID, 1)
	wantEqual(t, "the tag is the snapshot's file", bytes.Equal(f.load("tag/tag-first"), f.load(meta.SnapshotPath(1))), true)
	wantEqual(t, "tagged by default", must(f.CreateTag(f.ctx, "last one", nil)).ID, 4)
	must(f.CreateTag(f.ctx, "twin", &tarn.CreateTagOptions{Snapshot: 1}))
	must(f.CreateTag(f.ctx, "second", &tarn.CreateTagOptions{Snapshot: 2}))
	f.expire(1)
	f.want(&tarn.ScanOptions{Tag: "first"}, "1 a", "2 a")

	for _, name := range []string{"last one", "twin"} {
		wantEqual(t, "files of "+name, fmt.Sprint(f.untag(name).Files), "[tag/tag-"+name+"]")
	}
	wantEqual(t, "files of first, whose data the second holds", len(f.untag("first").Files), 3)
	f.want(&tarn.ScanOptions{Tag: "second"}, "1 b")
	f.wantTidy()
	f.untag("second")
	f.want(nil, "1 b", "3 c")
	f.wantTidy()
}

func TestTagsThatAreRefused(t *testing.T) {
	f := create(t, keyedText)
	wantError(t, errorOf(f.CreateTag(f.ctx, "a", nil)), tarn.ErrNotFound, "no snapshot")
	f.commit(`1, "a"`)
	f.commit(`1, "b"`)
	must(f.CreateTag(f.ctx, "monday", &tarn.CreateTagOptions{Snapshot: 1}))
	before := f.stored()
	wantError(t, errorOf(f.CreateTag(f.ctx, "monday", &tarn.CreateTagOptions{Snapshot: 2})), tarn.ErrExists, "monday")
	wantError(t, errorOf(f.CreateTag(f.ctx, "a", &tarn.CreateTagOptions{Snapshot: 3})), tarn.ErrNotFound, "3")
	wantError(t, errorOf(f.CreateTag(f.ctx, "a", &tarn.CreateTagOptions{Snapshot: -1})), tarn.ErrInvalid, "from 1")
	for _, name := range []string{"", " ", "12", "a/b", `a\b`, "..", "a\nb", "\xff", strings.Repeat("x", 201)} {
		wantError(t, errorOf(f.CreateTag(f.ctx, name, &tarn.CreateTagOptions{Snapshot: 1})), tarn.ErrInvalid, "cannot name a tag")
	}
	wantError(t, errorOf(f.DeleteTag(f.ctx, "mondy", nil)), tarn.ErrNotFound, "monday")
	wantError(t, errorOf(f.DeleteTag(f.ctx, "../snapshot/snapshot-1", nil)), tarn.ErrInvalid, "not a tag name")
	wantEqual(t, "unchanged", maps.Equal(f.stored(), before), true)
	f.want(&tarn.ScanOptions{Tag: "monday"}, "1 a")
}

func TestADamagedTagCanBeDeleted(t *testing.T) {
	f := rewritten(t, "")
	must(f.CreateTag(f.ctx, "listless", &tarn.CreateTagOptions{Snapshot: 1}))
	list := f.snapshotFile("tag/tag-listless").DeltaManifestList
	f.expire(1)
	f.lose(meta.ManifestPath(list))
	f.through(f.store).untag("listless")
	f.save("tag/tag-torn", []byte("{"))
	f.untag("torn")
	f.clean()
	f.want(nil, "1 b", "3 c")
	f.wantTidy()
}

func TestATagAndAnExpirySeeEachOther(t *testing.T) {
	f := rewritten(t, "")
	late := f.pausing("Create", "tag/", func() { f.expire(1) })
	wantError(t, errorOf(late.CreateTag(f.ctx, "first", &tarn.CreateTagOptions{Snapshot: 1})), tarn.ErrNotFound, "expired")
	f.wantMetadata("tags", "name")
	f.wantTidy()

	f = rewritten(t, "")
	must(f.pausing("Commit", meta.JournalDir, func() { must(f.CreateTag(f.ctx, "first", &tarn.CreateTagOptions{Snapshot: 1})) }).Expire(f.ctx, keepOne))
	f.want(&tarn.ScanOptions{Tag: "first"}, "1 a", "2 a")
	f.wantTidy()

	f = rewritten(t, "")
	must(f.pausing("Delete", "snapshot-1", func() {
		wantError(t, errorOf(f.CreateTag(f.ctx, "first", &tarn.CreateTagOptions{Snapshot: 1})), tarn.ErrNotFound, "expired")
	}).Expire(f.ctx, keepOne))
	f.wantMetadata("tags", "name")
	f.wantTidy()
}

func TestRestoredFilesAreNeitherHiddenNorExpired(t *testing.T) {
	f := rewritten(t, "")
	old := f.listed("files", "path", tarn.ScanOptions{Snapshot: 2})
	wantEqual(t, "snapshot", f.restore(2), 5)
	wantEqual(t, "kind", f.snapshotFile(meta.SnapshotPath(5)).CommitKind, meta.CommitOverwrite)
	wantEqual(t, "an old name is back", slices.ContainsFunc(f.liveFiles(), func(name string) bool { return slices.Contains(old, name) }), false)
	f.want(nil, "1 b")
	f.want(&tarn.ScanOptions{Snapshot: 4}, "1 b", "3 c")
	wantEqual(t, "a second rollback", f.restore(2), 0)

	copies := f.liveFiles()
	f.restore(1)
	wantEqual(t, "the live copy stays", len(f.liveFiles()) == 1 && slices.Contains(copies, f.liveFiles()[0]), true)
	for keep := 5; keep > 0; keep-- {
		f.expire(keep)
		f.through(f.store).want(nil, "1 a", "2 a")
		f.wantTidy()
	}
	f.commit(`2, "z"`)
	f.want(nil, "1 a", "2 z")
	wantError(t, errorOf(f.Rollback(f.ctx, toSnapshot(4))), tarn.ErrNotFound, "expired")
	wantError(t, errorOf(f.Rollback(f.ctx, nil)), tarn.ErrInvalid, "which")
}

func TestRollbackToAFileThatChangedItsLevel(t *testing.T) {
	f := create(t, keyedText)
	f.commit(`1, "a"`)
	wantEqual(t, "moved", must(f.Compact(f.ctx, fully)).FilesMoved, 1)
	wantEqual(t, "a rollback of the move alone", f.restore(1), 0)
	f.commit(`1, "b"`)
	f.restore(1)
	f.expire(1)
	f.wantMetadata("files", "level", "0")
	f.want(nil, "1 a")
	f.wantTidy()
}

func TestRollbackToAnExpiredTag(t *testing.T) {
	f := rewritten(t, "")
	must(f.CreateTag(f.ctx, "first", &tarn.CreateTagOptions{Snapshot: 1}))
	f.expire(1)
	must(f.Rollback(f.ctx, &tarn.RollbackOptions{Tag: "first"}))
	f.untag("first")
	f.expire(1)
	f.want(nil, "1 a", "2 a")
	f.wantTidy()
}

func TestRollbackNeverLowersTheSequenceProperty(t *testing.T) {
	f := rewritten(t, "write.sequence-number-init-mode=snapshot write-only=true")
	mark := func(id int64) string {
		return f.snapshotFile(meta.SnapshotPath(id)).Properties["sequence.generation.max-sequence-number"]
	}
	wantEqual(t, "before", mark(1)+" "+mark(4), "0 2")
	wantEqual(t, "after", mark(f.restore(1)), "2")
}

func TestAWriterThatBeganBeforeARollbackWinsOverIt(t *testing.T) {
	f := create(t, define("id BIGINT, v STRING", "id", "", "bucket=1 manifest.full-compaction-threshold-size=1b"))
	for range 5 {
		f.commit(`1, "old"`, `2, "old"`, `3, "old"`)
	}
	must(f.writer(overwrite, `4, "x"`).Commit(f.ctx, nil)) // sequence numbers start again
	f.commit(`5, "x"`)
	prepared := must(f.writer(nil, `1, "new"`, `-D 2`).Prepare(f.ctx))
	f.restore(5)
	must(f.CommitPrepared(f.ctx, []tarn.Prepared{prepared}, nil))
	f.want(nil, "1 new", "3 old")
}

func TestRollbackLosesNoRaceSilently(t *testing.T) {
	f := rewritten(t, "")
	for i, at := range []string{"bucket-0/", "snapshot/snapshot-"} {
		slow := f.pausing("Create", at, func() { f.commit(fmt.Sprintf(`%d, "raced"`, 8+i)) })
		wantError(t, errorOf(slow.Rollback(f.ctx, toSnapshot(1))), tarn.ErrConflict, "another commit")
	}
	slow := f.pausing("ReadAt", "bucket-0/", func() { must(f.Expire(f.ctx, keepOne)) })
	wantError(t, errorOf(slow.Rollback(f.ctx, toSnapshot(1))), tarn.ErrNotFound, "expired")
	f.want(nil, "1 b", "3 c", "8 raced", "9 raced")
	f.wantTidy()
}

func TestACompactionDoesNotUndoARollback(t *testing.T) {
	f := rewritten(t, "")
	slow := f.pausing("Create", "snapshot/snapshot-", func() { f.restore(1) })
	wantError(t, errorOf(slow.Compact(f.ctx, fully)), tarn.ErrConflict, "no longer")
	f.want(nil, "1 a", "2 a")
	f.wantTidy()
}

func TestRollbackUnderAnotherSchema(t *testing.T) {
	f := rewritten(t, "")
	f.alter(1, `{"highestFieldId": 3, "fields": [{"id": 1, "name": "id", "type": "BIGINT NOT NULL"}, {"id": 2, "name": "w", "type": "STRING"}, {"id": 3, "name": "n", "type": "INT"}]}`)
	f.commit(`1, "d", 7`)
	f.restore(1)
	f.want(&tarn.ScanOptions{Columns: []string{"id", "w", "n"}}, "1 a NULL", "2 a NULL")

	f.alter(2, `{"fields": [{"id": 1, "name": "id", "type": "BIGINT NOT NULL"}, {"id": 2, "name": "w", "type": "STRING NOT NULL"}]}`)
	wantError(t, errorOf(f.Rollback(f.ctx, toSnapshot(2))), tarn.ErrUnsupported, `"w" is NOT NULL`)
	f.wantTidy()
}

func TestRollbackUnderOtherOptions(t *testing.T) {
	f := rewritten(t, "")
	must(f.Compact(f.ctx, &tarn.CompactOptions{Buckets: 2}))
	wantError(t, errorOf(f.Rollback(f.ctx, toSnapshot(1))), tarn.ErrUnsupported, "compact --buckets 1")
	must(f.Compact(f.ctx, &tarn.CompactOptions{Buckets: 1}))
	check(f.Alter(f.ctx, tarn.SetOption("ignore-delete", "true")))
	wantError(t, errorOf(f.Rollback(f.ctx, toSnapshot(2))), tarn.ErrUnsupported, "ignore-delete")
	f.wantTidy()
	f.restore(1)
	f.want(nil, "1 a", "2 a")
}

func TestRollbackCopiesExtraFilesAndIndexes(t *testing.T) {
	f := create(t, withLineage(define("n INT", "", "", "")))
	f.commit("1")
	f.save("bucket-0/side.index", []byte("side"))
	f.editEntries(1, func(e *manifest.Entry) { e.File.ExtraFiles = []string{"side.index"} })
	f.save("index/btree-1.index", []byte("tree"))
	index := manifest.IndexEntry{Type: "btree", Name: "btree-1.index", Size: 4, Rows: 1, Global: manifest.Some(manifest.GlobalIndex{})}
	f.save("manifest/index-manifest-1", must(manifest.EncodeIndex([]manifest.IndexEntry{index}, "zstd")))
	f.editSnapshot(1, map[string]any{"indexManifest": "index-manifest-1"})
	f = f.through(f.store)

	must(f.writer(overwrite, "2").Commit(f.ctx, nil))
	f.restore(1)
	f.expire(1)
	var copies []string
	for name := range f.stored() {
		if strings.HasSuffix(name, ".index") {
			copies = append(copies, string(f.load(name)))
		}
	}
	wantEqual(t, "copies", fmt.Sprint(slices.Sorted(slices.Values(copies))), "[side tree]")
	f.want(lineageOf("n"), "1 0 1 1")
	f.wantNoOrphans()
}

func TestTagsSurviveAFaultAtAnyCall(t *testing.T) {
	t.Parallel()
	f := rewritten(t, "")
	eachFault(f, func(f fixture) error {
		return errorOf(f.CreateTag(f.ctx, "first", &tarn.CreateTagOptions{Snapshot: 1}))
	}, func(f fixture, err error, _ bool) {
		_, tagged := f.stored()["tag/tag-first"]
		wantEqual(t, "the tag agrees with the result", tagged == (err == nil) || errors.Is(err, tarn.ErrOutcomeUnknown), true)
	})
	must(f.CreateTag(f.ctx, "first", &tarn.CreateTagOptions{Snapshot: 1}))
	f.expire(1)
	eachFault(f, func(f fixture) error { return errorOf(f.DeleteTag(f.ctx, "first", nil)) }, func(f fixture, err error, _ bool) {
		if err != nil {
			must(f.Clean(f.ctx, anyAge))
		}
		f.wantTidy()
	})
}
