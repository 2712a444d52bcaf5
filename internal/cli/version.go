package cli

import (
	"cmp"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// build describes this binary. Go stamps it with the module's version: the one that "go install"
// fetched, or else the checkout's tag or a name made from its commit.
type build struct {
	Version  string   `json:"version"`
	Commit   nullable `json:"commit"` // known only if it was built in a checkout
	Go       string   `json:"go"`
	Platform string   `json:"platform"`
}

func thisBuild() build {
	info, _ := debug.ReadBuildInfo()
	return buildOf(cmp.Or(info, new(debug.BuildInfo)))
}

func buildOf(info *debug.BuildInfo) build {
	b := build{Version: cmp.Or(info.Main.Version, "(devel)"), Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			b.Commit = nullable(setting.Value)
		}
	}
	return b
}

func (b build) String() string { return "tarn " + b.Version + " " + b.Go + " " + b.Platform }

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version of this build",
		Example: "  tarn version --format jsonl",
		Args:    arguments,
		RunE: func(*cobra.Command, []string) error {
			return a.report(func() (result, error) { return thisBuild(), nil })
		},
	}
}
