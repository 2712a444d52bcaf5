package cli

import (
	"bytes"
	"encoding/csv"
	"maps"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/tarnlake/tarn/internal/shareddata"
)

// byID returns the records of a CSV file, its header among them, by their first field.
func byID(t *testing.T, data []byte) map[string][]string {
	records := map[string][]string{}
	for _, record := range must(csv.NewReader(bytes.NewReader(data)).ReadAll()) {
		if records[record[0]] != nil {
			t.Fatalf("id %s appears twice", record[0])
		}
		records[record[0]] = record
	}
	return records
}

func TestUpsertRunways(t *testing.T) {
	older, newer := shareddata.Path(t, "ourairports/runways-2023-08-24.csv"), shareddata.Path(t, "ourairports/runways-2026-08-22.csv")
	first := byID(t, must(os.ReadFile(older)))
	merged := maps.Clone(first)
	maps.Copy(merged, byID(t, must(os.ReadFile(newer))))

	for _, memory := range []string{"512MiB", "1MiB"} {
		t.Run(memory, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			expect := func(want map[string][]string, count int, version ...string) {
				t.Helper()
				scan := append([]string{"scan", "runways", "--memory", memory}, version...)
				got := byID(t, run(t, dir, scan...))
				if counted := string(run(t, dir, append(scan, "--count")...)); counted != strconv.Itoa(count)+"\n" || len(got) != count+1 {
					t.Fatalf("counted %s and printed %d rows, want %d", counted, len(got)-1, count)
				}
				for id, record := range want {
					if !sameRunway(want["id"], got[id], record) {
						t.Fatalf("got %q, want %q", got[id], record)
					}
				}
			}
			run(t, dir, "load", "runways", older, "--key", "id", "--memory", memory)
			expect(first, 45040)
			run(t, dir, "load", "runways", newer, "--memory", memory)
			expect(merged, 48333)
			expect(first, 45040, "--snapshot", "1")
		})
	}
}

// sameRunway compares angles by value, since 90.0 may print as 90, and everything else as text.
func sameRunway(header, a, b []string) bool {
	if len(a) != len(b) {
		return false
	}
	for i := range a {
		if a[i] == b[i] {
			continue
		}
		x, errX := strconv.ParseFloat(a[i], 64)
		y, errY := strconv.ParseFloat(b[i], 64)
		if !strings.Contains(header[i], "_deg") || errX != nil || errY != nil || x != y {
			return false
		}
	}
	return true
}
