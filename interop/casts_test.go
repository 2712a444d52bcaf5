package interop

import (
	"encoding/hex"
	"math"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarnlake/tarn/internal/paimon/cast"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

var castTypes = strings.Split("BOOLEAN|TINYINT|SMALLINT|INT|BIGINT|FLOAT|DOUBLE|DECIMAL(5,2)|DECIMAL(18,0)|DECIMAL(38,10)|"+
	"CHAR(4)|VARCHAR(3)|STRING|BINARY(3)|VARBINARY(2)|BYTES|DATE|TIME(0)|TIME(3)|TIMESTAMP(0)|TIMESTAMP(3)|TIMESTAMP(6)|TIMESTAMP(9)|"+
	"TIMESTAMP_LTZ(3)|TIMESTAMP_LTZ(6)|ARRAY<INT>|MAP<STRING, DATE>|ROW<a BOOLEAN, b DECIMAL(5,2)>", "|")

// castSamples are the edges of a type, and values that other types can hold.
func castSamples(typ types.Type) []any {
	if typ.IsBytes() {
		return []any{"", "00", "6162", "c3a4", "ff", "61626364"}
	}
	values := slices.DeleteFunc(newGenerator().samples(typ, 30), func(v any) bool { return v == nil })
	switch {
	case typ.Equal(types.String):
		for s := range strings.SplitSeq("0|1|-7|+7|007| 7|7 |1.9|-1.9|.|.5|5.|-|128|32768|2147483648|9223372036854775808|1e3|1E-2|999.995|-0.005|1,5|1_0|0x10|0x1p3|1f|2d|"+
			"NaN|nan|Infinity|-Infinity|inf|true|T|No|yes |2024-01-31|2024-1-5|2024-02-30|2024-01|2024-13-01|20240131|2024-01-31 10:20:30|2024-01-31T10:20:30|"+
			"2024-01-31 10:20|2024-01-31 10:20:30.123456789|2024-02-31 1:2:3.5|1969-12-31 23:59:59.9995|2024-01-31 24:00:00|2024-01-31 10:20:30Z|"+
			"10:20|10:20:30|10:20:30.1235|10:20:30+01:00|25:61:61|äöüß€", "|") {
			values = append(values, s)
		}
	case typ.Kind == types.Float, typ.Kind == types.Double:
		for _, f := range []float64{0.1, -1.5, 2.5, 127.9, 300, 999.995, 1e7, 1e-3, 9e-4, 3e9, -1e19} {
			if typ.Kind == types.Float {
				values = append(values, floatValue(float32(f)))
			} else {
				values = append(values, doubleValue(f))
			}
		}
	case typ.Kind >= types.TinyInt && typ.Kind <= types.Decimal:
		values = append(values, "2", "-125", "99")
	case typ.Kind == types.Timestamp, typ.Kind == types.TimestampLTZ:
		tick := int64(math.Pow10(9 - typ.Precision))
		values = append(values, scaled(1706696430123456789/tick, tick), scaled(-86400987654321/tick, tick), scaled(-1, tick))
	}
	return values
}

func TestCastsAgreeWithJava(t *testing.T) {
	t.Parallel()
	warehouse := t.TempDir()
	for _, fromSQL := range castTypes {
		t.Run(fromSQL, func(t *testing.T) {
			from := parsedType(t, fromSQL)
			values, compared := castSamples(from), 0
			for _, toSQL := range castTypes {
				if fromSQL != toSQL {
					compared += compareCast(t, warehouse, from, parsedType(t, toSQL), values)
				}
			}
			if compared == 0 {
				t.Error("no value was compared")
			}
		})
	}
}

func parsedType(t *testing.T, sql string) types.Type {
	fields, err := types.ParseFields("c " + sql)
	check(t, err)
	fields, _ = types.Number(fields, 0)
	return fields[0].Type
}

func compareCast(t *testing.T, warehouse string, from, to types.Type, values []any) (compared int) {
	var answer struct {
		Allowed, Implicit bool
		Results           [][]any
	}
	args := map[string]any{"from": from, "to": to, "values": values}
	check(t, java.call(t.Context(), "cast", Table{Warehouse: warehouse, Name: "no.table"}, args, &answer))
	convert, err := cast.New(from, to)
	if answer.Allowed != (err == nil) || answer.Allowed && answer.Implicit == cast.Explicit(from, to) {
		t.Errorf("%s to %s: Java has allowed=%v implicit=%v, and Tarn %v", from, to, answer.Allowed, answer.Implicit, err)
		return 0
	}
	for i, want := range answer.Results {
		b := array.NewBuilder(memory.DefaultAllocator, from.Arrow())
		appendValue(b, values[i])
		result, err := convert.Apply(b.NewArray())
		var got []any
		if err == nil {
			got = []any{valueAt(result, 0)}
		}
		if compared++; spell(got) != spell(want) && !knownToDiffer(from, to, values[i], got, want) {
			t.Errorf("%s %.60q to %s: got %.80s (%v), and Java %.80s", from, values[i], to, spell(got), err, spell(want))
		}
	}
	return compared
}

// knownToDiffer holds the exceptions that docs/compatibility.md#casts lists.
func knownToDiffer(from, to types.Type, value any, got, want []any) bool {
	if want == nil || want[0] == nil {
		return false
	}
	theirs, _ := want[0].(string)
	switch {
	case got == nil && from.IsBytes() && to.IsText():
		raw, _ := hex.DecodeString(value.(string))
		return !utf8.Valid(raw)
	case got == nil && (to.Kind == types.Timestamp || to.Kind == types.TimestampLTZ):
		ticks := integer(theirs, 10)
		return !ticks.Div(ticks, integer(scaled(1, nanosPerTick(to.Arrow())), 10)).IsInt64()
	}
	return false
}
