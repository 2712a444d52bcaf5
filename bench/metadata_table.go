package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/engine/commit"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/store"
)

const (
	generatedBuckets = 4
	filesPerCommit   = 1000
	idsPerFile       = 4_000_000
	topLevel         = 5
)

// shape describes a generated table of orders, partitioned by day, that has manifests and no data
// files. Its partitions fill in order, Spread of them at a time.
type shape struct {
	Name, Location            string
	Files, Partitions, Spread int
}

// filesIn returns how many files a partition has.
func (s shape) filesIn(partition int) int {
	return (s.Files + s.Partitions - 1 - partition) / s.Partitions
}

func dayOf(partition int) time.Time { return time.Date(2020, 1, 1+partition, 0, 0, 0, 0, time.UTC) }

func partitionValue(partition int) types.Value {
	return types.BytesValue([]byte(dayOf(partition).Format(time.DateOnly)))
}

func partitionRow(s *meta.Schema, partition int) []byte {
	return binrow.Encode(s.PartitionFields(), []types.Value{partitionValue(partition)})
}

func snapshotModeOptions() map[string]string {
	return map[string]string{"write-only": "true", "write.sequence-number-init-mode": "snapshot"}
}

// phantomData tells the committer that every data file exists.
type phantomData struct{ store.Store }

func (p phantomData) Stat(ctx context.Context, name string) (store.Info, error) {
	if strings.HasSuffix(name, ".parquet") {
		return store.Info{Name: name}, nil
	}
	return p.Store.Stat(ctx, name)
}

func (s shape) generate(ctx context.Context, dir string) error {
	catalog, err := tarn.Open(ctx, store.Disk(dir), nil)
	if err != nil {
		return err
	}
	columns, err := tarn.ParseColumns("day STRING NOT NULL, " + orderColumns)
	if err != nil {
		return err
	}
	def := tarn.Definition{Columns: columns, Key: []string{"day", "id"}, PartitionBy: []string{"day"}, Options: snapshotModeOptions()}
	def.Options["bucket"] = strconv.Itoa(generatedBuckets)
	table, err := catalog.Create(ctx, s.Name, def)
	if err != nil {
		return err
	}
	permit, err := gate.New(phantomData{store.Disk(dir)}).Permit(ctx, table.Location())
	if err != nil {
		return err
	}
	g := generator{permit: permit, random: rand.New(rand.NewPCG(1, 1))}
	for first := 0; first < s.Partitions; first += s.Spread {
		for nth := range s.filesIn(first) {
			for p := first; p < min(first+s.Spread, s.Partitions) && nth < s.filesIn(p); p++ {
				if g.add(p, nth); len(g.pending) < filesPerCommit {
					continue
				}
				if err := g.commit(ctx); err != nil {
					return err
				}
			}
		}
	}
	return g.commit(ctx)
}

// locate looks the table up ahead of the timed tasks. That cost does not depend on the table, and
// would hide the cost that does.
func (s *shape) locate(ctx context.Context, dir string) error {
	catalog, err := tarn.Open(ctx, store.Disk(dir), nil)
	if err != nil {
		return err
	}
	table, err := catalog.Table(ctx, s.Name)
	if err == nil {
		s.Location = table.Location()
	}
	return err
}

type generator struct {
	permit  *gate.Permit
	random  *rand.Rand
	pending []manifest.Entry
}

// add invents the nth file of a partition. As after a full compaction, it is on the top level and
// shares no key with another, which spares the peers from sorting a bucket's files into runs.
func (g *generator) add(partition, nth int) {
	r, schema := g.random, g.permit.Schema
	rows := 500_000 + r.Int64N(500_000)
	firstID := int64(partition)<<40 + int64(nth/generatedBuckets)*idsPerFile
	morning := dayOf(partition).UnixMicro()
	ints := func(low, high int64) types.Stats {
		return types.Stats{Min: types.IntValue(low), Max: types.IntValue(high)}
	}
	text := func(low, high string, nulls int64) types.Stats {
		return types.Stats{Min: types.BytesValue([]byte(low)), Max: types.BytesValue([]byte(high)), Nulls: nulls}
	}
	id := ints(firstID+r.Int64N(100), firstID+idsPerFile-1-r.Int64N(100))
	values := []types.Stats{
		{Min: partitionValue(partition), Max: partitionValue(partition)},
		id,
		ints(r.Int64N(1000), 10_000_000-r.Int64N(1000)),
		{Min: types.FloatValue(float64(r.IntN(500)) / 100), Max: types.FloatValue(float64(r.IntN(10_000_000)) / 100)},
		text("cancelled", "shipped", 0),
		text(fmt.Sprintf("a note %09x", r.Int64N(1<<36)), fmt.Sprintf("your note %06x", r.Int64N(1<<24)), r.Int64N(rows)),
		ints(morning+r.Int64N(1e9), morning+86_400e6-r.Int64N(1e9)),
	}
	key := manifest.EncodeStats(schema.KeyFields(), []types.Stats{id})
	g.pending = append(g.pending, manifest.Entry{
		Partition: partitionRow(schema, partition), Bucket: int32(nth % generatedBuckets), TotalBuckets: generatedBuckets,
		File: manifest.File{
			Name: "data-" + uuid.NewString() + "-0.parquet", Size: rows*100 + r.Int64N(rows), Rows: rows, Level: topLevel,
			MinKey: key.Min, MaxKey: key.Max, KeyStats: key, ValueStats: manifest.EncodeStats(schema.Fields, values),
			CreationTime: manifest.Some(morning/1000 + r.Int64N(86_400_000)),
			DeleteRows:   manifest.Some[int64](0), Source: manifest.Some[int32](manifest.SourceCompact),
		},
	})
}

func (g *generator) commit(ctx context.Context) error {
	buckets := make([]commit.Bucket, len(g.pending))
	for i := range g.pending {
		buckets[i] = commit.Bucket{Partition: string(g.pending[i].Partition), Number: g.pending[i].Bucket}
	}
	start, err := commit.Begin(ctx, g.permit, buckets, false)
	if err != nil {
		return err
	}
	for i, b := range buckets {
		f := &g.pending[i].File
		f.MinSequence, f.MaxSequence = start.Sequence[b], start.Sequence[b]
	}
	_, err = commit.Apply(ctx, g.permit, commit.Changes{Base: start.Base, Origin: start.Origin, Added: g.pending}, commit.Options{})
	g.pending = nil
	return err
}
