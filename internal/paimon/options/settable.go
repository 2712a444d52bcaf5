package options

import "slices"

// Honoured returns the keys that change how Tarn writes a table with these columns, sorted.
func Honoured(columns []string) []string {
	keys := slices.DeleteFunc(spellings(columns), func(name string) bool {
		k, _ := lookup(name)
		return k.rule.write.support != honoured.support
	})
	slices.Sort(keys)
	return keys
}

// Choices returns the values that Tarn takes for a key, or nil if they cannot be listed.
func Choices(name string) []string {
	k, ok := lookup(name)
	switch {
	case !ok:
		return nil
	case k.kind == "flag":
		return []string{"true", "false"}
	case k.rule.write.only != nil:
		return slices.Clone(k.rule.write.only)
	}
	return slices.Clone(k.choices)
}
