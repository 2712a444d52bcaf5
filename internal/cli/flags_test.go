package cli

import (
	"runtime/debug"
	"testing"
	"time"
)

func TestParseMoment(t *testing.T) {
	now := time.Date(2026, 3, 10, 12, 0, 0, 0, time.FixedZone("", 2*3600))
	for text, want := range map[string]string{
		"2026-01-31T09:00:00.125Z":  "2026-01-31T09:00:00.125Z",
		"2026-01-31T09:00:00-05:00": "2026-01-31T14:00:00Z",
		"2026-01-31 09:00z":         "2026-01-31T09:00:00Z",
		"2026-01-31 09:00:01.5":     "2026-01-31T07:00:01.5Z",
		"2026-01-31T09:00":          "2026-01-31T07:00:00Z",
		"2026-01-31":                "2026-01-30T22:00:00Z",
		"2h":                        "2026-03-10T08:00:00Z",
		"1.5h":                      "2026-03-10T08:30:00Z",
		"0s":                        "2026-03-10T10:00:00Z",
		"7d":                        "2026-03-03T10:00:00Z",
		"1d12h30m":                  "2026-03-08T21:30:00Z",
	} {
		if got, err := parseMoment(text, now); err != nil || got.UTC().Format(time.RFC3339Nano) != want {
			t.Errorf("%s: got %v, %v; want %s", text, got.UTC(), err, want)
		}
	}
	for _, text := range []string{"", "2", "d", "-2h", "2026-02-30", "31/01/2026", "999999d", "0001-01-01T00:00:00Z"} {
		if got, err := parseMoment(text, now); err == nil {
			t.Errorf("%q is accepted as %v", text, got)
		}
	}
}

func TestByteSize(t *testing.T) {
	for text, want := range map[string]byteSize{
		"256MiB": 256 << 20, "1.5gib": 3 << 29, "2GB": 2e9, "64KiB": 64 << 10, "1048576": 1 << 20,
		"512": 0, "0MiB": 0, "-1GiB": 0, "much": 0, "15EiB": 0,
	} {
		var got byteSize
		if err := got.Set(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%s: got %d, %v; want %d", text, got, err, want)
		}
	}
}

func TestTheBudgetSetsTheSoftMemoryLimit(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(-1))
	t.Setenv("GOMEMLIMIT", "")
	for budget, want := range map[int64]int64{1 << 20: 112 << 20, 256 << 20: 352 << 20} {
		if limitHeap(budget); debug.SetMemoryLimit(-1) != want {
			t.Errorf("a budget of %d gives a limit of %d, want %d", budget, debug.SetMemoryLimit(-1), want)
		}
	}
	t.Setenv("GOMEMLIMIT", "1GiB")
	debug.SetMemoryLimit(1 << 30)
	if limitHeap(1 << 20); debug.SetMemoryLimit(-1) != 1<<30 {
		t.Error("the budget overrides GOMEMLIMIT")
	}
}
