package options

import "strings"

// Changelog holds the options that say which changes are stored for streaming readers.
type Changelog struct {
	Input  bool // the rows as they were written
	Lookup bool // the rows before and after each lift
	Prefix string

	// Deduplicate leaves out an update that changes no column but those of Ignored.
	Deduplicate bool
	Ignored     []string
}

func parseChangelog(r *reader, keyed bool) Changelog {
	producer := get(r, parseWord, "none", "changelog-producer")
	return Changelog{
		Input: keyed && producer == "input", Lookup: keyed && producer == "lookup",
		Prefix:      get(r, parseText, "changelog-", "changelog-file.prefix"),
		Deduplicate: get(r, parseFlag, false, "changelog-producer.row-deduplicate"),
		Ignored:     strings.Split(r.stored["changelog-producer.row-deduplicate-ignore-fields"], ","),
	}
}
