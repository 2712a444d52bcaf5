package spark_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

// Spark has Parquet readers of its own in both connectors, which the other peers do not exercise.
const (
	tarnColumns = `part INT, id BIGINT, flag BOOLEAN, tiny TINYINT, turning INT, share FLOAT, score DOUBLE,
		small DECIMAL(9,2), medium DECIMAL(18,2), large DECIMAL(30,2), word STRING, day DATE, seen TIMESTAMP_LTZ(6),
		wall TIMESTAMP(6), list ARRAY<BIGINT>, pairs MAP<STRING,INT>, point ROW<x INT, y STRING>`
	flatColumns = "part, id, flag, tiny, turning, share, score, small, medium, large, word, day, seen, wall"
)

var sparkColumns = strings.NewReplacer("TIMESTAMP_LTZ(6)", "TIMESTAMP", "TIMESTAMP(6)", "TIMESTAMP_NTZ", "ROW<", "STRUCT<").Replace(tarnColumns)

// typedRow returns a line of JSON. Over the pages of a file its columns take each of Tarn's encodings:
// most rows are in one partition, some columns ascend, and some outgrow their dictionary.
func typedRow(rng *rand.Rand, id int) string {
	at := time.Date(1969, 12, 31, 23, 0, 0, 0, time.UTC).Add(time.Duration(id) * 1_000_003 * time.Microsecond)
	row := map[string]any{
		"part": min(id%40, 4), "id": id, "turning": 7, "word": "é", "small": json.Number(fmt.Sprint(id, ".25")),
		"medium": json.Number(fmt.Sprint(-1-id, "000000000.01")), "day": at.AddDate(0, 0, id).Format(time.DateOnly),
		"seen": at.Format(time.RFC3339Nano), "wall": at.Format("2006-01-02T15:04:05.000000"), "list": []int{id, id + 1},
	}
	if id > 4000 {
		row["turning"], row["word"] = rng.Int32(), fmt.Sprintf("%x", rng.Uint64())
	}
	if rng.IntN(5) > 0 {
		maps.Copy(row, map[string]any{
			"flag": rng.IntN(2) == 0, "tiny": rng.IntN(256) - 128, "share": float64(rng.IntN(64)) / 8, "score": rng.NormFloat64(),
			"large": json.Number(fmt.Sprint(rng.Int64(), "123.45")), "pairs": map[string]int{"k": id}, "point": map[string]any{"x": -id},
		})
	}
	return string(must(json.Marshal(row)))
}

// testTypes takes as the right answer what Spark reads from the JSON that Tarn loads.
func testTypes(t *testing.T, sh shell, spark *cluster) {
	rng := rand.New(rand.NewPCG(1, 2))
	var first, updates []string
	last := map[int]string{}
	for id := range 8000 {
		last[id] = typedRow(rng, id)
		first = append(first, last[id])
		if id%9 == 0 {
			last[id] = typedRow(rng, id)
			updates = append(updates, last[id])
		}
		if id >= 100 && id <= 300 {
			delete(last, id)
		}
	}
	sh.write("updates.jsonl", updates)
	for name, lines := range map[string][]string{"first": first, "last": slices.Collect(maps.Values(last))} {
		sh.write(name+".jsonl", lines)
		spark.sql(t, fmt.Sprintf("CREATE TEMPORARY VIEW %s (%s) USING json OPTIONS (path '%s', mode 'FAILFAST')", name, sparkColumns, sh.path(name+".jsonl")))
	}
	load := func(t *testing.T, table, flags string) {
		sh.run(t, fmt.Sprintf(`tarn load %[1]s first.jsonl --schema '%s' --key part,id --partition-by part --option bucket=1 %s
			tarn load %[1]s updates.jsonl
			tarn delete %[1]s --where 'id BETWEEN 100 AND 300'`, table, tarnColumns, flags))
	}
	read := func(t *testing.T, columns, from string) []string {
		return spark.sql(t, "SELECT to_json(struct("+columns+"), map('timestampFormat', 'y-M-d H:m:s.SSSSSS', 'timestampNTZFormat', 'y-M-d H:m:s.SSSSSS')) FROM "+from)
	}
	const filter = " WHERE part > 2 AND seen > TIMESTAMP '1970-01-01 00:00:00' AND small < 7000 AND score < 0"
	wantLast, wantFiltered, wantFirst := read(t, "*", "last"), read(t, flatColumns, "last"+filter), read(t, flatColumns, "first")

	for _, mode := range []string{"position-deletes", "deletion-vectors", "no-deletes"} {
		t.Run("Iceberg with "+mode, func(t *testing.T) {
			table := "types." + strings.ReplaceAll(mode, "-", "_")
			load(t, table, "--option tarn.iceberg.mode="+mode)
			spark.onBothExecutors(t, func() {
				// Iceberg reads by row if a column is nested, and otherwise by batch.
				wantRows(t, "all rows", read(t, "*", "tarn."+table), wantLast)
				wantRows(t, "a filter", read(t, flatColumns, "tarn."+table+filter), wantFiltered)
				wantRows(t, "snapshot 1", read(t, flatColumns, "tarn."+table+" VERSION AS OF 1"), wantFirst)
			})
		})
	}

	sh.run(t, fmt.Sprintf("tarn load types.first first.jsonl --schema '%s'", tarnColumns))
	t.Run("Paimon with deletion vectors", func(t *testing.T) {
		load(t, "types.vectors", "--iceberg --option parquet.writer.version=v1 --option deletion-vectors.enabled=true")
		wantRows(t, "all rows", read(t, "*", "paimon.types.vectors"), wantLast)
		wantRows(t, "a filter", read(t, flatColumns, "paimon.types.vectors"+filter), wantFiltered)

		spark.sql(t, "INSERT INTO paimon.types.vectors SELECT * FROM first WHERE id % 9 = 0 OR id BETWEEN 100 AND 300")
		wantRows(t, "the view of Spark's files", read(t, flatColumns, "tarn.types.vectors"), wantFirst)
		wantRows(t, "tarn scan", sh.run(t, "tarn scan types.vectors"), sh.run(t, "tarn scan types.first"))
		sh.run(t, "tarn verify types.vectors --deep")
	})

	t.Run("Paimon 0.9 lacks deltas", func(t *testing.T) {
		spark.wantFailure(t, "SELECT id FROM paimon.types.first", "Unsupported encoding: DELTA_BINARY_PACKED")
	})
}
