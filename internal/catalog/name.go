package catalog

import (
	"io/fs"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tarnlake/tarn/internal/errs"
)

const (
	defaultNamespace = "default"
	namespaceSuffix  = ".db"
	systemNamespace  = "sys" // Java keeps its global system tables there
	longestPart      = 255 - len(namespaceSuffix)
)

type tableName struct{ namespace, table string }

func (t tableName) String() string   { return t.namespace + "." + t.table }
func (t tableName) location() string { return t.namespace + namespaceSuffix + "/" + t.table }

func parseTable(name string) (tableName, error) {
	parts, err := split("table", name)
	if err != nil {
		return tableName{}, err
	}
	last := len(parts) - 1
	if last == 0 {
		return tableName{defaultNamespace, name}, nil
	}
	t := tableName{strings.Join(parts[:last], "."), parts[last]}
	return t, checkNamespace(t.namespace)
}

func checkNamespace(name string) error {
	switch parts, err := split("namespace", name); {
	case err != nil:
		return err
	case parts[0] == systemNamespace:
		return errs.New(errs.Invalid, "namespace name %q is reserved", systemNamespace)
	case len(name) > longestPart:
		return errs.New(errs.Invalid, "namespace name %q is too long for a directory", name)
	}
	return nil
}

// parentOf returns the namespace that holds a table or a namespace: "" for the root.
func parentOf(name string) string { return name[:max(strings.LastIndexByte(name, '.'), 0)] }

// naturalName returns the name that Java gives the table in a directory, or "" if it finds none there.
func naturalName(location string) string {
	dir, table, _ := strings.Cut(location, "/")
	namespace, ok := strings.CutSuffix(dir, namespaceSuffix)
	if !ok || flaw(table) != "" {
		return ""
	}
	return namespace + "." + table
}

// checkLocation refuses a path that cannot be a table's directory.
func checkLocation(location string) error {
	first, _, deeper := strings.Cut(strings.ToLower(location), "/")
	switch odd := func(r rune) bool { return r == '\\' || r == ':' || unicode.IsControl(r) }; {
	case location == "." || !fs.ValidPath(location) || strings.ContainsFunc(location, odd):
		return errs.New(errs.Invalid, "location %q is not a path from the warehouse's root, such as db.db/table", location)
	case first == manifestDir || !deeper && strings.HasSuffix(first, namespaceSuffix):
		return errs.New(errs.Invalid, "location %q belongs to the catalog or to a namespace", location)
	}
	return nil
}

func split(what, name string) ([]string, error) {
	if strings.ContainsAny(name, `/\`) {
		return nil, errs.New(errs.Invalid, "%s name %q is a path; a name is written as db.name", what, name)
	}
	parts := strings.Split(name, ".")
	if i := slices.IndexFunc(parts, func(part string) bool { return flaw(part) != "" }); i >= 0 {
		return nil, errs.New(errs.Invalid, "%s name %q %s", what, name, flaw(parts[i]))
	}
	return parts, nil
}

// flaw says why one part of a dotted name cannot be a directory that Java finds too, or returns "".
func flaw(part string) string {
	switch {
	case part == "":
		return "has an empty part"
	case len(part) > longestPart:
		return "is too long for a directory"
	case !utf8.ValidString(part) || strings.ContainsFunc(part, unicode.IsControl):
		return "has a control character or is not UTF-8"
	case strings.ContainsAny(part, `/\:$.`): // Java reads t$x as a branch or a system table of t
		return `has one of the characters / \ : $`
	case strings.TrimSpace(part) != part:
		return "has a part that begins or ends with a space"
	case strings.HasPrefix(part, "__"):
		return "is reserved, as are all that begin with __"
	}
	return ""
}
