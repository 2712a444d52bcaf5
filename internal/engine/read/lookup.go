package read

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"sort"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/expr"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// LookupFields returns the columns of a primary key as Lookup takes them: those that are partition
// columns too, and then the others.
func LookupFields(s *meta.Schema) []types.Field {
	inKey := slices.DeleteFunc(s.PartitionFields(), func(f types.Field) bool { return !slices.Contains(s.PrimaryKeys, f.Name) })
	return append(inKey, s.KeyFields()...)
}

// Lookup is Batches for the rows that have one of the keys, among the files that wanted plans. The
// keys hold no NULL, and may repeat. Each bucket is read for its own keys alone. place is nil
// without dynamic buckets.
func Lookup(ctx context.Context, v *gate.View, wanted plan.Request, keys column.Batch, place Placer, req Request) iter.Seq2[column.Batch, error] {
	r := &reader{view: v, Request: req, budget: req.budget(), byKey: true}
	if keys.Rows == 0 {
		return func(func(column.Batch, error) bool) {}
	}
	l := newLookup(r, keys, place)
	wanted.Filter = wanted.Filter.And(l.eachColumn())
	return r.batches(ctx, plan.Splits(ctx, v, wanted), l.jobs)
}

type lookupKey = []types.Value

type lookup struct {
	*reader
	fields []types.Field
	prefix int         // how many of the fields are partition columns
	keys   []lookupKey // ascending

	bucketer  *binrow.Bucketer // nil unless a key's hash gives its bucket
	bucketKey []int            // positions in fields
	hashed    hashedKeys       // of the last split

	place  Placer
	placed *placedKeys // of the last split
}

// hashedKeys are the keys of one partition, by their bucket among total.
type hashedKeys struct {
	partition string
	total     int32
	byBucket  map[int32][]lookupKey
}

func newLookup(r *reader, keys column.Batch, place Placer) *lookup {
	l := &lookup{reader: r, fields: LookupFields(r.Schema), keys: make([]lookupKey, keys.Rows)}
	width := len(l.fields)
	l.prefix = width - len(r.Schema.KeyFields())
	values := make([]types.Value, keys.Rows*width)
	for row := range l.keys {
		l.keys[row] = values[row*width : (row+1)*width]
		for c, a := range keys.Columns {
			l.keys[row][c] = types.ValueAt(a, row)
		}
	}
	slices.SortFunc(l.keys, binrow.CompareKeys)

	hashed := r.Schema.BucketFields()
	for _, f := range hashed {
		at := types.IndexOfID(l.fields, f.ID)
		if at < 0 || f.Type.IsFloat() { // NaN has many hashes
			return l
		}
		l.bucketKey = append(l.bucketKey, at)
	}
	if l.place = place; r.view.Options.Bucket > 0 && len(hashed) > 0 {
		l.bucketer, _ = binrow.NewBucketer(hashed, r.view.Options.BucketFunction) // a read needs no hash
	}
	return l
}

// eachColumn is a filter that a plan can prune by.
func (l *lookup) eachColumn() *expr.Predicate {
	values := make([][]types.Value, len(l.fields))
	for c := range values {
		values[c] = make([]types.Value, len(l.keys))
		for row, key := range l.keys {
			values[c][row] = key[c]
		}
	}
	return expr.Among(l.fields, values)
}

func (l *lookup) jobs(ctx context.Context, split plan.Split) ([]job, error) {
	keys, err := l.keysIn(ctx, split)
	if err != nil || len(keys) == 0 {
		return nil, err
	}
	key := l.fields[l.prefix:]
	var files []*manifest.File
	for _, f := range split.Files {
		held, err := keyRange(key, f)
		if err != nil {
			return nil, err
		}
		first, _ := slices.BinarySearchFunc(keys, held.Min, binrow.CompareKeys)
		if first < len(keys) && binrow.CompareKeys(keys[first], held.Max) <= 0 {
			files = append(files, f)
		}
	}
	split.Files = files
	own := *l.reader
	own.Filter = expr.Keys(key, keys).And(l.Filter)
	jobs, err := own.splitJobs(ctx, split)
	l.rules = own.rules
	return jobs, err
}

// keysIn returns the keys that a split may hold, ascending and without their partition columns.
func (l *lookup) keysIn(ctx context.Context, split plan.Split) ([]lookupKey, error) {
	if l.place != nil {
		return l.placedIn(ctx, split)
	}
	hashes := l.bucketer != nil && split.Bucket < split.TotalBuckets
	if hashes && l.hashed.total == split.TotalBuckets && l.hashed.partition == string(split.Partition) {
		return l.hashed.byBucket[split.Bucket], nil
	}
	keys, err := l.inPartition(split.Partition)
	if err != nil {
		return nil, err
	}
	byBucket, values := map[int32][]lookupKey{}, make([]types.Value, len(l.bucketKey))
	for _, key := range keys {
		bucket := split.Bucket
		if hashes {
			for i, at := range l.bucketKey {
				values[i] = key[at]
			}
			bucket = l.bucketer.Bucket(values, split.TotalBuckets)
		}
		byBucket[bucket] = append(byBucket[bucket], key[l.prefix:])
	}
	if hashes {
		l.hashed = hashedKeys{string(split.Partition), split.TotalBuckets, byBucket}
	}
	return byBucket[split.Bucket], nil
}

func (l *lookup) inPartition(row []byte) ([]lookupKey, error) {
	fields := l.Schema.PartitionFields()
	values, err := binrow.Decode(nil, fields, row)
	if err != nil {
		return nil, fmt.Errorf("read a partition's values: %w", err)
	}
	prefix := make(lookupKey, l.prefix)
	for i := range prefix {
		prefix[i] = values[types.IndexOfID(fields, l.fields[i].ID)]
	}
	order := func(i int) int { return binrow.CompareKeys(l.keys[i][:l.prefix], prefix) }
	from := sort.Search(len(l.keys), func(i int) bool { return order(i) >= 0 })
	return l.keys[from:sort.Search(len(l.keys), func(i int) bool { return order(i) > 0 })], nil
}
