package interop

import (
	"strings"
	"testing"

	"github.com/tarnlake/tarn"
)

// alterBy has either engine make the changes, one schema each.
func alterBy(t *testing.T, e Engine, table Table, changes ...Change) {
	t.Helper()
	for _, c := range changes {
		if e == java {
			check(t, java.Alter(t.Context(), table, c))
			continue
		}
		add := tarn.AddColumn(tarn.Column{Name: c.Name, Type: c.Type})
		if dot := strings.LastIndex(c.Name, "."); dot >= 0 {
			add = tarn.AddMember(c.Name[:dot], tarn.Column{Name: c.Name[dot+1:], Type: c.Type})
		}
		handle, err := Tarn{}.openTable(t.Context(), table)
		check(t, err)
		check(t, handle.Alter(t.Context(), map[string]tarn.Alteration{
			"add-column": add, "drop-column": tarn.DropColumn(c.Name), "rename-column": tarn.RenameColumn(c.Name, c.To), "set-type": tarn.ForceType(c.Name, c.Type),
		}[c.Op]))
	}
}

func TestBothReadWhatEitherAltered(t *testing.T) {
	t.Parallel()
	const columns = "n INT, d DOUBLE, b STRING, r ROW<a INT, b STRING>, l ARRAY<ROW<x INT>>, m MAP<STRING, INT>"
	tables := layouts(columns)
	lineage := tables["append"]
	lineage.Options = map[string]string{"row-tracking.enabled": "true", "data-evolution.enabled": "true"}
	tables["lineage"] = lineage
	for name, definition := range tables {
		for _, pair := range [][2]Engine{{ours, java}, {java, ours}} {
			t.Run(name+" by "+pair[0].Name(), func(t *testing.T) { readAltered(t, pair[0], pair[1], definition) })
		}
	}
}

func readAltered(t *testing.T, alterer, other Engine, definition Table) {
	original := []Row{
		layoutRow(1, "10", doubleValue(-2.75), "old", Row{"1", "old"}, Row{Row{"2"}, nil}, Row{Row{"k", "3"}}),
		layoutRow(3, "9", nil, nil, nil, nil, nil),
	}
	table := create(t, other, definition, Commit{Rows: original})
	alterBy(t, alterer, table,
		Change{Op: "rename-column", Name: "id", To: "key"},
		Change{Op: "set-type", Name: "n", Type: "STRING"}, Change{Op: "set-type", Name: "d", Type: "DECIMAL(5,1)"},
		Change{Op: "drop-column", Name: "b"}, Change{Op: "add-column", Name: "b", Type: "STRING"},
		Change{Op: "rename-column", Name: "r.a", To: "c"}, Change{Op: "set-type", Name: "r.c", Type: "BIGINT"},
		Change{Op: "drop-column", Name: "r.b"}, Change{Op: "add-column", Name: "r.b", Type: "STRING"},
		Change{Op: "add-column", Name: "l.element.y", Type: "INT"}, Change{Op: "set-type", Name: "m.value", Type: "STRING"},
	)
	want := []Row{
		layoutRow(1, "10", "-28", Row{"1", nil}, Row{Row{"2", nil}, nil}, Row{Row{"k", "3"}}, nil),
		layoutRow(3, "9", nil, nil, nil, nil, nil),
	}
	expect(t, table, Query{}, want, java, ours)
	for i, writer := range []Engine{other, alterer} {
		row := layoutRow(5+2*i, "x", "15", Row{"5000000000", "new"}, Row{Row{"1", "2"}}, Row{}, "new")
		check(t, writer.Write(t.Context(), table, Commit{Rows: []Row{row}}))
		want = append(want, row)
	}
	expect(t, table, Query{}, want, java, ours)
	expect(t, table, where("n", "<", "9"), want[:1], ours)
	expect(t, table, where("key", "=", "3"), want[1:2], java, ours)

	handle, err := Tarn{}.openTable(t.Context(), table)
	check(t, err)
	_, err = handle.Compact(t.Context(), &tarn.CompactOptions{Full: true})
	check(t, err)
	expect(t, table, Query{}, want, java, ours)
	expect(t, table, Query{Snapshot: 1}, original, java, ours)
}

func TestJavaMergesByRenamedOptions(t *testing.T) {
	t.Parallel()
	options := map[string]string{"merge-engine": "partial-update", "fields.g.sequence-group": "n", "fields.n.aggregate-function": "sum",
		"bucket": "2", "bucket-key": "id"}
	table := create(t, java, Table{Columns: "id INT NOT NULL, g INT, n INT", Key: []string{"id"}, Options: options}, Commit{Rows: []Row{{"1", "1", "5"}}})
	alterBy(t, ours, table, Change{Op: "rename-column", Name: "id", To: "k"}, Change{Op: "rename-column", Name: "g", To: "h"},
		Change{Op: "rename-column", Name: "n", To: "total"}, Change{Op: "set-type", Name: "total", Type: "BIGINT"})
	check(t, java.Write(t.Context(), table, Commit{Rows: []Row{{"1", "2", "5000000000"}}}))
	expect(t, table, Query{}, []Row{{"1", "2", "5000000005"}}, java, ours)
}
