package catalog

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tarnlake/tarn/internal/must"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/storetest"
	"github.com/tarnlake/tarn/store"
)

// populate records tables that were made at random times within a year.
func populate(s store.Store, tables int) *Catalog {
	random, schema := rand.New(rand.NewPCG(1, 1)), must.Get(marked("").schema(time.UnixMilli(1)))
	const born = `"timeMillis" : `
	model := string(must.Get(schema.Encode()))
	for i := range tables {
		text := strings.Replace(model, born+"1", fmt.Sprint(born, 1_750_000_000_000+random.Int64N(30_000_000_000)), 1)
		if text == model {
			panic("the schema has no time: " + model)
		}
		must.Do(s.Put(ctx, fmt.Sprintf("db.db/table_%05d/%s", i, meta.SchemaPath(0)), []byte(text)))
	}
	c := open(s)
	must.Get(c.Migrate(ctx))
	return c
}

type metered struct {
	store.Store
	bytes *atomic.Int64
}

func (m metered) Get(ctx context.Context, name string) ([]byte, error) {
	data, err := m.Store.Get(ctx, name)
	m.bytes.Add(int64(len(data)))
	return data, err
}

func (m metered) ReadAt(ctx context.Context, name string, p []byte, offset int64) error {
	m.bytes.Add(int64(len(p)))
	return m.Store.ReadAt(ctx, name, p, offset)
}

// costOfOpening is the worst for a new process over ten tables, and over a cycle of compaction.
func costOfOpening(t *testing.T, tables int) (mostCalls, mostBytes int64) {
	s := store.Memory()
	changer := populate(s, tables)
	for change := range 2 * compactEvery {
		for i := range 10 {
			var calls, bytes atomic.Int64
			c := open(storetest.Watch(metered{s, &bytes}, func(op storetest.Op) error {
				if op.Method == "List" && op.Name == "db.db" {
					t.Error("the namespace was listed")
				}
				if op.Done {
					calls.Add(1)
				}
				return nil
			}))
			must.Get(must.Get(c.Table(ctx, fmt.Sprintf("db.table_%05d", i*tables/10))).View(ctx))
			mostCalls, mostBytes = max(mostCalls, calls.Load()), max(mostBytes, bytes.Load())
		}
		must.Do(changer.AlterNamespace(ctx, "db", map[string]string{"n": fmt.Sprint(change)}, nil))
	}
	t.Logf("among %d tables: %d calls, %d bytes", tables, mostCalls, mostBytes)
	return mostCalls, mostBytes
}

func TestOpeningATableAmongTenThousandCostsAtMostTwiceAsMuch(t *testing.T) {
	t.Parallel()
	fewCalls, fewBytes := costOfOpening(t, 10)
	manyCalls, manyBytes := costOfOpening(t, 10_000)
	if manyCalls > 2*fewCalls || manyBytes > 2*fewBytes {
		t.Errorf("%d calls and %d bytes, against %d and %d among ten", manyCalls, manyBytes, fewCalls, fewBytes)
	}
}

func BenchmarkOpen(b *testing.B) {
	for _, tables := range []int{10, 10_000} {
		s := store.Memory()
		populate(s, tables)
		b.Run(fmt.Sprint(tables, " tables"), func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				must.Get(must.Get(open(s).Table(ctx, fmt.Sprintf("db.table_%05d", i%tables))).View(ctx))
			}
		})
	}
}
