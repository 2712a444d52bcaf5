package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tarnlake/tarn/internal/suggest"
)

// arguments checks the count of arguments against the command's usage line, in which [NAME] is
// optional and NAME... repeats.
func arguments(cmd *cobra.Command, args []string) error {
	names := strings.Fields(cmd.Use)[1:]
	if len(args) < len(names) && !strings.HasPrefix(names[len(args)], "[") {
		return fmt.Errorf("%s needs %s", commandName(cmd), strings.TrimSuffix(names[len(args)], "..."))
	}
	if len(args) > len(names) && !strings.HasSuffix(cmd.Use, "...") {
		for _, flag := range []string{"where", "schema", "set", "comment", "at"} {
			if cmd.Flags().Changed(flag) {
				return fmt.Errorf("unexpected argument %q; if it is part of --%s, put all of that in quotes", args[len(names)], flag)
			}
		}
		return fmt.Errorf("unexpected argument %q", args[len(names)])
	}
	return nil
}

// knownCommand refuses any argument of a command that only groups others.
func knownCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, sub := range cmd.Commands() {
		if slices.Contains(sub.SuggestFor, strings.ToLower(args[0])) {
			return fmt.Errorf("unknown command %q; did you mean %q?", args[0], sub.Name())
		}
		if !sub.Hidden {
			names = append(names, sub.Name())
		}
	}
	hint := suggest.Hint(args[0], names)
	switch {
	case hint == "" && cmd.HasParent():
		hint = "; want one of " + strings.Join(names, ", ")
	case hint == "" && len(args) > 1 && slices.Contains(names, args[1]):
		hint = fmt.Sprintf("; the command comes first: tarn %s %s", args[1], shellWord(args[0]))
	}
	return fmt.Errorf("unknown command %q%s", args[0], hint)
}

// commandName is such as "scan" or "tag create".
func commandName(cmd *cobra.Command) string { return strings.TrimPrefix(cmd.CommandPath(), "tarn ") }

// otherNames are what other programs call a flag.
var otherNames = map[string]string{
	"k": "key", "pk": "key", "primary-key": "key", "partition": "partition-by", "partitioned-by": "partition-by",
	"filter": "where", "select": "columns", "c": "columns", "n": "limit", "head": "limit", "version": "snapshot", "as-of": "at",
	"f": "format", "json": "format", "csv": "format", "out": "output", "sep": "delimiter", "separator": "delimiter", "d": "delimiter",
	"replace": "overwrite", "debug": "verbose",
}

func suggestFlag(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	// Flags are parsed first, but after a misspelt command they are not the mistake.
	if cmd.HasSubCommands() && cmd.Flags().NArg() > 0 {
		return knownCommand(cmd, cmd.Flags().Args())
	}
	typed := cmp.Or(unknown.GetSpecifiedShortnames(), unknown.GetSpecifiedName()) // the first is all of -limit
	if other := otherNames[typed]; cmd.Flags().Lookup(other) != nil {
		typed = other
	} else if len(typed) == 1 {
		return err
	}
	var names []string
	cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, "--"+f.Name) })
	return fmt.Errorf("%w%s", err, suggest.Hint("--"+typed, names))
}

// refuseEmptyFlags keeps an unset shell variable from selecting every row, or another warehouse.
func refuseEmptyFlags(cmd *cobra.Command) (err error) {
	cmd.Flags().Visit(func(f *pflag.Flag) {
		list, isList := f.Value.(pflag.SliceValue)
		if f.Value.String() == "" || isList && len(list.GetSlice()) == 0 {
			err = fmt.Errorf("--%s is empty", f.Name)
		}
	})
	return err
}
