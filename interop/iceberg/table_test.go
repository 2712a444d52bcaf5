package iceberg

import (
	"strings"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/interop"
	"github.com/tarnlake/tarn/store"
)

const (
	modeOption     = "tarn.iceberg.mode"
	lineageOptions = "row-tracking.enabled=true data-evolution.enabled=true deletion-vectors.enabled=true"
)

var ours interop.Tarn

// table is a table on disk, open in Tarn.
type table struct {
	*tarn.Table
	t       *testing.T
	catalog *tarn.Catalog
	spec    interop.Table
}

// optionsIn reads text such as "bucket=1 write-only=true".
func optionsIn(text string) map[string]string {
	options := map[string]string{}
	for _, option := range strings.Fields(text) {
		key, value, _ := strings.Cut(option, "=")
		options[key] = value
	}
	return options
}

// create has Tarn make a table with a view in the mode.
func create(t *testing.T, mode string, spec interop.Table, options string) *table {
	t.Helper()
	return createBy(t, ours, spec, options+" "+modeOption+"="+mode)
}

func createBy(t *testing.T, e interop.Engine, spec interop.Table, options string) *table {
	t.Helper()
	if spec.Warehouse == "" {
		spec.Warehouse = t.TempDir()
	}
	spec.Name, spec.Options = "db.t", optionsIn(options)
	check(t, e.Create(t.Context(), spec))
	catalog, err := tarn.Open(t.Context(), store.Disk(spec.Warehouse), nil)
	check(t, err)
	opened, err := catalog.Table(t.Context(), spec.Name)
	check(t, err)
	return &table{opened, t, catalog, spec}
}

// must takes the results of a call of which only the error matters.
func (x *table) must(_ any, err error) {
	x.t.Helper()
	check(x.t, err)
}

func (x *table) write(rows string) {
	x.t.Helper()
	x.commit(ours, interop.Commit{Rows: rowsIn(rows)})
}

func (x *table) commit(e interop.Engine, c interop.Commit) {
	x.t.Helper()
	check(x.t, e.Write(x.t.Context(), x.spec, c))
}

func (x *table) alter(changes ...tarn.Alteration) {
	x.t.Helper()
	check(x.t, x.Alter(x.t.Context(), changes...))
}

func (x *table) status() tarn.IcebergView {
	x.t.Helper()
	view, err := x.IcebergStatus(x.t.Context())
	check(x.t, err)
	return view
}

// current returns the view, which must be up to date without being published again.
func (x *table) current() tarn.IcebergView {
	x.t.Helper()
	view := x.status()
	if view.Metadata = nil; view.MetadataLocation == "" || view.Stale || view.Lag != 0 || view.FilesGone {
		x.t.Fatalf("the view is not current: %+v", view)
	}
	return view
}

// scan returns what Tarn finds for a reader's request.
func (x *table) scan(v interop.View) (result interop.Result) {
	x.t.Helper()
	scan, err := x.Scan(x.t.Context(), &tarn.ScanOptions{Snapshot: v.Snapshot})
	check(x.t, err)
	for _, c := range scan.Columns() {
		result.Columns = append(result.Columns, c.Name)
	}
	result.Rows, err = ours.Read(x.t.Context(), x.spec, interop.Query{Snapshot: v.Snapshot, Where: v.Where})
	check(x.t, err)
	return result
}

// agree checks that the readers find what Tarn does, and returns that.
func (x *table) agree(v interop.View, known faults) interop.Result {
	x.t.Helper()
	v.Location = x.current().MetadataLocation
	want := x.scan(v)
	expect(x.t, v, want, known)
	return want
}

// holds checks that Tarn and the readers find the rows, given as for rowsIn.
func (x *table) holds(filter []interop.Condition, rows string) {
	x.t.Helper()
	x.holdsDespite(nil, filter, rows)
}

func (x *table) holdsDespite(known faults, filter []interop.Condition, rows string) {
	x.t.Helper()
	got := x.agree(interop.View{Where: filter}, known)
	if err := difference(got, interop.Result{Columns: got.Columns, Rows: rowsIn(rows)}); err != nil {
		x.t.Errorf("tarn reading %v: %v", filter, err)
	}
}

func (x *table) plan(filter []interop.Condition) interop.ViewPlan {
	x.t.Helper()
	plan, err := javaIceberg.PlanView(x.t.Context(), interop.View{Location: x.current().MetadataLocation, Where: filter})
	check(x.t, err)
	return plan
}
