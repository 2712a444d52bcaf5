package tarn_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/tarnlake/tarn"
)

func added(sql string) tarn.Alteration { return tarn.AddColumn(must(tarn.ParseColumns(sql))[0]) }

func (f fixture) evolve(changes ...tarn.Alteration) { check(f.Alter(f.ctx, changes...)) }

func (f fixture) wantColumns(want string) {
	f.t.Helper()
	var got []string
	for _, c := range must(f.Definition(f.ctx)).Columns {
		got = append(got, c.Name+" "+c.Type)
	}
	wantEqual(f.t, "the columns", strings.Join(got, ", "), want)
}

func (f fixture) wantNoAlter(mentions string, changes ...tarn.Alteration) {
	f.t.Helper()
	f.wantRefusal(tarn.ErrInvalid, mentions, func() (tarn.Mutation, error) { return tarn.Mutation{}, f.Alter(f.ctx, changes...) })
}

func (f fixture) compactAndVerify() {
	must(f.Compact(f.ctx, &tarn.CompactOptions{Full: true}))
	must(f.Verify(f.ctx, &tarn.VerifyOptions{Deep: true}))
}

// inEveryKind runs a test on an append table, a keyed one and one with lineage.
func inEveryKind(t *testing.T, columns string, test func(f fixture)) {
	for name, def := range map[string]tarn.Definition{
		"append":  define("id INT NOT NULL, "+columns, "", "", "compaction.min.file-num=2 write-only=true"),
		"keyed":   define("id INT NOT NULL, "+columns, "id", "", "bucket=1 write-only=true"),
		"lineage": withLineage(define("id INT NOT NULL, "+columns, "", "", "compaction.min.file-num=2 write-only=true")),
	} {
		t.Run(name, func(t *testing.T) { test(create(t, def)) })
	}
}

func TestColumnsFollowIDsAndNotNames(t *testing.T) {
	inEveryKind(t, "a STRING, b STRING", func(f fixture) {
		f.commit(`1, "p", "q"`)
		f.evolve(tarn.RenameColumn("a", "c"), tarn.DropColumn("b"), added("b STRING"), tarn.RenameColumn("id", "n"))
		f.commit(`2, "r", "s"`)
		for range 2 {
			f.want(nil, "1 p NULL", "2 r s")
			f.want(where("c = 'p' AND n = 1"), "1 p NULL")
			f.want(where("b IS NULL"), "1 p NULL")
			f.want(where("b = 'q'"))
			f.compactAndVerify()
		}
		f.want(&tarn.ScanOptions{Snapshot: 1}, "1 p q")
		f.wantChanges(since(1), "2 r s insert")
		f.restore(1)
		f.want(nil, "1 p NULL")
	})
}

func TestNestedColumnsChange(t *testing.T) {
	inEveryKind(t, "r ROW<a INT, b STRING>, l ARRAY<ROW<x INT>>, m MAP<STRING, INT>, `r.z` INT", func(f fixture) {
		f.commit(`1, {"a": 1, "b": "old"}, [{"x": 2}, null], [{"key": "k", "value": 3}], 4`, `2`)
		f.evolve(
			tarn.DropColumn("r.b"), tarn.AddMember("r", tarn.Column{Name: "b", Type: "STRING"}), tarn.RenameColumn("r.a", "c"),
			tarn.SetType("r", "ROW<c DOUBLE, b STRING>"), tarn.SetType("l.element.x", "STRING"), tarn.SetType("m.value", "BIGINT"),
			tarn.AddMember("l.element", tarn.Column{Name: "y", Type: "INT"}), tarn.DropColumn("r.z"),
		)
		f.wantColumns("id INT NOT NULL, r ROW<c DOUBLE, b STRING>, l ARRAY<ROW<x STRING, y INT>>, m MAP<STRING, BIGINT>")
		f.commit(`3, {"c": 0.5, "b": "new"}, [{"x": "s", "y": 5}], []`)
		for range 2 {
			f.want(nil, "1 [1.0,NULL] [[2,NULL],NULL] [[k,3]]", "2 NULL NULL NULL", "3 [0.5,new] [[s,5]] []")
			f.compactAndVerify()
		}
		f.wantNoAlter("0.5 would become 0", tarn.SetType("r.c", "INT"))
	})
}

func TestColumnChangesThatAreRefused(t *testing.T) {
	f := create(t, define("id INT, p INT, ts INT, at INT, n INT, r ROW<a INT>, m MAP<INT, INT>", "id p", "p",
		"sequence.field=ts fields.n.stats-mode=none record-level.time-field=at"))
	f.commit("1, 1, 1")
	for mentions, change := range map[string]tarn.Alteration{
		`did you mean "ts"`:                   tarn.DropColumn("tss"),
		"primary key, and cannot be dropped":  tarn.DropColumn("id"),
		"partition key, and cannot be":        tarn.DropColumn("p"),
		"option sequence.field names it":      tarn.DropColumn("ts"),
		"option fields.n.stats-mode names it": tarn.DropColumn("n"),
		"only one left":                       tarn.DropColumn("r.a"),
		"only its type":                       tarn.DropColumn("m.value"),
		"called m.value":                      tarn.SetType("m.key", "BIGINT"),
		"n is of type INT":                    tarn.SetType("n.x", "BIGINT"),
		"cannot be renamed":                   tarn.RenameColumn("p", "q"),
		`already a column "n"`:                tarn.RenameColumn("r", "N"),
		"reserved":                            tarn.RenameColumn("r", "_VALUE_KIND"),
		"blank":                               tarn.RenameColumn("r.a", " "),
		"could not spell":                     tarn.RenameColumn("ts", "a,b"),
		`already a column "a"`:                tarn.AddMember("r", tarn.Column{Name: "a", Type: "INT"}),
		"only a ROW":                          tarn.AddMember("n", tarn.Column{Name: "a", Type: "INT"}),
		"cannot be NOT NULL":                  added("x INT NOT NULL"),
		"unknown type":                        tarn.SetType("n", "BIGGISH"),
		"part of the primary key":             tarn.ForceType("id", "BIGINT"),
		"part of the partition key":           tarn.ForceType("p", "BIGINT"),
		"no such cast":                        tarn.ForceType("n", "DATE"),
		"MAP<BIGINT, INT>: Paimon has no":     tarn.ForceType("m", "MAP<BIGINT, INT>"),
		"keeps its members":                   tarn.ForceType("r", "ROW<b INT>"),
		"null-to-not-null.disabled=false":     tarn.SetType("r", "ROW<a INT NOT NULL>"),
		"could give other rows":               tarn.SetType("ts", "STRING"),
		"record-level.time-field needs":       tarn.SetType("at", "STRING"),
	} {
		f.wantNoAlter(mentions, added("harmless INT"), change)
	}
	f.wantNoAlter("forbids it", tarn.SetOption("disable-explicit-type-casting", "true"), tarn.SetType("n", "STRING"))

	f = create(t, define("b INT, v INT", "", "", "bucket=2 bucket-key=b"))
	f.commit("1, 1")
	f.wantNoAlter("other buckets", tarn.ForceType("b", "BIGINT"))
	f.wantNoAlter("bucket-key names it", tarn.DropColumn("b"))
}

func TestOptionsFollowARenamedColumn(t *testing.T) {
	f := create(t, define("id INT, g INT, n INT, l ARRAY<ROW<k INT, v INT>>", "id", "",
		`bucket=2 bucket-key=id merge-engine=partial-update fields.g.sequence-group=n,l fields.n.aggregate-function=sum
		fields.l.aggregate-function=nested_update fields.l.nested-key=k file-index.bloom-filter.columns=n file-index.bloom-filter.n.items=9`))
	f.commit(`1, 1, 5, [{"k": 1, "v": 1}]`)
	f.evolve(tarn.RenameColumn("id", "key"), tarn.RenameColumn("g", "h"), tarn.RenameColumn("n", "total"),
		tarn.RenameColumn("l.element.k", "n"), tarn.RenameColumn("l", "k"), tarn.SetType("total", "BIGINT"))
	want := define("x INT", "", "", `bucket=2 bucket-key=key merge-engine=partial-update fields.h.sequence-group=total,k fields.total.aggregate-function=sum
		fields.k.aggregate-function=nested_update fields.k.nested-key=n file-index.bloom-filter.columns=total file-index.bloom-filter.total.items=9`).Options
	got := must(f.Definition(f.ctx)).Options
	maps.DeleteFunc(got, func(key, _ string) bool { return strings.HasPrefix(key, "snapshot.") })
	wantEqual(t, "the options", fmt.Sprint(got), fmt.Sprint(want))
	f.commit(`1, 2, 6, [{"n": 1, "v": 2}]`)
	f.want(where("key = 1"), "1 2 11 [[1,2]]")
	f.wantNoAlter("could give other rows", tarn.SetType("total", "TINYINT"))
}

func TestANewColumnMayGoBeforeThePartitions(t *testing.T) {
	f := create(t, define("a INT, p INT", "", "p", "add-column-before-partition=true"))
	f.commit("1, 2")
	f.evolve(added("b INT"))
	f.commit("3, 4, 2")
	f.want(where("p = 2 AND a > 0"), "1 NULL 2", "3 4 2")
}

func TestSchemaChangesStampNoRow(t *testing.T) {
	f := create(t, withLineage(define("id INT, n INT", "", "", "")))
	f.commit("1, 10", "2, 20")
	must(f.setWhere("n", 21, "id = 2"))
	f.evolve(tarn.SetType("n", "STRING"), added("x INT"))
	f.commit(`3, "c", 1`)
	for range 2 {
		f.want(lineageOf("n x"), "10 NULL 0 1 1", "21 NULL 1 1 2", "c 1 2 3 3")
		f.wantChanges(since(2), "3 c 1 insert")
		f.compactAndVerify()
	}
}

func TestAWriterAddsColumnsOnlyWhenItCommits(t *testing.T) {
	inEveryKind(t, "r ROW<a INT>", func(f fixture) {
		grow := &tarn.WriteOptions{AddColumns: must(tarn.ParseColumns("ID BIGINT, r ROW<b INT>, x STRING"))}
		f.commit(`1, {"a": 1}`)
		before := f.stored()
		check(f.writer(grow, `2, null, "abandoned"`).Close())
		wantEqual(f.t, "the files are as they were", maps.Equal(f.stored(), before), true)

		winner, loser := f.writer(grow, `2, {"a": 2, "b": 3}, "x"`), f.writer(grow, `3, null, "y"`)
		must(winner.Commit(f.ctx, nil))
		check(winner.Write(f.ctx, batchOf(winner.Schema(), `4, null, "z"`)))
		must(winner.Commit(f.ctx, nil))
		f.wantColumns("id INT NOT NULL, r ROW<a INT, b INT>, x STRING")
		f.want(nil, "1 [1,NULL] NULL", "2 [2,3] x", "4 NULL z")
		wantError(f.t, errorOf(loser.Commit(f.ctx, nil)), tarn.ErrConflict, "changed the schema")
		check(loser.Close())
		f.wantNoOrphans()
	})
}
