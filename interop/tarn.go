package interop

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/store"
)

// Tarn is the Engine under test, reached through its public API. Each call opens the warehouse anew.
type Tarn struct {
	Memory int64 // the budget; 0 for the default
}

// Name implements Engine.
func (Tarn) Name() string { return "tarn" }

// Create implements Engine.
func (e Tarn) Create(ctx context.Context, t Table) error {
	columns, err := tarn.ParseColumns(t.Columns)
	if err != nil {
		return err
	}
	catalog, err := e.open(ctx, t)
	if err != nil {
		return err
	}
	_, err = catalog.Create(ctx, t.Name, tarn.Definition{Columns: columns, Key: t.Key, PartitionBy: t.PartitionBy, Options: t.Options})
	return err
}

// Write implements Engine.
func (e Tarn) Write(ctx context.Context, t Table, c Commit) (err error) {
	table, err := e.openTable(ctx, t)
	if err != nil {
		return err
	}
	w, err := table.NewWriter(ctx, &tarn.WriteOptions{Overwrite: c.Overwrite})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.Close()) }()
	schema, rows := withKinds(w.Schema(), c)
	for batch := range slices.Chunk(rows, 5000) {
		if err := w.Write(ctx, toRecord(schema, batch)); err != nil {
			return err
		}
	}
	_, err = w.Commit(ctx, nil)
	return err
}

func withKinds(schema *arrow.Schema, c Commit) (*arrow.Schema, []Row) {
	if c.Kinds == nil {
		return schema, c.Rows
	}
	rows := make([]Row, len(c.Rows))
	for i, row := range c.Rows {
		rows[i] = append(slices.Clip(row), strconv.Itoa(int(c.Kinds[i])))
	}
	kind := arrow.Field{Name: tarn.RowKindColumn, Type: arrow.PrimitiveTypes.Int8}
	return arrow.NewSchema(append(schema.Fields(), kind), nil), rows
}

// Read implements Engine.
func (e Tarn) Read(ctx context.Context, t Table, q Query) (rows []Row, err error) {
	table, err := e.openTable(ctx, t)
	if err != nil {
		return nil, err
	}
	filter, err := filterOf(ctx, table, q)
	if err != nil {
		return nil, err
	}
	scan, err := table.Scan(ctx, &tarn.ScanOptions{Snapshot: q.Snapshot, Columns: q.Columns, Filter: filter})
	if err != nil {
		return nil, err
	}
	for record, err := range scan.Batches(ctx) {
		if err != nil {
			return nil, err
		}
		rows = AppendRows(rows, record)
	}
	return rows, nil
}

func filterOf(ctx context.Context, table *tarn.Table, q Query) (tarn.Filter, error) {
	if len(q.Where) == 0 {
		return tarn.Filter{}, nil
	}
	scan, err := table.Scan(ctx, &tarn.ScanOptions{Snapshot: q.Snapshot})
	if err != nil {
		return tarn.Filter{}, err
	}
	var filters []tarn.Filter
	for _, c := range q.Where {
		sql := c.Column + " " + c.Op + " " + strings.TrimPrefix(strings.Repeat(",?", len(c.Values)), ",")
		if c.Op == "IN" {
			sql = strings.Replace(sql, "?", "(?", 1) + ")"
		}
		fields, _ := scan.Schema().FieldsByName(c.Column)
		args := make([]any, len(c.Values))
		for i, v := range c.Values {
			args[i] = goValue(fields[0].Type, v.(string))
		}
		filters = append(filters, tarn.Where(sql, args...))
	}
	return tarn.And(filters...), nil
}

// List implements Engine.
func (e Tarn) List(ctx context.Context, t Table) (names []string, err error) {
	catalog, err := e.open(ctx, t)
	if err != nil {
		return nil, err
	}
	database, _, _ := strings.Cut(t.Name, ".")
	entries, err := catalog.List(ctx, database)
	for _, entry := range entries {
		names = append(names, strings.TrimPrefix(entry.Name, database+"."))
	}
	return names, err
}

func (e Tarn) openTable(ctx context.Context, t Table) (*tarn.Table, error) {
	catalog, err := e.open(ctx, t)
	if err != nil {
		return nil, err
	}
	return catalog.Table(ctx, t.Name)
}

func (e Tarn) open(ctx context.Context, t Table) (*tarn.Catalog, error) {
	return tarn.Open(ctx, store.Disk(t.Warehouse), &tarn.Options{Memory: e.Memory})
}
