package manifest

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Bounds gathers what a manifest list says about the entries of a manifest, ADD and DELETE alike.
type Bounds struct {
	meta      Meta
	fields    []types.Field
	columns   []partitionColumn
	partition []byte // the last one seen; entries come in runs
	noRowIDs  bool
}

type partitionColumn struct {
	stats     types.Stats
	null      bool // in the last partition seen
	unbounded bool // some value could not be represented
}

// NewBounds returns the bounds of no entries, for a table with the given partition fields.
func NewBounds(partition []types.Field) *Bounds {
	return &Bounds{fields: partition, columns: make([]partitionColumn, len(partition))}
}

// Add widens the bounds to cover e, and keeps no reference to it.
func (b *Bounds) Add(e *Entry) error {
	if partition := orEmpty(e.Partition); !bytes.Equal(partition, b.partition) {
		if err := b.enter(partition); err != nil {
			return fmt.Errorf("partition of %s: %w", e.File.Name, err)
		}
	}
	for i := range b.columns {
		if c := &b.columns[i]; c.null {
			c.stats.Nulls++
		}
	}
	m, f := &b.meta, &e.File
	if e.Kind == Add {
		m.Added++
	} else {
		m.Deleted++
	}
	m.SchemaID = max(m.SchemaID, f.SchemaID)
	widen(&m.MinBucket, &m.MaxBucket, e.Bucket, e.Bucket)
	widen(&m.MinLevel, &m.MaxLevel, f.Level, f.Level)
	widen(&m.MinRowID, &m.MaxRowID, f.FirstRowID.Value, f.FirstRowID.Value+f.Rows-1)
	b.noRowIDs = b.noRowIDs || !f.FirstRowID.Valid
	return nil
}

func widen[T int32 | int64](least, most *Maybe[T], from, to T) {
	if least.Valid {
		from, to = min(from, least.Value), max(to, most.Value)
	}
	*least, *most = Some(from), Some(to)
}

func (b *Bounds) enter(partition []byte) error {
	arity, err := binrow.Arity(partition)
	if err != nil {
		return err
	}
	if arity != len(b.fields) {
		return errs.New(errs.Corrupt, "it has %d columns instead of %d", arity, len(b.fields))
	}
	for i, f := range b.fields {
		c := &b.columns[i]
		v, err := binrow.Field(partition, i, f.Type)
		c.null = err == nil && v.IsNull()
		switch {
		case errors.Is(err, binrow.ErrTimestampRange):
			c.unbounded = true
		case err != nil:
			return err
		case !c.null:
			if c.stats.Min.IsNull() || types.Compare(v, c.stats.Min) < 0 {
				c.stats.Min = v.Clone()
			}
			if types.Compare(v, c.stats.Max) > 0 {
				c.stats.Max = v.Clone()
			}
		}
	}
	b.partition = append(b.partition[:0], partition...)
	return nil
}

// Meta returns the row that lists a manifest of the entries so far, but for its name and size.
func (b *Bounds) Meta() Meta {
	m := b.meta
	if b.noRowIDs {
		m.MinRowID, m.MaxRowID = Maybe[int64]{}, Maybe[int64]{}
	}
	stats := make([]types.Stats, len(b.columns))
	for i, c := range b.columns {
		stats[i] = c.stats
		if c.unbounded {
			stats[i] = types.Stats{Nulls: c.stats.Nulls}
		}
	}
	m.PartitionStats = EncodeStats(b.fields, stats)
	return m
}
