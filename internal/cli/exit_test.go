package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"syscall"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/errs"
)

func TestExitCodes(t *testing.T) {
	for err, want := range map[error]int{
		io.ErrUnexpectedEOF: 1, tarn.ErrCorrupt: 1, tarn.ErrInvalid: 2, tarn.ErrNotFound: 3, tarn.ErrExists: 3,
		tarn.ErrConflict: 4, tarn.ErrUnsupported: 5, tarn.ErrOutcomeUnknown: 6, interrupted{syscall.SIGINT}: 130,
		errors.Join(tarn.ErrNotFound, tarn.ErrCorrupt):        1,
		errors.Join(tarn.ErrConflict, tarn.ErrOutcomeUnknown): 6,
	} {
		if got := exitCode(fmt.Errorf("load: %w", err)); got != want {
			t.Errorf("%v: exit %d, want %d", err, got, want)
		}
	}
}

// The hints for everyday mistakes are in hints.txtar. These errors take a race or a broken machine.
func TestHintsForRareFailures(t *testing.T) {
	cmd := must(parse([]string{"load", "it's", "a.csv"}))
	conflict := errs.New(tarn.ErrConflict, "another commit changed the table")
	for _, tt := range []struct {
		err  error
		want string
	}{
		{conflict, "run the command again"},
		{streamError{conflict, "committed 5 rows"}, ""},
		{errs.New(tarn.ErrOutcomeUnknown, "snapshot 7 may or may not have been committed: %w", conflict), `look for the commit in 'tarn show 'it'\''s' snapshots' before you run this again`},
		{errs.New(tarn.ErrOutcomeUnknown, "the change could not be taken back: %w", conflict), ""},
		{errs.New(tarn.ErrOutcomeUnknown, "x may or may not have been written: %w", syscall.ENOSPC), ""},
		{&fs.PathError{Op: "open", Path: "a", Err: syscall.EACCES}, "check that this user may read and write there"},
		{&fs.PathError{Op: "write", Path: "a", Err: syscall.ENOSPC}, "free some space; besides the warehouse, work spills to $TMPDIR"},
	} {
		if got := hintFor(cmd, tt.err); got != tt.want {
			t.Errorf("%v: got %q, want %q", tt.err, got, tt.want)
		}
	}
}
