package compat

import (
	"bytes"
	"cmp"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"testing"

	"github.com/tarnlake/tarn/internal/must"
)

const (
	module = "github.com/tarnlake/tarn"
	root   = "../.."
	here   = runtime.GOOS + "/" + runtime.GOARCH
)

// goJSON runs the go command at the module's root for a platform, "os/arch", and decodes all that it prints.
func goJSON[T any](t *testing.T, platform string, args ...string) (all []T) {
	t.Helper()
	goos, goarch, _ := strings.Cut(platform, "/")
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir, cmd.Env, cmd.Stderr = root, append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch), t.Output()
	out, err := cmd.Output()
	for d := json.NewDecoder(bytes.NewReader(out)); err == nil && d.More(); {
		all = append(all, *new(T))
		err = d.Decode(&all[len(all)-1])
	}
	if err != nil {
		t.Fatalf("go %s: %v", strings.Join(args, " "), err)
	}
	must.Get(os.Stat(root + "/go.mod")) // the test cache sees only the files that this process touches
	return all
}

type listed struct {
	ImportPath, Name, Dir string
	GoFiles               []string
	ImportMap             map[string]string
	Module                struct{ Path string }
}

// linked lists packages with all that they import, each after its imports.
func linked(t *testing.T, platform string, patterns ...string) []listed {
	t.Helper()
	packages := goJSON[listed](t, platform, append([]string{"list", "-pgo=off", "-deps", "-json=ImportPath,Name,Dir,GoFiles,ImportMap,Module"}, patterns...)...)
	for _, p := range packages {
		if p.Module.Path == module {
			must.Get(os.ReadDir(p.Dir)) // for the test cache
		}
	}
	return packages
}

type importerFunc func(path string) *types.Package

func (f importerFunc) Import(path string) (*types.Package, error) { return f(path), nil }

var (
	positions = token.NewFileSet()
	parsed    = map[string]*ast.File{} // most files serve every platform
)

// typeCheck returns the public packages as a platform sees them. It skips the function bodies of other
// modules, and so takes seconds where compiling takes minutes. Of a platform other than this one,
// which the compiler checks anyway, it checks the rest of the module too.
func typeCheck(t *testing.T, platform string) (public []*types.Package) {
	defer debug.SetGCPercent(debug.SetGCPercent(400)) // nearly all that it allocates stays live
	_, goarch, _ := strings.Cut(platform, "/")
	packages := map[string]func() *types.Package{}
	for _, p := range linked(t, platform, "./...") {
		packages[p.ImportPath] = sync.OnceValue(func() *types.Package {
			if p.ImportPath == "unsafe" {
				return types.Unsafe
			}
			config := types.Config{
				IgnoreFuncBodies: p.Module.Path != module,
				Sizes:            types.SizesFor("gc", goarch),
				Importer:         importerFunc(func(path string) *types.Package { return packages[cmp.Or(p.ImportMap[path], path)]() }),
				Error:            func(err error) { t.Error(err) },
			}
			pkg, _ := config.Check(p.ImportPath, positions, p.files(), nil)
			return pkg
		})
		switch {
		case p.Module.Path != module:
		case p.Name != "main" && !strings.Contains(p.ImportPath, "/internal/"):
			public = append(public, packages[p.ImportPath]())
		case platform != here:
			packages[p.ImportPath]()
		}
	}
	return public
}

func (p listed) files() (files []*ast.File) {
	for _, name := range p.GoFiles {
		path := filepath.Join(p.Dir, name)
		if parsed[path] == nil {
			parsed[path] = must.Get(parser.ParseFile(positions, path, nil, parser.SkipObjectResolution))
		}
		files = append(files, parsed[path])
	}
	return files
}
