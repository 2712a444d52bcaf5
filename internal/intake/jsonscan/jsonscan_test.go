package jsonscan

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
)

func scan(text string) (string, error) {
	var s Scanner
	s.Reset([]byte(text))
	value := string(s.Value(s.Peek()))
	return value, s.End()
}

func TestAcceptsWhatTheStandardLibraryDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := strings.Split(`{|}|[|]|[|]|,|:|"a"|"a":|"|\|\n|\u00e9|0|12|-|.|e|+|true|nul|null| |`+"\t|\x00", "|")
	valid := 0
	for range 150_000 {
		text := ""
		for range random.IntN(8) {
			text += pieces[random.IntN(len(pieces))]
		}
		_, err := scan(text)
		if json.Valid([]byte(text)) != (err == nil) {
			t.Fatalf("%q: got %v", text, err)
		} else if err == nil {
			valid++
		}
	}
	if valid < 2500 {
		t.Errorf("only %d texts were valid", valid)
	}
}

func TestValues(t *testing.T) {
	for text, want := range map[string]string{
		`"a\"\\\/\b\f\n\r\tz"`:  "a\"\\/\b\f\n\r\tz",
		`"\u00E9\ud83d\ude00é"`: "é😀é",
		`"\u0000"`:              "\x00",
		` -1.50E+3 `:            "-1.50E+3",
		`{"a": [1, {}]}`:        `{"a": [1, {}]}`,
		`[NaN,-Infinity]`:       `[NaN,-Infinity]`,
	} {
		if got, err := scan(text); got != want || err != nil {
			t.Errorf("%s: got %q, %v", text, got, err)
		}
	}
}

func TestFaults(t *testing.T) {
	for text, want := range map[string]string{
		`"\ud83d"`:                      "a whole character",
		`"\ude00\ud83d"`:                "a whole character",
		`"\u12"`:                        "a whole character",
		`{"a":1,}`:                      `at byte 8: found "}" where a name`,
		`[1`:                            "the text ends where a comma or ]",
		`-NaN`:                          "a value",
		strings.Repeat("[", maxDepth+1): "nested more than",
	} {
		if _, err := scan(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
