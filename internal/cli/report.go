package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/cli/output"
)

// A result is a JSON object under --format jsonl, and its String otherwise.
type result interface{ String() string }

// A drawing is a result that is laid out for the screen, if it goes to one.
type drawing interface{ draw(output.Screen) string }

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
		encoder := json.NewEncoder(a.escaped(dst))
		encoder.SetEscapeHTML(false)
		return encoder.Encode(r)
	}
	if d, ok := r.(drawing); ok && a.toScreen() {
		_, err := io.WriteString(dst, d.draw(a.screen)+"\n")
		return err
	}
	_, err := io.WriteString(a.escaped(dst), r.String()+"\n")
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
	cmd.Args = arguments
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.report(func() (result, error) {
			table, err := a.table(cmd.Context(), args[0])
			if err != nil {
				return nil, err
			}
			a.watch(doing, nil)
			return run(cmd.Context(), table)
		})
	}
	return cmd
}

func filesOfSize(files, bytes int64) string {
	return fmt.Sprintf("%s (%s)", output.Count(files, "file"), output.Size(bytes))
}
