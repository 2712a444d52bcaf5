package compat

import (
	"slices"
	"strings"
	"testing"
)

// testingLibraries are all that go.mod may require beyond what the binary links. A second
// implementation of a format or a service is a peer, and its tests belong in interop/.
var testingLibraries = []string{
	"github.com/anishathalye/porcupine",
	"github.com/creack/pty",
	"github.com/rogpeppe/go-internal",
}

func TestSourceRequiresNoPeerOrTool(t *testing.T) {
	file := goJSON[struct {
		Replace, Exclude, Tool []any
		Require                []struct {
			Path     string
			Indirect bool
		}
	}](t, here, "mod", "edit", "-json")[0]
	if others := slices.Concat(file.Replace, file.Exclude, file.Tool); len(others) > 0 {
		t.Errorf("go.mod replaces, excludes or has as a tool: %v", others)
	}
	allowed := slices.Clone(testingLibraries)
	for _, p := range linked(t, here, "./cmd/tarn") {
		allowed = append(allowed, p.Module.Path)
	}
	for _, r := range file.Require {
		if !r.Indirect && !slices.Contains(allowed, r.Path) {
			t.Errorf("go.mod requires %s, which the binary does not link", r.Path)
		}
	}
}

func TestSourceOfTheLibraryLinksNoCloudSDKOrCommandLine(t *testing.T) {
	heavy := func(platform string, patterns ...string) (modules []string) {
		for _, p := range linked(t, platform, patterns...) {
			for _, prefix := range []string{"github.com/aws/", "github.com/Azure/", "cloud.google.com/", "gocloud.dev", "github.com/minio/", "github.com/spf13/"} {
				if strings.HasPrefix(p.Module.Path, prefix) && !slices.Contains(modules, p.Module.Path) {
					modules = append(modules, p.Module.Path)
				}
			}
		}
		return modules
	}
	if got := heavy(here, "./cmd/tarn"); !slices.Contains(got, "github.com/aws/aws-sdk-go-v2") || !slices.Contains(got, "github.com/spf13/cobra") {
		t.Fatalf("even in the binary, this test finds only %v", got)
	}
	for platform := range strings.SplitSeq(*platforms, ",") {
		if got := heavy(platform, ".", "./store", "./icebergrest"); len(got) > 0 {
			t.Errorf("on %s the library links %v", platform, got)
		}
	}
}
