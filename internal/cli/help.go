package cli

import "github.com/spf13/cobra"

// addBuiltins adds cobra's help and completion commands, with examples like every other command's.
func addBuiltins(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Example = "  tarn help load"
			cmd.Args = func(_ *cobra.Command, args []string) error {
				topic, rest, _ := root.Find(args) // what it cannot find is left in rest
				return knownCommand(topic, rest)
			}
		case "completion":
			cmd.Example = "  source <(tarn completion bash)"
			for _, shell := range cmd.Commands() {
				shell.Example = "  tarn completion " + shell.Name() + " > tarn." + shell.Name()
			}
		}
	}
}
