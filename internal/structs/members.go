// Package structs moves rows between Go structs and Arrow batches.
//
// Reflection is used once, to pair a struct type with a table's columns. After that a column is
// one typed loop over the addresses of its values, where a nil address is a NULL.
package structs

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"
)

// member is a struct field that stands for a column.
type member struct {
	name           string
	goType         reflect.Type
	offset         uintptr // from the start of the outermost struct
	depth          int     // of embedding
	key, partition bool
	sqlType        string
}

var (
	timeType     = reflect.TypeFor[time.Time]()
	durationType = reflect.TypeFor[time.Duration]()
)

func isTime(t reflect.Type) bool { return t.Kind() == reflect.Struct && t.ConvertibleTo(timeType) }

// isSQLNull reports whether t is sql.Null[T] or one of its kin: a value, then a Valid flag.
func isSQLNull(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.PkgPath() == "database/sql" && t.NumField() == 2 && t.Field(1).Name == "Valid"
}

func isRow(t reflect.Type) bool { return t.Kind() == reflect.Struct && !isTime(t) && !isSQLNull(t) }

func isSequence(t reflect.Type) bool { return t.Kind() == reflect.Slice || t.Kind() == reflect.Array }

func isBytes(t reflect.Type) bool { return isSequence(t) && t.Elem().Kind() == reflect.Uint8 }

// membersOf returns the columns of a struct type in order. As in Go, a field hides those of the
// same name that are embedded more deeply.
func membersOf(t reflect.Type) ([]member, error) {
	if !isRow(t) {
		return nil, fmt.Errorf("%s is not a struct of columns", t)
	}
	all, err := appendMembers(nil, t, 0, 0)
	if err != nil {
		return nil, err
	}
	var visible []member
	for _, m := range all {
		if slices.ContainsFunc(all, func(o member) bool { return o.name == m.name && o.depth < m.depth }) {
			continue
		}
		if slices.ContainsFunc(visible, func(o member) bool { return o.name == m.name }) {
			return nil, fmt.Errorf("two fields of %s are named %q", t, m.name)
		}
		visible = append(visible, m)
	}
	if len(visible) == 0 {
		return nil, fmt.Errorf("%s has no exported fields", t)
	}
	return visible, nil
}

func appendMembers(members []member, t reflect.Type, offset uintptr, depth int) (_ []member, err error) {
	for f := range t.Fields() {
		tag := f.Tag.Get("tarn")
		embedded := f.Anonymous && tag == ""
		switch {
		case tag == "-":
		case embedded && isRow(f.Type):
			if members, err = appendMembers(members, f.Type, offset+f.Offset, depth+1); err != nil {
				return nil, err
			}
		case embedded && f.Type.Kind() == reflect.Pointer && isRow(f.Type.Elem()):
			return nil, fmt.Errorf("%s embeds the pointer %s: embed the struct itself, or name a column in a tag", t, f.Type)
		case f.IsExported():
			m := member{goType: f.Type, offset: offset + f.Offset, depth: depth}
			if err := m.readTag(tag); err != nil {
				return nil, fmt.Errorf("%s.%s: %w", t, f.Name, err)
			}
			m.name = cmp.Or(m.name, snakeCase(f.Name))
			members = append(members, m)
		case tag != "":
			return nil, fmt.Errorf("%s.%s has a tag but is not exported", t, f.Name)
		}
	}
	return members, nil
}

func (m *member) readTag(tag string) error {
	parts := splitTag(tag)
	m.name = parts[0]
	if strings.HasPrefix(m.name, "type=") {
		return fmt.Errorf("a tag starts with the column's name; write %q to keep the default", ","+tag)
	}
	for _, part := range parts[1:] {
		part = strings.TrimSpace(part)
		switch sqlType, isType := strings.CutPrefix(part, "type="); {
		case part == "key":
			m.key = true
		case part == "partition":
			m.partition = true
		case isType && sqlType != "":
			m.sqlType = sqlType
		default:
			return fmt.Errorf("unknown tag option %q: use key, partition or type=", part)
		}
	}
	return nil
}

// splitTag splits at the commas that are not inside a type's brackets.
func splitTag(tag string) []string {
	var parts []string
	start, depth := 0, 0
	for i, r := range tag {
		switch {
		case r == ',' && depth == 0:
			parts, start = append(parts, tag[start:i]), i+1
		case len(parts) == 0: // a name may hold any bracket
		case r == '(' || r == '<':
			depth++
		case r == ')' || r == '>':
			depth--
		}
	}
	return append(parts, tag[start:])
}

// snakeCase turns OrderID into order_id, HTTPStatus into http_status, UserIDs into user_ids and IPv4 into ipv4.
func snakeCase(name string) string {
	runes := []rune(name)
	lower := func(i int) bool { return i < len(runes) && unicode.IsLower(runes[i]) }
	var out strings.Builder
	for i, r := range runes {
		if i > 0 && unicode.IsUpper(r) && runes[i-1] != '_' {
			suffix := lower(i+1) && (runes[i+1] == 's' || runes[i+1] == 'v') && !lower(i+2)
			if !unicode.IsUpper(runes[i-1]) || lower(i+1) && !suffix {
				out.WriteByte('_')
			}
		}
		out.WriteRune(unicode.ToLower(r))
	}
	return out.String()
}
