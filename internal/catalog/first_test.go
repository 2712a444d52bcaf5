package catalog

import (
	"errors"
	"slices"
	"testing"

	"github.com/tarnlake/tarn/internal/engine/upkeep"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/must"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/storetest"
	"github.com/tarnlake/tarn/store"
)

const firstSnapshot = "db.db/t/snapshot/snapshot-1"

func storesFirstSnapshot(op storetest.Op) bool {
	return !op.Done && op.Method == "Commit" && op.Name == firstSnapshot
}

func TestAFirstSnapshotThatIsOnlyInTheCatalogOutlivesOtherChanges(t *testing.T) {
	crashed, errFault := store.Memory(), errors.New("fault")
	faulty, _ := at(crashed, 1, storesFirstSnapshot, func() error { return errFault }, errFault)
	must.Fail(t, load(open(faulty), "db.t", "x"), errs.OutcomeUnknown, "catalog migrate")

	s := clone(crashed)
	must.Do(open(s).Rename(ctx, "db.t", "db.u"))
	wantCatalog(t, s, "db db.u=x:1")
	must.Get(open(s).Migrate(ctx))
	must.Get(s.Get(ctx, firstSnapshot))

	s = clone(crashed)
	faulty, _ = at(s, 1, storesFirstSnapshot, func() error { return errFault }, errFault)
	must.Get(open(faulty).Deregister(ctx, "db.t"))
	must.Do(open(s).Register(ctx, "db.u", "db.db/t"))
	wantCatalog(t, s, "db db.u=x:1")
}

func TestAStalledFirstLoadDoesNotReviveItsExpiredSnapshot(t *testing.T) {
	s := store.Memory()
	stalling, _ := at(s, 1, storesFirstSnapshot, func() error {
		p := must.Get(must.Get(open(s).Table(ctx, "db.t")).Permit(ctx))
		must.Do(errors.Join(insert(p), insert(p)))
		return errorOf(upkeep.Expire(ctx, p, upkeep.Retention{Keep: 1}))
	}, nil)
	must.Do(load(open(stalling), "db.t", "x"))
	wantCatalog(t, s, "db db.t=x:3")
	if ids := must.Get(meta.SnapshotIDs(ctx, gate.New(s).Sub("db.db/t"))); !slices.Equal(ids, []int64{3}) {
		t.Errorf("the snapshots are %v", ids)
	}
}
