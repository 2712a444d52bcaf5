package options

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite docs/options.md")

const manualHead = `# Table options

Tarn uses the option keys of Apache Paimon.
Give them when a table is made, as ~--option KEY=VALUE~ or in ~Definition.Options~.

- An **honoured** option does what it does in Java Paimon 2.0.
- A **harmless** one changes no row that Tarn reads or writes. It is stored for other engines.
- A **refused** one would change results in a way that Tarn does not implement. The command names
  it and exits with 5; the library returns ~ErrUnsupported~.

A key that you give must be on this page, and a misspelt one gets a suggestion. Unknown keys that
another engine stored are kept. Sizes are written as in Java (~128mb~), as are durations (~30s~, ~7d~).

A data file is read by its extension, whatever ~file.format~ says, and Parquet and Avro are readable.

Defaults are Java's, with three exceptions. A new keyed table stores ~bucket=4~, doubled until the
first load's largest partition has at most 1 GiB per bucket. Snapshots are kept for a day, where Java
keeps them for an hour. A commit that loses a race retries without limit, waiting 2 to 250 ms,
unless the ~commit.*~ options say otherwise.

This page is generated: run ~go test ./internal/paimon/options -update~.

## Changing options

~tarn alter~ and ~Table.Alter~ set and unset options. Here and for a new table,
~sequence.generation.mode~ is another name for ~write.sequence-number-init-mode~, which is stored.

~type~, ~path~ and ~tarn.*-feature-flags~ never change. Once a table has a snapshot:

- These are fixed, as in Java: FIXED.
- So are a partitioned table's ~partition.default-name~ and ~partition.legacy-name~, which name its directories.
- ~bucket~ can take [another count](upkeep.md#compact), but cannot be unset or go to or from -1.
- ~ignore-delete~ and ~ignore-update-before~ cannot be switched off. ~ignore-delete~ cannot be
  switched on while files hold deletions, whose rows would come back.

As in Java, a table's first commit and a change to a fixed option do not exclude each other, so do
not run them at the same time.
`

func code(words []string) string { return "`" + strings.Join(words, "`, `") + "`" }

func (v verdict) describe() string {
	only := slices.DeleteFunc(slices.Clone(v.only), func(value string) bool { return value == "" })
	switch {
	case len(only) > 0:
		return "only " + code(only)
	case v.only != nil:
		return string(refused.support)
	case v.except != "":
		return fmt.Sprintf("%s, except `%s`", v.support, v.except)
	}
	return string(v.support)
}

func manual() string {
	var honouredRows, refusedRows, harmlessLists string
	for i := range rules {
		r := &rules[i]
		var names []string
		for _, k := range knownKeys() {
			if k.rule == r {
				names = append(names, k.name)
			}
		}
		row := fmt.Sprintf("| %s | %s | %s | %s |\n", code(names), r.about, r.read.describe(), r.write.describe())
		switch {
		case r.write.support == honoured.support:
			honouredRows += row
		case r.write.describe() == string(harmless.support):
			harmlessLists += fmt.Sprintf("\n**%s.** %s\n", r.about, code(names))
		default:
			refusedRows += row
		}
	}
	const header = "\n\n| Options | About | Reading | Writing |\n|---|---|---|---|\n"
	return strings.NewReplacer("~", "`", "FIXED", code(fixed)).Replace(manualHead) +
		"\n## Honoured" + header + honouredRows + "\n## Refused" + header + refusedRows + "\n## Harmless\n" + harmlessLists
}

func TestManualIsCurrent(t *testing.T) {
	const path = "../../../docs/options.md"
	if *update {
		if err := os.WriteFile(path, []byte(manual()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if stored, err := os.ReadFile(path); err != nil || string(stored) != manual() {
		t.Errorf("docs/options.md is out of date (%v); run go test ./internal/paimon/options -update", err)
	}
}
