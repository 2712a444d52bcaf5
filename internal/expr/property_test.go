package expr_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/column/columntest"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/expr"
	"github.com/tarnlake/tarn/internal/must"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// domain is a type, with values and literals that crowd its edges. The model compares them as text,
// apart from the code under test.
type domain struct {
	sqlType, values, moreLiterals string
	quoted                        bool
	compare                       func(value, literal string) int
}

func compareExact(a, b string) int {
	x, _ := new(big.Rat).SetString(a)
	y, _ := new(big.Rat).SetString(b)
	return x.Cmp(y)
}

func compareFloats(bits int) func(a, b string) int {
	return func(a, b string) int {
		x, y := must.Get(strconv.ParseFloat(a, bits)), must.Get(strconv.ParseFloat(b, bits))
		if math.IsNaN(x) || math.IsNaN(y) {
			return cmp.Compare(y, x) // cmp has NaN least
		}
		return cmp.Compare(x, y)
	}
}

var domains = []domain{
	{"TINYINT", "-128|-1|0|1|2|127", "-129|-0.5|1.5|127.5|1e20", false, compareExact},
	{"BIGINT", "-9223372036854775808|0|5|9223372036854775807", "-9223372036854775809|4.999|5.0|9223372036854775808", false, compareExact},
	{"DECIMAL(20,1)", "-9999999999999999999.9|-0.1|0|0.1|9999999999999999999.9", "-1e19|-0.05|0.15|1e19", false, compareExact},
	{"FLOAT", "-Infinity|-0.1|-0.0|0.0|0.1|Infinity|NaN", "0.10000000001|7", true, compareFloats(32)},
	{"DOUBLE", "-Infinity|-0.1|-0.0|0.0|0.1|Infinity|NaN", "0.10000000001|7", true, compareFloats(64)},
	{"BOOLEAN", "false|true", "true", false, strings.Compare},
	{"STRING", "|a|aa|aab|ab|abab|b|bé|é", "aaa|c", true, strings.Compare},
	{"TIMESTAMP(3)", "1969-12-31 23:59:59.999|1970-01-01 00:00:00|1970-01-01 00:00:00.001",
		"1969-12-31 23:59:59.9995|1970-01-01 00:00:00.0005", true, strings.Compare},
}

// truth is ordered so that AND is min and OR is max.
type truth int

const (
	no truth = iota - 1
	unknown
	yes
)

// condition is SQL with a naive evaluator for it. A row holds text, and NULL for a null.
type condition struct {
	sql string
	of  func(row []string) truth
}

func truthOf(holds bool, inputs ...string) truth {
	switch {
	case slices.Contains(inputs, "NULL"):
		return unknown
	case holds:
		return yes
	}
	return no
}

func pick[T any](rng *rand.Rand, from ...T) T { return from[rng.IntN(len(from))] }

func (d domain) test(a, op, b string) truth {
	if a == "NULL" || b == "NULL" {
		return unknown
	}
	c := d.compare(a, b)
	return truthOf(map[string]bool{"=": c == 0, "<>": c != 0, "<": c < 0, "<=": c <= 0, ">": c > 0, ">=": c >= 0}[op])
}

func (d domain) literal(rng *rand.Rand) (value, sql string) {
	value = pick(rng, strings.Split(d.values+"|"+d.moreLiterals+"|NULL", "|")...)
	if d.quoted && value != "NULL" {
		return value, "'" + value + "'"
	}
	return value, value
}

func like(s, pattern []rune) bool {
	if len(pattern) == 0 {
		return len(s) == 0
	}
	if pattern[0] == '%' {
		return like(s, pattern[1:]) || len(s) > 0 && like(s[1:], pattern)
	}
	return len(s) > 0 && (pattern[0] == '_' || pattern[0] == s[0]) && like(s[1:], pattern[1:])
}

// randomLeaf tests column i, whose twin of the same type is column i^1.
func randomLeaf(rng *rand.Rand, d domain, i int) condition {
	op := pick(rng, "=", "=", "<>", "<", "<=", ">", ">=")
	a, aSQL := d.literal(rng)
	b, bSQL := d.literal(rng)
	switch n := rng.IntN(10); {
	case n < 4 && d.sqlType == "STRING":
		pattern := ""
		for range rng.IntN(5) {
			pattern += pick(rng, "a", "a", "b", "é", "%", "%", "_")
		}
		return condition{fmt.Sprintf("c%d LIKE '%s'", i, pattern), func(r []string) truth { return truthOf(like([]rune(r[i]), []rune(pattern)), r[i]) }}
	case n == 4:
		return condition{fmt.Sprintf("c%d IS NULL", i), func(r []string) truth { return truthOf(r[i] == "NULL") }}
	case n == 5:
		return condition{fmt.Sprintf("c%d %s c%d", i, op, i^1), func(r []string) truth { return d.test(r[i], op, r[i^1]) }}
	case n == 6:
		return condition{fmt.Sprintf("%s %s c%d", aSQL, op, i), func(r []string) truth { return d.test(a, op, r[i]) }}
	case n == 7:
		return condition{fmt.Sprintf("c%d IN (%s, %s)", i, aSQL, bSQL), func(r []string) truth { return max(d.test(r[i], "=", a), d.test(r[i], "=", b)) }}
	case n == 8:
		return condition{fmt.Sprintf("c%d BETWEEN %s AND %s", i, aSQL, bSQL), func(r []string) truth { return min(d.test(r[i], ">=", a), d.test(r[i], "<=", b)) }}
	}
	return condition{fmt.Sprintf("c%d %s %s", i, op, aSQL), func(r []string) truth { return d.test(r[i], op, a) }}
}

func randomCondition(rng *rand.Rand, columns []domain, depth int) condition {
	if depth == 0 {
		i := rng.IntN(len(columns))
		return randomLeaf(rng, columns[i], i)
	}
	a, b := randomCondition(rng, columns, depth-1), randomCondition(rng, columns, rng.IntN(depth))
	return pick(rng,
		condition{"NOT (" + a.sql + ")", func(r []string) truth { return -a.of(r) }},
		condition{"(" + a.sql + " AND " + b.sql + ")", func(r []string) truth { return min(a.of(r), b.of(r)) }},
		condition{"(" + a.sql + " OR " + b.sql + ")", func(r []string) truth { return max(a.of(r), b.of(r)) }})
}

// sample is a few rows in both forms. Column i has field id i.
type sample struct {
	fields []types.Field
	rows   [][]string
	values [][]types.Value
	arrays []arrow.Array
}

func randomSample(rng *rand.Rand, columns []domain) sample {
	s := sample{rows: make([][]string, 1+rng.IntN(pick(rng, 3, 20)))}
	for i, d := range columns {
		f := types.Field{ID: i, Name: fmt.Sprint("c", i), Type: must.Get(types.Parse(d.sqlType))}
		var cells []string
		for r := range s.rows {
			cells = append(cells, pick(rng, strings.Split(d.values+"|NULL", "|")...))
			s.rows[r] = append(s.rows[r], cells[r])
		}
		values := valuesOf(f.Type, strings.Join(cells, "|"))
		s.fields, s.values, s.arrays = append(s.fields, f), append(s.values, values), append(s.arrays, arrayOf(f.Type, values))
	}
	return s
}

// looseStats returns true statistics with parts, at random, truncated or unknown.
func looseStats(rng *rand.Rand, t types.Type, values []types.Value) types.Stats {
	present := slices.DeleteFunc(slices.Clone(values), types.Value.IsNull)
	s := types.Stats{Nulls: int64(len(values) - len(present))}
	if len(present) > 0 {
		s.Min, s.Max = slices.MinFunc(present, types.Compare), slices.MaxFunc(present, types.Compare)
	}
	switch n := rng.IntN(10); {
	case n == 0:
		s.Min = types.Value{}
	case n == 1:
		s.Max = types.Value{}
	case n == 2:
		s.Nulls = -1
	case n < 6 && t.IsText() && len(s.Min.Bytes()) > 1:
		s.Min, s.Max = types.BytesValue(s.Min.Bytes()[:1]), types.BytesValue([]byte{s.Max.Bytes()[0] + 1})
	}
	return s
}

func TestAgainstRowEvaluator(t *testing.T) {
	rng, pruned := rand.New(rand.NewPCG(1, 2)), 0
	for range 1500 {
		first, second := pick(rng, domains...), pick(rng, domains...)
		columns := []domain{first, first, second, second}
		s := randomSample(rng, columns)
		for range 12 {
			c := randomCondition(rng, columns, rng.IntN(4))
			p, err := bind(c.sql, s.fields)
			if err != nil {
				t.Fatalf("%s: %v", c.sql, err)
			}
			matches := checkRows(t, rng, s, c, p)
			stats := make([]types.Stats, len(columns))
			for i, f := range s.fields {
				stats[i] = looseStats(rng, f.Type, s.values[i])
			}
			if !p.MightMatch(int64(len(s.rows)), func(id int) types.Stats { return stats[id] }) {
				if pruned++; matches > 0 {
					t.Fatalf("%s: statistics %v rule out a match in %q", c.sql, stats, s.rows)
				}
			}
		}
	}
	if pruned < 2000 {
		t.Errorf("statistics ruled out only %d samples", pruned)
	}
}

// checkRows checks Select, Restrict and Values, and returns the number of matching rows.
func checkRows(t *testing.T, rng *rand.Rand, s sample, c condition, p *expr.Predicate) (matches int) {
	column := func(id int) arrow.Array { return s.arrays[id] }
	dropped := rng.IntN(len(s.fields))
	weaker := p.Restrict(func(id int) bool { return id != dropped })
	if slices.Contains(weaker.FieldIDs(), dropped) {
		t.Fatalf("%s: Restrict kept column %d", c.sql, dropped)
	}
	got, atLeast := p.Select(len(s.rows), column), weaker.Select(len(s.rows), column)
	for r, row := range s.rows {
		want := c.of(row) == yes
		if bitutil.BitIsSet(got, r) != want || want && !bitutil.BitIsSet(atLeast, r) {
			t.Fatalf("%s over %q: want %v, got row %d of %08b, and restricted %08b", c.sql, row, want, r, got, atLeast)
		}
		if !want {
			continue
		}
		matches++
		for id := range row {
			values, finite := p.Values(id)
			if _, found := slices.BinarySearchFunc(values, s.values[id][r], types.Compare); finite && !found {
				t.Fatalf("%s: Values of c%d lacks that of %q", c.sql, id, row)
			}
		}
	}
	if set := bitutil.CountSetBits(got, 0, 8*len(got)); set != matches {
		t.Fatalf("%s: %d bits set for %d matches", c.sql, set, matches)
	}
	return matches
}

func FuzzFilter(f *testing.F) {
	for _, sql := range slices.Sorted(maps.Keys(badFilters)) {
		f.Add(sql)
	}
	f.Add("id NOT IN (1, 2.5, NULL) OR name LIKE 'a!_%_' ESCAPE '!' AND tags IS NOT NULL")
	f.Add("NOT (`date` BETWEEN DATE '2024-01-01' AND TIMESTAMP '2025-01-01 00:00:00.5') AND -1e3 < \"big\"")
	f.Add("f >= 1e-50 AND d <> 0.005 AND t < '2024-01-01T00:00:00.0000001Z' OR b = X'00ff' OR ok")
	fields := fieldsOf(errorColumns + ", f FLOAT, d DECIMAL(9,2), t TIMESTAMP(6), b BYTES, ok BOOLEAN")
	batch := columntest.Random(rand.New(rand.NewPCG(3, 4)), fields, 20)
	column := func(id int) arrow.Array { return batch.Columns[types.IndexOfID(fields, id)] }
	f.Fuzz(func(t *testing.T, sql string) {
		e, err := expr.Parse(sql)
		var p *expr.Predicate
		if err == nil {
			p, err = expr.Bind(e, fields)
		}
		if err != nil {
			if !errors.Is(err, errs.Invalid) {
				t.Fatalf("%v is of no kind", err)
			}
			return
		}
		holds, fails := p.Select(batch.Rows, column), must.Get(expr.Bind(expr.Not(e), fields)).Select(batch.Rows, column)
		for i := range holds {
			if holds[i]&fails[i] != 0 {
				t.Fatal("a row passes both the filter and its negation")
			}
		}
	})
}

func BenchmarkSelect(b *testing.B) {
	const rows = 8192
	fields, ids := fieldsOf("id BIGINT"), make([]int64, 100_000)
	for i := range ids {
		ids[i] = int64(i * 7919 % 200_003)
	}
	a := column.FromValues(arrow.PrimitiveTypes.Int64, ids[:rows])
	for name, e := range map[string]expr.Expr{"less": expr.Compare(expr.Lt, "id", 100_000), "in": expr.In("id", ids)} {
		p := must.Get(expr.Bind(e, fields))
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				p.Select(rows, func(int) arrow.Array { return a })
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/rows, "ns/row")
		})
	}
}
