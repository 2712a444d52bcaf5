package write

import (
	"bytes"
	"slices"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// router numbers the buckets that rows go to, from 0 in order of first use.
type router struct {
	files            *fileSet
	total            int32 // the option bucket
	partitionColumns []int
	bucketColumns    []int
	encoder          *binrow.Encoder
	bucketers        []*binrow.Bucketer // one for each worker; none if every row goes to bucket 0

	partitions map[string]*partition
	places     []place
	groups     []int32 // reused by route
}

type partition struct {
	row    []byte
	groups []int32 // for each bucket, one more than its number; 0 until it has a row
}

func positions(all, some []types.Field) []int {
	at := make([]int, len(some))
	for i, f := range some {
		if at[i] = i; i >= len(all) || all[i].ID != f.ID {
			at[i] = types.IndexOfID(all, f.ID)
		}
	}
	return at
}

func newRouter(files *fileSet, workers int) (*router, error) {
	s, o := files.schema, files.permit.Options
	r := &router{
		files: files, total: o.Bucket, partitions: map[string]*partition{},
		partitionColumns: positions(s.Fields, s.PartitionFields()), encoder: binrow.NewEncoder(s.PartitionFields()),
	}
	if o.Bucket > 1 {
		r.bucketColumns = positions(s.Fields, s.BucketFields())
		for range workers {
			bucketer, err := binrow.NewBucketer(s.BucketFields(), o.BucketFunction)
			if err != nil {
				return nil, err
			}
			r.bucketers = append(r.bucketers, bucketer)
		}
	}
	return r, nil
}

// Fewer rows are hashed sooner than another core wakes.
const parallelHashes = 16 << 10

// buckets returns each row's bucket.
func (r *router) buckets(b column.Batch) []int32 {
	r.groups = slices.Grow(r.groups[:0], b.Rows)[:b.Rows]
	if len(r.bucketers) == 0 {
		clear(r.groups)
		return r.groups
	}
	keys, shares := b.Select(r.bucketColumns), min(len(r.bucketers), 1+b.Rows/parallelHashes)
	column.Parallel(shares, shares, func(i int) {
		from, to := b.Rows*i/shares, b.Rows*(i+1)/shares
		r.bucketers[i].Buckets(r.groups[from:to], keys.Slice(from, to).Columns, r.total)
	})
	return r.groups
}

// route returns the number of each row's place, valid until the next call.
func (r *router) route(b column.Batch) ([]int32, error) {
	groups := r.buckets(b)
	var p *partition
	if len(r.partitionColumns) == 0 {
		p = r.partition(binrow.Empty)
	}
	r.encoder.Reset(b.Select(r.partitionColumns).Columns)
	for i, bucket := range groups {
		if len(r.partitionColumns) > 0 {
			if row := r.encoder.Row(i); p == nil || !bytes.Equal(row, p.row) {
				p = r.partition(row)
			}
		}
		if p.groups[bucket] == 0 {
			if _, err := r.group(p, bucket); err != nil {
				return nil, err
			}
		}
		groups[i] = p.groups[bucket] - 1
	}
	return groups, nil
}

// group returns the number of a bucket's place.
func (r *router) group(p *partition, bucket int32) (int32, error) {
	for int(bucket) >= len(p.groups) {
		p.groups = append(p.groups, 0)
	}
	if p.groups[bucket] == 0 {
		to, err := r.files.place(p.row, bucket, r.total)
		if err != nil {
			return 0, err
		}
		r.places = append(r.places, to)
		p.groups[bucket] = int32(len(r.places))
	}
	return p.groups[bucket] - 1, nil
}

func (r *router) partition(row []byte) *partition {
	p := r.partitions[string(row)]
	if p == nil {
		p = &partition{row: bytes.Clone(row), groups: make([]int32, max(r.total, 1))}
		r.partitions[string(row)] = p
	}
	return p
}
