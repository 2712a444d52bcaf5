package compat

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/types"
	"slices"
	"strings"
	"testing"

	"github.com/tarnlake/tarn/internal/compat/baseline"
	"github.com/tarnlake/tarn/internal/must"
)

var platforms = flag.String("platforms", here, "type-check for each `OS/ARCH` between commas")

func TestSourceHasTheBaselineAPI(t *testing.T) {
	for platform := range strings.SplitSeq(*platforms, ",") {
		t.Run(platform, func(t *testing.T) {
			var lines []string
			for _, pkg := range typeCheck(t, platform) {
				lines = append(lines, listAPI(pkg)...)
			}
			for _, line := range lines {
				if strings.Contains(line, "internal/") {
					t.Fatalf("an internal type shows in %s", line)
				}
			}
			baseline.Check(t, root+"/api/go.txt", lines)
		})
	}
}

// listAPI returns a line for each thing that a program can rely on, in the manner of Go's own api/.
func listAPI(pkg *types.Package) []string {
	l := listing{pkg: pkg}
	for _, name := range pkg.Scope().Names() {
		if !ast.IsExported(name) {
			continue
		}
		switch o := pkg.Scope().Lookup(name).(type) {
		case *types.Const:
			l.add("const %s %s = %s", name, l.text(o.Type()), o.Val().ExactString())
		case *types.Var:
			l.add("var %s %s", name, l.text(o.Type()))
		case *types.Func:
			l.add("func %s%s%s", name, l.typeParameters(o.Signature().TypeParams()), l.signature(o))
		case *types.TypeName:
			if named, ok := o.Type().(*types.Named); ok {
				l.addType(named)
			} else {
				l.add("type %s = %s", name, l.text(types.Unalias(o.Type())))
			}
		}
	}
	return l.lines
}

type listing struct {
	pkg   *types.Package
	lines []string
}

func (l *listing) add(format string, args ...any) {
	l.lines = append(l.lines, "pkg "+l.path(l.pkg)+", "+fmt.Sprintf(format, args...))
}

func (l *listing) addType(named *types.Named) {
	name := named.Obj().Name()
	declared := "type " + name + l.typeParameters(named.TypeParams())
	switch under := named.Underlying().(type) {
	case *types.Struct:
		l.add("%s struct", declared)
		// Programs compare a result such as a Snapshot with its zero value. Options may gain any field.
		opaque := !slices.ContainsFunc(slices.Collect(under.Fields()), (*types.Var).Exported)
		if !opaque && types.Comparable(named) && !strings.HasSuffix(name, "Options") {
			l.add("%s struct, comparable", declared)
		}
		for f := range under.Fields() {
			// An embedded struct, exported or not, brings fields that no line would name.
			if f.Embedded() {
				l.add("%s struct, embedded %s", declared, l.text(f.Type()))
			} else if f.Exported() {
				l.add("%s struct, %s %s", declared, f.Name(), l.text(f.Type()))
			}
		}
	case *types.Interface:
		// One line names all the methods, since a new one breaks every implementation.
		var names []string
		for m := range under.Methods() {
			names = append(names, m.Name())
			l.add("%s interface, %s%s", declared, m.Name(), l.signature(m))
		}
		l.add("%s interface { %s }", declared, strings.Join(names, ", "))
		return
	default:
		l.add("%s %s", declared, l.text(under))
	}
	for m := range types.NewMethodSet(types.NewPointer(named)).Methods() {
		receiver := "*" + name
		if types.NewMethodSet(named).Lookup(l.pkg, m.Obj().Name()) != nil {
			receiver = name
		}
		if m.Obj().Exported() {
			l.add("method (%s) %s%s", receiver, m.Obj().Name(), l.signature(m.Obj()))
		}
	}
}

func (l *listing) typeParameters(list *types.TypeParamList) string {
	if list.Len() == 0 {
		return ""
	}
	var all []string
	for p := range list.TypeParams() {
		all = append(all, p.String()+" "+l.text(p.Constraint()))
	}
	return "[" + strings.Join(all, ", ") + "]"
}

func (l *listing) signature(f types.Object) string {
	return strings.TrimPrefix(l.text(f.Type()), "func")
}

func (l *listing) path(p *types.Package) string {
	return strings.TrimPrefix(p.Path(), "github.com/tarnlake/")
}

func (l *listing) text(t types.Type) string {
	return types.TypeString(unnamed(t), func(p *types.Package) string {
		if p == l.pkg {
			return ""
		}
		return l.path(p)
	})
}

// unnamed drops the names of a function's parameters, which no caller depends on.
func unnamed(t types.Type) types.Type {
	s, ok := t.(*types.Signature)
	if !ok {
		return t
	}
	strip := func(named *types.Tuple) *types.Tuple {
		var all []*types.Var
		for v := range named.Variables() {
			all = append(all, types.NewParam(0, nil, "", unnamed(v.Type())))
		}
		return types.NewTuple(all...)
	}
	return types.NewSignatureType(nil, nil, nil, strip(s.Params()), strip(s.Results()), s.Variadic())
}

func TestEachKindOfBreakLosesALine(t *testing.T) {
	list := func(source string) []string {
		file := must.Get(parser.ParseFile(positions, "p.go", "package p; "+source, 0))
		return listAPI(must.Get(new(types.Config).Check("p", positions, []*ast.File{file}, nil)))
	}
	for _, c := range []struct {
		before, after string
		breaks        bool
	}{
		{"func F() {}", "func G() {}", true},
		{"func F(int) {}", "func F(int, ...int) {}", true},
		{"func F[T any](T) {}", "func F[T comparable](T) {}", true},
		{"const C = 1", "const C = 2", true},
		{"const C = 1", "const C int = 1", true},
		{"var V error", "var V any", true},
		{"type T int8", "type T int16", true},
		{"type T = int8", "type T int8", true},
		{"type T struct{ A int }", "type T struct{ A int64 }", true},
		{"type T struct{ A, B int }", "type T struct{ A int }", true},
		{"type T struct{ A int }", "type T struct{ A int; B []int }", true},
		{"type TOptions struct{ A int }", "type TOptions struct{ A int; B []int }", false},
		{"type T int; func (T) M() {}", "type T int; func (*T) M() {}", true},
		{"type T int; func (*T) M() {}", "type T int; func (*T) M(int) {}", true},
		{"type I interface{ M() }", "type I interface{ M(); N() }", true},
		{"type I interface{ M() }", "type I interface{ M(); n() }", true},
		{"type I interface{ M() }", "type I interface{ M(); error }", true},
		{"type I interface{ M() }", "type I interface{ M(int) }", true},
		{"func F(a func(b int)) {}", "func F(c func(d int)) {}; func G() {}", false},
		{"type T struct{ A, b int }", "type T struct{ A, C int }; func (T) M() {}", false},
	} {
		after := list(c.after)
		if lost := slices.ContainsFunc(list(c.before), func(line string) bool { return !slices.Contains(after, line) }); lost != c.breaks {
			t.Errorf("from %q to %q, a line is lost: %v", c.before, c.after, lost)
		}
	}
}
