package write

import (
	"context"
	"fmt"
	"path"
	"slices"
	"sync"

	"github.com/google/uuid"

	"github.com/tarnlake/tarn/internal/engine/commit"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// A roller's batches have the columns of a thin data file: in a keyed table, these two come first.
const (
	sequenceColumn = iota
	kindColumn
)

// fileSet lays out and names the data files of one commit, and can take them back. It is safe for
// goroutines.
type fileSet struct {
	permit *gate.Permit
	schema *meta.Schema

	fields     []types.Field // of a file
	columns    []int         // for each of fields, its position in a batch
	copyOf     map[int]int
	key        []types.Field
	keyColumns []int         // in a batch
	values     []types.Field // the table's columns among fields
	firstValue int           // in a batch

	mu    sync.Mutex
	id    string
	paths []string
}

func newFileSet(p *gate.Permit, schema *meta.Schema) *fileSet {
	thin := schema.FileFields(true)
	s := &fileSet{
		permit: p, schema: schema, id: uuid.NewString(),
		fields: schema.FileFields(p.Options.ThinMode), key: schema.KeyFields(), copyOf: map[int]int{},
		values: schema.Fields, firstValue: len(thin) - len(schema.Fields),
	}
	s.keyColumns = positions(thin, s.key)
	copies := len(s.fields) - len(thin)
	s.columns = slices.Concat(s.keyColumns[:copies], positions(thin, thin))
	for i, position := range s.keyColumns[:copies] {
		s.copyOf[i] = copies + position
	}
	return s
}

// place is a bucket, and the directory of its files.
type place struct {
	partition     []byte
	bucket, total int32
	dir           string
}

func (p place) id() commit.Bucket {
	return commit.Bucket{Partition: string(p.partition), Number: p.bucket}
}

func (s *fileSet) place(partition []byte, bucket, total int32) (place, error) {
	dir, err := meta.BucketDir(s.schema, s.permit.Options, partition, bucket)
	return place{partition: partition, bucket: bucket, total: total, dir: dir}, err
}

func (s *fileSet) newPath(to place, prefix string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := path.Join(to.dir, fmt.Sprintf("%s%s-%d.parquet", prefix, s.id, len(s.paths)))
	s.paths = append(s.paths, name)
	return name
}

func (s *fileSet) discard(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.permit.Discard(ctx, s.paths...)
}
