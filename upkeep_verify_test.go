package tarn_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/datafile"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/shareddata"
	"github.com/tarnlake/tarn/store"
)

func TestVerifyNamesEveryLostOrCutFile(t *testing.T) {
	f := overwritten(t, 3)
	f.keepAsTag("t", 1)
	f.expire(2)
	for name := range f.stored() {
		if strings.HasSuffix(name, "EST") { // the hints may be anything
			continue
		}
		damaged := f.clone()
		must(damaged.Verify(f.ctx, nil)) // which must not answer from its cache next time
		damaged.save(name, f.load(name)[:len(f.load(name))-2])
		wantError(t, errorOf(damaged.Verify(f.ctx, nil)), tarn.ErrCorrupt, name)
		if strings.HasPrefix(name, "manifest") || strings.HasPrefix(name, "bucket") {
			damaged.lose(name)
			wantError(t, errorOf(damaged.Verify(f.ctx, nil)), tarn.ErrCorrupt, name)
		}
	}
}

func TestVerifyFindsFalseMetadata(t *testing.T) {
	f := create(t, define("id BIGINT, v STRING", "id", "", "bucket=1"))
	f.commit(`1, "a"`, `5, "b"`)
	f.commit(`2, "m"`, `3, null`, `4, "n"`, `-D 6`)
	fields := []types.Field{{Type: types.Type{Kind: types.BigInt}}, {Type: types.String}}
	key := func(id int64) []byte { return binrow.Encode(fields[:1], []types.Value{types.IntValue(id)}) }
	stats := func(id int64, v string, nulls int64) manifest.Stats {
		return manifest.EncodeStats(fields, []types.Stats{{Max: types.IntValue(id)}, {Max: types.BytesValue([]byte(v)), Nulls: nulls}})
	}
	for mentions, test := range map[string]struct {
		deep bool
		edit func(*manifest.Entry)
	}{
		"4 rows, and its manifest says 5": {false, func(e *manifest.Entry) { e.File.Rows++ }},
		"first key":                       {false, func(e *manifest.Entry) { e.File.MinKey = key(3) }},
		"last key":                        {false, func(e *manifest.Entry) { e.File.MaxKey = key(4) }},
		"belongs in bucket":               {false, func(e *manifest.Entry) { e.TotalBuckets = 64 }},
		`"id" has a value outside`:        {false, func(e *manifest.Entry) { e.File.ValueStats = stats(5, "z", 2) }},
		`"v" has 2 NULLs`:                 {false, func(e *manifest.Entry) { e.File.ValueStats = stats(6, "z", 0) }},
		`"v" has a value outside`:         {true, func(e *manifest.Entry) { e.File.ValueStats = stats(6, "m", 2) }},
		"sequence number 1":               {true, func(e *manifest.Entry) { e.File.MaxSequence = 0 }},
		"1 deletions":                     {true, func(e *manifest.Entry) { e.File.DeleteRows.Value = 0 }},
	} {
		f := f.clone()
		name := f.listed("files", "path", *where("row_count = 4"))[0]
		f.editEntries(2, test.edit)
		err := errorOf(f.Verify(f.ctx, &tarn.VerifyOptions{Deep: test.deep}))
		wantError(t, err, tarn.ErrCorrupt, mentions)
		wantError(t, err, tarn.ErrCorrupt, name)
	}

	miscounted := f.clone()
	miscounted.editSnapshot(2, map[string]any{"totalRecordCount": 7})
	wantError(t, errorOf(miscounted.Verify(f.ctx, nil)), tarn.ErrCorrupt, "snapshot-2: its files have 6 rows")

	overlapping := create(t, keyedText)
	must(overlapping.writer(overwrite, `1, "a"`, `3, "a"`).Commit(f.ctx, nil))
	overlapping.commit(`2, "b"`)
	overlapping.editEntries(2, func(e *manifest.Entry) { e.File.Level = 5 })
	wantError(t, errorOf(overlapping.Verify(f.ctx, nil)), tarn.ErrCorrupt, "overlap on level 5")
}

func TestVerifyFindsKeysOutOfOrder(t *testing.T) {
	f := create(t, define("id BIGINT", "id", "", "bucket=1 data-file.thin-mode=true"))
	f.commit("1", "2", "3", "4")
	fields := must(types.ParseFields("_SEQUENCE_NUMBER BIGINT NOT NULL, _VALUE_KIND TINYINT NOT NULL, id BIGINT NOT NULL"))
	rows := batchOf(types.ArrowSchema(fields), "0, 0, 1", "0, 0, 3", "0, 0, 2", "0, 0, 4")
	var file bytes.Buffer
	w := must(datafile.NewWriter(&file, fields, datafile.WriterOptions{}))
	check(w.Write(column.Batch{Columns: rows.Columns()[:3], Rows: 4}))
	must(w.Close())
	f.save(f.fileOf(1), file.Bytes())
	f.editEntries(1, func(e *manifest.Entry) { e.File.Size = int64(file.Len()) })
	wantError(t, errorOf(f.Verify(f.ctx, nil)), tarn.ErrCorrupt, "the key of row 3 is not above")
}

func TestDeepVerifyFindsAFlippedBit(t *testing.T) {
	f := create(t, define("id BIGINT, v STRING", "id", "", "bucket=1 file.compression=none"))
	f.commit(`1, "a"`, `2, "needle"`, `3, "z"`)
	name := f.fileOf(1)
	f.save(name, bytes.Replace(f.load(name), []byte("needle"), []byte("needld"), 1))
	wantError(t, errorOf(f.Verify(f.ctx, thorough)), tarn.ErrCorrupt, name)
}

// What other writers made is sound, and keeps its rows through compaction, expiry and cleaning.
func TestUpkeepOfPublishedTables(t *testing.T) {
	dir := t.TempDir()
	check(os.CopyFS(dir, os.DirFS(shareddata.Path(t, "paimon/warehouse"))))
	cat, kept := must(tarn.Open(t.Context(), store.Disk(dir), nil)), 0
	for _, path := range must(filepath.Glob(filepath.Join(shareddata.Path(t, "paimon/expected"), "*.json"))) {
		name := strings.TrimSuffix(filepath.Base(path), ".json")
		if refusalOf(name) != "" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			f := fixture{must(cat.Table(t.Context(), name)), t, t.Context(), store.Disk(dir), cat}
			if _, err := f.Verify(f.ctx, thorough); err != nil {
				t.Fatal(err)
			}
			rows := must(rowsOf(f.ctx, must(f.Scan(f.ctx, nil))))
			if _, err := f.Compact(f.ctx, fully); err != nil && !errors.Is(err, tarn.ErrUnsupported) {
				t.Fatal(err)
			}
			// These two end with rows on level 0, which the compaction has made visible.
			switch lifted := must(rowsOf(f.ctx, must(f.Scan(f.ctx, nil)))); name {
			case "pk.aggregation_min":
				var expected struct {
					Columns []string
					Merged  publishedVersion `json:"with_level0_merged"`
				}
				check(json.Unmarshal(must(os.ReadFile(path)), &expected))
				expected.Merged.Columns, rows = expected.Columns, lifted
				checkPublished(t, f.Table, 0, expected.Merged)
			case "pk.first_row":
				wantEqual(t, "first rows that were lost", len(slices.DeleteFunc(rows, func(row string) bool { return slices.Contains(lifted, row) })), 0)
				rows = lifted
			}
			if _, err := f.Clean(f.ctx, anyAge); errors.Is(err, tarn.ErrUnsupported) {
				return
			}
			f.expire(1)
			wantEqual(t, "orphans after expiry", len(f.clean().Files), 0)
			f.through(f.store).want(nil, rows...)
			must(f.Verify(f.ctx, thorough))
			kept++
		})
	}
	if kept < 8 {
		t.Errorf("only %d tables were not refused", kept)
	}
}
