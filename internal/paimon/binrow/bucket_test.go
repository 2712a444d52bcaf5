package binrow

import (
	"errors"
	"math"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

func mustBucketer(t testing.TB, fields []types.Field, function string) *Bucketer {
	t.Helper()
	b, err := NewBucketer(fields, function)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func TestHashVectors(t *testing.T) {
	one := func(sql string, v types.Value) []byte { return Encode(fieldsOf(t, sql), []types.Value{v}) }
	for want, row := range map[int32][]byte{
		1465514398:  one("INT", types.IntValue(1)),
		1133687267:  one("INT", types.IntValue(-1)),
		943281246:   one("STRING", text("a")),
		-843760178:  one("STRING", text("abcdefgh")),
		-1670924195: Empty,
	} {
		if got := hashRow(row); got != want {
			t.Errorf("%x hashes to %d, want %d", row, got, want)
		}
	}
}

func TestBucket(t *testing.T) {
	const all = math.MaxInt32 // shows the hash itself
	wide, err := decimal128.FromString("-18446744073709551617.00", 38, 2)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		function    string
		sql         []string
		values      []types.Value
		total, want int32
	}{
		{"default", []string{"STRING"}, []types.Value{text("abcdefgh")}, 10, 8},
		{"mod", []string{"INT"}, []types.Value{types.IntValue(-7)}, 5, 3},
		{"MOD", []string{"BIGINT"}, []types.Value{types.IntValue(math.MinInt64)}, 10, 2},
		{"hive", []string{"INT", "STRING", "BOOLEAN"}, []types.Value{types.IntValue(2), {}, types.IntValue(1)}, all, 2*31*31 + 1},
		{"hive", []string{"STRING"}, []types.Value{text("hello")}, all, 99162322},
		{"hive", []string{"BYTES"}, []types.Value{text("\x01\xff")}, all, 30},
		{"hive", []string{"TINYINT"}, []types.Value{types.IntValue(-2)}, 10, 6},
		{"hive", []string{"BIGINT"}, []types.Value{types.IntValue(3<<32 | 1)}, all, 2},
		{"hive", []string{"FLOAT"}, []types.Value{types.FloatValue(math.Copysign(0, -1))}, all, 0},
		{"hive", []string{"FLOAT"}, []types.Value{types.FloatValue(1)}, all, 0x3f800000},
		{"hive", []string{"DOUBLE"}, []types.Value{types.FloatValue(math.NaN())}, all, 0x7ff80000},
		{"hive", []string{"DECIMAL(9, 4)"}, []types.Value{decimal(123400)}, all, 31*1234 + 2},
		{"hive", []string{"DECIMAL(9, 1)"}, []types.Value{decimal(1000)}, all, 31 * 100},
		{"hive", []string{"DECIMAL(9, 4)"}, []types.Value{decimal(0)}, all, 0},
		{"hive", []string{"DECIMAL(38, 2)"}, []types.Value{types.DecimalValue(wide)}, all, -31 * (31*31 + 1) & all},
	} {
		if got := mustBucketer(t, fieldsOf(t, c.sql...), c.function).Bucket(c.values, c.total); got != c.want {
			t.Errorf("%s of %v %v is %d, want %d", c.function, c.sql, c.values, got, c.want)
		}
	}
}

func TestNewBucketerRefusals(t *testing.T) {
	for _, c := range []struct {
		function, sql string
		kind          error
	}{
		{"mod", "STRING", errs.Invalid},
		{"hive", "TIMESTAMP", errs.Unsupported},
		{"default", "ARRAY<INT>", errs.Unsupported},
		{"crc", "INT", errs.Unsupported},
	} {
		if _, err := NewBucketer(fieldsOf(t, c.sql), c.function); !errors.Is(err, c.kind) {
			t.Errorf("%s of %s fails with %v, want %v", c.function, c.sql, err, c.kind)
		}
	}
}
