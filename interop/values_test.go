package interop

import (
	"encoding/hex"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Decimals and timestamps appear on both sides of each precision at which their encoding changes.
var scalarTypes = []string{
	"BOOLEAN", "TINYINT", "SMALLINT", "INT", "BIGINT", "FLOAT", "DOUBLE",
	"DECIMAL(9,2)", "DECIMAL(10,0)", "DECIMAL(18,4)", "DECIMAL(19,4)", "DECIMAL(38,10)",
	"CHAR(8)", "VARCHAR(20)", "STRING", "BINARY(8)", "VARBINARY(20)", "BYTES",
	"DATE", "TIME(0)", "TIME(3)",
	"TIMESTAMP(0)", "TIMESTAMP(3)", "TIMESTAMP(4)", "TIMESTAMP(6)", "TIMESTAMP(7)", "TIMESTAMP(9)",
	"TIMESTAMP_LTZ(3)", "TIMESTAMP_LTZ(6)", "TIMESTAMP_LTZ(9)",
}

var nestedTypes = []string{
	"ARRAY<INT>", "ARRAY<STRING NOT NULL>", "ARRAY<ARRAY<DECIMAL(38,10)>>", "ARRAY<TIMESTAMP(9)>",
	"MAP<STRING,BIGINT>", "MAP<INT,ARRAY<BYTES>>", "MULTISET<STRING>", "VECTOR<FLOAT NOT NULL,3>",
	"ROW<a BOOLEAN, b DOUBLE NOT NULL, c ROW<d DATE, e STRING>>",
	"ARRAY<ROW<at TIMESTAMP(6), tags MAP<STRING,ROW<n SMALLINT>>>>",
}

// eachType runs a subtest for each type.
func eachType(t *testing.T, sqls []string, test func(t *testing.T, sql string, typ types.Type)) {
	for _, sql := range sqls {
		t.Run(sql, func(t *testing.T) {
			typ, err := types.Parse(sql)
			check(t, err)
			test(t, sql, typ)
		})
	}
}

// ladder returns the edge values of a scalar type in Paimon's order, strictly ascending, so that
// a value's position says what a comparison must give.
func ladder(t types.Type) []string {
	switch t.Kind {
	case types.Boolean:
		return []string{"false", "true"}
	case types.Float:
		return mapped(floatLadder(math.SmallestNonzeroFloat32, math.MaxFloat32), func(f float64) string { return floatValue(float32(f)) })
	case types.Double:
		return mapped(floatLadder(math.SmallestNonzeroFloat64, math.MaxFloat64), doubleValue)
	case types.Char, types.VarChar:
		return textLadder(t)
	case types.Binary, types.VarBinary:
		return bytesLadder(t)
	}
	low, high, step := span(t)
	values := []*big.Int{low, high}
	// 128 and 2^63 are where a signed big-endian encoding grows by a byte.
	for _, n := range []int64{math.MinInt64, -86_400_001, -129, -128, -1, 0, 1, 127, 128, 19_723, 1_704_103_200, math.MaxInt64} {
		if v := big.NewInt(n); v.Cmp(low) > 0 && v.Cmp(high) < 0 {
			values = append(values, v)
		}
	}
	slices.SortFunc(values, (*big.Int).Cmp)
	return mapped(values, func(v *big.Int) string { return v.Mul(v, step).String() })
}

func floatLadder(tiny, huge float64) []float64 {
	return []float64{math.Inf(-1), -huge, -1.5, math.Copysign(0, -1), 0, tiny, 0.0001, 0.1, 1, 1234567, 1e10, huge, math.Inf(1), math.NaN()}
}

// span describes a type that counts: its values are step times each integer from low to high.
func span(t types.Type) (low, high, step *big.Int) {
	between := func(low, high, step int64) (_, _, _ *big.Int) {
		return big.NewInt(low), big.NewInt(high), big.NewInt(step)
	}
	first, last := time.Date(1, 1, 1, 0, 0, 0, 0, time.UTC).Unix(), time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC).Unix()
	perSecond := int64(math.Pow10(min(t.Precision, 9)))
	switch t.Kind {
	case types.Decimal:
		high = integer(strings.Repeat("9", t.Precision), 10)
		return new(big.Int).Neg(high), high, big.NewInt(1)
	case types.Date:
		return between(first/86400, last/86400, 1)
	case types.Time:
		return between(0, 86400*perSecond-1, 1000/perSecond)
	case types.Timestamp, types.TimestampLTZ:
		if t.Precision > 6 { // Arrow's nanoseconds reach from 1678 to 2261
			first, last = -9_200_000_000, 9_200_000_000
		}
		return between(first*perSecond, (last+1)*perSecond-1, 1e9/perSecond)
	}
	bits := map[types.Kind]int{types.TinyInt: 8, types.SmallInt: 16, types.Int: 32, types.BigInt: 64}[t.Kind]
	return between(-1<<(bits-1), 1<<(bits-1)-1, 1)
}

// textLadder crosses the lengths at which a string leaves its slot (8 bytes) and its statistics are
// cut (16 and 128 characters), and holds characters that UTF-16 orders differently.
func textLadder(t types.Type) []string {
	values := []string{
		"", " ", "007", "NA", "a", "a/b=c%d:e", "abcdefg", "abcdefgh", "line\nbreak", "Zürich", "é", "日本語", "\uffee", "😀",
		"sixteen letters.", "sixteen letters.a", "sixteen letters.b", "fifteen letters\U0010ffffx",
		strings.Repeat("é", 17), strings.Repeat("語", 20), strings.Repeat("😀", 17), strings.Repeat("\U0010ffff", 17),
		strings.Repeat("k", 130) + "1", strings.Repeat("k", 130) + "2",
	}
	slices.Sort(values)
	return slices.DeleteFunc(values, func(s string) bool { return utf8.RuneCountInString(s) > t.Length })
}

func bytesLadder(t types.Type) []string {
	values := []string{
		"", "00", "0000", "00000000000000", "0000000000000000", "0102030405060708", "61", "7f", "7fffffffffffffff", "80",
		"8000000000000000", strings.Repeat("80", 15) + "ff01", strings.Repeat("ab", 140), "ff", "ffffffffffffffff", strings.Repeat("ff", 17),
	}
	return slices.DeleteFunc(values, func(s string) bool {
		return len(s)/2 > t.Length || t.Kind == types.Binary && len(s)/2 != t.Length
	})
}

func mapped[T, R any](items []T, convert func(T) R) []R {
	converted := make([]R, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// generator makes the same values on every run.
type generator struct{ *rand.Rand }

func newGenerator() generator { return generator{rand.New(rand.NewPCG(1, 2))} }

// value returns NULLs, edge values and arbitrary ones.
func (g generator) value(t types.Type) any {
	switch {
	case !t.NotNull && g.IntN(6) == 0:
		return nil
	case !t.Scalar():
		return g.nested(t)
	case g.IntN(8) == 0:
		edges := ladder(t)
		return edges[g.IntN(len(edges))]
	}
	return g.scalar(t)
}

func (g generator) scalar(t types.Type) string {
	switch t.Kind {
	case types.Boolean:
		return strconv.FormatBool(g.IntN(2) == 0)
	case types.Float:
		return floatValue(float32(g.NormFloat64()))
	case types.Double:
		return doubleValue(g.NormFloat64())
	case types.Char, types.VarChar:
		alphabet := []rune("abcXYZ019 é語😀")
		text := make([]rune, g.IntN(min(t.Length, 24)+1))
		for i := range text {
			text[i] = alphabet[g.IntN(len(alphabet))]
		}
		return string(text)
	case types.Binary:
		return g.hex(t.Length)
	case types.VarBinary:
		return g.hex(g.IntN(min(t.Length, 24) + 1))
	}
	low, high, step := span(t)
	n := integer(g.hex(17), 16)
	return n.Mod(n, high.Sub(high, low)).Add(n, low).Mul(n, step).String()
}

func (g generator) hex(bytes int) string {
	b := make([]byte, bytes)
	for i := range b {
		b[i] = byte(g.Uint32())
	}
	return hex.EncodeToString(b)
}

func (g generator) nested(t types.Type) []any {
	values := []any{}
	switch t.Kind {
	case types.Row:
		return mapped(t.Fields, func(f types.Field) any { return g.value(f.Type) })
	case types.Array:
		for range g.IntN(4) {
			values = append(values, g.value(*t.Elem))
		}
	case types.Vector:
		for range t.Length {
			values = append(values, g.value(*t.Elem))
		}
	case types.Map:
		for _, key := range g.distinct(*t.Key, nil, g.IntN(4)) {
			values = append(values, []any{key, g.value(*t.Elem)})
		}
	case types.Multiset:
		for _, key := range g.distinct(*t.Key, nil, g.IntN(4)) {
			values = append(values, []any{key, strconv.Itoa(1 + g.IntN(9))})
		}
	}
	return values
}

// distinct adds up to n scalars to values, none of them twice.
func (g generator) distinct(t types.Type, values []string, n int) []string {
	for range n {
		if v := g.scalar(t); !slices.Contains(values, v) {
			values = append(values, v)
		}
	}
	return values
}

// samples returns NULL, every edge value, and n more.
func (g generator) samples(t types.Type, n int) []any {
	values := []any{nil}
	if t.Scalar() {
		values = append(values, mapped(ladder(t), func(s string) any { return s })...)
	}
	for range n {
		values = append(values, g.value(t))
	}
	return values
}
