package cli

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/cli/output"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/options"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// completionTimeout is how long a shell is kept waiting for a slow store.
const completionTimeout = 2 * time.Second

// typing is a command line whose last word is being completed.
type typing struct {
	*app
	ctx  context.Context
	cmd  *cobra.Command
	args []string // those before the word
	word string
}

// An offer returns what the word may become. It only reads, and a failure offers nothing. The shell
// puts no space after a choice that ends in "=".
type offer func(typing) []string

// argumentOffers is keyed by the names in commands' usage lines, alone or after the command's own.
var argumentOffers = map[string]offer{
	"TABLE":     typing.tables,
	"NAMESPACE": typing.namespaces,
	"WHAT":      fixed(metadataTables...),
	"ACTION":    fixed(alterActions...),
	"ARGUMENT":  typing.alteration,

	"tarn create TABLE":               nil,
	"tarn declare TABLE":              nil,
	"tarn register TABLE":             nil,
	"tarn namespace create NAMESPACE": nil,
	"tarn get COLUMN=VALUE":           typing.keyColumns,
	"tarn tag delete NAME":            typing.tags,
	"tarn consumer set ID":            typing.consumers,
	"tarn consumer delete ID":         typing.consumers,
}

var flagOffers = map[string]offer{
	"format":       fixed(formatNames()...),
	"input-format": fixed(formatNames()[1:]...),
	"encoding":     fixed("utf-8", "utf-16le", "windows-1252", "iso-8859-1", "shift_jis", "gbk", "euc-kr"),
	"date-format":  fixed("DD/MM/YYYY", "MM/DD/YYYY", "DD.MM.YYYY", "YYYYMMDD"),
	"option":       typing.settings,
	"columns":      commaList(typing.printedColumns),
	"changed":      commaList(typing.columns),
	"key":          commaList(typing.columns),
	"partition-by": commaList(typing.columns),
	"on":           commaList(typing.printedColumns),
	"set":          func(t typing) []string { return withEquals(t.columns()) },
	"tag":          typing.tags,
	"from":         typing.tags,
	"to":           typing.tags,
	"consumer":     typing.consumers,
}

// addCompletion completes a command's arguments and flags by their names. Files are offered only
// where the help says FILE or DIR.
func (a *app) addCompletion(cmd *cobra.Command) {
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		placeholder, _ := pflag.UnquoteUsage(f)
		_ = cmd.RegisterFlagCompletionFunc(f.Name, a.completer(placeholder, flagOffers[f.Name])) // the flag exists, and has none
	})
	if cmd.ValidArgsFunction != nil || cmd.HasSubCommands() {
		return
	}
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, word string) ([]string, cobra.ShellCompDirective) {
		name := ""
		if names := strings.Fields(cmd.Use)[1:]; len(args) < len(names) || strings.HasSuffix(cmd.Use, "...") {
			name = strings.Trim(names[min(len(args), len(names)-1)], "[].")
		}
		choices, special := argumentOffers[cmd.CommandPath()+" "+name]
		if !special {
			choices = argumentOffers[name]
		}
		return a.completer(name, choices)(cmd, args, word)
	}
}

func (a *app) completer(placeholder string, choices offer) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, word string) ([]string, cobra.ShellCompDirective) {
		switch {
		case placeholder == "FILE":
			return nil, cobra.ShellCompDirectiveDefault
		case placeholder == "DIR":
			return nil, cobra.ShellCompDirectiveFilterDirs
		case choices == nil:
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		// A tab or a line feed in a name would be read as part of cobra's protocol.
		matches := slices.DeleteFunc(slices.Clone(choices(typing{a, ctx, cmd, args, word})), func(choice string) bool {
			return !strings.HasPrefix(choice, word) || output.Safe(choice) != choice
		})
		if placeholder == "COLUMNS" || slices.ContainsFunc(matches, func(choice string) bool { return strings.HasSuffix(choice, "=") }) {
			return matches, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
		}
		return matches, cobra.ShellCompDirectiveNoFileComp
	}
}

func fixed(choices ...string) offer { return func(typing) []string { return choices } }

// commaList offers the items that a list does not have yet, as its last.
func commaList(items offer) offer {
	return func(t typing) (lists []string) {
		earlier := t.word[:strings.LastIndex(t.word, ",")+1]
		for _, item := range items(t) {
			if !slices.Contains(strings.Split(earlier, ","), item) {
				lists = append(lists, earlier+item)
			}
		}
		return lists
	}
}

func withEquals(names []string) (prefixes []string) {
	for _, name := range names {
		prefixes = append(prefixes, name+"=")
	}
	return prefixes
}

func (t typing) tables() (names []string) {
	entries, _ := t.list(t.ctx, "")
	for _, e := range entries {
		name := e.Name
		if short := strings.TrimPrefix(name, defaultNamespace+"."); fullName(short) == name && strings.HasPrefix(short, t.word) {
			name = short
		}
		if e.IsTable {
			names = append(names, name)
		}
	}
	return names
}

func (t typing) namespaces() (names []string) {
	entries, _ := t.list(t.ctx, "")
	for _, e := range entries {
		if !e.IsTable {
			names = append(names, e.Name)
		}
	}
	return names
}

// named returns the table of the first argument, or nil.
func (t typing) named() (table *tarn.Table) {
	if len(t.args) > 0 {
		table, _ = t.table(t.ctx, t.args[0])
	}
	return table
}

// definition is the named table's, or else has the columns of --schema.
func (t typing) definition() (def tarn.Definition) {
	if table := t.named(); table != nil {
		def, _ = table.Definition(t.ctx)
	} else if schema, _ := t.cmd.Flags().GetString("schema"); schema != "" {
		def.Columns, _ = tarn.ParseColumns(schema)
	}
	return def
}

func (t typing) columns() []string { return columnNames(t.definition().Columns) }

func (t typing) keyColumns() []string {
	return slices.DeleteFunc(withEquals(t.definition().Key), func(prefix string) bool {
		return slices.ContainsFunc(t.args, func(arg string) bool { return strings.HasPrefix(arg, prefix) })
	})
}

// printedColumns are those of the rows that the command prints.
func (t typing) printedColumns() []string {
	var scan *tarn.Scan
	switch table, command := t.named(), t.cmd.Name(); {
	case table == nil:
	case command == "summary":
		scan, _ = table.Summary(t.ctx, tarn.TimeRange{}, nil)
	case command == "history":
		scan, _ = table.FileHistory(t.ctx, []string{"any"}, tarn.TimeRange{}, nil)
	case command == "show":
		scan, _ = table.Metadata(t.ctx, t.args[len(t.args)-1], nil)
	default:
		def, _ := table.Definition(t.ctx)
		if !def.Lineage {
			return columnNames(def.Columns)
		}
		return append(columnNames(def.Columns), types.Names(meta.LineageFields)...)
	}
	if scan == nil {
		return nil
	}
	return columnNames(scan.Columns())
}

func columnNames(columns []tarn.Column) (names []string) {
	for _, c := range columns {
		names = append(names, c.Name)
	}
	return names
}

// settings offers an option's key, and then its value.
func (t typing) settings() (settings []string) {
	key, _, hasKey := strings.Cut(t.word, "=")
	if !hasKey {
		var columns []string
		if strings.HasPrefix(key, "fields.") { // each column has a dozen keys, which would hide the rest
			columns = t.columns()
		}
		return withEquals(options.Honoured(columns))
	}
	for _, value := range options.Choices(key) {
		settings = append(settings, key+"="+value)
	}
	return settings
}

func (t typing) alteration() []string {
	switch action, first := t.args[1], len(t.args) == 2; {
	case action == "set":
		return t.settings()
	case action == "unset":
		return slices.Sorted(maps.Keys(t.definition().Options))
	case action == "drop-column", first && (action == "rename-column" || action == "set-type"):
		return t.columns()
	case action == "set-type" && len(t.args) == 3:
		return []string{"STRING", "BIGINT", "INT", "DOUBLE", "DECIMAL", "BOOLEAN", "DATE", "TIMESTAMP", "TIMESTAMP_LTZ", "BYTES"}
	}
	return nil
}

func (t typing) tags() (names []string) {
	if table := t.named(); table != nil {
		tags, _ := listed[struct{ Name string }](t.ctx, table, "tags", nil)
		for _, tag := range tags {
			names = append(names, tag.Name)
		}
	}
	return names
}

func (t typing) consumers() (ids []string) {
	if table := t.named(); table != nil {
		consumers, _ := listed[struct{ ID string }](t.ctx, table, "consumers", nil)
		for _, consumer := range consumers {
			ids = append(ids, consumer.ID)
		}
	}
	return ids
}
