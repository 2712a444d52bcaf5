package upkeep

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/merge"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/anyfile"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/datafile"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// dataCheck compares one data file with its entry.
type dataCheck struct {
	*manifest.Entry
	schema   *meta.Schema  // that it was written with
	fields   []types.Field // that are read
	claims   []claim
	keys     binrow.Range
	bucketer *binrow.Bucketer // nil without fixed buckets
	// The commit gave the file its sequence number, and readers ignore those that it stores.
	stamped bool
	// Its keys repeat, and its rows keep the sequence numbers of the versions that they log.
	changelog bool

	rows, retractions int64
	lastKey           []types.Value
}

// claim is what a manifest says about one column.
type claim struct {
	field types.Field
	types.Stats
}

func checkData(ctx context.Context, v *gate.View, path string, e *manifest.Entry, deep, changelog bool) error {
	schema, err := v.SchemaByID(ctx, e.File.SchemaID)
	if err != nil {
		return err
	}
	file, err := anyfile.Open(ctx, v, path, e.File.Size, e.File.Rows)
	if err != nil {
		return err
	}
	damaged := func(err error) error {
		if err == nil || errors.Is(err, errs.Unsupported) {
			return err
		}
		return errs.New(errs.Corrupt, "%s: %w", path, err)
	}
	c := &dataCheck{Entry: e, schema: schema, changelog: changelog, stamped: v.Options.SnapshotOrdering && e.File.Source.Value == manifest.SourceAppend}
	if err := c.prepare(v.Options.BucketFunction, deep); err != nil {
		return damaged(err)
	}
	if deep && v.Options.DataEvolution {
		c.fields = append(c.fields, meta.StoredCreatedField, meta.StoredUpdatedField)
	}
	if err := c.footer(file); err != nil || len(c.fields) == 0 {
		return damaged(err)
	}
	nulls := make([]int64, len(c.claims))
	for group := range file.RowGroups() {
		cursor, err := file.Read(ctx, group, c.fields, datafile.ReadOptions{})
		for err == nil {
			var b column.Batch
			if b, err = cursor.Next(); err == nil {
				err = damaged(c.batch(b, nulls))
			}
		}
		if err != io.EOF { //nolint:errorlint // a failure may wrap io.EOF
			return err
		}
	}
	return damaged(c.totals(nulls))
}

func (c *dataCheck) prepare(bucketFunction string, deep bool) (err error) {
	f, key := &c.File, c.schema.KeyFields()
	c.fields = slices.Clone(key)
	if c.TotalBuckets > 0 && len(c.schema.BucketFields()) > 0 {
		if c.bucketer, err = binrow.NewBucketer(c.schema.BucketFields(), bucketFunction); err != nil {
			return err
		}
		if len(key) == 0 {
			c.fields = c.schema.BucketFields()
		}
	}
	values := c.named(f.WriteColumns, c.schema.Fields)
	if deep && len(key) > 0 {
		c.fields = c.schema.FileFields(true)
	} else if deep {
		c.fields = slices.DeleteFunc(slices.Clone(values), func(f types.Field) bool { return f.Name == "" })
	}
	values = c.named(f.StatsColumns, values)
	if len(key) > 0 {
		if c.keys, err = binrow.DecodeRange(key, f.MinKey, f.MaxKey); err != nil {
			return err
		}
	}
	return errors.Join(c.addClaims(key, f.KeyStats), c.addClaims(values, f.ValueStats))
}

// named returns the fields with the names, if there are any. A system column is the zero Field.
func (c *dataCheck) named(names manifest.Maybe[[]string], otherwise []types.Field) []types.Field {
	if !names.Valid {
		return otherwise
	}
	fields := make([]types.Field, len(names.Value))
	for i, name := range names.Value {
		if at := types.IndexOf(c.schema.Fields, name); at >= 0 {
			fields[i] = c.schema.Fields[at]
		}
	}
	return fields
}

// addClaims passes over statistics of another number of columns, as a plan does.
func (c *dataCheck) addClaims(fields []types.Field, stored manifest.Stats) error {
	if len(stored.Min) == 0 {
		return nil
	}
	if arity, err := binrow.Arity(stored.Min); err != nil || arity != len(fields) {
		return err
	}
	for i, f := range fields {
		if f.Name == "" || !f.Type.Scalar() {
			continue
		}
		stats, err := stored.Column(i, f.Type)
		if err != nil {
			return err
		}
		if f.Type.IsText() && !stats.Max.IsNull() && bytes.HasSuffix(stats.Max.Bytes(), []byte("?")) {
			stats.Max = types.Value{} // Java may have rounded it up to a lone surrogate
		}
		c.claims = append(c.claims, claim{f, stats})
	}
	return nil
}

func (c claim) admits(v types.Value) bool {
	return v.IsNull() || (c.Min.IsNull() || types.Compare(c.Min, v) <= 0) && (c.Max.IsNull() || types.Compare(v, c.Max) <= 0) ||
		c.field.Type.IsFloat() && math.IsNaN(v.Float()) // other writers leave it out of the bounds
}

func (c claim) errBounds() error {
	return fmt.Errorf("column %q has a value outside the bounds that its manifest gives", c.field.Name)
}

func (c claim) checkNulls(found int64) error {
	if c.Nulls >= 0 && found != c.Nulls {
		return fmt.Errorf("column %q has %d NULLs, and its manifest says %d", c.field.Name, found, c.Nulls)
	}
	return nil
}

func (c *dataCheck) footer(file anyfile.File) error {
	var rows int64
	for group := range file.RowGroups() {
		rows += file.Rows(group)
	}
	if rows != c.File.Rows {
		return fmt.Errorf("it has %d rows, and its manifest says %d", rows, c.File.Rows)
	}
	for _, claim := range c.claims {
		t := claim.field.Type
		exact := !t.IsFloat() && !t.IsText() && !t.IsBytes() // else a footer may widen its bounds
		nulls, counted := int64(0), true
		for group := range file.RowGroups() {
			stats := file.Stats(group, claim.field)
			if exact && (!claim.admits(stats.Min) || !claim.admits(stats.Max)) {
				return claim.errBounds()
			}
			nulls, counted = nulls+stats.Nulls, counted && stats.Nulls >= 0
		}
		if err := claim.checkNulls(nulls); counted && err != nil {
			return err
		}
	}
	return nil
}

// columns returns those of the fields, or nil if one is not read.
func (c *dataCheck) columns(b column.Batch, fields ...types.Field) (columns []arrow.Array) {
	for _, f := range fields {
		i := types.IndexOfID(c.fields, f.ID)
		if i < 0 {
			return nil
		}
		columns = append(columns, b.Columns[i])
	}
	return columns
}

// batch adds to nulls, which has a count for each claim.
func (c *dataCheck) batch(b column.Batch, nulls []int64) error {
	for i, claim := range c.claims {
		for _, values := range c.columns(b, claim.field) {
			nulls[i] += int64(values.NullN())
			for row := range b.Rows {
				if !claim.admits(types.ValueAt(values, row)) {
					return claim.errBounds()
				}
			}
		}
	}
	if err := c.order(c.columns(b, c.schema.KeyFields()...), b.Rows); err != nil {
		return err
	}
	if c.bucketer != nil {
		buckets := make([]int32, b.Rows)
		c.bucketer.Buckets(buckets, c.columns(b, c.schema.BucketFields()...), c.TotalBuckets)
		if row := slices.IndexFunc(buckets, func(bucket int32) bool { return bucket != c.Bucket }); row >= 0 {
			return fmt.Errorf("row %d belongs in bucket %d of %d", c.rows+int64(row)+1, buckets[row], c.TotalBuckets)
		}
	}
	if system := c.columns(b, meta.SequenceField, meta.KindField); system != nil {
		for _, n := range column.Values[int64](system[0].Data()) {
			if !c.stamped && !c.changelog && (n < c.File.MinSequence || n > c.File.MaxSequence) {
				return fmt.Errorf("it has sequence number %d, and its manifest says %d to %d", n, c.File.MinSequence, c.File.MaxSequence)
			}
		}
		c.retractions += int64(merge.CountRetractions(column.Values[int8](system[1].Data())))
	}
	c.rows += int64(b.Rows)
	return checkVersions(&c.File, c.columns(b, meta.StoredCreatedField, meta.StoredUpdatedField))
}

func (c *dataCheck) order(columns []arrow.Array, rows int) error {
	if len(columns) == 0 || c.changelog {
		return nil
	}
	var key []types.Value
	for row := range rows {
		key = key[:0]
		for _, values := range columns {
			key = append(key, types.ValueAt(values, row))
		}
		if c.lastKey == nil && binrow.CompareKeys(key, c.keys.Min) != 0 {
			return errors.New("its first key is not the one that its manifest gives")
		}
		if c.lastKey != nil && binrow.CompareKeys(c.lastKey, key) >= 0 {
			return fmt.Errorf("the key of row %d is not above the one before it", c.rows+int64(row)+1)
		}
		c.lastKey, key = key, c.lastKey
	}
	return nil
}

func (c *dataCheck) totals(nulls []int64) error {
	if c.lastKey != nil && binrow.CompareKeys(c.lastKey, c.keys.Max) != 0 {
		return errors.New("its last key is not the one that its manifest gives")
	}
	if said := c.File.DeleteRows; said.Valid && said.Value != c.retractions && types.IndexOfID(c.fields, meta.KindField.ID) >= 0 {
		return fmt.Errorf("it has %d deletions, and its manifest says %d", c.retractions, said.Value)
	}
	for i, claim := range c.claims {
		if err := claim.checkNulls(nulls[i]); err != nil && types.IndexOfID(c.fields, claim.field.ID) >= 0 {
			return err
		}
	}
	return nil
}
