package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/rivo/uniseg"
	"github.com/spf13/cobra"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/cli/output"
)

// A result is a JSON object under --format jsonl, and its String otherwise.
type result interface{ String() string }

// report prints the result of work. It opens the output first, so that a bad -o or --format is
// found before anything is committed.
func (a *app) report(work func() (result, error)) error {
	format, _ := a.namedFormat()
	if format.Binary() {
		return usagef("this command prints no rows, so it cannot write %s; use --format jsonl", format)
	}
	return a.withOutput(func(dst io.Writer) error {
		r, err := work()
		if err != nil {
			return err
		}
		return a.printResult(dst, r)
	})
}

func (a *app) printResult(dst io.Writer, r result) error {
	a.stderr.show(nil)
	if format, _ := a.namedFormat(); format == output.JSONL {
		encoder := json.NewEncoder(dst)
		encoder.SetEscapeHTML(false)
		return encoder.Encode(r)
	}
	_, err := io.WriteString(dst, r.String()+"\n")
	return err
}

// snapshotID is null in JSON when there is no snapshot.
type snapshotID int64

func (id snapshotID) MarshalJSON() ([]byte, error) {
	if id == 0 {
		return []byte("null"), nil
	}
	return json.Marshal(int64(id))
}

// nullable is null in JSON when it is empty.
type nullable string

func (s nullable) MarshalJSON() ([]byte, error) {
	if s == "" {
		return []byte("null"), nil
	}
	return json.Marshal(string(s))
}

// onTable completes a command that takes one table and prints a report.
func (a *app) onTable(cmd *cobra.Command, doing string, run func(context.Context, *tarn.Table) (result, error)) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = arguments, a.completeTableThen(cobra.NoFileCompletions)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.report(func() (result, error) {
			table, err := a.table(cmd.Context(), args[0])
			if err != nil {
				return nil, err
			}
			started := time.Now()
			a.stderr.show(func() string {
				return fmt.Sprintf("%s %s: %s", doing, output.Safe(table.Name()), time.Since(started).Round(time.Second))
			})
			return run(cmd.Context(), table)
		})
	}
	return cmd
}

func filesOfSize(files, bytes int64) string {
	return fmt.Sprintf("%s (%s)", output.Count(files, "file"), humanize.IBytes(uint64(bytes)))
}

// writePairs writes a name and a value on each line, with the values aligned.
func writePairs(b *strings.Builder, indent string, pairs [][2]string) {
	width := 0
	for _, pair := range pairs {
		width = max(width, uniseg.StringWidth(output.Safe(pair[0])))
	}
	for _, pair := range pairs {
		name := output.Safe(pair[0])
		b.WriteString(indent + name + strings.Repeat(" ", width-uniseg.StringWidth(name)+2) + output.Safe(pair[1]) + "\n")
	}
}
