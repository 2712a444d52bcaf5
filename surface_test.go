package tarn_test

import (
	"fmt"
	"go/ast"
	"go/doc"
	"go/parser"
	"go/token"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestPublicNamesAreDocumentedAndShowNothingInternal(t *testing.T) {
	for _, dir := range []string{".", "store", "store/s3store", "icebergrest"} {
		set := token.NewFileSet()
		var files []*ast.File
		for _, name := range must(filepath.Glob(filepath.Join(dir, "*.go"))) {
			if !strings.HasSuffix(name, "_test.go") {
				files = append(files, must(parser.ParseFile(set, name, nil, parser.ParseComments)))
			}
		}
		for _, flaw := range flawsIn(set, files...) {
			t.Errorf("package %s: %s", dir, flaw)
		}
	}
}

func TestTheManualQuotesExamplesThatRun(t *testing.T) {
	flat := func(name string) string { return strings.ReplaceAll(string(must(os.ReadFile(name))), "\t", "") }
	blocks, examples := strings.Split(flat("docs/go-api.md"), "```go\n")[1:], flat("example_test.go")
	if len(blocks) == 0 {
		t.Error("the manual has no Go code")
	}
	for _, block := range blocks {
		if code, _, _ := strings.Cut(block, "```"); !strings.Contains(examples, code) {
			t.Errorf("example_test.go does not have:\n%s", code)
		}
	}
}

func TestFlawsOfASurfaceAreFound(t *testing.T) {
	const source = `package p
import hid "example.com/internal/hidden"
const A = 1
// B is documented.
var B = hid.B
// C is documented.
type C struct {
	D int
	E []hid.E // documented
	f hid.F
}
func (C) G() { hid.G() }
// H is documented.
func H(private) {}
// I is documented.
type I interface { J() }
type private int
`
	set := token.NewFileSet()
	got := flawsIn(set, must(parser.ParseFile(set, "p.go", source, parser.ParseComments)))
	want := []string{
		"A has no comment", "B shows hid.B", "C shows hid.E", "D has no comment", "G has no comment",
		"H shows private", "J has no comment", "the package has no comment",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// flawsIn looks at a package as go doc prints it.
func flawsIn(set *token.FileSet, files ...*ast.File) (flaws []string) {
	hidden := hiddenNames(files)
	inspect := func(name string, documented bool, shown ast.Node) {
		if !documented {
			flaws = append(flaws, name+" has no comment")
		}
		ast.Inspect(shown, func(node ast.Node) bool {
			switch n := node.(type) {
			case *ast.SelectorExpr:
				if from, ok := n.X.(*ast.Ident); ok && hidden[from.Name+"."] {
					flaws = append(flaws, fmt.Sprintf("%s shows %s.%s", name, from, n.Sel))
				}
				return false
			case *ast.Ident:
				if hidden[n.Name] {
					flaws = append(flaws, name+" shows "+n.Name)
				}
			}
			return true
		})
	}
	p := must(doc.NewFromFiles(set, files, "p")) // which removes all that is not exported
	if p.Doc == "" {
		flaws = append(flaws, "the package has no comment")
	}
	values, funcs := slices.Concat(p.Consts, p.Vars), p.Funcs
	for _, t := range p.Types {
		values, funcs = slices.Concat(values, t.Consts, t.Vars), slices.Concat(funcs, t.Funcs, t.Methods)
		inspect(t.Name, t.Doc != "", t.Decl)
		for _, m := range membersOf(t.Decl) {
			if m.Doc == nil && m.Comment == nil && len(m.Names) > 0 {
				flaws = append(flaws, m.Names[0].Name+" has no comment")
			}
		}
	}
	for _, f := range funcs {
		inspect(f.Name, f.Doc != "", f.Decl.Type)
	}
	for _, group := range values {
		for _, spec := range group.Decl.Specs {
			v := spec.(*ast.ValueSpec)
			inspect(v.Names[0].Name, v.Doc != nil || v.Comment != nil || strings.Contains(group.Doc, v.Names[0].Name), v)
		}
	}
	slices.Sort(flaws)
	return flaws
}

// hiddenNames returns the package's unexported types, and its internal imports with a dot after them.
func hiddenNames(files []*ast.File) map[string]bool {
	hidden := map[string]bool{}
	for _, file := range files {
		for node := range ast.Preorder(file) {
			switch n := node.(type) {
			case *ast.TypeSpec:
				hidden[n.Name.Name] = !n.Name.IsExported()
			case *ast.ImportSpec:
				imported := must(strconv.Unquote(n.Path.Value))
				name := path.Base(imported)
				if n.Name != nil {
					name = n.Name.Name
				}
				if strings.Contains(imported, "/internal/") {
					hidden[name+"."] = true
				}
			}
		}
	}
	return hidden
}

// membersOf returns the fields of a struct, or the methods of an interface.
func membersOf(declaration *ast.GenDecl) []*ast.Field {
	switch t := declaration.Specs[0].(*ast.TypeSpec).Type.(type) {
	case *ast.StructType:
		return t.Fields.List
	case *ast.InterfaceType:
		return t.Methods.List
	}
	return nil
}
