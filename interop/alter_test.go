package interop

import (
	"errors"
	"testing"

	"github.com/tarnlake/tarn"
)

// Each engine alters the table and the other writes to it, through a switch of mode and a rescale.
func TestOptionsAlteredInTurns(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	at := func(version string) []Row {
		return []Row{{"1", version}, {"2", version}, {"3", version}, {"4", version}, {"5", version}}
	}
	table := create(t, java, Table{Columns: "id BIGINT NOT NULL, version INT", Key: []string{"id"}, Options: map[string]string{"bucket": "2"}},
		Commit{Rows: at("0")})
	handle, err := Tarn{}.openTable(ctx, table)
	check(t, err)
	write := func(e Engine, version string, overwrite bool) {
		t.Helper()
		check(t, e.Write(ctx, table, Commit{Rows: at(version), Overwrite: overwrite}))
		expect(t, table, Query{}, at(version), java, ours)
	}

	check(t, handle.Alter(ctx, tarn.SetOption("sequence.generation.mode", "snapshot"), tarn.SetOption("write-only", "true")))
	write(java, "1", false)
	write(ours, "2", false)

	check(t, java.Alter(ctx, table, Change{Op: "set", Name: "bucket", To: "3"}))
	if err := ours.Write(ctx, table, Commit{Rows: at("9")}); !errors.Is(err, tarn.ErrConflict) {
		t.Errorf("an upsert under Java's new bucket count: %v", err)
	}
	write(ours, "3", true)
	write(java, "4", false)

	check(t, handle.Alter(ctx, tarn.SetOption("bucket", "5"), tarn.UnsetOption("write-only")))
	write(java, "5", true)
	write(ours, "6", false)
	expect(t, table, where("id", "=", "4"), []Row{{"4", "6"}}, java, ours)
}
