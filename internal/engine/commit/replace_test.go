package commit_test

import (
	"fmt"
	"testing"

	"github.com/tarnlake/tarn/internal/engine/commit"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/must"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

func TestOverwriteReach(t *testing.T) {
	dynamic := func() *table { return newTable() }
	static := func() *table { return newTable("dynamic-partition-overwrite=false") }
	for name, test := range map[string]struct {
		table func() *table
		files []file
		want  string
	}{
		"partitions written to":   {dynamic, []file{named("new")}, "c new, 2 OVERWRITE -10"},
		"no partition written to": {dynamic, nil, "a b c, 1 APPEND 12"},
		"static":                  {static, []file{named("new")}, "new, 2 OVERWRITE -11"},
		"static and empty":        {static, nil, ", 2 OVERWRITE -12"},
		"unpartitioned":           {appendOnly, []file{named("new")}, "new, 2 OVERWRITE -11"},
		"unpartitioned and empty": {appendOnly, nil, ", 2 OVERWRITE -12"},
	} {
		t.Run(name, func(t *testing.T) {
			tb := test.table()
			tb.upsert(file{name: "a", last: 9}, file{name: "b", bucket: 3}, file{name: "c", partition: 1})
			tb.overwrite(test.files...)
			s := tb.latest()
			wantEqual(t, "table", fmt.Sprintf("%s, %d %s %d", tb.live(), s.ID, s.CommitKind, s.DeltaRecordCount), test.want)
			tb.wantTidy(t)
		})
	}
}

func TestOverwriteIsRecomputedOnEachTry(t *testing.T) {
	tb := newTable()
	tb.upsert(named("a"))
	w := tb.writer()
	c := w.changes(true, named("new"))
	w.stall(false, func() {
		tb.compact(named("merged"), 5, "a")
		tb.upsert(named("b"), file{name: "elsewhere", partition: 1})
	})
	must.Get(w.apply(c))
	wantEqual(t, "live", tb.live(), "elsewhere new")
	wantEqual(t, "renumbered", len(w.renumbered), 0)
	tb.wantTidy(t)
}

func TestOverwriteUpgrade(t *testing.T) {
	for option, want := range map[string]string{"owner=x": "5 5 0 0", "num-levels=3": "2 2 0 0", "overwrite-upgrade=false": "0 0 0 0"} {
		tb := newTable(option)
		tb.overwrite(file{name: "a", first: 5, last: 9}, file{name: "b", last: 4},
			file{name: "c", last: 5, bucket: 1}, file{name: "d", first: 5, last: 9, bucket: 1})
		level := func(name string) int32 { return tb.entry(name).File.Level }
		wantEqual(t, option, fmt.Sprint(level("a"), level("b"), level("c"), level("d")), want)
	}
	tb := appendOnly()
	tb.overwrite(named("a"))
	wantEqual(t, "append table", tb.entry("a").File.Level, 0)
}

func TestOverwriteDropsTheIndexesOfItsPartitions(t *testing.T) {
	tb := newTable()
	tb.upsert(named("a"), file{name: "b", partition: 1})
	tb.put("manifest/indexes", must.Get(manifest.EncodeIndex([]manifest.IndexEntry{
		{Partition: tb.entry("a").Partition, Type: "NOVEL", Name: "of a"}, {Partition: tb.entry("b").Partition, Type: "NOVEL", Name: "of b"},
	}, "")))
	tb.edit(func(s *meta.Snapshot) { s.IndexManifest = "indexes" })
	wantEqual(t, "another partition", tb.overwrite(file{name: "c", partition: 2}).IndexManifest, "indexes")
	rows := must.Get(plan.Indexes(ctx, tb.view(), tb.overwrite(named("d"))))
	if len(rows) != 1 || rows[0].Name != "of b" {
		t.Errorf("indexes: got %v, want that of b", rows)
	}
}

func TestCompaction(t *testing.T) {
	tb := newTable()
	tb.upsert(file{name: "a", last: 9})
	tb.upsert(file{name: "b", last: 4})
	w := tb.writer()
	c := tb.compaction(w, file{name: "ab", last: 9}, 4, "a", "b")
	c.Deleted[0].File.KeyStats = manifest.Stats{}
	w.stall(false, func() { tb.upsert(named("c")) })
	s := must.Get(w.apply(c))
	wantEqual(t, "table", fmt.Sprintln(tb.live(), s.CommitKind, s.DeltaRecordCount, tb.winner(0)), "ab c COMPACT -5 c\n")

	upgraded := tb.entry("ab")
	upgraded.File.Level = 5
	must.Get(w.apply(commit.Changes{Compact: true, Deleted: []manifest.Entry{tb.entry("ab")}, Added: []manifest.Entry{upgraded}}))
	wantEqual(t, "level", tb.entry("ab").File.Level, 5)

	s = must.Get(w.apply(commit.Changes{Deleted: []manifest.Entry{tb.entry("c")}}))
	wantEqual(t, "a deletion that is no compaction", tb.live()+" "+s.CommitKind, "ab OVERWRITE")
	tb.wantTidy(t)
}

func TestCompactionConflicts(t *testing.T) {
	for name, test := range map[string]struct {
		rival func(tb *table)
		want  string
	}{
		"input compacted":   {func(tb *table) { tb.compact(file{name: "x", last: 4}, 3, "a") }, "a is no longer on level 0"},
		"input overwritten": {func(tb *table) { tb.overwrite(named("x")) }, "a is no longer on level 0"},
		"one key shared":    {func(tb *table) { tb.compact(file{name: "x", first: 4, last: 9}, 5, "b") }, "out and x would overlap on level 5"},
		"another level":     {func(tb *table) { tb.compact(file{name: "x", first: 4, last: 9}, 4, "b") }, ""},
		"other keys":        {func(tb *table) { tb.compact(file{name: "x", first: 5, last: 9}, 5, "b") }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			tb := newTable()
			tb.upsert(file{name: "a", last: 4}, file{name: "b", first: 5, last: 9})
			w := tb.writer()
			c := tb.compaction(w, file{name: "out", last: 4}, 5, "a")
			w.stall(false, func() { test.rival(tb) })
			if _, err := w.apply(c); test.want != "" {
				must.Fail(t, err, errs.Conflict, test.want)
			} else {
				wantEqual(t, "live", fmt.Sprint(tb.live(), err), "out x<nil>")
			}
			w.abandon(c)
			tb.wantTidy(t)
		})
	}
}

func TestChangesThatContradictThemselves(t *testing.T) {
	tb := newTable()
	tb.upsert(named("a"))
	a := []manifest.Entry{tb.entry("a")}
	for want, c := range map[string]commit.Changes{
		"same level": {Compact: true, Deleted: a, Added: a},
		"twice":      {Compact: true, Deleted: append(a, a...)},
		"by itself":  {Overwrite: true, Deleted: a},
	} {
		_, err := tb.writer().apply(c)
		must.Fail(t, err, errs.Invalid, want)
	}
}
