package interop

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/tarnlake/tarn"
)

// withOptions returns a table of layouts with the settings, which are KEY=VALUE between spaces.
func withOptions(layout, settings string) Table {
	table := layouts("turn INT, note STRING")[layout]
	for setting := range strings.FieldsSeq(settings) {
		key, value, _ := strings.Cut(setting, "=")
		table.Options[key] = value
	}
	return table
}

// Java and Tarn share a keyed table under options that Tarn honours or calls harmless.
func TestSharedOptions(t *testing.T) {
	t.Parallel()
	for name, settings := range map[string]string{
		"Java expires":           "snapshot.num-retained.min=1 snapshot.num-retained.max=1 manifest.merge-min-count=2",
		"deletes without stats":  "manifest.delete-file-drop-stats=true manifest.merge-min-count=2",
		"numbers from snapshots": "write.sequence-number-init-mode=snapshot write-only=true",
		"ignored deletes":        "ignore-delete=true",
		"other names":            "data-file.path-directory=data data-file.prefix=part- file.suffix.include.compression=true",
		"lz4":                    "file.compression=lz4 manifest.compression=snappy",
		"no compression":         "file.compression=none manifest.compression=null",
		"gzip":                   "file.compression=gzip manifest.compression=deflate",
		"Parquet 2 encodings":    "parquet.writer.version=v2 parquet.enable.dictionary=false",
		"few statistics":         "metadata.stats-keep-first-n-columns=1 metadata.stats-dense-store=false",
		"file indexes":           "file-index.bloom-filter.columns=note file-index.bitmap.columns=turn",
		"two levels":             "num-levels=2 num-sorted-run.compaction-trigger=2",
	} {
		t.Run(name, func(t *testing.T) {
			table := create(t, java, withOptions("keyed", settings))
			g, want := newGenerator(), model{}
			for turn, writer := range []Engine{ours, java, ours, ours, java, ours} {
				c := g.changes(turn, []int8{insertion, updateAfter, deletion})
				check(t, writer.Write(t.Context(), table, c))
				if table.Options["ignore-delete"] == "true" {
					c = c.without(deletion)
				}
				want.apply(c)
				if turn == 2 {
					check(t, java.Compact(t.Context(), table, true))
				}
				expect(t, table, Query{}, want.rows(), java, ours)
			}
			survivors := slices.DeleteFunc(want.rows(), func(row Row) bool { return row[2] != "2" })
			expect(t, table, where("turn", "=", "2"), survivors, java, ours)
		})
	}
}

func (c Commit) without(kind int8) (rest Commit) {
	for i, row := range c.Rows {
		if c.Kinds[i] != kind {
			rest.add(c.Kinds[i], row)
		}
	}
	return rest
}

// What Tarn cannot do to a table of Java's, it refuses, and the table stays as it was.
func TestRefusedOptions(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		layout, settings string
		readable         bool
	}{
		{"keyed", "changelog-producer=full-compaction", true},
		{"append", "file.format=orc", false},
		{"append", "file.format=avro", true},
	} {
		t.Run(test.settings, func(t *testing.T) {
			rows := []Row{layoutRow(1, "1", "a"), layoutRow(2, "1", nil)}
			table := create(t, java, withOptions(test.layout, test.settings), Commit{Rows: rows})
			expectUnsupported(t, "writing", ours.Write(t.Context(), table, Commit{Rows: []Row{layoutRow(3, "2", "b")}}))
			expect(t, table, Query{}, rows, java)
			if test.readable {
				expect(t, table, Query{}, rows, ours)
			} else {
				expectUnsupported(t, "reading", compare(t.Context(), ours, table, Query{}, rows))
			}
		})
	}
}

func expectUnsupported(t *testing.T, action string, err error) {
	t.Helper()
	if !errors.Is(err, tarn.ErrUnsupported) {
		t.Errorf("Tarn %s: %v, want it refused as unsupported", action, err)
	}
}
