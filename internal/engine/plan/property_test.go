package plan_test

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/expr"
	"github.com/tarnlake/tarn/internal/must"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// model is a table with a random history, and the rows that its files stand for.
type model struct {
	*table
	rng  *rand.Rand
	live []*manifest.Entry // oldest first
	rows map[string][]row
}

func (m *model) newFile(bucket, total, level int32, rows []row) *manifest.Entry {
	e := m.file(fmt.Sprint("f", len(m.rows)), bucket, level, rows...)
	e.TotalBuckets, m.rows[e.File.Name], m.live = total, rows, append(m.live, e)
	return e
}

// step writes to one bucket, or compacts it into files of two rows.
func (m *model) step() []*manifest.Entry {
	p := m.rng.Int64N(4) - 1
	total := int32(2 + p&1)
	bucket := m.rng.Int32N(total)
	if m.rng.IntN(4) > 0 {
		var rows []row
		for k := range int64(12) {
			if m.bucketOf(k, total) == bucket && m.rng.IntN(3) == 0 {
				rows = append(rows, row{p, k, m.rng.Int64N(12) - 1})
			}
		}
		if rows == nil {
			return nil
		}
		return []*manifest.Entry{m.newFile(bucket, total, 0, rows)}
	}
	var entries []*manifest.Entry
	var files []*manifest.File
	m.live = slices.DeleteFunc(m.live, func(e *manifest.Entry) bool {
		taken := e.Bucket == bucket && bytes.Equal(e.Partition, m.partition(p))
		if taken {
			entries, files = append(entries, deletion(e)), append(files, &e.File)
		}
		return taken
	})
	for rows := range slices.Chunk(m.merge(files), 2) {
		entries = append(entries, m.newFile(bucket, total, 5, rows))
	}
	return entries
}

// merge reads files of one bucket, oldest first.
func (m *model) merge(files []*manifest.File) []row {
	var rows []row
	newest := map[int64]row{}
	for _, f := range files {
		for _, r := range m.rows[f.Name] {
			rows, newest[r[1]] = append(rows, r), r
		}
	}
	if m.schema.Keyed() {
		return slices.SortedFunc(maps.Values(newest), func(a, b row) int { return slices.Compare(a[:], b[:]) })
	}
	return rows
}

// read returns the planned rows that pass a filter, and the number of files that it took.
func (m *model) read(splits []plan.Split, filter *expr.Predicate) (rows []row, files int) {
	for _, s := range splits {
		files += len(s.Files)
		for _, r := range m.merge(s.Files) {
			cell := func(id int) arrow.Array { return column.Repeat(types.Type{Kind: types.Int}, valueOf(r[id-1]), 1) }
			if filter.Select(1, cell)[0] != 0 {
				rows = append(rows, r)
			}
		}
	}
	return rows, files
}

func (m *model) filter(depth int) string {
	pick := func(from ...string) string { return from[m.rng.IntN(len(from))] }
	if depth > 0 {
		return fmt.Sprintf("%s(%s %s %s)", pick("", "", "NOT "), m.filter(depth-1), pick("AND", "AND", "OR"), m.filter(m.rng.IntN(depth)))
	}
	name, limit := pick("p", "k", "v"), 12
	if name == "p" {
		limit = 3
	}
	a, b := m.rng.IntN(limit), m.rng.IntN(limit)
	return name + pick(fmt.Sprint(pick(" = ", " = ", " <> ", " < ", " >= "), a), fmt.Sprintf(" IN (%d, %d)", a, b), " IS NULL", " < v")
}

// checkPlacement compares a request for partitions, a bucket and levels with the model's files.
func (m *model) checkPlacement(t *testing.T) {
	maybe := func(limit int32) manifest.Maybe[int32] {
		return manifest.Maybe[int32]{Value: m.rng.Int32N(limit), Valid: m.rng.IntN(2) == 0}
	}
	req := plan.Request{Snapshot: m.snapshot, Bucket: maybe(3), MinLevel: maybe(2), MaxLevel: maybe(7)}
	for range m.rng.IntN(3) {
		req.Partitions = append(req.Partitions, m.partition(m.rng.Int64N(4)-1))
	}
	var want []string
	for _, e := range m.live {
		switch {
		case req.Bucket.Valid && e.Bucket != req.Bucket.Value:
		case req.MinLevel.Valid && e.File.Level < req.MinLevel.Value, req.MaxLevel.Valid && e.File.Level > req.MaxLevel.Value:
		case req.Partitions == nil, slices.ContainsFunc(req.Partitions, func(p []byte) bool { return bytes.Equal(p, e.Partition) }):
			want = append(want, e.File.Name)
		}
	}
	wantEqual(t, fmt.Sprintf("%+v", req), m.entries(req), strings.Join(want, " "))
}

func TestPrunedAndUnprunedPlansAgree(t *testing.T) {
	var prunedFiles, allFiles int
	for seed := range uint64(40) {
		m := &model{table: newTable(seed%4 > 0), rng: rand.New(rand.NewPCG(seed, 0)), rows: map[string][]row{}}
		for range 12 {
			m.commit(slices.Concat(m.step(), m.step(), m.step())...)
		}
		v := m.view()
		everything := must.Get(collect(plan.Splits(t.Context(), v, m.request("TRUE"))))
		for range 25 {
			sql := m.filter(m.rng.IntN(3))
			req := m.request(sql)
			got, pruned := m.read(must.Get(collect(plan.Splits(t.Context(), v, req))), req.Filter)
			want, all := m.read(everything, req.Filter)
			if !slices.Equal(got, want) || all != len(m.live) {
				t.Fatalf("seed %d, %s, %d of %d files:\ngot  %v\nwant %v", seed, sql, all, len(m.live), got, want)
			}
			prunedFiles, allFiles = prunedFiles+pruned, allFiles+all
		}
		for range 5 {
			m.checkPlacement(t)
		}
	}
	if prunedFiles > allFiles*2/3 {
		t.Errorf("pruning left %d files of %d", prunedFiles, allFiles)
	}
}
