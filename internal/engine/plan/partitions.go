package plan

import (
	"bytes"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/expr"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// partition is made once in a plan for each serialized row, so pointers to it can be compared.
type partition struct {
	row    []byte
	values []types.Value
	wanted bool
}

// partitions decides which partitions a request wants. Goroutines may share it.
type partitions struct {
	fields []types.Field
	filter *expr.Predicate       // over fields alone
	listed map[string]*partition // nil unless the request lists partitions

	mu   sync.Mutex
	seen map[string]*partition
}

func newPartitions(req Request) (*partitions, error) {
	ps := &partitions{fields: req.Schema.PartitionFields(), seen: map[string]*partition{}}
	ps.filter = req.Filter.Restrict(func(id int) bool { return types.IndexOfID(ps.fields, id) >= 0 })
	if req.Partitions != nil {
		ps.listed = make(map[string]*partition, len(req.Partitions))
	}
	for _, row := range req.Partitions {
		p, err := ps.decode(row)
		if err != nil {
			return nil, errs.New(errs.Invalid, "partition %x does not fit the table: %v", row, err)
		}
		ps.listed[string(row)] = p
	}
	return ps, nil
}

func (ps *partitions) decode(row []byte) (p *partition, err error) {
	p = &partition{row: slices.Clip(bytes.Clone(row))}
	if p.values, err = binrow.Decode(nil, ps.fields, p.row); err != nil {
		return nil, err
	}
	p.wanted = ps.filter.Select(1, func(id int) arrow.Array {
		i := types.IndexOfID(ps.fields, id)
		return column.Repeat(ps.fields[i].Type, p.values[i], 1)
	})[0] != 0
	return p, nil
}

func (ps *partitions) find(row []byte) (*partition, error) {
	if p, ok := ps.listed[string(row)]; ok {
		return p, nil
	}
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if p, ok := ps.seen[string(row)]; ok {
		return p, nil
	}
	p, err := ps.decode(row)
	if err == nil {
		p.wanted = p.wanted && ps.listed == nil
		ps.seen[string(row)] = p
	}
	return p, err
}

// mightBeIn reports whether a manifest's partition bounds leave room for a wanted partition.
func (ps *partitions) mightBeIn(m *manifest.Meta) (bool, error) {
	rows := m.Added + m.Deleted
	// A row that claims no entries is more likely damaged than true, which opening the file tells.
	if ps.filter == nil && ps.listed == nil || rows <= 0 {
		return true, nil
	}
	bounds := make([]types.Stats, len(ps.fields))
	for i, f := range ps.fields {
		var err error
		if bounds[i], err = columnStats(m.PartitionStats, i, len(ps.fields), f.Type); err != nil {
			return false, err
		}
	}
	if ps.listed == nil {
		return ps.filter.MightMatch(rows, func(id int) types.Stats { return bounds[types.IndexOfID(ps.fields, id)] }), nil
	}
	for _, p := range ps.listed {
		if p.wanted && p.within(rows, bounds) {
			return true, nil
		}
	}
	return false, nil
}

func (p *partition) within(rows int64, bounds []types.Stats) bool {
	for i, v := range p.values {
		b := &bounds[i]
		if v.IsNull() {
			if b.Nulls == 0 {
				return false
			}
		} else if b.Nulls == rows || types.Compare(v, b.Min) < 0 || !b.Max.IsNull() && types.Compare(v, b.Max) > 0 {
			return false
		}
	}
	return true
}
