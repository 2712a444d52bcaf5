package cli

import (
	"regexp"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func eachCommand(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, sub := range cmd.Commands() {
		eachCommand(sub, visit)
	}
}

var shellToken = regexp.MustCompile(`(?:[^\s'"|<>()]|'[^']*'|"[^"]*")+|[|<>()\n]`)

// commandsIn returns the arguments of each tarn command in some lines of shell.
func commandsIn(script string) (commands [][]string) {
	quotes := regexp.MustCompile(`'([^']*)'|"([^"]*)"`)
	var words []string
	for _, token := range shellToken.FindAllString(strings.ReplaceAll(script, "\\\n", "")+"\n", -1) {
		if !strings.Contains("|<>()\n", token) {
			words = append(words, quotes.ReplaceAllString(token, "$1$2"))
			continue
		}
		if len(words) > 0 && words[0] == "tarn" {
			commands = append(commands, words[1:])
		}
		words = nil
	}
	return commands
}

// parse makes every check of a command line that comes before its work.
func parse(args []string) (*cobra.Command, error) {
	root := Root()
	eachCommand(root, func(cmd *cobra.Command) {
		cmd.Run, cmd.RunE = nil, func(cmd *cobra.Command, _ []string) error { return refuseEmptyFlags(cmd) }
	})
	root.SetArgs(args)
	return root.ExecuteC()
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	eachCommand(Root(), func(cmd *cobra.Command) {
		ofItself := false
		for _, args := range commandsIn(cmd.Example) {
			found, err := parse(args)
			if err != nil {
				t.Errorf("%s: the example %q: %v", cmd.CommandPath(), args, err)
			}
			ofItself = ofItself || strings.HasPrefix(found.CommandPath()+" ", cmd.CommandPath()+" ")
		}
		if !ofItself {
			t.Errorf("%s has no example of itself", cmd.CommandPath())
		}
	})
	for _, bad := range []string{"tarn scan t --colums a", "tarn scan t --where a = 1", "cat x | tarn lod t -", "tarn expire t"} {
		if _, err := parse(commandsIn(bad)[0]); err == nil {
			t.Errorf("%s would pass as an example", bad)
		}
	}
}

func TestVersionComesFromTheBuild(t *testing.T) {
	stamped := buildOf(&debug.BuildInfo{Main: debug.Module{Version: "v1.2.3"}, Settings: []debug.BuildSetting{{Key: "vcs.revision", Value: "abc"}}})
	if stamped.Commit != "abc" || !strings.HasPrefix(stamped.String(), "tarn v1.2.3 go") {
		t.Errorf("got %+v", stamped)
	}
	if got := buildOf(new(debug.BuildInfo)).Version; got != "(devel)" {
		t.Errorf("a build without a stamp has the version %q", got)
	}
}
