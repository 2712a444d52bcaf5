package jsonscan

import (
	"encoding/json"
	"regexp"
	"testing"
	"unicode/utf8"
)

func FuzzScan(f *testing.F) {
	f.Add(`{"a": [1, -2.5e+3, true, null, {}], "b": "x"}`)
	f.Add(`"\u00e9\ud83d\ude00\n\\"`)
	f.Add(`[NaN,-Infinity]`)
	// The standard library refuses Python's words, mends half a pair, and nests deeper.
	differs := regexp.MustCompile(`NaN|Infinity|\\u[dD][89a-fA-F]`)
	f.Fuzz(func(t *testing.T, text string) {
		got, err := scan(text)
		tooDeep := err != nil && err.Error() == "JSON is nested more than 64 deep"
		if json.Valid([]byte(text)) != (err == nil) && !tooDeep && !differs.MatchString(text) {
			t.Fatalf("unlike the standard library, got %v", err)
		}
		var want *string
		if err == nil && utf8.ValidString(text) && json.Unmarshal([]byte(text), &want) == nil && want != nil && got != *want {
			t.Fatalf("got %q, want %q", got, *want)
		}
	})
}
