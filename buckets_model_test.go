package tarn_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/store"
)

type bucketedKey struct{ part, id int }

// bucketedChange is a row, or with a value of 0 a deletion.
type bucketedChange struct {
	bucketedKey
	value int
}

// bucketModel follows a table whose writers hold rows, prepared or not, while others commit.
type bucketModel struct {
	fixture
	*rand.Rand
	sums bool // merge-engine=aggregation

	rows    map[bucketedKey]int
	history map[int64]map[bucketedKey]int
	writers [3]*tarn.Writer
	pending [3][]bucketedChange
	parts   []tarn.Prepared
	inParts []bucketedChange
}

func (m *bucketModel) write(w *tarn.Writer, most int) (changes []bucketedChange) {
	var rows []string
	for range 1 + m.IntN(most) {
		c := bucketedChange{bucketedKey{m.IntN(2), m.IntN(60)}, 1 + m.IntN(1000)}
		row := fmt.Sprintf("%d, %d, %d", c.part, c.id, c.value)
		if !m.sums && m.IntN(5) == 0 {
			c.value, row = 0, "-D "+row
		}
		changes, rows = append(changes, c), append(rows, row)
	}
	check(w.Write(m.ctx, batchOf(w.Schema(), rows...)))
	return changes
}

func (m *bucketModel) committed(s tarn.Snapshot, changes []bucketedChange) {
	for _, c := range changes {
		switch {
		case m.sums:
			m.rows[c.bucketedKey] += c.value
		case c.value == 0:
			delete(m.rows, c.bucketedKey)
		default:
			m.rows[c.bucketedKey] = c.value
		}
	}
	if s.ID > 0 {
		m.history[s.ID] = maps.Clone(m.rows)
	}
}

func (m *bucketModel) overwrite() {
	var parts []tarn.Prepared
	var changes []bucketedChange
	for range 1 + m.IntN(2) {
		w := must(m.NewWriter(m.ctx, overwrite))
		changes = append(changes, m.write(w, 12)...)
		parts = append(parts, must(w.Prepare(m.ctx)))
		check(w.Close())
	}
	maps.DeleteFunc(m.rows, func(k bucketedKey, _ int) bool {
		return slices.ContainsFunc(changes, func(c bucketedChange) bool { return c.part == k.part })
	})
	m.committed(must(m.CommitPrepared(m.ctx, parts, nil)), changes)
}

func (m *bucketModel) step() {
	i := m.IntN(len(m.writers))
	switch w, choice := m.writers[i], m.IntN(20); {
	case choice < 6:
		m.pending[i] = append(m.pending[i], m.write(w, 12)...)
		m.committed(must(w.Commit(m.ctx, nil)), m.pending[i])
		m.pending[i] = nil
	case choice < 8:
		m.pending[i] = append(m.pending[i], m.write(w, 12)...)
	case choice < 12:
		m.inParts = slices.Concat(m.inParts, m.pending[i], m.write(w, 12))
		m.parts, m.pending[i] = append(m.parts, must(w.Prepare(m.ctx))), nil
	case choice < 15:
		m.commitParts()
	case choice == 15:
		m.overwrite()
	case choice == 16 && len(m.history) > 0:
		ids := slices.Sorted(maps.Keys(m.history))
		id := ids[m.IntN(len(ids))]
		must(m.Rollback(m.ctx, toSnapshot(id)))
		m.rows = maps.Clone(m.history[id])
	case choice == 17:
		m.compact(&tarn.CompactOptions{Full: i == 0})
	case choice == 18:
		from := m.IntN(60)
		must(m.Delete(m.ctx, tarn.Where("id BETWEEN ? AND ?", from, from+5)))
		maps.DeleteFunc(m.rows, func(k bucketedKey, _ int) bool { return k.id >= from && k.id <= from+5 })
	case choice == 19:
		must(m.Expire(m.ctx, keepOne))
		clear(m.history)
	}
}

// compact may lose to the background of each writer, which has at most two compactions under way or due.
func (m *bucketModel) compact(opts *tarn.CompactOptions) {
	_, err := m.Compact(m.ctx, opts)
	for lost := 0; errors.Is(err, tarn.ErrConflict) && lost < 2*len(m.writers); lost++ {
		_, err = m.Compact(m.ctx, opts)
	}
	check(err)
}

func (m *bucketModel) commitParts() {
	if len(m.parts) == 0 {
		return
	}
	m.committed(must(m.CommitPrepared(m.ctx, m.parts, nil)), m.inParts)
	wantError(m.t, errorOf(m.CommitPrepared(m.ctx, m.parts, nil)), tarn.ErrConflict, "committed before")
	m.parts, m.inParts = nil, nil
}

func (m *bucketModel) compare() {
	var want []string
	for k, v := range m.rows {
		want = append(want, fmt.Sprint(k.part, k.id, v))
	}
	m.want(nil, want...)
}

func TestDynamicBucketsAgainstAModel(t *testing.T) {
	for seed, options := range []string{
		"",
		"write-only=true write.sequence-number-init-mode=snapshot",
		"dynamic-bucket.max-buckets=3 dynamic-bucket.initial-buckets=2 index-file-in-data-file-dir=true",
		"merge-engine=aggregation fields.v.aggregate-function=sum",
		"changelog-producer=input deletion-vectors.enabled=true",
	} {
		t.Run(options, func(t *testing.T) {
			f := create(t, define("part INT, id BIGINT, v INT", "part id", "part", "bucket=-1 dynamic-bucket.target-row-num=12 "+options))
			m := &bucketModel{
				fixture: f, Rand: rand.New(rand.NewPCG(6, uint64(seed))), sums: seed == 3,
				rows: map[bucketedKey]int{}, history: map[int64]map[bucketedKey]int{},
			}
			for i := range m.writers {
				m.writers[i] = must(f.through(f.store).NewWriter(f.ctx, nil))
			}
			for step := range 40 {
				m.step()
				if m.compare(); t.Failed() {
					t.Fatalf("after step %d", step)
				}
				if step%10 == 9 {
					must(f.Verify(f.ctx, nil))
				}
			}
			m.commitParts()
			for _, w := range m.writers {
				check(w.Close())
			}
			m.compare()
			f.wantIndexed()
		})
	}
}

func TestRacingWritersKeepAKeyInOneBucket(t *testing.T) {
	const writers, keys = 4, 40
	f := createIn(t, store.Memory(), nil, define("id BIGINT, v INT", "id", "",
		"bucket=-1 dynamic-bucket.target-row-num=6 merge-engine=aggregation fields.v.aggregate-function=sum"))
	var running sync.WaitGroup
	for seed := range uint64(writers) {
		w, rows := must(f.through(f.store).NewWriter(f.ctx, nil)), numbered(keys, "%d, 1")
		rand.New(rand.NewPCG(6, seed)).Shuffle(keys, func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
		running.Go(func() {
			for some := range slices.Chunk(rows, 8) {
				check(w.Write(f.ctx, batchOf(w.Schema(), some...)))
				must(w.Commit(f.ctx, nil))
			}
			check(w.Close())
		})
	}
	running.Wait()
	f.want(nil, numbered(keys, fmt.Sprintf("%%d %d", writers))...)
	f.wantIndexed()
}
