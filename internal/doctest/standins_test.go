//go:build unix

package doctest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/tarnlake/tarn/internal/cli"
	"github.com/tarnlake/tarn/internal/must"
)

// What a shell tells its stand-ins.
const (
	checkoutVariable = "DOCTEST_CHECKOUT"
	failuresVariable = "DOCTEST_FAILURES" // a file to append them to
	parseVariable    = "DOCTEST_PARSE"
)

// TestMain lets this binary stand in for tarn, which it runs, and for go and the checkout's
// scripts, whose arguments it checks.
func TestMain(m *testing.M) {
	if os.Getenv(checkoutVariable) == "" {
		m.Run()
		return
	}
	root, program, args := os.DirFS(os.Getenv(checkoutVariable)), os.Args[0], os.Args[1:]
	var err error
	code := 1
	switch {
	case program == "go":
		err = checkGo(root, args)
	case program != "tarn":
		err = checkScript(root, path.Clean(program), args)
	case os.Getenv(parseVariable) != "":
		err = checkTarn(args)
	default:
		if code = cli.Main(); code != 0 {
			err = fmt.Errorf("exit %d", code)
		}
	}
	if err != nil {
		failures := must.Get(os.OpenFile(os.Getenv(failuresVariable), os.O_WRONLY|os.O_APPEND, 0))
		must.Get(fmt.Fprintf(failures, "%s: %v\n", strings.Join(os.Args, " "), err))
		os.Exit(code)
	}
}

func checkTarn(args []string) error {
	cmd, rest, err := cli.Root().Find(args)
	if err != nil {
		return err
	}
	if err := cmd.ParseFlags(rest); errors.Is(err, pflag.ErrHelp) || slices.Contains(rest, "--help") {
		return nil
	} else if err != nil {
		return err
	}
	return errors.Join(cmd.ValidateArgs(cmd.Flags().Args()), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
}

// checkScript looks for the function that each argument stands for.
func checkScript(root fs.FS, script string, args []string) error {
	prefix, ok := map[string]string{".ci/run": "stage_", "interop/install": "install_"}[script]
	text := string(must.Get(fs.ReadFile(root, script)))
	for _, arg := range args {
		if ok && !strings.Contains(text, "\n"+prefix+arg+"()") {
			return fmt.Errorf("it has no %s%s", prefix, arg)
		}
	}
	return nil
}

const module = "github.com/tarnlake/tarn"

var (
	goSwitches   = []string{"all", "benchmem", "help", "race", "short", "trimpath", "v"}
	goValueFlags = []string{"C", "bench", "count", "fuzz", "fuzztime", "ldflags", "mod", "o", "pgo", "run", "tags", "timeout"}
	ownImport    = regexp.MustCompile(`"` + module + `/(internal/compat/\w+)"`)
	testFunction = regexp.MustCompile(`(?m)^func ((?:Test|Benchmark|Fuzz|Example)\w*)`)
)

// checkGo looks in the source for the packages, tests and flags that a go command names.
func checkGo(root fs.FS, args []string) error {
	if !slices.Contains([]string{"build", "doc", "get", "install", "run", "test", "vet"}, args[0]) {
		return nil
	}
	values := map[string]string{}
	var source string
	var ownFlags []string
	for i := 1; i < len(args); i++ {
		name, value, joined := strings.Cut(strings.TrimLeft(args[i], "-"), "=")
		pkg, _, _ := strings.Cut(strings.Replace(args[i], module, ".", 1), "@")
		switch isFlag := strings.HasPrefix(args[i], "-"); {
		case isFlag && slices.Contains(goValueFlags, name) && (args[0] != "run" || source == ""):
			if !joined && i+1 < len(args) {
				i++
				value = args[i]
			}
			values[name] = value
		case isFlag && !slices.Contains(goSwitches, name):
			ownFlags = append(ownFlags, name)
		case (pkg == "." || strings.HasPrefix(pkg, "./")) && (args[0] != "run" || source == ""):
			found := sourceIn(root, path.Join(values["C"], strings.TrimSuffix(pkg, "...")))
			if found == "" {
				return fmt.Errorf("there is no package %s", args[i])
			}
			source += found
		}
	}
	declaring := source // a flag may be that of an imported package
	for _, m := range ownImport.FindAllStringSubmatch(source, -1) {
		declaring += sourceIn(root, m[1])
	}
	for _, name := range ownFlags {
		if !regexp.MustCompile(`\w\((&?[\w.]+, )?"` + regexp.QuoteMeta(name) + `", `).MatchString(declaring) {
			return fmt.Errorf("the package has no flag %s", name)
		}
	}
	for _, flag := range []string{"run", "bench", "fuzz"} {
		pattern, _, _ := strings.Cut(values[flag], "/")
		matches := func(m []string) bool { return regexp.MustCompile(pattern).MatchString(m[1]) }
		if pattern != "" && pattern != "^$" && !slices.ContainsFunc(testFunction.FindAllStringSubmatch(source, -1), matches) {
			return fmt.Errorf("no test matches %s", pattern)
		}
	}
	return nil
}
