package cli

import "testing"

func TestSQLStringsSurviveATerminal(t *testing.T) {
	for s, want := range map[string]string{
		`/it's a\b "é"`: `'/it''s a\b "é"'`,
		"/a\nb\x1b":     `'/a' || chr(10) || 'b' || chr(27) || ''`,
	} {
		if got := sqlString(s); got != want {
			t.Errorf("%q: got %s, want %s", s, got, want)
		}
	}
}
