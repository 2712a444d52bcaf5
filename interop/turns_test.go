package interop

import (
	"maps"
	"slices"
	"strconv"
	"testing"

	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Paimon's row kinds.
const (
	insertion int8 = iota
	updateBefore
	updateAfter
	deletion
)

func (c *Commit) add(kind int8, row Row) {
	c.Rows, c.Kinds = append(c.Rows, row), append(c.Kinds, kind)
}

// model is what a keyed table of layouts should hold, by id.
type model map[any]Row

func (m model) apply(c Commit) {
	for i, row := range c.Rows {
		if c.Kinds != nil && (c.Kinds[i] == updateBefore || c.Kinds[i] == deletion) {
			delete(m, row[0])
		} else {
			m[row[0]] = row
		}
	}
}

func (m model) rows() []Row { return slices.Collect(maps.Values(m)) }

// changes touches few enough keys that they repeat, within a commit too.
func (g generator) changes(turn int, kinds []int8) (c Commit) {
	for range 1 + g.IntN(200) {
		c.add(kinds[g.IntN(len(kinds))], layoutRow(g.IntN(300), strconv.Itoa(turn), g.value(types.String)))
	}
	return c
}

func TestTakingTurns(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		creator Engine
		options map[string]string
	}{
		"Tarn's table": {ours, nil},
		"Java's table": {java, nil},
		"thin mode":    {ours, map[string]string{"data-file.thin-mode": "true"}},
		"small files":  {java, map[string]string{"target-file-size": "1 kb", "manifest.target-file-size": "2 kb", "manifest.merge-min-count": "3"}},
	} {
		t.Run(name, func(t *testing.T) {
			table := layouts("turn INT, note STRING")["keyed"]
			maps.Copy(table.Options, test.options)
			takeTurns(t, create(t, test.creator, table))
		})
	}
}

func takeTurns(t *testing.T, table Table) {
	g, want := newGenerator(), model{}
	writers := []Engine{ours, java, ours, ours, java}
	var first []Row
	for turn := range 25 {
		c := g.changes(turn, []int8{insertion, insertion, updateAfter, updateAfter, updateBefore, deletion})
		check(t, writers[turn%len(writers)].Write(t.Context(), table, c))
		want.apply(c)
		if turn == 0 {
			first = want.rows()
		}
		if turn%4 == 3 {
			check(t, java.Compact(t.Context(), table, turn%12 == 11))
		}
		expect(t, table, Query{}, want.rows(), java, ours)
		// Most rows that had this value have since been replaced, and must not come back.
		old := strconv.Itoa(turn / 2)
		current := slices.DeleteFunc(want.rows(), func(row Row) bool { return row[2] != old })
		expect(t, table, where("turn", "=", old), current, java, ours)
		if t.Failed() {
			t.Fatalf("after turn %d", turn)
		}
	}
	expect(t, table, Query{}, want.rows(), python)
	expect(t, table, Query{Snapshot: 1}, first, java, python, ours)
	if !slices.ContainsFunc(planned(t, table, Query{}), func(f File) bool { return f.Level > 0 }) {
		t.Error("Java compacted nothing")
	}
}

func TestTakingTurnsWithPypaimon(t *testing.T) {
	t.Parallel()
	g, want := newGenerator(), model{}
	table := create(t, ours, layouts("turn INT, note STRING")["keyed"])
	for turn, writer := range []Engine{ours, python, ours, python, java, python, ours} {
		c := g.changes(turn, []int8{insertion})
		check(t, writer.Write(t.Context(), table, c))
		want.apply(c)
		expect(t, table, Query{}, want.rows(), java, python, ours)
	}
}

func TestOverwrite(t *testing.T) {
	t.Parallel()
	for name, table := range layouts("v STRING") {
		t.Run(name, func(t *testing.T) { overwriteInTurns(t, table) })
		table.PartitionBy = nil
		t.Run(name+" without partitions", func(t *testing.T) { overwriteInTurns(t, table) })
	}
}

func overwriteInTurns(t *testing.T, definition Table) {
	east := func(v string, from, to int) (rows []Row) {
		for i := from; i < to; i++ {
			rows = append(rows, layoutRow(2*i, v))
		}
		return rows
	}
	west := []Row{layoutRow(1, "untouched"), layoutRow(3, nil)}
	before := slices.Concat(east("old", 0, 30), west)
	if definition.PartitionBy == nil {
		west = nil
	}
	for _, pair := range [][2]Engine{{ours, java}, {java, ours}, {python, ours}, {ours, python}} {
		table := create(t, pair[0], definition, Commit{Rows: before})
		check(t, pair[1].Write(t.Context(), table, Commit{Rows: east("new", 20, 40), Overwrite: true}))
		expect(t, table, Query{}, slices.Concat(east("new", 20, 40), west), java, python, ours)
		expect(t, table, Query{Snapshot: 1}, before, java, python, ours)

		// What follows an overwrite must win over it, whatever level and numbers it was given.
		check(t, pair[0].Write(t.Context(), table, Commit{Rows: east("later", 30, 50)}))
		kept := east("new", 20, 40)
		if table.Key != nil {
			kept = kept[:10]
		}
		expect(t, table, Query{}, slices.Concat(kept, east("later", 30, 50), west), java, python, ours)
	}
}

// Under a small budget Tarn spills, and rolls to new files, within a commit that repeats its keys.
func TestSpilledCommits(t *testing.T) {
	t.Parallel()
	g, want := newGenerator(), model{}
	table := create(t, ours, withOptions("keyed", "target-file-size=64kb"))
	for turn := range 2 {
		var c Commit
		for range 40_000 {
			c.add([]int8{insertion, updateAfter, deletion}[g.IntN(3)], layoutRow(g.IntN(25_000), strconv.Itoa(turn), g.hex(40)))
		}
		check(t, Tarn{Memory: 1 << 20}.Write(t.Context(), table, c))
		want.apply(c)
	}
	if files := len(planned(t, table, Query{})); files <= 2*2*3 {
		t.Errorf("%d files are one for each commit, partition and bucket, which proves too little", files)
	}
	expect(t, table, Query{}, want.rows(), java, python, Tarn{Memory: 1 << 20})
	check(t, java.Compact(t.Context(), table, true))
	expect(t, table, Query{}, want.rows(), java, ours)
}
