package text

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/tarnlake/tarn/internal/paimon/types"
)

func TestParseThenAppend(t *testing.T) {
	// A result that starts with ! is a part of the error.
	for sql, cases := range map[string]map[string]string{
		"BOOLEAN": {"TRUE": "true", "no": "false", "2": "!not a boolean", "": "!not a boolean"},
		"INT":     {"+7": "7", "-2147483648": "-2147483648", "2147483648": "!range", "1e3": "1000", "12.0": "12", "1.5": "!whole", "-": "!not a number", "0x10": "!not a number"},
		"BIGINT": {
			"-9223372036854775808": "-9223372036854775808", "9223372036854775807": "9223372036854775807",
			"9223372036854775808": "!range", "18446744073709551617": "!range", "1e99999999999": "!range", "0e99999999999": "0",
		},
		"FLOAT": {"0.1": "0.1", "16777217": "!rounded", "1e39": "!too large", "3.4028235e38": "3.4028235e+38"},
		"DOUBLE": {
			"-0": "-0.0", ".5": "0.5", "5.": "5.0", "0.10000000000000001": "0.1", "9007199254740993": "!rounded", "5e-324": "5e-324",
			"1e-999": "!too small", "-inf": "-Infinity", "nan": "NaN", ".": "!not a number", "1_0": "!not a number", "0x1p2": "!not a number",
		},
		"DECIMAL(5,2)": {"-.5": "-0.50", "999.990": "999.99", "1e2": "100.00", "1000": "!before the point", "0.001": "!after the point", "-0": "0.00"},
		"CHAR(2)":      {"éé": "éé", "abc": "!longer", "\xff": "!UTF-8"},
		"VARBINARY(2)": {`\x00FF`: `\x00ff`, "ab": `\x6162`, `\x0`: "!hex", "abc": "!longer"},
		"DATE": {
			"2024/2/29": "2024-02-29", "2023-02-29": "!no such day", "2024-13-01": "!no such day", "2024-01-01 00:00": "2024-01-01",
			"2024-01-01 00:01": "!time of day", "-0001-12-31": "-0001-12-31", "+10000-01-01": "+10000-01-01", "24-01-01": "!not a date",
		},
		"TIME(3)": {"12:00 am": "00:00:00", "23:59:59.999": "23:59:59.999", "24:00": "!not a time", "1:00:00.0001": "!digits", "1:00:": "!not a time"},
		"TIMESTAMP(2)": {
			"1969-12-31 23:59:59.99": "1969-12-31T23:59:59.990", "2024-01-01 00:00:00.001": "!digits", "2024-01-01T01:00Z": "2024-01-01T01:00:00",
			"2024-01-01T01:00+01:00": "!time zone", "2024-01-01T23:59:60": "!not a timestamp",
		},
		"TIMESTAMP_LTZ(9)": {
			"2024-01-01 00:00-0530": "2024-01-01T05:30:00Z", "1677-09-21T00:12:43.145224192Z": "1677-09-21T00:12:43.145224192Z",
			"1677-09-21T00:12:43.145224191Z": "!too far", "2262-04-11T23:47:16.854775808Z": "!too far", "2024-01-01 00:00+24": "!not a timestamp",
		},
	} {
		typ, err := types.Parse(sql)
		if err != nil {
			t.Fatal(err)
		}
		for given, want := range cases {
			v, err := Parse(typ, []byte(given))
			if cause, refused := strings.CutPrefix(want, "!"); refused {
				if err == nil || !strings.Contains(err.Error(), cause) {
					t.Errorf("%s %q: got %v, want an error with %q", sql, given, err, cause)
				}
			} else if got := string(Append(nil, typ, v)); err != nil || got != want {
				t.Errorf("%s %q: got %s, %v, want %s", sql, given, got, err, want)
			}
		}
	}
}

func TestEveryFloatReadsBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		for width, f := range map[int]float64{64: math.Float64frombits(random.Uint64()), 32: float64(math.Float32frombits(random.Uint32()))} {
			for _, s := range [][]byte{AppendFloat(nil, f, width), strconv.AppendFloat(nil, f, 'g', 17, 64)} {
				if got, err := ParseFloat(s, width); err != nil || types.FloatOrder(got) != types.FloatOrder(f) {
					t.Fatalf("%s of %d bits: got %v, %v", s, width, got, err)
				}
			}
		}
	}
}

func TestFloatsAgreeWithStrconv(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		digits := strconv.FormatUint(random.Uint64()>>random.IntN(64)|1, 10)
		point := random.IntN(len(digits) + 1)
		s := "0" + digits[:point] + "." + digits[point:]
		want, _ := strconv.ParseFloat(s, 64)
		exact, _ := new(big.Rat).SetString(s)
		equals := func(precision int) bool {
			printed, _ := new(big.Rat).SetString(strconv.FormatFloat(want, 'e', precision, 64))
			return printed.Cmp(exact) == 0
		}
		kept := equals(-1) || equals(len(strings.TrimRight(digits, "0"))-1)
		if got, err := ParseFloat([]byte(s), 64); kept != (err == nil) || kept && got != want {
			t.Fatalf("%s: got %v, %v", s, got, err)
		}
		if n, _ := ScanNumber([]byte(s)); SurvivesDouble([]byte(s), &n) != equals(-1) {
			t.Fatalf("%s: survives is not %v", s, equals(-1))
		}
	}
}

func TestDecimalsAgreeWithBig(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
		v := decimal128.New(int64(random.Uint64())>>(2+random.IntN(100)), random.Uint64()>>random.IntN(64))
		scale := random.IntN(MaxDecimalDigits + 1)
		want := new(big.Rat).SetFrac(v.BigInt(), decimal128.GetScaleMultiplier(scale).BigInt()).FloatString(scale)
		back, err := ParseDecimal([]byte(want), MaxDecimalDigits, scale)
		if got := string(AppendDecimal(nil, v, scale)); got != want || back != v || err != nil {
			t.Fatalf("%s: printed %s, read %v, %v", want, got, back, err)
		}
	}
}

func TestTimestampsAgreeWithTime(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		moment := time.UnixMicro(random.Int64N(3e17) - 6e16).In(time.FixedZone("", (random.IntN(97)-48)*900))
		s := moment.Format(time.RFC3339Nano)
		got, err := parseTimestamp([]byte(s), 6, true)
		printed, printErr := time.Parse(time.RFC3339Nano, string(appendTimestamp(nil, got, 6, true)))
		if err != nil || printErr != nil || got != moment.UnixMicro() || !printed.Equal(moment) {
			t.Fatalf("%s: got %d, %v, and printed %v, %v", s, got, err, printed, printErr)
		}
	}
}

func TestExtremeTimesReadBack(t *testing.T) {
	for _, v := range []int64{math.MinInt64, -1, math.MaxInt64} {
		for _, precision := range []int{3, 6, 9} {
			s := appendTimestamp(nil, v, precision, false)
			if got, err := parseTimestamp(s, precision, false); got != v || err != nil {
				t.Errorf("%s: got %d, %v", s, got, err)
			}
		}
		s := appendDate(nil, int32(v>>32))
		if got, err := parseDate(s); got != int32(v>>32) || err != nil {
			t.Errorf("%s: got %d, %v", s, got, err)
		}
	}
}

func TestCalendarAgreesWithTime(t *testing.T) {
	for _, year := range []int{0, 1, 4, 100, 1900, 1969, 1970, 2000, 2023, 2024, 9999} {
		for month := range 14 {
			for day := range 33 {
				s := fmt.Sprintf("%04d-%02d-%02d", year, month, day)
				want, wantErr := time.Parse(time.DateOnly, s)
				if got, err := parseDate([]byte(s)); (err == nil) != (wantErr == nil) || err == nil && int64(got)*secondsPerDay != want.Unix() {
					t.Fatalf("%s: got %d, %v", s, got, err)
				}
			}
		}
	}
}
