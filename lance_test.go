package tarn_test

import (
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/store"
)

func TestOnlyATablesRowsAreExported(t *testing.T) {
	f, dir := create(t, define("id INT, v STRING", "id", "", "")), t.TempDir()
	f.commit(`1, "a"`, `2, "b"`, `3, "c"`)
	f.commit(`1, "z"`, `-D 2, "b"`)
	for _, scan := range []*tarn.Scan{must(f.Changes(f.ctx, nil)), must(f.Metadata(f.ctx, "files", nil))} {
		wantError(t, errorOf(scan.ExportLance(f.ctx, store.Disk(dir), "t")), tarn.ErrInvalid, "Table.Scan")
	}
	wantFiles(t, dir, nil)
	wantEqual(t, "rows", must(must(f.Scan(f.ctx, nil)).ExportLance(f.ctx, store.Memory(), "t")), 2)
	wantEqual(t, "rows under a limit", must(must(f.Scan(f.ctx, &tarn.ScanOptions{Limit: 1})).ExportLance(f.ctx, store.Memory(), "t")), 1)
}
