package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/paimon/options"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// definitionFlags describe a new table.
type definitionFlags struct {
	schema, comment           string
	key, partitionBy, options []string
	lineage, iceberg          bool
}

func (d *definitionFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&d.schema, "schema", "", "the columns, in `SQL`: 'id BIGINT, name STRING'")
	flags.StringSliceVar(&d.key, "key", nil, "the primary key's `COLUMNS`; a row replaces any other with its key")
	flags.StringSliceVar(&d.partitionBy, "partition-by", nil, "the `COLUMNS` that split the table into directories")
	flags.StringArrayVar(&d.options, "option", nil, "a Paimon table option, as `KEY=VALUE` (repeatable)")
	flags.BoolVar(&d.lineage, "lineage", false, "give rows ids and versions, for column merges; not with --key")
	flags.BoolVar(&d.iceberg, "iceberg", false, "keep an Iceberg view of the table, current after every commit")
	flags.StringVar(&d.comment, "comment", "", "`TEXT` that describes the table")
}

// definition holds only what was given: without --schema it has no columns.
func (d *definitionFlags) definition() (def tarn.Definition, err error) {
	def = tarn.Definition{Key: trimmed(d.key), PartitionBy: trimmed(d.partitionBy), Lineage: d.lineage, Iceberg: d.iceberg, Comment: d.comment, Options: map[string]string{}}
	for _, option := range d.options {
		key, value, ok := strings.Cut(option, "=")
		if !ok || key == "" {
			return def, usagef("--option %q: want KEY=VALUE, as in bucket=8", option)
		}
		key = options.Name(key)
		if earlier, ok := def.Options[key]; ok && earlier != value {
			return def, usagef("--option %s is given as both %q and %q", key, earlier, value)
		}
		def.Options[key] = value
	}
	if d.schema != "" {
		if def.Columns, err = tarn.ParseColumns(d.schema); err != nil {
			return def, fmt.Errorf("--schema: %w", err)
		}
	}
	return def, nil
}

// agree returns an error for the first thing that given asks for and the table does not have.
func agree(name string, table, given tarn.Definition) error {
	differs := func(flag, has string) error {
		return usagef("%s differs from the existing table %s, which has %s", flag, name, has)
	}
	if given.Key != nil && !slices.Equal(given.Key, table.Key) {
		return differs("--key", described("key", table.Key))
	}
	if given.PartitionBy != nil && !slices.Equal(given.PartitionBy, table.PartitionBy) {
		return differs("--partition-by", described("partition key", table.PartitionBy))
	}
	if given.Lineage && !table.Lineage {
		return differs("--lineage", "no lineage")
	}
	if given.Iceberg && !table.Iceberg {
		return differs("--iceberg", "no Iceberg view that follows its commits; to switch one on: "+icebergSwitch(name))
	}
	if given.Comment != "" && given.Comment != table.Comment {
		return differs("--comment", fmt.Sprintf("the comment %q", table.Comment))
	}
	for _, key := range slices.Sorted(maps.Keys(given.Options)) {
		if value, ok := table.Options[key]; !ok {
			return differs("--option "+key, "no such option")
		} else if value != given.Options[key] {
			return differs("--option "+key, key+"="+value)
		}
	}
	if given.Columns == nil {
		return nil
	}
	has, err := fieldsOf(table.Columns)
	if err != nil {
		return err
	}
	wants, err := fieldsOf(given.Columns)
	if err != nil {
		return err
	}
	if !slices.EqualFunc(has, wants, func(has, want types.Field) bool {
		if slices.Contains(table.Key, want.Name) {
			want.Type.NotNull = has.Type.NotNull // a key is NOT NULL whether or not it says so
		}
		return has.Name == want.Name && has.Type.Equal(want.Type)
	}) {
		return differs("--schema", types.FormatFields(has))
	}
	return nil
}

func described(what string, columns []string) string {
	if len(columns) == 0 {
		return "no " + what
	}
	return "the " + what + " " + strings.Join(columns, ",")
}

func fieldsOf(columns []tarn.Column) ([]types.Field, error) {
	fields := make([]types.Field, len(columns))
	for i, c := range columns {
		t, err := types.Parse(c.Type)
		if err != nil {
			return nil, fmt.Errorf("column %s: %w", c.Name, err)
		}
		fields[i] = types.Field{ID: i, Name: c.Name, Type: t}
	}
	return fields, nil
}
