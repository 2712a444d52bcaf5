package cli

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestProgress(t *testing.T) {
	t.Setenv("TERM", "xterm")
	for _, tt := range []struct {
		name     string
		terminal bool
		work     time.Duration
		want     string
	}{
		{"quick work", true, 400 * time.Millisecond, "note\n"},
		{"no terminal", false, time.Minute, "note\n"},
		{"slow work", true, time.Minute, eraseLine + "Loading" + eraseLine + "note\n" + eraseLine + "Loading" + eraseLine},
	} {
		synctest.Test(t, func(t *testing.T) {
			var out strings.Builder
			p := newProgress(&out, tt.terminal)
			p.say("Loading")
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
