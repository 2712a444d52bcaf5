package tarn_test

import (
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/storetest"
	"github.com/tarnlake/tarn/store"
)

// A rival's table comes at one call to the store and is dropped at a later one, in the directory of a
// table that is still being made. It has one of the same rows.
func TestANewTableTakesNothingFromOneThatCameAndWent(t *testing.T) {
	ctx, def := t.Context(), define("id INT", "id", "", "bucket=-1 write-only=true commit.max-retries=1")
	load := func(cat *tarn.Catalog, rows ...string) error {
		w, err := cat.CreateOnCommit(ctx, "t", def, nil)
		if err != nil {
			return err
		}
		if err = w.Write(ctx, batchOf(w.Schema(), rows...)); err == nil {
			_, err = w.Commit(ctx, nil)
		}
		return errors.Join(err, w.Close())
	}
	type row struct{ ID int32 }
	rows := tarn.BatchesOf(func(yield func(row, error) bool) { _ = yield(row{1}, nil) && yield(row{2}, nil) })
	for name, found := range map[string]func(*tarn.Catalog) error{
		"load": func(cat *tarn.Catalog) error { return load(cat, "1", "2") },
		"sync": func(cat *tarn.Catalog) error { return errorOf(cat.CreateAndSync(ctx, "t", def, rows)) },
	} {
		// try reports whether the rival came and went before the table's own commit to the catalog.
		try := func(comes, goes int) (went bool) {
			s := store.Memory()
			rival := must(tarn.Open(ctx, s, nil))
			check(rival.CreateNamespace(ctx, "other", nil))
			var (
				mu         sync.Mutex
				calls      int
				committing bool
			)
			err := found(must(tarn.Open(ctx, storetest.Watch(s, func(op storetest.Op) error {
				mu.Lock()
				defer mu.Unlock()
				if committing = committing || op.Method == "Create" && strings.HasPrefix(op.Name, "__manifest"); op.Done || committing {
					return nil
				}
				if calls++; calls == comes {
					check(load(rival, "1"))
				} else if calls == goes {
					went = must(rival.Drop(ctx, "t", nil)).Files > 0
				}
				return nil
			}), nil)))
			switch {
			case errors.Is(err, tarn.ErrExists), err == nil && !went:
			case errors.Is(err, tarn.ErrConflict) && strings.Contains(err.Error(), "had the new table's directory"): // the drop may have taken its files
			case err != nil:
				t.Errorf("%s, with a rival from call %d to %d: %v", name, comes, goes, err)
			default:
				table := must(rival.Table(ctx, "t"))
				wantRows(t, must(table.Scan(ctx, nil)), "1", "2")
				must(table.Verify(ctx, nil))
			}
			return went
		}
		comes := 1
		for ; try(comes, comes+1); comes++ {
			for stay := 3; try(comes, comes+stay); stay *= 3 {
				continue
			}
		}
		if comes < 10 {
			t.Errorf("%s: the rival came at only %d calls", name, comes)
		}
	}
}
