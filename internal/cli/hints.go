package cli

import (
	"errors"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tarnlake/tarn"
)

// A hint says what to do about an error of one kind whose message matches. The library's messages
// cannot, as they know no command line. In the advice, TABLE stands for the command's table.
type hint struct {
	kind     error
	commands string // separated by spaces; "" for any
	pattern  string // ends in $ where a longer message has a suggestion of its own
	advice   string
}

// hints is ordered: the first that fits is given.
var hints = []hint{
	{tarn.ErrOutcomeUnknown, "", `snapshot \d+ may or may not`, "look for the commit in 'tarn show TABLE snapshots' before you run this again"},
	{tarn.ErrOutcomeUnknown, "", ``, ""}, // whatever caused it, nothing below is safe advice
	{tarn.ErrCorrupt, "verify", `^table `, "restore what is damaged from a backup; 'tarn scan TABLE --snapshot N' may still read another snapshot"},
	{tarn.ErrCorrupt, "", `^table `, "restore what is damaged from a backup; 'tarn verify TABLE' checks the other files"},
	{tarn.ErrConflict, "", `(another|other) (commit|writer|changes)|while it was`, "run the command again"},
	{fs.ErrPermission, "", ``, "check that this user may read and write there"},
	{syscall.ENOSPC, "", ``, "free some space; besides the warehouse, work spills to $TMPDIR"},
	{syscall.EADDRINUSE, "", ``, "choose another port with --listen"},

	{tarn.ErrNotFound, "register", `^there is no table at`, "give the path from the warehouse's root to the directory that holds schema/, as in shop.db/orders"},
	{tarn.ErrNotFound, "drop", `^table [^:]* does not exist$`, "'tarn ls' lists the tables, and 'tarn namespace drop' removes a namespace"},
	{tarn.ErrNotFound, "", `^table [^:]* does not exist$|^there is no table at`, "'tarn ls' lists the tables, and --warehouse says where to look"},
	{tarn.ErrNotFound, "rename create register declare", `^namespace .* does not exist$`, "make it first, with 'tarn namespace create'"},
	{tarn.ErrNotFound, "", `^namespace .* does not exist$`, "'tarn ls' lists the namespaces"},
	{tarn.ErrNotFound, "", `tag ".*" does not exist$`, "'tarn show TABLE tags' lists the tags"},
	{tarn.ErrNotFound, "", `consumer ".*" does not exist$`, "'tarn show TABLE consumers' lists the consumers"},
	{tarn.ErrNotFound, "changes", `has expired`, "--from 0 gives every row anew; a --consumer keeps its start from expiring"},
	{tarn.ErrNotFound, "", `has expired`, "a snapshot that has a tag can still be read: see 'tarn show TABLE tags'"},
	{tarn.ErrNotFound, "", `snapshot \d+ does not exist|no snapshot at or before`, "'tarn show TABLE snapshots' lists the snapshots"},
	{tarn.ErrExists, "", `tag ".*" already exists`, "choose another name, or free this one with 'tarn tag delete'"},
	{tarn.ErrExists, "", `^namespace .* already exists`, "'tarn namespace set' changes its properties"},
	{tarn.ErrExists, "create", `already exists$`, "--if-not-exists leaves it as it is, and 'tarn alter' changes it"},
	{tarn.ErrExists, "export", ``, "give --lance another directory, or remove the old dataset"},
	{tarn.ErrExists, "", `already exists$`, "choose another name, or free this one with 'tarn rename' or 'tarn drop'"},
	{tarn.ErrNotEmpty, "", ``, "first drop or rename what it holds"},

	{tarn.ErrInvalid, "show summary history", `(unknown|no) column "[^"]*"$`, "without --columns and --where, --limit 1 prints a row with every column"},
	{tarn.ErrInvalid, "", `(unknown|no) column "[^"]*"$`, "'tarn show TABLE' lists the columns"},
	{tarn.ErrInvalid, "", `unknown option "[^"]*"$`, "the keys are Paimon's: see docs/options.md, or complete --option with Tab"},
	{tarn.ErrInvalid, "", `filter, position \d+: (unexpected|expected)`, "a condition is SQL without functions, as in \"status = 'open' AND total > 5\""},
	{tarn.ErrInvalid, "", `expected a type`, "give each column a name and a type, as in 'id BIGINT, name STRING'"},
	{tarn.ErrInvalid, "", `not created with lineage`, "lineage is chosen when a table is made, with --lineage"},
	{tarn.ErrInvalid, "merge", `created with lineage`, "'tarn load' upserts whole rows into a table with a key; lineage is chosen when a table is made, with --lineage"},
	{tarn.ErrInvalid, "load", `needs a table with a primary key`, "--overwrite replaces the rows of a table without one"},
	{tarn.ErrInvalid, "load", `differs from the existing table`, "leave the flag out, or load into a table of a new name"},
	{tarn.ErrInvalid, "load", `pass (a )?--`, ""}, // the row is sound, and the message names the flag that reads it
	{tarn.ErrInvalid, "load", `, line \d+(, column|: the header on)[^;]*$`, "mend that row, or set bad rows aside with --rejects FILE"},
	{tarn.ErrInvalid, "load merge", `is missing, and it is NOT NULL|line \d+: column .* is given twice`, "mend the file's header; columns match by name"},
	{tarn.ErrInvalid, "load merge", `there is no header line`, "the first line of CSV must name the columns"},
	{tarn.ErrInvalid, "load merge", `not a whole Parquet file|is not a JSON object$`, "if the file is of another format, name that with --input-format"},
	{nil, "load merge", `^[^:]*: no such file or directory$`, "check the path, which starts from the working directory"},
	{tarn.ErrInvalid, "", `^cannot write .*: no such file or directory$`, "make its directory first"},
	{tarn.ErrInvalid, "alter", `cannot be NOT NULL`, "leave NOT NULL out, as the existing rows have no value for it"},
	{tarn.ErrInvalid, "alter", `there is already a column`, "choose another name; set-type changes a column's type"},
	{tarn.ErrInvalid, "alter", `is part of the primary key`, "a key is fixed: 'tarn scan' the rows, and load them into a new table"},
	{tarn.ErrInvalid, "compact", `no buckets to rescale`, "leave --buckets out; --full merges the table's files"},
}

// hintFor returns what to do about a command's error, or "" if its message has to do.
func hintFor(cmd *cobra.Command, err error) string {
	if errors.As(err, new(streamError)) { // it has made commits, so running it again is no advice
		return ""
	}
	for _, h := range hints {
		if (h.kind == nil || errors.Is(err, h.kind)) && (h.commands == "" || slices.Contains(strings.Fields(h.commands), cmd.Name())) &&
			regexp.MustCompile(h.pattern).MatchString(err.Error()) {
			if !strings.Contains(cmd.Use, " TABLE") {
				return h.advice
			}
			return strings.ReplaceAll(h.advice, "TABLE", shellWord(cmd.Flags().Arg(0)))
		}
	}
	return ""
}
