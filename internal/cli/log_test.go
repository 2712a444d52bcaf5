package cli

import (
	"errors"
	"log/slog"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tarnlake/tarn/internal/cli/output"
)

func TestLogRecordsStayText(t *testing.T) {
	for verbose, want := range map[bool]string{
		false: `tarn: warning: left \(table a\\u001b\[2J\): x\\ny\n`,
		true:  `tarn: [\d:.]+ debug: lost \(table a\\u001b\[2J, took 1.2ms\)\ntarn: warning: .*\n`,
	} {
		var out strings.Builder
		log := slog.New(logHandler{app: &app{verbose: verbose, stderr: newProgress(&out, output.Screen{})}}).With("table", "a\x1b[2J")
		log.Debug("lost", "took", 1234*time.Microsecond)
		log.Warn("left", "error", errors.New("x\ny"))
		if !regexp.MustCompile("^" + want + "$").MatchString(out.String()) {
			t.Errorf("got %q, want %s", &out, want)
		}
	}
}
