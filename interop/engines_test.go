package interop

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// small returns one of few values, so that versions of a key tie and collide.
func (g generator) small(t types.Type) any {
	if !t.NotNull && g.IntN(4) == 0 {
		return nil
	}
	n := g.IntN(7) - 2
	members := []any{}
	switch t.Kind {
	case types.Boolean:
		return strconv.FormatBool(n > 0)
	case types.Double:
		return doubleValue(float64(n) / 2)
	case types.Float:
		return floatValue(float32(n) / 2)
	case types.VarChar:
		return []string{"", " ", "a", "b", "a,b", "c", "é"}[n+2]
	case types.Array:
		for range g.IntN(3) {
			members = append(members, g.small(*t.Elem))
		}
	case types.Map:
		for _, key := range g.Perm(4)[:g.IntN(3)] {
			members = append(members, []any{strconv.Itoa(key), g.small(*t.Elem)})
		}
	case types.Row:
		for _, f := range t.Fields {
			members = append(members, g.small(f.Type))
		}
	default:
		return strconv.Itoa(n)
	}
	return members
}

// aggregated returns columns and options for lines of "function type [option...]".
func aggregated(lines ...string) (columns, options string) {
	for i, line := range lines {
		function, rest, _ := strings.Cut(line, " ")
		sql, extra, _ := strings.Cut(rest, "; ")
		columns += fmt.Sprintf(", c%d %s", i, sql)
		for _, option := range append(strings.Fields(extra), "aggregate-function="+function) {
			options += fmt.Sprintf(" fields.c%d.%s", i, option)
		}
	}
	return columns[2:], "merge-engine=aggregation" + options
}

// inAnyOrder sorts the collections of a row, since Java leaves them in the order of a hash table.
func inAnyOrder(rows []Row) []Row {
	for _, row := range rows {
		for _, value := range row {
			if members, ok := value.([]any); ok {
				slices.SortFunc(members, func(a, b any) int { return strings.Compare(spell(a), spell(b)) })
			}
		}
	}
	return rows
}

type unordered struct{ Engine }

func (u unordered) Read(ctx context.Context, t Table, q Query) ([]Row, error) {
	rows, err := u.Engine.Read(ctx, t, q)
	return inAnyOrder(rows), err
}

// Java writes one table alone, which gives the right rows, and takes turns with Tarn at another.
func TestMergeEnginesAgreeWithJava(t *testing.T) {
	t.Parallel()
	type engine struct {
		columns, options string
		kinds            []int8
	}
	inserts, all := []int8{insertion, updateAfter}, []int8{insertion, insertion, updateAfter, updateBefore, deletion}
	of := func(kinds []int8, more string, lines ...string) engine {
		columns, options := aggregated(lines...)
		return engine{columns, options + " " + more, kinds}
	}
	const plain, nested = "a INT, b STRING, s INT, u INT, v BIGINT, w STRING", "ARRAY<ROW<k INT NOT NULL, s INT NOT NULL, v STRING> NOT NULL>"
	for name, e := range map[string]engine{
		"sequence fields":     {plain, "sequence.field=s,b", inserts},
		"descending":          {plain, "sequence.field=s sequence.field.sort-order=descending", all},
		"snapshot ordering":   {plain, "sequence.snapshot-ordering=true", all},
		"ignored deletes":     {plain, "merge-engine=partial-update ignore-delete=true", all},
		"partial, by a field": {plain, "merge-engine=partial-update sequence.field=s", inserts},
		"partial, removing":   {plain, "merge-engine=partial-update partial-update.remove-record-on-delete=true", all},
		"groups":              {plain, "merge-engine=partial-update fields.s.sequence-group=a fields.u,v.sequence-group=b", all},
		"removing group":      {plain, "merge-engine=partial-update fields.s.sequence-group=a,b partial-update.remove-record-on-sequence-group=s", all},
		"aggregating group":   {plain, "merge-engine=partial-update fields.s.sequence-group=a,v fields.a.aggregate-function=sum fields.v.aggregate-function=last_non_null_value", all},
		"late in a group":     {plain, "merge-engine=partial-update fields.s.sequence-group=b,v fields.b.aggregate-function=listagg fields.v.aggregate-function=first_value", inserts},
		"scalar functions": of(inserts, "", "sum SMALLINT", "sum DECIMAL(9, 2)", "product BIGINT", "product FLOAT", "min STRING", "max DOUBLE", "max DATE",
			"first_value INT", "first_non_null_value STRING", "last_value INT", "last_non_null_value ARRAY<INT>", "bool_and BOOLEAN", "bool_or BOOLEAN",
			"listagg STRING", "listagg STRING; distinct=true", "listagg STRING; list-agg-delimiter=-"),
		"collections": of(inserts, "", "collect ARRAY<INT>", "collect ARRAY<STRING>; distinct=true", "merge_map MAP<INT, STRING>",
			"nested_update "+nested, "nested_update "+nested+"; count-limit=3", "nested_update "+nested+"; nested-key=k",
			"nested_update "+nested+"; nested-key=k nested-sequence-field=s", "nested_partial_update "+nested+"; nested-key=k"),
		"retractions": of(all, "", "sum INT", "sum DOUBLE", "sum DECIMAL(20, 1)", "last_value INT", "last_non_null_value STRING", "max INT; ignore-retract=true",
			"collect ARRAY<INT NOT NULL>", "merge_map MAP<INT, INT>", "nested_update "+nested+"; nested-key=k"),
		"removing sums": of(all, "aggregation.remove-record-on-delete=true", "sum INT", "last_non_null_value STRING"),
	} {
		t.Run(name, func(t *testing.T) {
			table := Table{Columns: "id INT NOT NULL, " + e.columns, Key: []string{"id"}, Options: map[string]string{"bucket": "1", "write-only": "true"}}
			for option := range strings.FieldsSeq(e.options) {
				key, value, _ := strings.Cut(option, "=")
				table.Options[key] = value
			}
			fields, err := types.ParseFields(e.columns)
			check(t, err)
			g, alone, shared := newGenerator(), create(t, java, table), create(t, ours, table)
			for turn, writer := range []Engine{ours, java, ours, ours, java, ours} {
				var c Commit
				for range 120 {
					row := Row{strconv.Itoa(g.IntN(150))}
					for _, f := range fields {
						row = append(row, g.small(f.Type))
					}
					c.add(e.kinds[g.IntN(len(e.kinds))], row)
				}
				check(t, java.Write(t.Context(), alone, c))
				check(t, writer.Write(t.Context(), shared, c))
				if turn%3 != 2 {
					continue
				}
				want, err := unordered{java}.Read(t.Context(), alone, Query{})
				check(t, err)
				expect(t, alone, Query{}, want, unordered{ours})
				expect(t, shared, Query{}, want, unordered{java}, unordered{ours})
				if turn == 5 {
					compactByTarn(t, shared, tarn.CompactOptions{Full: true})
					expect(t, shared, Query{}, want, unordered{java}, unordered{ours})
				}
			}
		})
	}
}

func TestRowKindField(t *testing.T) {
	t.Parallel()
	table := create(t, java, Table{Columns: "id INT NOT NULL, op STRING", Key: []string{"id"}, Options: map[string]string{"bucket": "1", "rowkind.field": "op"}},
		Commit{Rows: []Row{{"1", "+I"}, {"2", "+I"}, {"3", "+I"}, {"4", "+I"}}})
	check(t, ours.Write(t.Context(), table, Commit{Rows: []Row{{"1", "-D"}, {"2", "+U"}, {"5", "+I"}}}))
	check(t, java.Write(t.Context(), table, Commit{Rows: []Row{{"5", "-U"}}}))
	check(t, ours.Write(t.Context(), table, Commit{Rows: []Row{{"3", "-U"}}}))
	expect(t, table, Query{}, []Row{{"2", "+U"}, {"4", "+I"}}, java, ours)
}
