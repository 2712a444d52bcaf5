package interop

import (
	"slices"
	"testing"
)

func TestColumnsChangedByJava(t *testing.T) {
	t.Parallel()
	for name, definition := range layouts("a STRING, b STRING, gone INT") {
		for _, first := range []Engine{java, ours} {
			t.Run(name+" by "+first.Name(), func(t *testing.T) { followSchemaChanges(t, first, definition) })
		}
	}
}

func followSchemaChanges(t *testing.T, first Engine, definition Table) {
	original := []Row{layoutRow(1, "p", "q", "7"), layoutRow(2, "r", "s", nil)}
	table := create(t, first, definition, Commit{Rows: original})
	// The new b shares only its name with the old one, whose values must not show through.
	check(t, java.Alter(t.Context(), table, Change{Op: "rename-column", Name: "a", To: "c"}, Change{Op: "drop-column", Name: "b"}))
	check(t, java.Alter(t.Context(), table, Change{Op: "add-column", Name: "b", Type: "STRING"}, Change{Op: "drop-column", Name: "gone"}))
	want := []Row{layoutRow(1, "p", nil), layoutRow(2, "r", nil)}
	expect(t, table, Query{}, want, java, ours)

	for i, writer := range []Engine{java, ours} {
		row := layoutRow(3+i, "new c", writer.Name())
		check(t, writer.Write(t.Context(), table, Commit{Rows: []Row{row}}))
		want = append(want, row)
	}
	everyone := []Engine{java, python, ours}
	expect(t, table, Query{}, want, everyone...)
	expect(t, table, where("c", "=", "p"), want[:1], everyone...)
	expect(t, table, where("b", "IS NULL"), want[:2], everyone...)
	expect(t, table, where("b", "=", "q"), nil, everyone...)
	expect(t, table, Query{Columns: []string{"b", "id"}}, mapped(want, func(r Row) Row { return Row{r[3], r[0]} }), everyone...)
	expect(t, table, Query{Snapshot: 1}, original, java, ours)
}

func TestTablesAreListed(t *testing.T) {
	t.Parallel()
	table := Table{Warehouse: t.TempDir(), Columns: "id INT"}
	everyone := []Engine{java, python, ours}
	for _, e := range everyone {
		table.Name = "shop." + e.Name()
		check(t, e.Create(t.Context(), table))
		expect(t, table, Query{}, nil, everyone...)
	}
	for _, e := range everyone {
		got, err := e.List(t.Context(), table)
		check(t, err)
		slices.Sort(got)
		if want := mapped(everyone, Engine.Name); !slices.Equal(got, want) {
			t.Errorf("%s lists %q, want %q", e.Name(), got, want)
		}
	}
}
