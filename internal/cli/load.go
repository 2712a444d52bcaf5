package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/cli/output"
	"github.com/tarnlake/tarn/internal/intake"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

func (a *app) loadCommand() *cobra.Command {
	var (
		given definitionFlags
		l     = loader{app: a}
		sync  bool
	)
	cmd := &cobra.Command{
		Use:   "load TABLE FILE...",
		Short: "Append or upsert files, in one commit",
		Long: `Load files into a table in one commit: all of their rows, or none.

Rows are appended, or upserted if the table has a key; the last line of a key
wins. Columns match by name. Files are CSV, TSV, JSON Lines, Parquet or Arrow,
and may end in .gz or .zst. The file "-" is stdin, and needs --input-format.

A missing table is made from the flags of "create". Without --schema, its
columns are inferred from every row. If the table exists, those flags must
agree with it.

With --commit-every, a load follows a pipe and commits as it goes. SIGTERM then
commits the whole rows that have come, and Ctrl-C commits nothing more.`,
		Example: `  tarn load runways runways.csv --key id
  tarn load runways runways.csv --sync
  tarn load events day-*.jsonl.gz --partition-by day --overwrite
  tarn load events batch-42.csv --writer nightly --checkpoint 42
  tarn load orders export.csv --rejects bad.jsonl
  tail -F events.jsonl | tarn load events - --input-format jsonl --commit-every 30s
  cat prices.csv | tarn load prices - --input-format csv --delimiter ';' --decimal-comma`,
		SuggestFor: []string{"import", "insert", "upsert", "append", "write", "ingest", "copy", "sync"},
		Args:       tableThenFiles,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if l.given, err = given.definition(); err != nil {
				return err
			}
			if err := l.checkCheckpoint(cmd); err != nil {
				return err
			}
			l.table, l.paths = args[0], args[1:]
			if a.toFile() && slices.ContainsFunc(l.paths, func(path string) bool { return sameFile(path, a.outputPath) }) {
				return usagef("-o %s is also an input, and the report would replace it", a.outputPath)
			}
			if cmd.Flags().Changed("commit-every") {
				return l.runStream(cmd)
			}
			if sync {
				return a.report(func() (result, error) { return l.runSync(cmd) })
			}
			return a.report(func() (result, error) { return l.run(cmd.Context()) })
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&sync, "sync", false, "make a keyed table equal to the input: write the rows that differ, delete the keys that it lacks")
	given.register(flags)
	flags.BoolVar(&l.write.Overwrite, "overwrite", false, "replace the partitions that the input touches, or all of an unpartitioned table")
	flags.BoolVar(&l.addColumns, "add-columns", false, "add the input's new columns to the table, instead of refusing them")
	flags.Var((*duration)(&l.commitEvery), "commit-every", "follow a pipe, and commit the rows that have come after each `DURATION`")
	flags.StringVar(&l.rejectsPath, "rejects", "", "append bad rows and their reasons to `FILE`, and load the rest")
	l.registerCheckpoint(cmd)
	l.registerInput(cmd)
	return cmd
}

// registerInput adds the flags that say how files are written.
func (l *loader) registerInput(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&l.read.Format, "input-format", "", "read as `FORMAT`: csv, tsv, jsonl, parquet or arrow (default by extension)")
	flags.StringVar(&l.read.Encoding, "encoding", "", "the `NAME` of the text's encoding, such as windows-1252 (default UTF-8)")
	flags.StringVar(&l.read.Delimiter, "delimiter", "", "the `CHARACTER` between CSV fields")
	flags.BoolVar(&l.read.DecimalComma, "decimal-comma", false, "read 1,5 as one and a half")
	flags.Var(&l.skipLines, "skip-lines", "ignore `N` lines at the top of each file, before the header")
	flags.StringVar(&l.read.DateFormat, "date-format", "", "the `PATTERN` of dates, such as DD/MM/YYYY (default YYYY-MM-DD)")
	flags.StringArrayVar(&l.read.Nulls, "null", nil, "read the CSV field `TEXT`, such as NA or \\N, as NULL; repeatable")
}

// tableThenFiles keeps "tarn load *.csv" from taking the first file for the table's name.
func tableThenFiles(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		if info, err := os.Stat(args[0]); err == nil && info.Mode().IsRegular() {
			if _, known := output.FormatOf(args[0]); known || strings.HasSuffix(args[0], ".json") {
				return fmt.Errorf("%s is a file, but the table's name comes first: tarn load TABLE %[1]s", args[0])
			}
		}
	}
	return arguments(cmd, args)
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && first.Mode().IsRegular() && os.SameFile(first, second)
}

type loadResult struct {
	Table    string     `json:"table"`
	Snapshot snapshotID `json:"snapshot"`
	Rows     int64      `json:"rows"` // read from the input, before equal keys are merged
	Created  bool       `json:"created"`

	AddedColumns []string `json:"added_columns,omitempty"`
	setAside

	repeated bool // its checkpoint was committed before
}

func (r loadResult) String() string {
	table := output.Safe(r.Table)
	if r.Created {
		table = "the new table " + table
	}
	if r.repeated {
		return "Nothing loaded into " + table + ", which has this checkpoint already"
	}
	if r.Snapshot == 0 {
		return "No rows to load into " + table + r.suffix()
	}
	return fmt.Sprintf("Loaded %s into %s (snapshot %d)%s", output.Count(r.Rows, "row"), table, r.Snapshot, r.suffix())
}

// loader is one run of the load command.
type loader struct {
	*app
	table string
	paths []string
	given tarn.Definition
	read  intake.Options
	write tarn.WriteOptions
	once  tarn.CommitOptions

	skipLines number

	addColumns bool
	known      tarn.Definition // what addColumns found the table to have

	commitEvery time.Duration
	rejectsPath string
	rejects     *rejectsFile // nil unless bad rows are set aside

	done, total atomic.Int64 // how far the current pass over the input has come
}

func (l *loader) run(ctx context.Context) (result, error) {
	cat, err := l.catalog(ctx)
	if err != nil {
		return nil, err
	}
	if repeated, err := l.replay(ctx, cat); repeated || err != nil {
		return loadResult{Table: fullName(l.table), repeated: true}, err
	}
	if err := l.openRejects(); err != nil {
		return nil, err
	}
	defer l.close(l.rejects)
	l.watchInput()
	r, err := l.load(ctx, cat)
	if (errors.Is(err, tarn.ErrExists) || errors.Is(err, tarn.ErrConflict) && l.outrun(ctx, cat)) && !slices.ContainsFunc(l.paths, readableOnce) {
		// Another load made the table or new columns meanwhile, so this one goes on top of it.
		return l.load(ctx, cat)
	}
	return r, err
}

func (l *loader) watchInput() {
	l.read.Stdin, l.read.SkipLines = os.Stdin, int(min(l.skipLines.value, math.MaxInt32))
	l.read.Warn = func(message string) { l.warnf("%s", message) }
	l.read.Progress = func(done, total int64) {
		l.done.Store(done)
		l.total.Store(total)
	}
}

func isPipe(path string) bool {
	info, err := os.Stat(path)
	return path == "-" || err == nil && !info.Mode().IsRegular()
}

func readableOnce(path string) bool {
	info, err := os.Stat(path)
	return path == "-" || err != nil || !info.Mode().IsRegular()
}

func (l *loader) load(ctx context.Context, cat *tarn.Catalog) (r loadResult, err error) {
	in, err := intake.Open(ctx, l.paths, l.read)
	if err != nil {
		return r, err
	}
	defer l.close(in)

	var w *tarn.Writer
	table, err := cat.Table(ctx, l.table)
	if r.Created = errors.Is(err, tarn.ErrNotFound); r.Created {
		l.warnOfNearName(err)
		w, err = l.newTable(ctx, cat, in)
	} else if err == nil {
		w, err = l.writerFor(ctx, table, in)
	}
	if err != nil {
		return r, err
	}
	defer l.close(w)
	if !r.Created {
		if err := agree(table.Name(), w.Definition(), l.given); err != nil {
			return r, err
		}
	}

	if r.Rows, err = l.copy(ctx, w, in); err != nil {
		return r, err
	}
	if r.setAside, err = l.rejects.sync(); err != nil {
		return r, err
	}
	if l.write.Overwrite && r.Rows == 0 && r.any() {
		return r, usagef("every row was bad, so nothing is overwritten%s", r.suffix())
	}
	l.watch("Committing "+output.Count(r.Rows, "row"), nil)
	snapshot, err := w.Commit(ctx, &l.once)
	l.committed = err == nil
	if names, sql := l.added(w.Definition()); err == nil && len(names) > 0 {
		r.AddedColumns = names
		l.stderr.printf("Added to the schema: %s\n", output.Safe(sql))
	}
	r.Table, r.Snapshot = fullName(l.table), snapshotID(snapshot.ID)
	r.repeated = l.once.WriterID != "" && r.Snapshot == 0 && r.Rows > 0
	return r, err
}

// close only warns: leftover files change neither the table nor the command's outcome.
func (l *loader) close(c interface{ Close() error }) {
	if err := c.Close(); err != nil {
		l.warnf("%v", err)
	}
}

// warnOfNearName keeps an upsert into a misspelt table from making a new one unnoticed.
func (l *loader) warnOfNearName(missing error) {
	if _, meant, ok := strings.Cut(missing.Error(), "; did you mean "); ok && l.given.Key == nil && l.given.Columns == nil {
		l.warnf("making the new table %s; did you mean %s", fullName(l.table), meant)
	}
}

// newTable returns a writer whose table appears only when it commits.
func (l *loader) newTable(ctx context.Context, cat *tarn.Catalog, in *intake.Input) (*tarn.Writer, error) {
	// The catalog's flags refuse even an empty definition, and so before the input is read.
	if _, err := cat.CreateOnCommit(ctx, l.table, tarn.Definition{}, nil); errors.Is(err, tarn.ErrIncompatible) {
		return nil, err
	}
	def, err := l.newDefinition(ctx, in)
	if err != nil {
		return nil, err
	}
	return cat.CreateOnCommit(ctx, l.table, def, &l.write)
}

// newDefinition completes the given definition from the input.
func (l *loader) newDefinition(ctx context.Context, in *intake.Input) (tarn.Definition, error) {
	def := l.given
	def.ExpectedBytes = in.Size()
	if def.Columns == nil {
		l.pass("Inferring the schema", nil)
		inferred, err := in.Infer(ctx)
		if err != nil {
			return def, err
		}
		for _, f := range inferred.Fields {
			def.Columns = append(def.Columns, tarn.Column{Name: f.Name, Type: f.Type.String()})
		}
		def.ExpectedBytes = max(def.ExpectedBytes, inferred.Bytes)
		l.stderr.printf("Inferred schema: %s\n", output.Safe(types.FormatFields(inferred.Fields)))
	}
	if sizesBuckets(def) && def.ExpectedBytes > measureAbove && !slices.ContainsFunc(l.paths, readableOnce) {
		l.pass("Measuring partitions", nil)
		share, err := largestPartition(ctx, in, def)
		if err != nil {
			return def, err
		}
		def.ExpectedBytes = int64(share * float64(def.ExpectedBytes))
	}
	return def, nil
}

// copy writes all of the input, and returns the number of rows that were not set aside.
func (l *loader) copy(ctx context.Context, w *tarn.Writer, in *intake.Input) (int64, error) {
	fields, err := fieldsOf(w.Definition().Columns)
	if err != nil {
		return 0, err
	}
	var rows atomic.Int64
	l.pass("Loading", &rows)
	for batch, err := range in.Batches(ctx, fields, intake.ReadOptions{}) {
		if err != nil {
			return 0, err
		}
		written, err := l.put(ctx, w, batch)
		if err != nil {
			return 0, err
		}
		rows.Add(written)
	}
	return rows.Load(), nil
}

// pass shows the progress of one pass over the input.
func (l *loader) pass(title string, rows *atomic.Int64) {
	l.done.Store(0)
	l.stderr.show(meter(title, func() reading {
		r := reading{read: l.done.Load(), share: shareOf(l.done.Load(), l.total.Load())}
		if rows != nil {
			r.rows = rows.Load()
		}
		return r
	}))
}
