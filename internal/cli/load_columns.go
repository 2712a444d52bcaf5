package cli

import (
	"context"
	"slices"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/intake"
	"github.com/tarnlake/tarn/internal/intake/cell"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// writerFor returns a writer of an existing table. With --add-columns it has all of the input's
// columns, and the table gets them when it commits.
func (l *loader) writerFor(ctx context.Context, table *tarn.Table, in *intake.Input) (*tarn.Writer, error) {
	opts := l.write
	if !l.addColumns {
		return table.NewWriter(ctx, &opts)
	}
	def, err := table.Definition(ctx)
	if err != nil {
		return nil, err
	}
	l.known = def
	if opts.AddColumns = l.given.Columns; opts.AddColumns == nil {
		l.pass("Finding the columns", nil)
		inferred, err := in.Infer(ctx)
		if err != nil {
			return nil, err
		}
		for _, f := range inferred.Fields {
			if f.Name != tarn.RowKindColumn {
				opts.AddColumns = append(opts.AddColumns, tarn.Column{Name: spelt(f.Name, def.Columns), Type: f.Type.String()})
			}
		}
	}
	return table.NewWriter(ctx, &opts)
}

// spelt returns the table's spelling of a column of the input.
func spelt(name string, columns []tarn.Column) string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	if at, err := cell.NewNames(names).Find(name); err == nil {
		return names[at]
	}
	return name
}

// added returns the columns that --add-columns made or gave new members.
func (l *loader) added(now tarn.Definition) (names []string, sql string) {
	if l.known.Columns == nil {
		return nil, ""
	}
	fields, _ := fieldsOf(slices.DeleteFunc(now.Columns, func(c tarn.Column) bool { return slices.Contains(l.known.Columns, c) })) // they were just written by
	return types.Names(fields), types.FormatFields(fields)
}

// outrun reports whether another writer has changed the columns since this load looked.
func (l *loader) outrun(ctx context.Context, cat *tarn.Catalog) bool {
	table, err := cat.Table(ctx, l.table)
	if err != nil || l.known.Columns == nil {
		return false
	}
	now, err := table.Definition(ctx)
	return err == nil && !slices.Equal(now.Columns, l.known.Columns)
}
