package iceberg

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/interop"
)

// sample is a type, and values of it as an interop.Row holds them. Filters use the first.
type sample struct {
	sql    string
	values []any
}

const (
	nan32, nan64 = "7fc00000", "7ff8000000000000"
	longText     = "more than sixteen letters, é and 😀"
)

var scalars = []sample{
	{"BOOLEAN", []any{"false", "true"}},
	{"TINYINT", []any{"-1", "-128", "127"}},
	{"SMALLINT", []any{"128", "-32768", "32767"}},
	{"INT", []any{"-129", "-2147483648", "2147483647"}},
	{"BIGINT", []any{"4294967296", "-9223372036854775808", "9223372036854775807"}},
	{"FLOAT", []any{"3fc00000", "bfc00000", nan32, "7f800000"}},                          // 1.5, -1.5, NaN, infinity
	{"DOUBLE", []any{"3ff8000000000000", "8000000000000000", nan64, "fff0000000000000"}}, // 1.5, -0.0, NaN, -infinity
	{"DECIMAL(9,2)", []any{"128", "-999999999", "999999999"}},
	{"DECIMAL(18,4)", []any{"-129", "-999999999999999999", "999999999999999999"}},
	{"DECIMAL(38,10)", []any{"9223372036854775808", "-" + strings.Repeat("9", 38), strings.Repeat("9", 38)}},
	{"CHAR(8)", []any{"abc", "abcdefgh", "é"}},
	{"STRING", []any{longText, longText + "!", "", "a/b=c%d:e #?'\"", "null"}},
	{"BINARY(4)", []any{"61626364", "30303030", "7e7e7e7e"}},
	{"BYTES", []any{strings.Repeat("7a", 20), "41", strings.Repeat("7a", 21)}},
	{"DATE", []any{"19723", "-1", "2932896"}},
	{"TIME(0)", []any{"30600000", "0", "86399000"}},
	{"TIME(3)", []any{"30600250", "0", "86399999"}},
	{"TIMESTAMP(0)", []any{"1704097800000000000", "-1000000000", "253402300799000000000"}},
	{"TIMESTAMP(3)", []any{"1704097800250000000", "-1000000", "1704097800251000000"}},
	{"TIMESTAMP(6)", []any{"1704097800250001000", "-1000", "1704097800250002000"}},
	{"TIMESTAMP_LTZ(3)", []any{"1704097800250000000", "-1000000", "1704097800251000000"}},
	{"TIMESTAMP_LTZ(6)", []any{"1704097800250001000", "-1000", "1704097800250002000"}},
}

var nanoseconds = []sample{
	{"TIMESTAMP(9)", []any{"1704097800250001000", "-1", "1704097800250001001"}},
	{"TIMESTAMP_LTZ(9)", []any{"1704097800250001000", "-1", "1704097800250001001"}},
}

func list(values ...any) []any { return append([]any{}, values...) }

const listOfRows = "ARRAY<ROW<at TIME(3), tags MAP<STRING,ROW<n SMALLINT>>>>"

var nested = []sample{
	{"ARRAY<INT>", list(list("1", nil, "3"), list())},
	{"ARRAY<ARRAY<DECIMAL(38,10)>>", list(list(list("-1"), nil, list()))},
	{"ARRAY<TIMESTAMP(3)>", list(list("1704097800250000000", nil))},
	{"MAP<STRING,BIGINT>", list(list(list("a", "1"), list("b", nil)), list())},
	{"MAP<INT,ARRAY<BYTES>>", list(list(list("1", list("00ff", ""))))},
	{"MULTISET<STRING>", list(list(list("a", "2"), list("b", "1")))},
	{"VECTOR<FLOAT NOT NULL,2>", list(list("3fc00000", nan32))},
	{"ROW<a BOOLEAN, b DOUBLE NOT NULL, c ROW<d DATE, e STRING>>", list(list("true", nan64, list("1", "x")), list(nil, nan64, nil))},
	{listOfRows, list(list(list("1", list(list("k", list("-5")))), nil))},
}

// numbered returns a row for NULL and for each value, after its id.
func (s sample) numbered() (rows []interop.Row) {
	for id, v := range append([]any{nil}, s.values...) {
		rows = append(rows, interop.Row{strconv.Itoa(id), v})
	}
	return rows
}

// eachSample runs a subtest for each type, in the default mode unless the type needs format 3.
func eachSample(t *testing.T, samples []sample, test func(t *testing.T, s sample, mode string)) {
	for _, s := range slices.Concat(samples, nanoseconds) {
		t.Run(s.sql, func(t *testing.T) {
			t.Parallel()
			if strings.HasSuffix(s.sql, "(9)") {
				test(t, s, deletionVectors)
			} else {
				test(t, s, positionDeletes)
			}
		})
	}
}

// knownFaults is keyed by a type, and then by what is asked of it.
var knownFaults = map[string]map[string]faults{
	"TINYINT":  {"filter": narrowFaults},
	"SMALLINT": {"filter": narrowFaults},
	listOfRows: {"read": {"pyiceberg": wrongRows}}, // it takes a NULL one for an empty one
	"TIMESTAMP(9)": {
		"filter":           {"pyiceberg": noNanoLiteral},
		"read partition":   {"pyiceberg": noNanoAvro, "java-iceberg": noNanoConstant},
		"filter partition": {"pyiceberg": noNanoLiteral, "java-iceberg": noNanoConstant},
	},
	"TIMESTAMP_LTZ(9)": {
		"read":             {"duckdb": noNanoZone},
		"filter":           {"duckdb": noNanoZone, "pyiceberg": noNanoLiteral},
		"read partition":   {"duckdb": noNanoZone, "pyiceberg": noNanoAvro, "java-iceberg": noNanoConstant},
		"filter partition": {"duckdb": noNanoZone, "pyiceberg": noNanoLiteral, "java-iceberg": noNanoConstant},
	},
}

var narrowFaults = faults{"iceberg-go": "but should have been int32"}

const (
	noNanoZone     = "Unrecognized primitive type: timestamptz_ns"
	noNanoLiteral  = "Cannot convert TimestampLiteral"
	noNanoAvro     = "'logicalType': 'timestamp-nanos'"
	noNanoConstant = "Long cannot be cast to class java.time.OffsetDateTime"
)

// A bound in the wrong unit or byte order loses the row that a filter asks for.
func TestEveryType(t *testing.T) {
	t.Parallel()
	eachSample(t, slices.Concat(scalars, nested), func(t *testing.T, s sample, mode string) {
		x := create(t, mode, interop.Table{Columns: "id INT, v " + s.sql}, "")
		x.commit(ours, interop.Commit{Rows: s.numbered()})
		x.agree(interop.View{}, knownFaults[s.sql]["read"])
		if _, scalar := s.values[0].(string); scalar {
			x.agree(interop.View{Where: where("v", "=", s.values[0])}, knownFaults[s.sql]["filter"])
		}
	})
}

func TestEveryScalarAsPartition(t *testing.T) {
	t.Parallel()
	eachSample(t, scalars, func(t *testing.T, s sample, mode string) {
		// Only the legacy names are free of a time zone, and only the others can spell bytes.
		options := fmt.Sprintf("partition.legacy-name=%t", strings.HasPrefix(s.sql, "TIMESTAMP"))
		x := create(t, mode, interop.Table{Columns: "id INT, v " + s.sql, PartitionBy: []string{"v"}}, options)
		x.commit(ours, interop.Commit{Rows: s.numbered()})
		x.agree(interop.View{}, knownFaults[s.sql]["read partition"])
		x.agree(interop.View{Where: where("v", "=", s.values[0])}, knownFaults[s.sql]["filter partition"])
	})
}

func TestEveryTypeInJavasKeyedTable(t *testing.T) {
	t.Parallel()
	columns, rows := "id INT NOT NULL", []interop.Row{{"0"}, {"1"}}
	for i, s := range slices.Concat(scalars, nested) {
		columns += fmt.Sprintf(", c%d %s", i, s.sql)
		rows[0], rows[1] = append(rows[0], s.values[0]), append(rows[1], s.values[len(s.values)-1])
	}
	x := createBy(t, javaPaimon, interop.Table{Columns: columns, Key: []string{"id"}}, "bucket=1")
	x.commit(javaPaimon, interop.Commit{Rows: rows})
	x.commit(javaPaimon, interop.Commit{Rows: rows[1:]})
	x.must(x.PublishIceberg(t.Context()))
	x.agree(interop.View{}, fieldZeroFaults)
}

func TestChangedTypes(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ from, to, old, added string }{
		{"TINYINT", "BIGINT", "-5", "4294967296"},
		{"INT", "STRING", "5", "x"},
		{"FLOAT", "DOUBLE", "3fc00000", "4004000000000000"},
		{"DECIMAL(9,2)", "DECIMAL(20,2)", "-150", "99999999999999999999"},
		{"DECIMAL(9,2)", "DECIMAL(12,4)", "150", "1"},
		{"TIMESTAMP(3)", "TIMESTAMP(6)", "1704097800250000000", "1000"},
	} {
		t.Run(c.from+" to "+c.to, func(t *testing.T) {
			t.Parallel()
			x := create(t, positionDeletes, interop.Table{Columns: "id INT, v " + c.from}, "")
			x.write("1 " + c.old)
			x.alter(tarn.SetType("v", c.to))
			x.write("2 " + c.added)
			x.agree(interop.View{}, nil)
			cast := x.scan(interop.View{Where: where("id", "=", "1")}).Rows[0][1].(string)
			x.holdsDespite(knownFaults[c.from]["filter"], where("v", "=", cast), "1 "+cast)
		})
	}
}

// PyIceberg converts the whole schema of a file, whatever it reads of it.
func TestDroppedColumnOfAForeignType(t *testing.T) {
	t.Parallel()
	x := createBy(t, ours, interop.Table{Columns: "id INT, at TIME(3), ns TIMESTAMP(9)"}, "")
	x.write("1 30600250 1704097800250001001")
	x.alter(tarn.DropColumn("at"), tarn.DropColumn("ns"), tarn.SetOption(modeOption, positionDeletes))
	x.holds(nil, "1")
}

func TestNestedSchemaChanges(t *testing.T) {
	t.Parallel()
	x := create(t, positionDeletes, interop.Table{Columns: "id INT, r ROW<a INT, b STRING>, l ARRAY<ROW<c INT>>"}, "")
	x.commit(ours, interop.Commit{Rows: []interop.Row{{"1", list("2", "x"), list(list("3"))}}})
	x.alter(tarn.RenameColumn("r.a", "z"), tarn.DropColumn("r.b"), tarn.AddMember("r", tarn.Column{Name: "b", Type: "STRING"}),
		tarn.SetType("l.element.c", "BIGINT"), tarn.AddMember("l.element", tarn.Column{Name: "d", Type: "DATE"}))
	x.commit(ours, interop.Commit{Rows: []interop.Row{{"2", list("4", "y"), list(list("5", "6"))}}})
	x.agree(interop.View{}, nil)
}

func TestOddColumnNames(t *testing.T) {
	t.Parallel()
	x := create(t, positionDeletes, interop.Table{
		Columns: "id INT, `1st región` STRING, `a b` INT, pos INT, file_path STRING", Key: []string{"id", "1st región"}, PartitionBy: []string{"1st región"},
	}, "bucket=1")
	x.write("1 eu 2 3 a, 2 eu 4 5 b")
	x.write("2 eu 6 7 c")
	x.holds(nil, "1 eu 2 3 a, 2 eu 6 7 c")
}
