package meta

import (
	"maps"
	"slices"
	"sync"

	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Every operation fetches the newest schema and snapshot again, and mostly finds what the last one
// did. Only the decoding is spared: the key is the file's whole content, so nothing can go stale.
var (
	schemas   = memo[Schema]{clone: cloneSchema}
	snapshots = memo[Snapshot]{clone: cloneSnapshot}
)

// memoBytes bounds the files that one memo holds.
const memoBytes = 256 << 10

type memo[T any] struct {
	clone func(T) T // so that tables with equal files share no memory

	mu     sync.Mutex
	byFile map[string]*T
	bytes  int
}

func (m *memo[T]) recall(data []byte, doc *T) bool {
	m.mu.Lock()
	known := m.byFile[string(data)]
	m.mu.Unlock()
	if known != nil {
		*doc = m.clone(*known)
	}
	return known != nil
}

func (m *memo[T]) keep(data []byte, doc *T) {
	if len(data) > memoBytes {
		return
	}
	known := m.clone(*doc)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.bytes += len(data); m.byFile == nil || m.bytes > memoBytes {
		m.byFile, m.bytes = map[string]*T{}, len(data)
	}
	m.byFile[string(data)] = &known
}

// decode is unmarshal, unless the same bytes have passed it before.
func (m *memo[T]) decode(data []byte, doc *T, check func() error) error {
	if m.recall(data, doc) {
		return nil
	}
	err := unmarshal(data, doc, check)
	if err == nil {
		m.keep(data, doc)
	}
	return err
}

func cloneSnapshot(s Snapshot) Snapshot {
	s.ChangelogRecordCount, s.Watermark, s.NextRowID = cloneOf(s.ChangelogRecordCount), cloneOf(s.Watermark), cloneOf(s.NextRowID)
	s.Properties = maps.Clone(s.Properties)
	return s
}

func cloneSchema(s Schema) Schema {
	s.Fields, s.Options = cloneFields(s.Fields), maps.Clone(s.Options)
	s.PartitionKeys, s.PrimaryKeys = slices.Clone(s.PartitionKeys), slices.Clone(s.PrimaryKeys)
	return s
}

func cloneFields(fields []types.Field) []types.Field {
	fields = slices.Clone(fields)
	for i := range fields {
		fields[i].Default = cloneOf(fields[i].Default)
		detach(&fields[i].Type)
	}
	return fields
}

// detach replaces the types within t by copies.
func detach(t *types.Type) {
	if t != nil {
		t.Key, t.Elem, t.Fields = cloneOf(t.Key), cloneOf(t.Elem), cloneFields(t.Fields)
		detach(t.Key)
		detach(t.Elem)
	}
}

func cloneOf[T any](p *T) *T {
	if p == nil {
		return nil
	}
	return new(*p)
}
