package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/cli/output"
	"github.com/tarnlake/tarn/internal/expr"
)

type mutationResult struct {
	Table        string     `json:"table"`
	Snapshot     snapshotID `json:"snapshot"`
	Rows         int64      `json:"rows"` // the sum of the next three
	Updated      int64      `json:"updated"`
	Deleted      int64      `json:"deleted"`
	Inserted     int64      `json:"inserted"`
	AddedColumns []string   `json:"added_columns,omitempty"`
}

func (a *app) mutated(table *tarn.Table, m tarn.Mutation, err error) (result, error) {
	a.committed = m.Snapshot.ID != 0
	return mutationResult{
		Table: table.Name(), Snapshot: snapshotID(m.Snapshot.ID), Rows: m.Updated + m.Deleted + m.Inserted,
		Updated: m.Updated, Deleted: m.Deleted, Inserted: m.Inserted, AddedColumns: m.AddedColumns,
	}, err
}

func (r mutationResult) String() string {
	var did string
	switch {
	case r.Snapshot == 0:
		return "No rows to change in " + output.Safe(r.Table)
	case r.Deleted > 0:
		did = "Deleted " + output.Count(r.Deleted, "row") + " from"
	case r.Inserted == 0:
		did = "Updated " + output.Count(r.Updated, "row") + " in"
	default:
		did = "Updated " + output.Count(r.Updated, "row") + " and inserted " + output.Count(r.Inserted, "row") + " in"
	}
	var adding string
	if len(r.AddedColumns) > 0 {
		adding = ", adding " + output.Safe(strings.Join(r.AddedColumns, ", "))
	}
	return fmt.Sprintf("%s %s%s (snapshot %d)", did, output.Safe(r.Table), adding, r.Snapshot)
}

// requireWhere keeps a forgotten flag from meaning every row.
func requireWhere(cmd *cobra.Command, where *string) {
	cmd.Flags().StringVar(where, "where", "", "the rows for which this `SQL` condition is true")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if *where == "" {
			return usagef("%s needs --where; for every row, say --where true", cmd.Name())
		}
		return nil
	}
}

func (a *app) deleteCommand() *cobra.Command {
	var where string
	cmd := &cobra.Command{
		Use:   "delete TABLE",
		Short: "Delete the rows that match a condition",
		Long: `Delete the rows for which --where is true, in one commit.

A comparison with NULL is not true, as in SQL. Earlier snapshots keep the rows
until they expire.`,
		Example: `  tarn delete orders --where "status = 'cancelled' AND day < '2024-01-01'"`,
	}
	requireWhere(cmd, &where)
	return a.onTable(cmd, "Deleting", func(ctx context.Context, table *tarn.Table) (result, error) {
		m, err := table.Delete(ctx, tarn.Where(where))
		return a.mutated(table, m, err)
	})
}

func (a *app) updateCommand() *cobra.Command {
	var (
		where       string
		assignments []string
	)
	cmd := &cobra.Command{
		Use:   "update TABLE",
		Short: "Set columns in the rows that match a condition",
		Long: `Set columns in the rows for which --where is true, in one commit.

Each --set gives a column a SQL literal: a number, 'text', TRUE, FALSE or NULL.
A date or a time is text too. For a value that differs by row, see "merge".`,
		Example: `  tarn update orders --set "status='closed'" --set due=NULL --where "id IN (7, 8)"`,
	}
	requireWhere(cmd, &where)
	cmd.Flags().StringArrayVar(&assignments, "set", nil, "a new value, as `COLUMN=LITERAL` (repeatable)")
	return a.onTable(cmd, "Updating", func(ctx context.Context, table *tarn.Table) (result, error) {
		if len(assignments) == 0 {
			return nil, usagef(`update needs --set, as in --set "status='closed'"`)
		}
		set := map[string]any{}
		for _, assignment := range assignments {
			column, value, err := expr.ParseAssignment(assignment)
			if err != nil {
				return nil, usagef("--set %s: %w", assignment, err)
			}
			if _, twice := set[column]; twice {
				return nil, usagef("column %q is set twice", column)
			}
			set[column] = value
		}
		m, err := table.Update(ctx, set, tarn.Where(where))
		return a.mutated(table, m, err)
	})
}
