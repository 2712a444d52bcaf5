package mutate

import (
	"context"
	"errors"
	"io"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/alter"
	"github.com/tarnlake/tarn/internal/engine/merge"
	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Merge writes the source's columns to the rows whose keys they match.
//
// The input is sorted by key and joined with the table's keys, which gives each match a row id. The
// matches are sorted by that, and then go into one new file for each stack that has any. A sort of
// rows that are already in order only keeps them. Nothing is stored in the table, not even a new
// column, until the join has shown the whole input to be sound.
func (t Table) Merge(ctx context.Context, src Source, check alter.Check) (Result, error) {
	spill := &merge.Spill{Dir: t.TempDir}
	defer func() { _ = spill.Close() }() // a failure here must not read as a failed commit
	var in *input
	var added []string
	result, err := t.repeat(ctx, "MERGE", func(r *run) (err error) {
		if !r.permit.Options.DataEvolution {
			return errs.New(errs.Invalid, "a merge needs a table that was created with lineage")
		}
		if in == nil {
			if err := checkKey(r.permit.Schema, src.On); err != nil {
				return err
			}
			if in, err = r.take(ctx, src, spill); err != nil || in.rows == 0 {
				return err
			}
		}
		if _, err := in.missing(r.permit.Schema); err != nil {
			return err
		}
		m, err := r.match(ctx, in, src.Insert)
		if err != nil {
			return err
		}
		names, err := r.addColumns(ctx, in, check)
		if added = append(added, names...); err != nil {
			return err
		}
		return m.write(ctx)
	})
	result.AddedColumns = added
	return result, err
}

// missing returns the input's columns that are new to a schema, and gives the others their ids.
// Each of these must still be the column, and of the type, that the input was converted to.
func (in *input) missing(schema *meta.Schema) (fields []types.Field, err error) {
	known := schema.ReadableFields(true)
	for i, f := range in.given {
		switch at := types.IndexOf(known, f.Name); {
		case at < 0 && f.ID == newID:
			fields = append(fields, f)
		case at < 0 || f.ID != newID && f.ID != known[at].ID || !known[at].Type.Required().Equal(f.Type.Required()):
			return nil, errs.New(errs.Conflict, "another writer changed the column %q", f.Name)
		default:
			in.given[i].ID = known[at].ID
		}
	}
	return fields, nil
}

// addColumns leaves the run with a schema that has all of the input's columns, whoever added them.
func (r *run) addColumns(ctx context.Context, in *input, check alter.Check) ([]string, error) {
	fields, err := in.missing(r.permit.Schema)
	if err != nil || len(fields) == 0 {
		return nil, err
	}
	failure := alter.Apply(ctx, r.permit, []alter.Change{alter.AddColumns(fields)}, check)
	if failure != nil && !errors.Is(failure, errs.Invalid) && !errors.Is(failure, errs.Exists) {
		return nil, failure
	}
	permit, err := r.Open(ctx)
	if err != nil {
		return nil, err
	}
	r.permit = permit
	switch left, err := in.missing(permit.Schema); {
	case err != nil:
		return nil, err
	case failure != nil && len(left) == len(fields):
		return nil, failure
	case failure != nil || len(left) > 0:
		return nil, outdated{errs.New(errs.Conflict, "another writer changed the columns")}
	}
	return types.Names(fields), nil
}

// write stores the files of a merge.
func (m *matches) write(ctx context.Context) error {
	schema := m.permit.Schema
	if written := m.in.written(schema); len(written) > 0 && len(m.touched) > 0 {
		rows, err := m.values.Sorted(ctx)
		if err != nil {
			return err
		}
		columns := slices.DeleteFunc(slices.Clone(schema.Fields), func(f types.Field) bool { return types.IndexOfID(written, f.ID) < 0 })
		at := positions(written, columns)
		values := &supply{next: func() (column.Batch, error) {
			b, err := rows.Next()
			if err != nil {
				return b, err
			}
			return b.Select(at), nil
		}}
		if err := m.writeColumns(ctx, m.touched, columns, values, idsOf(m.in.key)); err != nil {
			return err
		}
		m.Updated = m.matched
	} else {
		m.guard(m.touched, idsOf(m.in.key))
	}
	if m.values = nil; m.unmatched.rows == 0 {
		return nil
	}
	rows, err := m.inserts.Sorted(ctx)
	if err != nil {
		return err
	}
	m.checks = append(m.checks, m.stillAbsent)
	m.Inserted, err = m.append(ctx, m.whole(rows), merge.Insert)
	return err
}

// whole gives rows of the input all of the table's columns.
func (m *matches) whole(rows merge.Run) iter.Seq2[column.Batch, error] {
	all := m.permit.Schema.Fields
	var nulls assignments
	for _, f := range all {
		if types.IndexOf(m.in.given, f.Name) < 0 {
			nulls.add(f, types.Value{})
		}
	}
	at := positions(m.in.given, nulls.others(all))
	return nulls.fill(all, func(yield func(column.Batch, error) bool) {
		for {
			b, err := rows.Next()
			if err == nil {
				b = b.Select(at)
			}
			if err == io.EOF || !yield(b, err) || err != nil {
				return
			}
		}
	})
}

// stillAbsent checks that no row has come to have a key that this merge inserts. Only the stacks
// whose keys or deletions are not as they were read can have one.
func (m *matches) stillAbsent(ctx context.Context, v *gate.View, latest *meta.Snapshot) error {
	if _, err := m.in.missing(v.Schema); err != nil {
		return err
	}
	live, err := stacksOf(ctx, v, plan.Request{Snapshot: latest, Schema: m.permit.Schema, Filter: m.filter})
	if err != nil {
		return err
	}
	var changed []*stack
	for _, now := range live {
		if s := m.stackOf(now.firstRowID()); s != nil && s.Anchor().Name == now.Anchor().Name && s.deletion == now.deletion {
			if same, err := s.sameColumns(ctx, v, now, idsOf(m.in.key)); err != nil {
				return err
			} else if same {
				continue
			}
		}
		changed = append(changed, now)
	}
	if len(changed) == 0 {
		return nil
	}
	j := &join{key: m.in.key, matched: func(column.Batch, []int64) error {
		return errs.New(errs.Conflict, "another commit wrote a key that this one inserts")
	}}
	if err := m.sortKeys(ctx, v, j, changed, m.filter); err != nil {
		return err
	}
	return j.run(ctx, m.absentKeys, m.in.key)
}

func int64s(values []int64) arrow.Array { return column.FromValues(arrow.PrimitiveTypes.Int64, values) }
