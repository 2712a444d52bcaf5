package output

import (
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writing(text string, result error) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return errors.Join(err, result)
	}
}

func TestWriteFileReplacesOnlyOnSuccess(t *testing.T) {
	dir := t.TempDir()
	file, link := filepath.Join(dir, "rows.csv"), filepath.Join(dir, "link.csv")
	check(t, os.WriteFile(file, []byte("old"), 0o600))
	check(t, os.Symlink(file, link))
	for _, step := range []struct {
		result error
		want   string
	}{{io.ErrUnexpectedEOF, "old"}, {nil, "new"}} {
		if err := WriteFile(link, writing("new", step.result)); !errors.Is(err, step.result) {
			t.Fatalf("got error %v, want %v", err, step.result)
		}
		got, err := os.ReadFile(file)
		check(t, err)
		info, err := os.Stat(file)
		check(t, err)
		entries, err := os.ReadDir(dir)
		check(t, err)
		if string(got) != step.want || info.Mode() != 0o600 || len(entries) != 2 {
			t.Errorf("file holds %q with mode %v, among %v; want %q", got, info.Mode(), entries, step.want)
		}
	}
}

func TestWriteFileCompresses(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rows.CSV.gz")
	if f, _ := FormatOf(path); f != CSV {
		t.Errorf("format is %q", f)
	}
	check(t, WriteFile(path, writing("a\n1\n", nil)))
	f, err := os.Open(path)
	check(t, err)
	defer func() { check(t, f.Close()) }()
	z, err := gzip.NewReader(f)
	check(t, err)
	if got, err := io.ReadAll(z); string(got) != "a\n1\n" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestFailedWriteNamesTheChosenFile(t *testing.T) {
	f, err := os.CreateTemp(t.TempDir(), "")
	check(t, err)
	check(t, f.Close())
	_, err = io.WriteString(renamed{f, "rows.csv"}, "a")
	if !errors.Is(err, os.ErrClosed) || err.Error() != "write rows.csv: "+os.ErrClosed.Error() {
		t.Errorf("got %v, want an error that names rows.csv", err)
	}
}
