package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/cli/output"
	"github.com/tarnlake/tarn/internal/intake"
)

var rejectColumns = []string{"file", "line", "column", "reason", "text"}

// rejectsFile is where --rejects puts bad rows. It is only ever appended to, since for rows from a
// pipe it is the only copy. A nil one takes no rows.
type rejectsFile struct {
	file    *os.File
	regular bool
	comma   rune  // 0 for JSON Lines
	rows    int64 // since the last sync
}

// openRejects opens the file of --rejects, if that was given.
func (l *loader) openRejects() error {
	path := l.rejectsPath
	if path == "" {
		return nil
	}
	r := &rejectsFile{}
	switch extension := strings.ToLower(filepath.Ext(path)); extension {
	case ".csv":
		r.comma = ','
	case ".tsv":
		r.comma = '\t'
	default:
		if format, _ := output.FormatOf(path); path == "-" || format.Binary() || extension == ".gz" || extension == ".zst" {
			return usagef("--rejects needs a file of plain text; end its name with .jsonl, .csv or .tsv")
		}
	}
	info, err := os.Stat(path)
	r.regular = err != nil || info.Mode().IsRegular()
	if use := l.otherUse(path, info); use != "" {
		return usagef("--rejects %s is also %s", path, use)
	}
	access := os.O_WRONLY // a pipe that this process could read would never break
	if r.regular {
		access = os.O_RDWR
	}
	if r.file, err = os.OpenFile(path, access|os.O_APPEND|os.O_CREATE, 0o666); err != nil {
		return usagef("cannot write %s: %w", path, errors.Unwrap(err))
	}
	if err := r.start(); err != nil {
		return errors.Join(err, r.file.Close())
	}
	l.rejects, l.read.SetAside = r, true
	return nil
}

// otherUse says what else the command does with a file, if anything. Its info is nil if it is absent.
func (l *loader) otherUse(path string, info os.FileInfo) string {
	is := func(other os.FileInfo, err error) bool {
		return err == nil && info != nil && info.Mode()&os.ModeCharDevice == 0 && os.SameFile(info, other)
	}
	absolute := func(path string) string {
		path, _ = filepath.Abs(path) // without a working directory, opening the file fails
		return path
	}
	for _, input := range l.paths {
		if input == "-" && is(os.Stdin.Stat()) || is(os.Stat(input)) || absolute(input) == absolute(path) {
			return "an input"
		}
	}
	if l.toFile() && (absolute(l.outputPath) == absolute(path) || is(os.Stat(l.outputPath))) || is(os.Stdout.Stat()) && info.Mode().IsRegular() {
		return "where the report goes"
	}
	return ""
}

// start writes the header of a new file, and checks that an old one holds rejects.
func (r *rejectsFile) start() error {
	begins, header := `{"file":`, ""
	if r.comma != 0 {
		header = strings.Join(rejectColumns, string(r.comma)) + "\n"
		begins = header
	}
	info, err := r.file.Stat()
	if err != nil {
		return err
	}
	if r.regular && info.Size() > 0 {
		first, last := make([]byte, len(begins)), []byte{0}
		if _, err := r.file.ReadAt(first, 0); err != nil || string(first) != begins {
			return usagef("--rejects %s holds something other than rejected rows; name a new file", r.file.Name())
		}
		if _, err := r.file.ReadAt(last, info.Size()-1); err != nil || last[0] == '\n' {
			return err
		}
		header = "\n" // a load was killed in the middle of a line
	}
	_, err = r.file.WriteString(header)
	return err
}

func (r *rejectsFile) add(rows []intake.Reject) error {
	if len(rows) == 0 {
		return nil
	}
	var lines bytes.Buffer // one write, so that the rows of two loads do not mix
	if err := r.encode(&lines, rows); err != nil {
		return err
	}
	r.rows += int64(len(rows))
	if _, err := r.file.Write(lines.Bytes()); err != nil {
		return fmt.Errorf("cannot set a bad row aside: %w", err)
	}
	return nil
}

func (r *rejectsFile) encode(lines *bytes.Buffer, rows []intake.Reject) error {
	if r.comma != 0 {
		w := csv.NewWriter(lines)
		w.Comma = r.comma
		for _, row := range rows {
			_ = w.Write([]string{row.File, strconv.FormatInt(row.Line, 10), row.Column, row.Reason.Error(), string(row.Text)}) // Error has it
		}
		w.Flush()
		return w.Error()
	}
	encoder := json.NewEncoder(lines)
	encoder.SetEscapeHTML(false)
	for _, row := range rows {
		line := struct {
			File   string  `json:"file"`
			Line   int64   `json:"line"`
			Column *string `json:"column"`
			Reason string  `json:"reason"`
			Text   string  `json:"text"`
			Bytes  []byte  `json:"text_base64,omitempty"` // JSON's strings hold only UTF-8
		}{File: row.File, Line: row.Line, Reason: row.Reason.Error(), Text: string(row.Text)}
		if row.Column != "" {
			line.Column = &row.Column
		}
		if !utf8.Valid(row.Text) {
			line.Bytes = row.Text
		}
		if err := encoder.Encode(line); err != nil {
			return err
		}
	}
	return nil
}

// setAside is the part of a report that counts bad rows.
type setAside struct {
	Rejected *int64 `json:"rejected,omitempty"` // nil without --rejects
	path     string
}

func (s setAside) any() bool { return s.Rejected != nil && *s.Rejected > 0 }

func (s setAside) suffix() string {
	if !s.any() {
		return ""
	}
	return fmt.Sprintf("; rejected %s, see %s", output.Count(*s.Rejected, "row"), output.Safe(s.path))
}

// sync makes the rows durable, as they must be before a commit omits them, and counts those that
// came since the last call.
func (r *rejectsFile) sync() (s setAside, err error) {
	if r == nil {
		return s, nil
	}
	s, r.rows = setAside{new(r.rows), r.file.Name()}, 0
	if s.any() && r.regular {
		if err = errors.Join(r.file.Sync(), syncEntry(s.path)); err != nil {
			err = fmt.Errorf("cannot set a bad row aside: %w", err)
		}
	}
	return s, err
}

// syncEntry makes a file's name durable.
func syncEntry(path string) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil || runtime.GOOS == "windows" { // which cannot sync a directory
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func (r *rejectsFile) Close() error {
	if r == nil {
		return nil
	}
	return r.file.Close()
}

// put writes a batch, and returns how many of its rows were not set aside.
func (l *loader) put(ctx context.Context, w *tarn.Writer, batch intake.Batch) (int64, error) {
	rows, rejects := batch.Record.NumRows(), batch.Rejects
	// The writer refuses a batch whole and names one row, so halving finds the rest in few tries.
	var write func(from, to int64) error
	write = func(from, to int64) error {
		if from == to {
			return nil
		}
		err := w.Write(ctx, batch.Record.NewSlice(from, to))
		switch bad, ok := errors.AsType[*tarn.ValueError](err); {
		case !ok:
			return err
		case l.rejects == nil:
			return usagef("%s, column %q, value %q: %w", batch.Locate(bad.Row), bad.Column, bad.Value, bad.Err)
		case to-from == 1:
			rejects = append(rejects, batch.Reject(int(from), bad.Column, fmt.Errorf("value %q: %w", bad.Value, bad.Err)))
			rows--
			return nil
		}
		middle := (from + to) / 2
		if err := write(from, middle); err != nil {
			return err
		}
		return write(middle, to)
	}
	if err := write(0, rows); err != nil {
		return 0, err
	}
	slices.SortFunc(rejects, func(a, b intake.Reject) int { return cmp.Compare(a.Line, b.Line) })
	return rows, l.rejects.add(rejects)
}
