package interop

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// avroColumns returns a column of each type that Java can store in Avro, which has no nanoseconds.
func avroColumns(t *testing.T) (string, []types.Field) {
	var columns []string
	for i, sql := range slices.Concat(scalarTypes, nestedTypes, []string{
		"MAP<STRING,STRING>", "MAP<DATE,MAP<BIGINT,TINYINT NOT NULL>>", "VECTOR<DOUBLE NOT NULL,2>", "ARRAY<BOOLEAN>",
		"ROW<a ARRAY<INT> NOT NULL, b ROW<c DECIMAL(5,2) NOT NULL> NOT NULL>",
	}) {
		if !slices.Contains(nanosecondTypes, sql) {
			columns = append(columns, fmt.Sprintf("c%d %s", i, sql))
		}
	}
	sql := strings.Join(columns, ", ")
	fields, err := types.ParseFields(sql)
	check(t, err)
	return sql, fields
}

func expectFormats(t *testing.T, table Table, want ...string) {
	t.Helper()
	got := mapped(planned(t, table, Query{}), func(f File) string { return filepath.Ext(f.Path) })
	if slices.Sort(got); !slices.Equal(slices.Compact(got), want) {
		t.Errorf("the table has files of %q, want %q", got, want)
	}
}

func TestEveryTypeInAvro(t *testing.T) {
	t.Parallel()
	const count = 150
	columns, fields := avroColumns(t)
	g := newGenerator()
	samples := mapped(fields, func(f types.Field) []any { return g.samples(f.Type, count) })
	var rows []Row
	var commits [2]Commit
	for i := range count {
		rows = append(rows, layoutRow(i, mapped(samples, func(values []any) any { return values[i] })...))
		commits[i/2%2].Rows = append(commits[i/2%2].Rows, rows[i])
	}
	for name, definition := range layouts(columns) {
		t.Run(name, func(t *testing.T) {
			definition.Options["file.format"] = "avro"
			table := create(t, java, definition, commits[:]...)
			expectFormats(t, table, ".avro")
			expect(t, table, Query{}, rows, ours) // Java reads Avro's maps into hash order
			expect(t, table, where("id", ">=", "140"), rows[140:], ours)
			// Every other column is skipped.
			last := len(fields) - 1
			q := Query{Columns: []string{fields[last].Name, "id"}}
			expect(t, table, q, mapped(rows, func(r Row) Row { return Row{r[2+last], r[0]} }), ours)
			_, err := opened(t, table).Verify(t.Context(), &tarn.VerifyOptions{Deep: true})
			check(t, err)
		})
	}
}

func TestAvroCodecs(t *testing.T) {
	t.Parallel()
	var rows []Row
	for id := range 1500 {
		rows = append(rows, layoutRow(2*id, "1", strings.Repeat("text ", id%40)+strconv.Itoa(id)))
	}
	for _, codec := range []string{"null", "deflate", "snappy", "bzip2", "zstandard"} { // xz needs a library that the peer lacks
		t.Run(codec, func(t *testing.T) {
			table := create(t, java, withOptions("append", "file.format=avro file.compression="+codec), Commit{Rows: rows})
			data, err := os.ReadFile(planned(t, table, Query{})[0].Path)
			if check(t, err); !bytes.Contains(data, []byte(codec)) {
				t.Errorf("the file does not name the codec")
			}
			expect(t, table, Query{}, rows, ours)
		})
	}
}

func TestKeyedAvroTables(t *testing.T) {
	t.Parallel()
	for _, settings := range []string{
		"file.format=avro",
		"file.format=avro data-file.thin-mode=true file.suffix.include.compression=true",
		"file.format=avro deletion-vectors.enabled=true compaction.max-size-amplification-percent=10000 compaction.size-ratio=0",
		"file.format.per.level=0:avro",
	} {
		t.Run(settings, func(t *testing.T) {
			table := create(t, java, withOptions("keyed", settings))
			g, want := newGenerator(), model{}
			for turn := range 4 {
				c := g.changes(turn, []int8{insertion, updateAfter, deletion})
				check(t, java.Write(t.Context(), table, c))
				if want.apply(c); turn == 1 {
					check(t, java.Compact(t.Context(), table, true))
				}
				expect(t, table, Query{}, want.rows(), ours)
			}
			current := slices.DeleteFunc(want.rows(), func(row Row) bool { return row[2] != "1" })
			expect(t, table, where("turn", "=", "1"), current, java, ours)
			vectors, err := filepath.Glob(filepath.Join(table.Warehouse, "*/*/index/*"))
			if check(t, err); strings.Contains(settings, "deletion-vectors") != (len(vectors) > 0) {
				t.Errorf("the table has %d files of deletion vectors", len(vectors))
			}
			expectUnsupported(t, "writing", ours.Write(t.Context(), table, Commit{Rows: current}))
		})
	}
}

// A table leaves Avro by a change of option, after which Tarn can write to it.
func TestAvroFilesOfOlderSchemasAmongParquet(t *testing.T) {
	t.Parallel()
	for name, definition := range layouts("a STRING, b STRING, n INT") {
		t.Run(name, func(t *testing.T) {
			definition.Options["file.format"] = "avro"
			original := []Row{layoutRow(1, "p", "q", "7"), layoutRow(2, "r", "s", nil)}
			table := create(t, java, definition, Commit{Rows: original})
			check(t, java.Alter(t.Context(), table, Change{Op: "rename-column", Name: "a", To: "c"}, Change{Op: "drop-column", Name: "b"}))
			check(t, java.Alter(t.Context(), table, Change{Op: "add-column", Name: "b", Type: "STRING"}, Change{Op: "set-type", Name: "n", Type: "BIGINT"}))
			want := []Row{layoutRow(1, "p", "7", nil), layoutRow(2, "r", nil, nil), layoutRow(3, "t", "8", "u"), layoutRow(5, "v", "9", "w")}
			check(t, java.Write(t.Context(), table, Commit{Rows: want[2:3]}))
			check(t, java.Alter(t.Context(), table, Change{Op: "set", Name: "file.format", To: "parquet"}))
			check(t, ours.Write(t.Context(), table, Commit{Rows: want[3:]}))
			expectFormats(t, table, ".avro", ".parquet")
			expect(t, table, Query{}, want, java, ours)
			expect(t, table, where("b", "IS NULL"), want[:2], java, ours)
			expect(t, table, Query{Snapshot: 1}, original, java, ours)

			compactByTarn(t, table, tarn.CompactOptions{Full: true})
			expect(t, table, Query{}, want, java, ours)
			_, err := opened(t, table).Rollback(t.Context(), &tarn.RollbackOptions{Snapshot: 2})
			check(t, err)
			expireByTarn(t, table, 1)
			expectFormats(t, table, ".avro")
			expect(t, table, Query{}, want[:3], java, ours)
			expectTidy(t, table)
		})
	}
}

// Row ids, column files and deletion vectors all go by a row's position in its Avro file.
func TestChangingRowsOfAvroFiles(t *testing.T) {
	t.Parallel()
	var rows []Row
	for id := range 3000 {
		rows = append(rows, layoutRow(2*id, "1", fmt.Sprintf("%0100d", id)))
	}
	settings := "file.format=avro row-tracking.enabled=true data-evolution.enabled=true deletion-vectors.enabled=true"
	table := create(t, java, withOptions("append", settings), Commit{Rows: rows})
	check(t, java.Alter(t.Context(), table, Change{Op: "set", Name: "file.format", To: "parquet"}))
	_, err := opened(t, table).Update(t.Context(), map[string]any{"turn": 2}, tarn.Where("_row_id = 2500"))
	check(t, err)
	_, err = opened(t, table).Delete(t.Context(), tarn.Where("_row_id >= 1100 AND _row_id < 2400"))
	check(t, err)
	rows[2500][2] = "2"
	rows = slices.Delete(rows, 1100, 2400)
	expectFormats(t, table, ".avro", ".parquet")
	expect(t, table, Query{}, rows, java, ours)
	compactByTarn(t, table, tarn.CompactOptions{Full: true})
	expect(t, table, Query{}, rows, java, ours)
	expectTidy(t, table)
}
