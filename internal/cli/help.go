package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarnlake/tarn/internal/cli/output"
)

// helpWidth is the most that a paragraph of help takes of a wide screen.
const helpWidth = 80

var shellSetup = map[string]string{
	"bash":       "source <(tarn completion bash)",
	"zsh":        "source <(tarn completion zsh)",
	"fish":       "tarn completion fish | source",
	"powershell": "tarn completion powershell | Out-String | Invoke-Expression",
}

// addBuiltins adds cobra's help and completion commands, with examples like every other command's.
func addBuiltins(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Short, cmd.Example = "Explain a command", "  tarn help load"
			cmd.Args = func(_ *cobra.Command, args []string) error {
				topic, rest, _ := root.Find(args) // what it cannot find is left in rest
				return knownCommand(topic, rest)
			}
		case "completion":
			cmd.Short, cmd.Example = "Print a script that completes commands in a shell", "  "+shellSetup["bash"]
			cmd.Long = "Print a script that completes commands, flags, tables, columns, options and tags in a shell."
			for _, shell := range cmd.Commands() {
				shell.Example = "  " + shellSetup[shell.Name()]
			}
		}
	}
}

// fitHelp wraps the help's paragraphs and flags to a screen.
func fitHelp(root *cobra.Command, screen output.Screen) {
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages ", fmt.Sprintf(".FlagUsagesWrapped %d ", screen.Width)))
	screen.Width = min(cmp.Or(screen.Width, helpWidth), helpWidth)
	help := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		paragraphs := strings.Split(cmd.Long, "\n\n")
		for i, p := range paragraphs {
			if isList := strings.Contains("\n"+p, "\n ") || strings.Contains(p, "\t"); !isList {
				paragraphs[i] = screen.Wrap(strings.ReplaceAll(p, "\n", " "), 0)
			}
		}
		cmd.Long = strings.Join(paragraphs, "\n\n")
		help(cmd, args)
	})
}
