package cli

import (
	"strings"

	"github.com/spf13/cobra"
)

func completeWith(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(flag, complete); err != nil {
		panic(err) // the flag does not exist
	}
}

// completeTableThen completes the first argument as a table's name, and the others with rest.
func (a *app) completeTableThen(rest cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return rest(cmd, args, typed)
		}
		return a.completeName(cmd, typed, true)
	}
}

func (a *app) completeNamespace(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	return a.completeName(cmd, typed, false)
}

func (a *app) completeName(cmd *cobra.Command, typed string, tables bool) (names []string, _ cobra.ShellCompDirective) {
	entries, _ := a.list(cmd.Context(), "") // a failure offers nothing
	for _, e := range entries {
		name := e.Name
		if short := strings.TrimPrefix(name, defaultNamespace+"."); tables && fullName(short) == name && strings.HasPrefix(short, typed) {
			name = short
		}
		if e.IsTable == tables && strings.HasPrefix(name, typed) {
			names = append(names, name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// completeColumns completes the last name in a list of the first argument's columns.
func (a *app) completeColumns(cmd *cobra.Command, args []string, typed string) (names []string, _ cobra.ShellCompDirective) {
	const directive = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	if len(args) == 0 {
		return nil, directive
	}
	table, err := a.table(cmd.Context(), args[0])
	if err != nil {
		return nil, directive
	}
	def, _ := table.Definition(cmd.Context()) // a failure offers nothing
	earlier := typed[:strings.LastIndex(typed, ",")+1]
	for _, c := range def.Columns {
		if strings.HasPrefix(earlier+c.Name, typed) {
			names = append(names, earlier+c.Name)
		}
	}
	return names, directive
}
