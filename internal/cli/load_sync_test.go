package cli

import (
	"os"
	"testing"

	"github.com/tarnlake/tarn/internal/shareddata"
)

func TestSyncRunways(t *testing.T) {
	t.Parallel()
	older, newer := shareddata.Path(t, "ourairports/runways-2023-08-24.csv"), shareddata.Path(t, "ourairports/runways-2026-08-22.csv")
	dir := t.TempDir()
	for _, step := range []struct{ file, memory, want string }{
		{older, "512MiB", `"snapshot":1,"rows":45040,"created":true,"inserted":45040,"updated":0,"deleted":0`},
		{newer, "4MiB", `"snapshot":2,"rows":48184,"created":false,"inserted":3293,"updated":11246,"deleted":149`},
		{newer, "512MiB", `"snapshot":null,"rows":48184,"created":false,"inserted":0,"updated":0,"deleted":0`},
	} {
		got := string(run(t, dir, "load", "runways", step.file, "--key", "id", "--sync", "--memory", step.memory, "--format", "jsonl"))
		if want := `{"table":"default.runways",` + step.want + "}\n"; got != want {
			t.Fatalf("got %swant %s", got, want)
		}
	}
	got, want := byID(t, run(t, dir, "scan", "runways")), byID(t, must(os.ReadFile(newer)))
	if len(got) != 48184+1 {
		t.Fatalf("%d rows are left", len(got)-1)
	}
	for id, record := range want {
		if !sameRunway(want["id"], got[id], record) {
			t.Fatalf("got %q, want %q", got[id], record)
		}
	}
}
