package cli

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/cli/output"
	"github.com/tarnlake/tarn/internal/paimon/options"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/suggest"
)

var alterActions = []string{"add-column", "drop-column", "rename-column", "set-type", "set", "unset"}

func (a *app) alterCommand() *cobra.Command {
	var allowLoss bool
	cmd := &cobra.Command{
		Use:   "alter TABLE ACTION ARGUMENT...",
		Short: "Change a table's columns or options",
		Long: `Change a table's columns or options, all at once or not at all. No data file
is rewritten.

  add-column 'NAME TYPE'...   adds columns, NULL in the existing rows
  drop-column NAME...         removes columns
  rename-column OLD NEW       renames one, in the key and the options too
  set-type NAME TYPE          changes a type, if every stored value survives it
  set KEY=VALUE...            gives options values
  unset KEY...                gives options their defaults

A name may lead into a column: address.city for a member of a ROW, tags.element
for what an ARRAY holds, and prices.value for what a MAP holds.

Options such as bucket-key and merge-engine are fixed once the table has data.
A new bucket count applies to new partitions. The others stay readable, and
take rows again once 'tarn compact --buckets' or 'tarn load --overwrite' has
rewritten them.`,
		Example: `  tarn alter orders add-column 'score DOUBLE' 'address.zip STRING'
  tarn alter orders set-type quantity BIGINT
  tarn alter orders set write.sequence-number-init-mode=snapshot write-only=true
  tarn alter orders unset write-only`,
		Args: arguments,
		RunE: func(cmd *cobra.Command, args []string) error {
			changes, err := parseChanges(args[1], args[2:], allowLoss)
			if err != nil {
				return err
			}
			return a.report(func() (result, error) { return a.alter(cmd.Context(), args[0], args[1], changes) })
		},
	}
	cmd.Flags().BoolVar(&allowLoss, "allow-loss", false, "let set-type round, cut, wrap or empty stored values, as Java does")
	return cmd
}

func parseChanges(action string, args []string, allowLoss bool) (changes []tarn.Alteration, err error) {
	if allowLoss && action != "set-type" {
		return nil, usagef("--allow-loss goes with set-type only")
	}
	switch action {
	case "set":
		given := map[string]string{}
		for _, arg := range args {
			key, value, ok := strings.Cut(arg, "=")
			if !ok || key == "" {
				return nil, usagef("set %q: want KEY=VALUE, as in bucket=8", arg)
			}
			key = options.Name(key)
			if earlier, ok := given[key]; ok && earlier != value {
				return nil, usagef("%s is given as both %q and %q", key, earlier, value)
			}
			given[key], changes = value, append(changes, tarn.SetOption(key, value))
		}
	case "unset":
		for _, key := range args {
			if strings.Contains(key, "=") {
				return nil, usagef("unset %q: want a key without a value", key)
			}
			changes = append(changes, tarn.UnsetOption(key))
		}
	case "add-column", "drop-column", "rename-column", "set-type":
		return parseColumnChanges(action, args, allowLoss)
	default:
		return nil, usagef("%q is not one of %s%s", action, strings.Join(alterActions, ", "), suggest.Hint(action, alterActions))
	}
	return changes, nil
}

type alterResult struct {
	Table    string            `json:"table"`
	Changed  bool              `json:"changed"`
	Schema   string            `json:"schema"`
	Options  map[string]string `json:"options"`
	Snapshot snapshotID        `json:"snapshot"` // a new schema makes none

	what string
}

func (r alterResult) String() string {
	if r.Changed {
		return "Altered " + output.Safe(r.Table)
	}
	return output.Safe(r.Table) + " already has these " + r.what
}

func (a *app) alter(ctx context.Context, name, action string, changes []tarn.Alteration) (result, error) {
	table, err := a.table(ctx, name)
	if err != nil {
		return nil, err
	}
	before, err := table.Definition(ctx)
	if err != nil {
		return nil, err
	}
	a.watch("Altering", nil)
	if err := table.Alter(ctx, changes...); err != nil {
		return nil, err
	}
	a.committed = true
	after, err := table.Definition(ctx)
	if err != nil {
		return nil, err
	}
	if before.Options["bucket"] != after.Options["bucket"] {
		a.warnf("existing rows keep their buckets: a partition with another count takes new rows only after 'tarn compact --buckets' or 'tarn load --overwrite' has rewritten it")
	}
	if action == "set-type" {
		if err := a.warnOfTypes(before.Columns, after.Columns); err != nil {
			return nil, err
		}
	}
	fields, err := fieldsOf(after.Columns)
	if err != nil {
		return nil, err
	}
	r := alterResult{Table: table.Name(), Schema: types.FormatFields(fields), Options: map[string]string{}, what: "columns"}
	if action == "set" || action == "unset" {
		r.what = "options"
	}
	r.Changed = !maps.Equal(before.Options, after.Options) || !slices.Equal(before.Columns, after.Columns)
	maps.Copy(r.Options, after.Options)
	return r, nil
}
