package cli

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/compat/baseline"
)

func TestBaseline(t *testing.T) {
	lines := listCommand(Root())
	for place, words := range map[string][]string{"tarn alter, action": alterActions, "tarn show, topic": metadataTables, "tarn, format": formatNames()} {
		for _, word := range words {
			lines = append(lines, place+" "+word)
		}
	}
	for name, err := range map[string]error{
		"ErrInvalid": tarn.ErrInvalid, "ErrNotFound": tarn.ErrNotFound, "ErrExists": tarn.ErrExists, "ErrNotEmpty": tarn.ErrNotEmpty,
		"ErrConflict": tarn.ErrConflict, "ErrUnsupported": tarn.ErrUnsupported, "ErrIncompatible": tarn.ErrIncompatible,
		"ErrOutcomeUnknown": tarn.ErrOutcomeUnknown, "ErrNotVisible": tarn.ErrNotVisible, "ErrCorrupt": tarn.ErrCorrupt,
		"wrong usage": usagef("wrong"), "a failure of the store": errors.New("failed"),
		"SIGINT": interrupted{syscall.SIGINT}, "SIGTERM": interrupted{syscall.SIGTERM},
	} {
		lines = append(lines, fmt.Sprintf("exit %d on %s", exitCode(err), name))
	}
	baseline.Check(t, "../../api/cli.txt", lines)
}

// listCommand gives each fact a line of its own, so that one more alias, shorthand or optional
// argument changes none.
func listCommand(cmd *cobra.Command) (lines []string) {
	add := func(format string, args ...any) {
		lines = append(lines, cmd.CommandPath()+", "+fmt.Sprintf(format, args...))
	}
	add("command")
	for _, alias := range cmd.Aliases {
		add("alias %s", alias)
	}
	for count := range 5 {
		if cmd.ValidateArgs(slices.Repeat([]string{"x"}, count)) == nil {
			add("arguments %d", count)
		}
	}
	cmd.InitDefaultHelpFlag()
	cmd.InitDefaultVersionFlag()
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		kind := "flag"
		if cmd.PersistentFlags().Lookup(f.Name) != nil {
			kind = "inherited flag"
		}
		if f.Name != "help" || !cmd.HasParent() { // cobra gives every command its own
			add("%s --%s %s, default %q", kind, f.Name, f.Value.Type(), f.DefValue)
			if f.Shorthand != "" {
				add("%s -%s for --%s", kind, f.Shorthand, f.Name)
			}
		}
	})
	for _, sub := range cmd.Commands() {
		lines = append(lines, listCommand(sub)...)
	}
	return lines
}
