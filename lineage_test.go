package tarn_test

import (
	"strings"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/shareddata"
	"github.com/tarnlake/tarn/internal/storetest"
	"github.com/tarnlake/tarn/store"
)

func withLineage(def tarn.Definition) tarn.Definition {
	def.Lineage = true
	return def
}

// lineageOf scans the given columns, and then each row's id and its two versions.
func lineageOf(columns string) *tarn.ScanOptions {
	return &tarn.ScanOptions{Columns: append(strings.Fields(columns), "_row_id", "_row_created_at_version", "_row_last_updated_at_version")}
}

func TestNewRowsGetFreshIDsAndTheirCommitsVersion(t *testing.T) {
	f := create(t, withLineage(define("n INT, p INT", "", "p", "")))
	f.commit("1, 7", "2, 8", "3, 7")
	f.commit("4, 8")
	f.want(lineageOf("n"), "1 0 1 1", "3 1 1 1", "2 2 1 1", "4 3 2 2")
	f.want(nil, "1 7", "2 8", "3 7", "4 8")
	f.want(where("_row_id IN (1, 3)"), "3 7", "4 8")
	f.want(where("_row_last_updated_at_version > 1 OR _row_created_at_version IS NULL"), "4 8")

	must(f.writer(overwrite, "5, 8").Commit(f.ctx, nil))
	f.want(lineageOf("n"), "1 0 1 1", "3 1 1 1", "5 4 3 3")
}

func TestARetriedCommitStampsItsFinalID(t *testing.T) {
	f := create(t, withLineage(define("n INT", "", "", "")))
	raced := false
	slow := f.through(storetest.Watch(f.store, func(op storetest.Op) error {
		if !raced && op.Method == "Create" && strings.HasSuffix(op.Name, "t/snapshot/snapshot-1") {
			raced = true
			f.commit("1", "2")
		}
		return nil
	}))
	slow.commit("3")
	f.want(lineageOf("n"), "1 0 1 1", "2 1 1 1", "3 2 2 2")
}

func TestLineageIsAskedForAtCreationAndWithoutAKey(t *testing.T) {
	f := create(t, define("n INT", "", "", ""))
	wantError(t, errorOf(f.Scan(f.ctx, lineageOf("n"))), tarn.ErrInvalid, "not created with lineage")
	wantError(t, errorOf(f.Scan(f.ctx, where("_row_id = 1"))), tarn.ErrInvalid, "not created with lineage")
	wantError(t, errorOf(f.catalog.Create(f.ctx, "keyed", withLineage(define("n INT", "n", "", "")))), tarn.ErrInvalid, "lineage and a key")
}

func TestLineageOfRowsThatJavaCompacted(t *testing.T) {
	cat := must(tarn.Open(t.Context(), store.Disk(shareddata.Path(t, "paimon/warehouse")), nil))
	table := must(cat.Table(t.Context(), "append.row_tracking_compacted"))
	wantRows(t, must(table.Scan(t.Context(), lineageOf("f1"))), "2 0 NULL 1", "3 1 NULL 1", "4 2 NULL 2", "5 3 NULL 2")
}
