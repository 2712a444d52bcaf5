package cli

import (
	"regexp"
	"strings"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/paimon/cast"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// parseColumnChanges reads the arguments of an action on columns.
func parseColumnChanges(action string, args []string, allowLoss bool) (changes []tarn.Alteration, err error) {
	switch action {
	case "add-column":
		if len(args) > 1 && !strings.ContainsAny(args[0], " \t") {
			args = []string{strings.Join(args, " ")} // the quotes were left off
		}
		for _, arg := range args {
			added, err := parseAddition(arg)
			if err != nil {
				return nil, err
			}
			changes = append(changes, added...)
		}
	case "drop-column":
		for _, path := range args {
			changes = append(changes, tarn.DropColumn(path))
		}
	case "rename-column":
		if len(args) != 2 {
			return nil, usagef("rename-column needs the old name and the new one")
		}
		name := args[1]
		if dot := strings.LastIndex(args[0], "."); dot >= 0 {
			name = strings.TrimPrefix(name, args[0][:dot+1]) // a.b to a.c means a.b to c
		}
		changes = append(changes, tarn.RenameColumn(args[0], name))
	case "set-type":
		if len(args) < 2 {
			return nil, usagef("set-type needs a column and a type")
		}
		set := tarn.SetType
		if allowLoss {
			set = tarn.ForceType
		}
		changes = append(changes, set(args[0], strings.Join(args[1:], " ")))
	}
	return changes, nil
}

// rowPath matches what comes before a member's name in "address.zip INT".
var rowPath = regexp.MustCompile("^\\s*((?:(?:[\\pL\\pN_]+|`[^`]+`|\"[^\"]+\")\\.)+)")

func parseAddition(sql string) (changes []tarn.Alteration, err error) {
	prefix := rowPath.FindString(sql)
	columns, err := tarn.ParseColumns(sql[len(prefix):])
	switch {
	case err != nil:
		return nil, err
	case prefix == "":
		for _, c := range columns {
			changes = append(changes, tarn.AddColumn(c))
		}
		return changes, nil
	case len(columns) > 1:
		return nil, usagef("add-column %q: give each member of a ROW as an argument of its own", sql)
	}
	row := strings.NewReplacer("`", "", `"`, "").Replace(strings.TrimSpace(prefix[:len(prefix)-1]))
	return []tarn.Alteration{tarn.AddMember(row, columns[0])}, nil
}

// warnOfTypes points out what a change of type did beyond the obvious.
func (a *app) warnOfTypes(before, after []tarn.Column) error {
	var sides [2][]types.Field
	for i, columns := range [][]tarn.Column{before, after} {
		fields, err := fieldsOf(columns)
		if err != nil {
			return err
		}
		sides[i] = fields
	}
	for i := range min(len(before), len(after)) {
		was, _ := types.Number(sides[0][i:i+1], 0)
		is, _ := types.Number(sides[1][i:i+1], 0)
		if cast.Tightens(is[0].Type, was[0].Type) {
			a.warnf("column %q was %s, and may now hold NULL", is[0].Name, was[0].Type)
		}
		if cast.NeedsZone(was[0].Type, is[0].Type) {
			a.warnf("each reader casts the old values of column %q in its own time zone", is[0].Name)
		}
	}
	return nil
}
