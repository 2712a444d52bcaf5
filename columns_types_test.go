package tarn_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/storetest"
)

// interrupted returns the table as a process sees it that lets meanwhile run before it first
// creates a file whose name has the given part.
func (f fixture) interrupted(part string, meanwhile func()) fixture {
	var once sync.Once
	return f.through(storetest.Watch(f.store, func(op storetest.Op) error {
		if op.Method == "Create" && strings.Contains(op.Name, part) {
			once.Do(meanwhile)
		}
		return nil
	}))
}

func TestSetTypeLooksAtTheValues(t *testing.T) {
	inEveryKind(t, "n BIGINT, s STRING, d DOUBLE", func(f fixture) {
		f.commit(`1, 300, "12", 1.5`, `2, null, "x", 2`)
		f.wantNoAlter("300 would become 44", tarn.SetType("n", "TINYINT"))
		f.wantNoAlter(`"x" was written as STRING`, tarn.ForceType("s", "INT"))
		f.wantNoAlter("1.5 would become 1", tarn.ForceType("n", "TINYINT"), tarn.SetType("d", "INT"))
		f.evolve(tarn.SetOption("alter-column-null-to-not-null.disabled", "false"), added("x INT"))
		f.wantNoAlter("holds a NULL", tarn.ForceType("n", "BIGINT NOT NULL"))
		f.wantNoAlter("holds a NULL", tarn.SetType("x", "INT NOT NULL"))
		f.wantNoAlter("holds a NULL", added("y INT"), tarn.SetType("y", "INT NOT NULL"))
		f.evolve(tarn.SetType("n", "SMALLINT"), tarn.SetType("s", "VARCHAR(2) NOT NULL"), tarn.ForceType("d", "INT"))
		f.want(nil, "1 300 12 1 NULL", "2 NULL x 2 NULL")
		f.want(where("d = 1"), "1 300 12 1 NULL")
		f.evolve(tarn.SetType("d", "DOUBLE")) // the files still have the fractions
		f.want(where("d = 1.5"), "1 300 12 1.5 NULL")
	})
}

func TestAFileSkipsTheTypesInBetween(t *testing.T) {
	f := create(t, define("id INT, n INT, b BOOLEAN", "id", "", "bucket=1"))
	f.commit("1, 0, true")
	f.evolve(tarn.SetType("n", "TIMESTAMP(3)"), tarn.SetType("b", "INT"))
	f.wantNoAlter("until they are rewritten", tarn.ForceType("n", "DATE"))
	f.wantNoAlter(`1 would become "true"`, tarn.SetType("b", "STRING"))
}

func TestReplacedRowsMustFitUntilTheyAreCompacted(t *testing.T) {
	f := create(t, define("id INT, s STRING", "id", "", "bucket=1 write-only=true"))
	f.commit(`1, "n/a"`, `2, "2"`)
	f.commit(`1, "1"`)
	f.wantNoAlter("full compaction", tarn.SetType("s", "INT"))
	f.compactAndVerify()
	f.evolve(tarn.SetType("s", "INT"))
	f.want(nil, "1 1", "2 2")

	wantError(t, errorOf(f.Rollback(f.ctx, toSnapshot(1))), tarn.ErrUnsupported, `"n/a"`)
	f.want(&tarn.ScanOptions{Snapshot: 1}, "1 n/a", "2 2")
	f.evolve(tarn.SetType("s", "STRING"))
	f.restore(1)
	f.want(nil, "1 n/a", "2 2")
}

func TestRollbackDoesNotUncoverAValueThatNoLongerFits(t *testing.T) {
	f := create(t, withLineage(define("id INT, n INT", "", "", "")))
	f.commit("1, 300")
	must(f.setWhere("n", 3, "id = 1"))
	f.evolve(tarn.SetType("n", "TINYINT"))
	f.commit("2, 4")
	wantError(t, errorOf(f.Rollback(f.ctx, toSnapshot(1))), tarn.ErrUnsupported, "300 would become 44")
	f.restore(2)
	f.want(nil, "1 3")
}

func TestOldStatisticsPruneOnlyWhileTheyHold(t *testing.T) {
	inEveryKind(t, "n INT", func(f fixture) {
		f.commit("1, 9", "2, 10")
		files := func(sql string) int64 { return must(must(f.Scan(f.ctx, where(sql))).Explain(f.ctx, nil)).FilesSelected }
		f.evolve(tarn.SetType("n", "BIGINT"))
		wantEqual(f.t, "files after widening", files("n > 5000000000"), 0)
		f.want(where("n = 10"), "2 10")
		f.evolve(tarn.SetType("n", "STRING"))
		f.want(where("n < '9'"), "2 10")
		f.want(where("n > '10'"), "1 9")
	})
}

func TestAWriterStraddlesASchemaChange(t *testing.T) {
	inEveryKind(t, "n INT, a STRING, b STRING", func(f fixture) {
		early, late := f.writer(nil, `1, 300, "p", "q"`), f.writer(nil, `2, 70000`)
		f.evolve(tarn.SetType("n", "BIGINT"), tarn.RenameColumn("a", "c"), tarn.DropColumn("b"), added("b INT"))
		must(early.Commit(f.ctx, nil))
		f.evolve(tarn.SetType("n", "SMALLINT"))
		wantError(f.t, errorOf(late.Commit(f.ctx, nil)), tarn.ErrConflict, `"n" became SMALLINT`)
		f.want(nil, "1 300 p NULL")
	})
}

func TestACompactionStraddlesASchemaChange(t *testing.T) {
	inEveryKind(t, "n INT", func(f fixture) {
		f.commit("1, 1", "3, 3")
		f.commit("2, 2")
		f.interrupted("data-", func() {
			f.evolve(tarn.SetType("n", "BIGINT"), added("x INT"))
			f.commit("4, 5000000000, 4")
		}).compactAndVerify()
		f.want(nil, "1 1 NULL", "2 2 NULL", "3 3 NULL", "4 5000000000 4")
	})
}

func TestACommitThatBeatsSetTypeIsCheckedToo(t *testing.T) {
	f := create(t, define("n INT", "", "", ""))
	f.commit("1")
	err := f.interrupted("schema-1", func() { f.commit("300") }).Alter(f.ctx, tarn.SetType("n", "TINYINT"))
	wantError(t, err, tarn.ErrConflict, "300 would become 44")
	f.wantColumns("n INT")
	f.want(nil, "1", "300")
}
