package cli

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tarnlake/tarn/internal/cli/output"
)

func TestProgress(t *testing.T) {
	t.Setenv("TERM", "xterm")
	for _, tt := range []struct {
		name  string
		width int
		work  time.Duration
		want  string
	}{
		{"quick work", 80, 400 * time.Millisecond, "note\n"},
		{"no terminal", 0, time.Minute, "note\n"},
		{"narrow terminal", 5, time.Minute, eraseLine + "Loa…" + eraseLine + "note\n" + eraseLine + "Loa…" + eraseLine},
		{"slow work", 80, time.Minute, eraseLine + "Loading" + eraseLine + "note\n" + eraseLine + "Loading" + eraseLine},
	} {
		synctest.Test(t, func(t *testing.T) {
			var out strings.Builder
			p := newProgress(&out, output.Screen{Width: tt.width})
			p.show(func() string { return "Loading" })
			time.Sleep(tt.work)
			p.printf("note\n")
			time.Sleep(tt.work)
			p.stop()
			if out.String() != tt.want {
				t.Errorf("%s: got %q, want %q", tt.name, out.String(), tt.want)
			}
		})
	}
}
