package alter

import (
	"maps"
	"slices"
	"strings"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// DropColumn removes a column or a member. Its id is never given out again.
func DropColumn(path string) Change {
	return func(d *draft) error {
		p, err := d.locateField(path)
		if err != nil {
			return err
		}
		if role := d.keyRole(p); role != "" {
			return errs.New(errs.Invalid, "column %q is part of %s, and cannot be dropped", path, role)
		}
		if len(*p.among) == 1 {
			return errs.New(errs.Invalid, "column %q is the only one left, and cannot be dropped", path)
		}
		for _, key := range slices.Sorted(maps.Keys(d.Options)) {
			if k, v := renamedOption(key, d.Options[key], p.path, ""); k != key || v != d.Options[key] {
				return errs.New(errs.Invalid, "column %q cannot be dropped while the option %s names it", path, key)
			}
		}
		*p.among = slices.Delete(*p.among, p.index, p.index+1)
		return nil
	}
}

// RenameColumn gives a column or a member another name, in the key and the options too.
func RenameColumn(path, name string) Change {
	return func(d *draft) error {
		p, err := d.locateField(path)
		if err != nil {
			return err
		}
		f := &(*p.among)[p.index]
		if f.Name == name {
			return nil
		}
		if !p.nested() && slices.Contains(d.PartitionKeys, f.Name) {
			return errs.New(errs.Invalid, "column %q names the directories of partitions, and cannot be renamed", path)
		}
		if err := refuseTaken(slices.Delete(slices.Clone(*p.among), p.index, p.index+1), name); err != nil {
			return err
		}
		renamed := map[string]string{}
		for _, key := range slices.Sorted(maps.Keys(d.Options)) {
			k, v := renamedOption(key, d.Options[key], p.path, name)
			if (k != key || v != d.Options[key]) && (strings.ContainsAny(name, ".,[") || strings.TrimSpace(name) != name) {
				return errs.New(errs.Invalid, "the option %s names column %q, and could not spell %q", key, path, name)
			}
			renamed[k] = v
		}
		if i := slices.Index(d.PrimaryKeys, f.Name); i >= 0 && !p.nested() {
			d.PrimaryKeys = slices.Clone(d.PrimaryKeys)
			d.PrimaryKeys[i] = name
		}
		d.Options, f.Name = renamed, name
		return nil
	}
}

// keyRole names the key that a column belongs to, if any.
func (d *draft) keyRole(p place) string {
	switch name := p.column.Name; {
	case slices.Contains(d.PartitionKeys, name):
		return "the partition key"
	case slices.Contains(d.PrimaryKeys, name):
		return "the primary key"
	}
	return ""
}

// The options whose values list columns, and the ends of the keys fields.COLUMN.* whose values list
// members of the column's elements.
var (
	columnLists = strings.Fields(`bucket-key sequence.field rowkind.field record-level.time-field clustering.columns
		partial-update.remove-record-on-sequence-group changelog-producer.row-deduplicate-ignore-fields
		sink.clustering.by-columns vector-field`)
	memberLists = []string{"nested-key", "nested-sequence-field", "ts-field"}
)

// renamedOption returns an option as it reads once the end of the path has another name.
func renamedOption(key, value string, path []string, name string) (string, string) {
	old, parts := path[len(path)-1], strings.Split(key, ".") // as Java splits it
	perField, perIndex := parts[0] == "fields" && len(parts) > 2, parts[0] == "file-index" && len(parts) > 2
	switch {
	case len(path) > 1:
		if len(path) == 3 && perField && parts[1] == path[0] && slices.Contains(memberLists, parts[2]) {
			value = renamedIn(value, old, name)
		}
	case perField:
		if parts[1] = renamedIn(parts[1], old, name); parts[2] == "sequence-group" {
			value = renamedIn(value, old, name)
		}
	case perIndex && len(parts) > 3:
		parts[2] = renamedIn(parts[2], old, name)
	case perIndex && parts[2] == "columns", slices.Contains(columnLists, key):
		value = renamedIn(value, old, name)
	}
	return strings.Join(parts, "."), value
}

func renamedIn(list, old, name string) string {
	items := strings.Split(list, ",")
	for i, item := range items {
		if item = strings.TrimSpace(item); item == old || strings.HasPrefix(item, old+"[") { // a file index can name a map's key
			items[i] = name + item[len(old):]
		}
	}
	return strings.Join(items, ",")
}

// merging reports whether the values of a column decide what the versions of a key merge into:
// by their order, or in a computation.
func (d *draft) merging(id int) (ordered, computed bool) {
	if !d.Keyed() {
		return false, false
	}
	rules, _ := d.MergeRules() // the gate has its say on the finished schema
	_, ordered = rules.GroupOf(id)
	ordered = ordered || types.IndexOfID(rules.Order, id) >= 0
	switch f := rules.Functions[id].Name; {
	case f == "min", f == "max":
		return true, false
	case f == "", strings.HasPrefix(f, "first_"), strings.HasPrefix(f, "last_"):
		return ordered, false
	}
	return ordered, true
}
