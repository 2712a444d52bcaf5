package tarn_test

import (
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/storetest"
	"github.com/tarnlake/tarn/internal/structs"
	"github.com/tarnlake/tarn/store"
)

const synced = "id INT, v STRING"

func (f fixture) sync(rows ...string) (tarn.Mutation, error) {
	return f.Sync(f.ctx, inputOf(synced, 2, rows...))
}

// structInput yields the rows in batches of a thousand.
func structInput[T any](columns string, rows []T) iter.Seq2[arrow.RecordBatch, error] {
	plan := must(structs.NewPlan[T](must(types.ParseFields(columns))))
	return func(yield func(arrow.RecordBatch, error) bool) {
		for chunk := range slices.Chunk(rows, 1000) {
			if !yield(plan.Encode(chunk)) {
				return
			}
		}
	}
}

func TestSyncWritesOnlyTheDifference(t *testing.T) {
	f := create(t, define(synced, "id", "", "bucket=1 write-only=true"))
	f.commit(`1, "same"`, `2, "old"`, `3, "gone"`, `4, null`, `5, "back"`)
	input := []string{`6, "lost"`, `5, "away"`, `2, "new"`, `4, null`, `1, "same"`, `6, "won"`, `5, "back"`}
	f.wantMutation(must(f.sync(input...)), "snapshot 2: 1 updated, 1 deleted, 1 inserted")
	f.want(nil, "1 same", "2 new", "4 NULL", "5 back", "6 won")
	f.wantMetadata("files", "row_count", "5", "3")
	f.wantMutation(must(f.sync(input...)), "snapshot 0: 0 updated, 0 deleted, 0 inserted")
	f.wantMutation(must(f.sync()), "snapshot 3: 0 updated, 5 deleted, 0 inserted")
	f.want(nil)
	f.wantTidy()
}

func TestSyncComparesValuesExactly(t *testing.T) {
	type member struct{ S *string }
	type row struct {
		ID   int32
		X    *float64
		List []float64
		Row  *member
	}
	const columns = "id INT, x DOUBLE, list ARRAY<DOUBLE>, row ROW<s STRING>"
	nan, minusZero := math.NaN(), math.Copysign(0, -1)
	variants := []row{
		{}, {X: new(0.0)}, {X: &minusZero}, {X: &nan},
		{List: []float64{}}, {List: []float64{0}}, {List: []float64{minusZero}}, {List: []float64{nan}}, {List: []float64{nan, nan}},
		{Row: &member{}}, {Row: &member{new("")}},
	}
	var before, after []row
	for _, a := range variants {
		for _, b := range variants {
			a.ID, b.ID = int32(len(before)), int32(len(before))
			before, after = append(before, a), append(after, b)
		}
	}
	f := create(t, define(columns, "id", "", ""))
	upsert(f.ctx, f.Table, before...)
	m := must(f.Sync(f.ctx, structInput(columns, after)))
	wantEqual(t, "updated", m.Updated, int64(len(after)-len(variants)))
	f.wantMutation(must(f.Sync(f.ctx, structInput(columns, after))), "snapshot 0: 0 updated, 0 deleted, 0 inserted")
}

func TestSyncMatchesAModelAcrossPartitionsAndSpills(t *testing.T) {
	type row struct {
		Day, ID int32
		V       string
	}
	const columns = "day INT, id INT, v STRING"
	rng := rand.New(rand.NewPCG(6, 2))
	spills := t.TempDir()
	f := createIn(t, store.Memory(), &tarn.Options{Memory: 256 << 10, TempDir: spills}, define(columns, "id day", "day", "bucket=2"))
	stored := map[[2]int32]string{}
	for round := range int32(3) {
		var input []row
		var want tarn.Mutation
		goal := map[[2]int32]string{}
		for range 4000 {
			r := row{round + rng.Int32N(2), rng.Int32N(2000), oneOf(rng, "one", "another")}
			input, goal[[2]int32{r.Day, r.ID}] = append(input, r), r.V
		}
		var rows []string
		for key, v := range goal {
			if old, ok := stored[key]; !ok {
				want.Inserted++
			} else if old != v {
				want.Updated++
			}
			rows = append(rows, fmt.Sprint(key[0], " ", key[1], " ", v))
		}
		m := must(f.Sync(f.ctx, structInput(columns, input)))
		wantEqual(t, "inserted, updated, deleted", [3]int64{m.Inserted, m.Updated, m.Deleted},
			[3]int64{want.Inserted, want.Updated, int64(len(stored)-len(goal)) + want.Inserted})
		f.want(nil, rows...)
		stored = goal
	}
	wantFiles(t, spills, nil)
}

func TestSyncComparesAgainAfterAnotherCommit(t *testing.T) {
	f := create(t, define(synced, "id", "", "bucket=4 write-only=true"))
	f.commit(`1, "a"`, `2, "b"`)
	slow := f.pausing("Create", "snapshot/snapshot-", func() { f.commit(`1, "rival"`, `900, "rival"`) })
	f.wantMutation(must(slow.sync(`1, "a"`, `2, "c"`)), "snapshot 3: 2 updated, 1 deleted, 0 inserted")
	f.want(nil, "1 a", "2 c")

	busy := f.through(storetest.Watch(f.store, func(op storetest.Op) error {
		if op.Method == "Create" && !op.Done && strings.Contains(op.Name, "t/snapshot/snapshot-") {
			f.commit(`3, "rival"`)
		}
		return nil
	}))
	wantError(t, errorOf(busy.sync(`1, "a"`)), tarn.ErrConflict, "12 times")
	f.want(nil, "1 a", "2 c", "3 rival")
	f.wantTidy()
}

func TestSyncRefusesWhatItCannotMakeEqual(t *testing.T) {
	for _, option := range []string{"merge-engine=partial-update", "merge-engine=aggregation", "sequence.field=v", "rowkind.field=v", "ignore-delete=true"} {
		f := create(t, define(synced, "id", "", option))
		f.commit(`1, "+I"`)
		f.wantRefusal(tarn.ErrUnsupported, strings.Split(option, "=")[0], func() (tarn.Mutation, error) { return f.sync(`2, "+I"`) })
	}
	log := create(t, define(synced, "", "", ""))
	log.wantRefusal(tarn.ErrInvalid, "primary key", func() (tarn.Mutation, error) { return log.sync(`1, "a"`) })

	f := create(t, define(synced, "id", "", "ignore-delete=true"))
	f.wantMutation(must(f.sync(`1, "a"`)), "snapshot 1: 0 updated, 0 deleted, 1 inserted")
	f.wantRefusal(tarn.ErrInvalid, `row 2, column "id"`, func() (tarn.Mutation, error) { return f.sync(`1, "b"`, `2, "b"`, `null, "b"`) })
	f.wantRefusal(tarn.ErrInvalid, tarn.RowKindColumn, func() (tarn.Mutation, error) {
		return f.Sync(f.ctx, func(yield func(arrow.RecordBatch, error) bool) {
			yield(batchOf(must(f.Scan(f.ctx, nil)).Schema(), "-D 1"), nil)
		})
	})
}

func TestCreateAndSyncMakesTheTableOnlyOnSuccess(t *testing.T) {
	f := create(t, define(synced, "id", "", ""))
	def := define(synced, "id", "", "")
	wantError(t, errorOf(f.catalog.CreateAndSync(f.ctx, "db.t", def, inputOf(synced, 1))), tarn.ErrExists, "db.t")
	wantError(t, errorOf(f.catalog.CreateAndSync(f.ctx, "db.u", def, inputOf(synced, 1, `1, "a"`, `null, "b"`))), tarn.ErrInvalid, "row 1")
	wantError(t, errorOf(f.catalog.Table(f.ctx, "db.u")), tarn.ErrNotFound, "db.u")

	f.wantMutation(must(f.catalog.CreateAndSync(f.ctx, "db.u", def, inputOf(synced, 1, `1, "a"`, `1, "b"`))), "snapshot 1: 0 updated, 0 deleted, 1 inserted")
	wantRows(t, must(must(f.catalog.Table(f.ctx, "db.u")).Scan(f.ctx, nil)), "1 b")
	must(f.catalog.CreateAndSync(f.ctx, "db.empty", def, inputOf(synced, 1)))
	wantRows(t, must(must(f.catalog.Table(f.ctx, "db.empty")).Scan(f.ctx, nil)))

	// A table that appears meanwhile is neither read nor written.
	err := errorOf(f.catalog.CreateAndSync(f.ctx, "db.late", def, func(yield func(arrow.RecordBatch, error) bool) {
		must(f.catalog.CreateAndSync(f.ctx, "db.late", define("id STRING", "id", "", ""), inputOf("id STRING", 1, `"x"`)))
		inputOf(synced, 1, `1, "a"`)(yield)
	}))
	wantError(t, err, tarn.ErrExists, "late")
	wantRows(t, must(must(f.catalog.Table(f.ctx, "db.late")).Scan(f.ctx, nil)), "x")
}
