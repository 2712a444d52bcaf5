package cli

import (
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

type versionResult struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func (v versionResult) String() string { return "tarn " + v.Version + " " + v.Go + " " + v.Platform }

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "version",
		Short:             "Print the version of this build",
		Example:           "  tarn version --format jsonl",
		Args:              arguments,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			return a.report(func() (result, error) {
				return versionResult{version(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}, nil
			})
		},
	}
}
