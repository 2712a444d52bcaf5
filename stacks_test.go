package tarn_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

func (f fixture) dropRows(sql string) int64 {
	return must(f.Delete(f.ctx, tarn.Where(sql))).Snapshot.ID
}

func (f fixture) setColumn(column string, value any, sql string) int64 {
	return must(f.Update(f.ctx, map[string]any{column: value}, tarn.Where(sql))).Snapshot.ID
}

// backfill merges rows of id and one more BIGINT column.
func (f fixture) backfill(column string, rows ...string) (tarn.Mutation, error) {
	schema := arrow.NewSchema([]arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64}, {Name: column, Type: arrow.PrimitiveTypes.Int64}}, nil)
	batch := batchOf(schema, rows...)
	schema = arrow.NewSchema(batch.Schema().Fields()[:2], nil)
	input := func(yield func(arrow.RecordBatch, error) bool) {
		yield(array.NewRecordBatch(schema, batch.Columns()[:2], batch.NumRows()), nil)
	}
	return f.Merge(f.ctx, input, &tarn.MergeOptions{On: []string{"id"}})
}

func (f fixture) indexFiles() (names []string) {
	for name := range f.stored() {
		if strings.Contains(name, "/index-") && !strings.HasPrefix(name, "manifest/") {
			names = append(names, name)
		}
	}
	return names
}

// stacked has two stacks, each with a column file and a deleted row, in five snapshots.
func stacked(t *testing.T, options string) fixture {
	f := create(t, withLineage(define("id BIGINT, v BIGINT", "", "", options)))
	f.commit("1, 0", "2, 0", "3, 0")
	f.commit("4, 0", "5, 0", "6, 0")
	f.setColumn("v", 7, "id = 1")
	must(f.backfill("w", "6, 8"))
	f.dropRows("id IN (2, 4)")
	return f
}

var stackedRows = []string{"1 7 NULL 0 1 3", "3 0 NULL 2 1 1", "5 0 NULL 4 2 2", "6 0 8 5 2 4"}

func TestCompactionKeepsIDsAndVersions(t *testing.T) {
	for _, options := range []string{"", "deletion-vectors.bitmap64=true", "index-file-in-data-file-dir=true"} {
		f := stacked(t, options)
		wantEqual(t, "files due", must(f.Compact(f.ctx, nil)).FilesRead, 0)
		c := must(f.Compact(f.ctx, fully))
		wantEqual(t, "files read and written", fmt.Sprint(c.FilesRead, c.FilesWritten), "4 1")
		wantEqual(t, "a second compaction", must(f.Compact(f.ctx, fully)), tarn.Compaction{})
		f.expire(1)
		f.want(lineageOf("id v w"), stackedRows...)
		f.want(where("_row_last_updated_at_version = 3 OR _row_created_at_version = 2 AND w IS NULL"), "1 7 NULL", "5 0 NULL")
		wantEqual(t, "index files", len(f.indexFiles()), 1)

		f.setColumn("v", 9, "id = 5")
		f.commit("7, 0, 0")
		must(f.Compact(f.ctx, fully))
		f.want(lineageOf("id"), "1 0 1 3", "3 2 1 1", "5 4 2 7", "6 5 2 4", "7 6 8 8")
		f.wantNoOrphans()
	}
}

func TestCompactionJoinsOnlyRowIDsThatAdjoin(t *testing.T) {
	f := create(t, withLineage(define("id BIGINT, p INT", "", "p", "")))
	for i, p := range []int{1, 1, 2, 1, 1} {
		f.commit(fmt.Sprintf("%d, %d", i, p))
	}
	must(f.Compact(f.ctx, fully))
	wantEqual(t, "files", len(f.liveFiles()), 3)
	f.want(lineageOf("id"), "0 0 1 1", "1 1 2 2", "2 2 3 3", "3 3 4 4", "4 4 5 5")
}

func TestRollbackBringsBackOldIDsAndVersions(t *testing.T) {
	f := stacked(t, "")
	written := func(id int64) (names []string) {
		before := f.listed("files", "path", tarn.ScanOptions{Snapshot: id - 1})
		return slices.DeleteFunc(f.liveFiles(), func(name string) bool { return slices.Contains(before, name) })
	}
	wantEqual(t, "files written to undo a delete and a merge", len(written(f.restore(3))), 0)
	f.want(lineageOf("id w"), "1 NULL 0 1 3", "2 NULL 1 1 1", "3 NULL 2 1 1", "4 NULL 3 2 2", "5 NULL 4 2 2", "6 NULL 5 2 2")
	f.commit("7, 0, 0")
	must(f.Compact(f.ctx, fully))
	f.restore(5)
	wantEqual(t, "a second rollback", f.restore(5), 0)
	f.expire(1)
	f.commit("8, 0, 0")
	f.want(lineageOf("id v w"), append(stackedRows, "8 0 0 7 10 10")...)
	f.wantNoOrphans()
}

func TestCompactionAndMutationsLoseNeitherSidesWork(t *testing.T) {
	for name, c := range map[string]struct {
		mutate func(fixture)
		rows   []string
	}{
		"delete": {func(f fixture) { f.dropRows("id = 5") }, []string{"1 7 NULL", "3 0 NULL", "6 0 8"}},
		"update": {func(f fixture) { f.setColumn("v", 9, "id = 5") }, []string{"1 7 NULL", "3 0 NULL", "5 9 NULL", "6 0 8"}},
		"merge":  {func(f fixture) { must(f.backfill("w", "3, 9")) }, []string{"1 7 NULL", "3 0 9", "5 0 NULL", "6 0 8"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := stacked(t, "")
			_, err := f.pausing("Create", "snapshot/snapshot-", func() { c.mutate(f) }).Compact(f.ctx, fully)
			if name == "delete" {
				check(err)
				wantEqual(t, "files", len(f.liveFiles()), 1)
			} else {
				wantError(t, err, tarn.ErrConflict, "another commit")
			}
			f.want(nil, c.rows...)
			f.wantNoOrphans()

			f = stacked(t, "")
			c.mutate(f.pausing("Create", "snapshot/snapshot-", func() { must(f.Compact(f.ctx, fully)) }))
			f.want(nil, c.rows...)
			f.wantNoOrphans()
		})
	}
}

func TestACompactionCommitsTheRangesThatNoOneChanged(t *testing.T) {
	f := stacked(t, "target-file-size=1b") // so each row is a stack
	c := must(f.pausing("Create", "bucket-0/", func() { f.setColumn("v", 9, "id = 6") }).Compact(f.ctx, fully))
	wantEqual(t, "files read and written", fmt.Sprint(c.FilesRead, c.FilesWritten), "2 1")
	f.want(nil, "1 7 NULL", "3 0 NULL", "5 0 NULL", "6 9 8")
	f.wantNoOrphans()
}

func TestAnUpdateThatBeganBeforeARollbackChangesOnlyItsRows(t *testing.T) {
	for _, to := range []int64{2, 4} {
		f := stacked(t, "")
		if to == 4 {
			f.setColumn("v", 5, "id = 1")
			must(f.Compact(f.ctx, fully))
		}
		f.pausing("Create", "snapshot/snapshot-", func() { f.restore(to) }).setColumn("v", 9, "id = 3")
		f.want(&tarn.ScanOptions{Columns: []string{"v"}, Filter: tarn.Where("id <= 3")}, map[int64]string{2: "0", 4: "7"}[to], "0", "9")
		f.wantNoOrphans()
	}
}

func TestCompactionDropsTheDeletedRowsOfAPlainTable(t *testing.T) {
	for _, options := range []string{"", "bucket=1 bucket-key=id"} {
		f := create(t, define("id BIGINT", "", "", "deletion-vectors.enabled=true "+options))
		f.commit(numbered(10, "%d")...)
		f.dropRows("id <= 2")
		wantEqual(t, "files due with a fifth deleted", must(f.Compact(f.ctx, nil)).FilesRead, 0)
		slow := f.pausing("Create", "bucket-0/", func() { f.dropRows("id = 3") })
		wantError(t, errorOf(slow.Compact(f.ctx, fully)), tarn.ErrConflict, "another commit")
		must(f.Compact(f.ctx, nil))
		f.wantMetadata("files", "row_count", "7")
		f.want(nil, numbered(10, "%d")[3:]...)

		slow = f.pausing("Create", "bucket-0/", func() { f.dropRows("id = 4") })
		f.commit("11")
		wantError(t, errorOf(slow.Compact(f.ctx, fully)), tarn.ErrConflict, "another commit deleted rows")
		if options == "" {
			must(f.Compact(f.ctx, fully))
		} else {
			must(f.Compact(f.ctx, &tarn.CompactOptions{Buckets: 2}))
		}
		f.expire(1)
		f.want(nil, numbered(11, "%d")[4:]...)
		wantEqual(t, "index files", len(f.indexFiles()), 0)
		f.wantNoOrphans()
	}
}

func TestALimitDoesNotCountDeletedRows(t *testing.T) {
	for _, def := range []tarn.Definition{define("id BIGINT", "", "", "deletion-vectors.enabled=true"), withLineage(define("id BIGINT", "", "", ""))} {
		f := create(t, def)
		f.commit("1", "2", "3")
		f.commit("4", "5", "6")
		f.dropRows("id IN (1, 2, 4, 5)")
		f.want(&tarn.ScanOptions{Limit: 2}, "3", "6")
		f.want(&tarn.ScanOptions{Limit: 3}, "3", "6")
	}
}

func TestVerifyFindsDamagedStacksAndVectors(t *testing.T) {
	editVectors := func(edit func(fixture, *manifest.DeletionVector)) func(fixture) {
		return func(f fixture) {
			name := meta.ManifestPath(f.snapshotFile(meta.SnapshotPath(5)).IndexManifest)
			rows := must(manifest.DecodeIndex(f.load(name)))
			edit(f, &rows[0].Vectors.Value[0])
			f.save(name, must(manifest.EncodeIndex(rows, "zstd")))
		}
	}
	editCompacted := func(edit func(*manifest.File)) func(fixture) {
		return func(f fixture) {
			f.editEntries(must(f.Compact(f.ctx, fully)).Snapshot.ID, func(e *manifest.Entry) {
				if e.Kind == manifest.Add {
					edit(&e.File)
				}
			})
		}
	}
	for mentions, damage := range map[string]func(fixture){
		"fails its checksum": func(f fixture) {
			data := f.load(f.indexFiles()[0])
			data[len(data)-1]++
			f.save(f.indexFiles()[0], data)
		},
		"the index manifest says 2": editVectors(func(_ fixture, d *manifest.DeletionVector) { d.Cardinality.Value++ }),
		"not the oldest file": editVectors(func(f fixture, d *manifest.DeletionVector) {
			anchors := f.listed("files", "path", tarn.ScanOptions{Snapshot: 2})
			d.DataFile = strings.TrimPrefix(slices.DeleteFunc(f.liveFiles(), func(name string) bool { return slices.Contains(anchors, name) })[0], "bucket-0/")
		}),
		"the next to be given is 5": func(f fixture) { f.editSnapshot(5, map[string]any{"nextRowId": 5}) },
		"some row ids but not all": func(f fixture) {
			f.editEntries(f.setColumn("v", 1, "id = 1"), func(e *manifest.Entry) { e.File.FirstRowID.Value++ })
		},
		"yet to come":        editCompacted(func(f *manifest.File) { f.MaxSequence = 9 }),
		"a row of version 4": editCompacted(func(f *manifest.File) { f.MaxSequence = 3 }),
	} {
		f := stacked(t, "")
		damage(f)
		wantError(t, errorOf(f.Verify(f.ctx, thorough)), tarn.ErrCorrupt, mentions)
	}
}

func TestUpkeepOfStacksSurvivesAFaultAtAnyCall(t *testing.T) {
	for name, operation := range map[string]func(fixture) error{
		"compact":  func(f fixture) error { return errorOf(f.Compact(f.ctx, fully)) },
		"rollback": func(f fixture) error { return errorOf(f.Rollback(f.ctx, toSnapshot(3))) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := create(t, withLineage(define("id BIGINT, v BIGINT", "", "", "")))
			f.commit("1, 0", "2, 0", "3, 0")
			f.setColumn("v", 7, "id = 1")
			f.dropRows("id = 2")
			before, after := []string{"1 7 0 1 2", "3 0 2 1 1"}, []string{"1 7 0 1 2", "3 0 2 1 1"}
			if name == "rollback" {
				must(f.writer(overwrite, "4, 0").Commit(f.ctx, nil))
				before = []string{"4 0 3 4 4"}
			}
			snapshots := len(f.listed("snapshots", "id", tarn.ScanOptions{}))
			eachFault(f, operation, func(f fixture, err error, crashed bool) {
				landed := len(f.listed("snapshots", "id", tarn.ScanOptions{})) > snapshots
				unknown := errors.Is(err, tarn.ErrOutcomeUnknown)
				wantEqual(t, "the result tells what happened", landed == (err == nil) || unknown, true)
				f.want(lineageOf("id v"), map[bool][]string{false: before, true: after}[landed]...)
				if crashed || unknown {
					must(f.Clean(f.ctx, anyAge))
				}
				f.wantNoOrphans()
			})
		})
	}
}
