package inspect

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/must"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/shareddata"
	"github.com/tarnlake/tarn/store"
)

// list returns the chosen columns of a listing, a line for each row.
func list(t *testing.T, v *gate.View, at plan.At, what string, columns ...string) (lines []string) {
	t.Helper()
	snapshot, schema, err := plan.Resolve(t.Context(), v, at)
	if err != nil {
		t.Fatal(err)
	}
	listing, err := Table(State{v, snapshot, schema}, what)
	if err != nil {
		t.Fatal(err)
	}
	for b, err := range listing.Batches(t.Context()) {
		if err != nil {
			t.Fatalf("%s of %s: %v", what, v.Location, err)
		}
		for row := range b.Rows {
			var cells []string
			for _, name := range columns {
				cells = append(cells, b.Columns[types.IndexOf(listing.Fields, name)].ValueStr(row))
			}
			lines = append(lines, strings.Join(cells, " "))
		}
	}
	return lines
}

func TestListingsAgreeWithPublishedTables(t *testing.T) {
	root, listed := shareddata.Path(t, "paimon/warehouse"), 0
	w := gate.New(store.Disk(root))
	for _, dir := range must.Get(filepath.Glob(filepath.Join(root, "*.db", "*"))) {
		v, err := w.View(t.Context(), filepath.ToSlash(must.Get(filepath.Rel(root, dir))))
		if errors.Is(err, errs.Unsupported) {
			continue
		}
		for what := range listers {
			list(t, v, plan.At{}, what)
		}
		for what, columns := range map[string][]string{"files": {"path", "file_size"}, "manifests": {"name", "file_size"}} {
			for _, line := range list(t, v, plan.At{}, what, columns...) {
				name, size, _ := strings.Cut(line, " ")
				if what == "manifests" {
					name = "manifest/" + name
				}
				if info, err := os.Stat(filepath.Join(dir, name)); err != nil || strconv.FormatInt(info.Size(), 10) != size {
					t.Errorf("%s lists %s of %s bytes, which is not there: %v", dir, name, size, err)
				}
				listed++
			}
		}
	}
	if listed < 50 {
		t.Errorf("only %d files were listed", listed)
	}
}

func TestHistoryOfAPublishedTable(t *testing.T) {
	v := must.Get(gate.New(store.Disk(shareddata.Path(t, "paimon/warehouse"))).View(t.Context(), "pk.db/merge_on_read"))
	for _, tt := range []struct {
		snapshot            int64
		what, columns, want string
	}{
		{0, "snapshots", "id kind total_row_count", "1 APPEND 9; 2 APPEND 11; 3 COMPACT 10; 4 APPEND 13; 5 APPEND 16"},
		{2, "snapshots", "id", "1; 2"},
		{0, "manifests", "list added_snapshot", "base 1; base 2; base 3; base 4; delta 5"},
		{0, "partitions", "partition file_count row_count", "f1=10 5 14; f1=20 1 2"},
		{1, "files", "partition bucket level row_count min_key", "f1=10 0 0 2 Alice, 1; f1=10 1 0 5 Alex, 0; f1=20 0 0 2 Lucy, 1"},
	} {
		if got := strings.Join(list(t, v, plan.At{Snapshot: tt.snapshot}, tt.what, strings.Fields(tt.columns)...), "; "); got != tt.want {
			t.Errorf("%s at %d: got %s, want %s", tt.what, tt.snapshot, got, tt.want)
		}
	}
}

func TestDifferentKeysPrintDifferently(t *testing.T) {
	fields := must.Get(types.ParseFields("a STRING, b STRING"))
	text := func(s string) types.Value { return types.BytesValue([]byte(s)) }
	for want, values := range map[string][]types.Value{
		`NULL, "NULL"`: {{}, text("NULL")},
		`"x, y", ""`:   {text("x, y"), text("")},
		`x, "\"y\""`:   {text("x"), text(`"y"`)},
	} {
		if got := keyPrinter(fields).print(binrow.Encode(fields, values)); got.Value != want {
			t.Errorf("got %s, want %s", got.Value, want)
		}
	}
}
