package tarn_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/paimon/cast"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/shareddata"
	"github.com/tarnlake/tarn/internal/text"
	"github.com/tarnlake/tarn/store"
)

// refusals lists the published tables that must be refused, under what the error must name. Every
// other table must be read.
var refusals = map[string]string{
	".orc":                 "orc.v02_pk_changelog",
	"blob":                 "dataevolution.*blob*",
	"manifest.format":      "orcmanifest.* orc.decimal_timestamp_binary orc.mixed_orc_parquet orc.pk_dv_tag_retained orc.v09_pk_deletion_vectors",
	"scan.fallback-branch": "*.fallback_*",
}

func refusalOf(table string) string {
	for feature, patterns := range refusals {
		if slices.ContainsFunc(strings.Fields(patterns), func(pattern string) bool { return must(filepath.Match(pattern, table)) }) {
			return feature
		}
	}
	return ""
}

type publishedVersion struct {
	Columns []string
	Rows    [][]any
	Count   *int `json:"row_count"` // instead of Rows, where they are many
}

func TestTablesOfOtherWritersAreReadOrRefusedByName(t *testing.T) {
	cat := must(tarn.Open(t.Context(), store.Disk(shareddata.Path(t, "paimon/warehouse")), nil))
	paths := must(filepath.Glob(filepath.Join(shareddata.Path(t, "paimon/expected"), "*.json")))
	wantEqual(t, "published tables", len(paths), 48)
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".json")
		t.Run(name, func(t *testing.T) {
			var expected struct {
				Columns   []string
				Zone      string `json:"time_zone"`
				Latest    int64  `json:"latest_snapshot"`
				Snapshots map[int64]publishedVersion
				Older     map[int64]publishedVersion `json:"old_schema_snapshots"`
			}
			decoder := json.NewDecoder(bytes.NewReader(must(os.ReadFile(path))))
			decoder.UseNumber()
			check(decoder.Decode(&expected))
			table := must(cat.Table(t.Context(), name))
			defer func(zone *time.Location) { cast.Zone = zone }(cast.Zone)
			cast.Zone = must(time.LoadLocation(expected.Zone))

			if feature := refusalOf(name); feature != "" {
				scan, err := table.Scan(t.Context(), nil)
				if err == nil {
					_, err = rowsOf(t.Context(), scan)
				}
				wantError(t, err, tarn.ErrUnsupported, feature)
				return
			}
			versions := expected.Snapshots
			versions[0] = versions[expected.Latest] // the present, which is read by the latest schema
			delete(versions, expected.Latest)
			maps.Copy(versions, expected.Older)
			for id, version := range versions {
				if version.Columns == nil {
					version.Columns = expected.Columns
				}
				checkPublished(t, table, id, version)
			}
		})
	}
}

func checkPublished(t *testing.T, table *tarn.Table, snapshot int64, version publishedVersion) {
	opts := &tarn.ScanOptions{Snapshot: snapshot, Columns: version.Columns}
	scan, err := table.Scan(t.Context(), opts)
	if err != nil {
		t.Fatal(err)
	}
	if version.Count != nil && version.Rows == nil {
		wantEqual(t, "rows", len(must(rowsOf(t.Context(), scan))), *version.Count)
		return
	}
	columns := typesOf(scan.Columns())
	cells := make([][]string, len(version.Rows))
	for i, row := range version.Rows {
		for c, value := range row {
			cells[i] = append(cells[i], publishedCell(value, columns[c]))
		}
	}
	rowsWhere := func(keep func([]string) bool) (rows []string) {
		for _, row := range cells {
			if keep(row) {
				rows = append(rows, strings.Join(row, " "))
			}
		}
		return rows
	}
	if wantRows(t, scan, rowsWhere(func([]string) bool { return true })...); t.Failed() {
		return
	}

	// Looking each value up puts the other writer's statistics and buckets to use.
	for c, name := range version.Columns {
		var seen []string
		for _, row := range cells[:min(len(cells), 20)] {
			if !columns[c].Scalar() || slices.Contains(seen, row[c]) {
				continue
			}
			seen = append(seen, row[c])
			if opts.Filter = tarn.Eq(name, row[c]); row[c] == "NULL" {
				opts.Filter = isNull(name)
			}
			wantRows(t, must(table.Scan(t.Context(), opts)), rowsWhere(func(other []string) bool { return other[c] == row[c] })...)
		}
	}
}

// publishedCell spells a JSON value as cell does.
func publishedCell(value any, t types.Type) string {
	var parts []string
	switch {
	case value == nil:
		return "NULL"
	case t.IsBytes():
		return string(text.AppendBytes(nil, must(base64.StdEncoding.DecodeString(value.(string)))))
	case t.Scalar():
		return string(text.Append(nil, t, must(text.Parse(t, fmt.Append(nil, value)))))
	case t.Kind == types.Row:
		for i, f := range t.Fields {
			if pair, ok := value.([]any); ok {
				parts = append(parts, publishedCell(pair[i], f.Type))
			} else {
				parts = append(parts, publishedCell(value.(map[string]any)[f.Name], f.Type))
			}
		}
	default:
		for _, element := range value.([]any) {
			parts = append(parts, publishedCell(element, elementOf(t)))
		}
	}
	return "[" + strings.Join(parts, ",") + "]"
}
