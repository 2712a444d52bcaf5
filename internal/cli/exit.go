package cli

import (
	"errors"
	"syscall"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/errs"
)

// exitCodes is ordered: of an error's several kinds, the first listed decides.
var exitCodes = []struct {
	kind error
	code int
}{
	{tarn.ErrOutcomeUnknown, 6},
	{tarn.ErrUnsupported, 5},
	{tarn.ErrCorrupt, 1},
	{tarn.ErrConflict, 4},
	{tarn.ErrInvalid, 2},
	{tarn.ErrNotFound, 3},
	{tarn.ErrExists, 3},
	{tarn.ErrNotEmpty, 3},
}

func exitCode(err error) int {
	if stop, ok := errors.AsType[interrupted](err); ok {
		return 128 + int(stop.signal)
	}
	for _, e := range exitCodes {
		if errors.Is(err, e.kind) {
			return e.code
		}
	}
	return 1
}

type interrupted struct{ signal syscall.Signal }

func (interrupted) Error() string { return "interrupted; nothing was committed" }

func usagef(format string, args ...any) error { return errs.New(tarn.ErrInvalid, format, args...) }

func unsupportedf(format string, args ...any) error {
	return errs.New(tarn.ErrUnsupported, format, args...)
}
