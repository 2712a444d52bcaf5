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

func TestDoubleQuotesComeInPairs(t *testing.T) {
	for location, want := range map[string]string{
		`file:///"a"/t`:     `file:///"a"/t`,
		`file:///"a"/b"c/t`: `file:///"a"/b"c/../b"c/t`,
		`/50%"/t`:           `/50%"/../50%"/t`,
		`s3://bucket/b"c/t`: `s3://bucket/b"c/t`,
	} {
		if got := pairQuotes(location); got != want {
			t.Errorf("%s: got %s, want %s", location, got, want)
		}
	}
}
