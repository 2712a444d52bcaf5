package interop

import (
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"unicode/utf8"

	"github.com/tarnlake/tarn/internal/paimon/types"
)

func partitioned(sql string, legacy bool) Table {
	return Table{
		Columns:     "id INT, p " + sql,
		PartitionBy: []string{"p"},
		Options:     map[string]string{"partition.legacy-name": strconv.FormatBool(legacy)},
	}
}

func eachNaming(t *testing.T, test func(t *testing.T, legacy bool)) {
	t.Run("legacy names", func(t *testing.T) { test(t, true) })
	t.Run("cast names", func(t *testing.T) { test(t, false) })
}

func numbered(values ...any) (rows []Row) {
	for id, v := range values {
		rows = append(rows, Row{strconv.Itoa(id), v})
	}
	return rows
}

func partitionFaults(typ types.Type) pythonFaults {
	switch {
	case typ.Kind == types.Float, typ.Kind == types.Double, typ.IsBytes():
		return pythonFaults{read: missingFile, write: missingFile}
	case (typ.Kind == types.Timestamp || typ.Kind == types.TimestampLTZ) && typ.Precision > 6:
		return pythonFaults{read: missingFile, write: wrongRows}
	}
	return pythonFaults{}
}

// A reader works out a file's directory from its partition, so reading proves the spelling.
func TestEveryScalarAsPartition(t *testing.T) {
	t.Parallel()
	eachNaming(t, func(t *testing.T, legacy bool) {
		eachType(t, scalarTypes, func(t *testing.T, sql string, typ types.Type) {
			table, values := partitioned(sql, legacy), newGenerator().samples(typ, 0)
			rows := numbered(slices.DeleteFunc(values, func(v any) bool { return v != nil && unspellable(typ, v.(string)) })...)
			switch {
			case typ.IsBytes() && legacy:
				// Java names the directory after the address of the byte array, and cannot find it again.
				byJava := expectRefused(t, table, rows)
				expectFault(t, "Java reading its own table", compare(t.Context(), java, byJava, Query{}, rows), missingFile)
			case typ.Kind == types.TimestampLTZ && !legacy:
				// The directory depends on the time zone of the JVM that wrote it.
				expectRefused(t, table, rows)
			default:
				sharePartitions(t, table, typ, rows)
			}
		})
	})
}

// sharePartitions takes rows with a partition each, of which the first is NULL.
func sharePartitions(t *testing.T, table Table, typ types.Type, rows []Row) {
	byTarn, byJava := exchange(t, table, []Commit{{Rows: rows}}, rows, partitionFaults(typ))
	expectSamePlacement(t, byTarn, byJava)
	expect(t, byTarn, where("p", "IS NULL"), rows[:1], java)
	for _, row := range rows[1:] {
		q := where("p", "=", row[1])
		expect(t, byTarn, q, []Row{row}, java)
		equal := slices.DeleteFunc(slices.Clone(rows[1:]), func(other Row) bool {
			return unsigned(typ, other[1].(string)) != unsigned(typ, row[1].(string))
		})
		expect(t, byJava, q, equal, ours)
	}
}

// expectRefused checks that Tarn neither writes such a table nor reads Java's, which it returns.
func expectRefused(t *testing.T, table Table, rows []Row) Table {
	t.Helper()
	byJava := create(t, java, table, Commit{Rows: rows})
	_, writing := tryCreate(t, ours, table, Commit{Rows: rows})
	_, reading := ours.Read(t.Context(), byJava, Query{})
	expectUnsupported(t, "writing", writing)
	expectUnsupported(t, "reading", reading)
	return byJava
}

// Java's versions disagree on the digits of some floats, and Java loses bytes that are not UTF-8.
var unspellableValues = map[string][]string{
	"FLOAT":  {floatValue(-math.MaxFloat32), floatValue(math.SmallestNonzeroFloat32), floatValue(math.MaxFloat32)},
	"DOUBLE": {doubleValue(-math.MaxFloat64), doubleValue(math.SmallestNonzeroFloat64), doubleValue(math.MaxFloat64)},
	"BYTES":  {"80ff"},
}

func unspellable(typ types.Type, value string) bool {
	return typ.IsBytes() && !utf8.Valid(hexBytes(value)) || slices.Contains(unspellableValues[typ.String()], value)
}

func TestUnspellablePartitions(t *testing.T) {
	t.Parallel()
	for sql, values := range unspellableValues {
		for _, v := range values {
			t.Run(sql+" "+v, func(t *testing.T) { expectRefused(t, partitioned(sql, false), numbered(v)) })
		}
	}
}

// Other implementations have spelled these directories differently from Java, and lost the files.
func TestDateAndTimeDirectories(t *testing.T) {
	t.Parallel()
	const tenOClock = 1_704_103_200_000 // on 2024-01-01, in milliseconds
	values := map[string]Row{"DATE": {"19723"}, "TIMESTAMP(3)": {scaled(tenOClock, 1e6), scaled(tenOClock+100, 1e6)}}
	directories := map[bool]map[string][]string{
		true:  {"DATE": {"p=19723"}, "TIMESTAMP(3)": {"p=2024-01-01T10%3A00", "p=2024-01-01T10%3A00%3A00.100"}},
		false: {"DATE": {"p=2024-01-01"}, "TIMESTAMP(3)": {"p=2024-01-01 10%3A00%3A00.000", "p=2024-01-01 10%3A00%3A00.100"}},
	}
	eachNaming(t, func(t *testing.T, legacy bool) {
		eachType(t, []string{"DATE", "TIMESTAMP(3)"}, func(t *testing.T, sql string, typ types.Type) {
			rows := numbered(values[sql]...)
			byTarn, byJava := exchange(t, partitioned(sql, legacy), []Commit{{Rows: rows}}, rows, pythonFaults{})
			for _, table := range []Table{byTarn, byJava} {
				got := mapped(planned(t, table, Query{}), func(f File) string { return filepath.Base(filepath.Dir(filepath.Dir(f.Path))) })
				slices.Sort(got)
				if want := directories[legacy][sql]; !slices.Equal(got, want) {
					t.Errorf("%s has directories %q, want %q", table.Name, got, want)
				}
			}
		})
	})
}
