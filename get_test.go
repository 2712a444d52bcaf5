package tarn_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/shareddata"
	"github.com/tarnlake/tarn/store"
)

func keysOf(columns string, rows ...string) arrow.RecordBatch {
	return withoutLastColumn(batchOf(types.ArrowSchema(must(types.ParseFields(columns))), rows...))
}

// found returns the rows of a get as rowsOf would.
func found(ctx context.Context, scan *tarn.Scan, keys arrow.RecordBatch) (rows []string, err error) {
	for batch, err := range scan.Get(ctx, keys) {
		if err != nil {
			return nil, err
		}
		for i := range int(batch.NumRows()) {
			rows = append(rows, textOfRow(scan, batch, i))
		}
	}
	slices.Sort(rows)
	return rows, nil
}

func textOfRow(scan *tarn.Scan, batch arrow.RecordBatch, row int) string {
	var cells []string
	for c, t := range typesOf(scan.Columns()) {
		cells = append(cells, cell(batch.Column(c), t, row))
	}
	return strings.Join(cells, " ")
}

func (f fixture) wantFound(opts *tarn.ScanOptions, keys arrow.RecordBatch, want ...string) {
	f.t.Helper()
	got, err := found(f.ctx, must(f.Scan(f.ctx, opts)), keys)
	if slices.Sort(want); err != nil || !slices.Equal(got, want) {
		f.t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestGetFindsExactlyTheKeys(t *testing.T) {
	const key = "b STRING, day INT, a INT"
	f := create(t, define("a INT, day INT, b STRING, v INT", "a b day", "day", "bucket=3 write-only=true"))
	f.wantFound(nil, keysOf(key, `"x", 1, 1`))
	f.commit(`1, 1, "x", 1`, `1, 1, "y", 2`, `2, 1, "x", 3`, `2, 1, "y", 4`, `1, 2, "x", 5`, `2, 2, "y", 6`)
	f.commit(`1, 1, "x", 7`, `-D 2, 2, "y"`)

	keys := keysOf(key, `"x", 1, 1`, `"y", 1, 2`, `"y", 2, 2`, `"x", 1, 1`, `"x", 3, 1`)
	f.wantFound(nil, keys, "1 1 x 7", "2 1 y 4")
	f.wantFound(&tarn.ScanOptions{Snapshot: 1, Columns: []string{"v"}}, keys, "1", "4", "6")
	f.wantFound(where("v < 5"), keys, "2 1 y 4")
	f.wantFound(nil, keysOf(key))
	wantEqual(t, "rows under a limit", len(must(found(f.ctx, must(f.Scan(f.ctx, &tarn.ScanOptions{Limit: 1})), keys))), 1)

	type rowKey struct {
		A, Day int
		B      string
	}
	rows := must(tarn.GetRows[struct{ V int }](f.ctx, must(f.Scan(f.ctx, nil)), []rowKey{{1, 2, "x"}, {9, 2, "x"}}))
	wantEqual(t, "structs", fmt.Sprint(rows), "[{5}]")
}

func TestGetTellsFloatKeysApartAsTheTableDoes(t *testing.T) {
	type row struct {
		K float64
		V int
	}
	f := create(t, define("k DOUBLE, v INT", "k", "", "bucket=2"))
	rows := []row{{0, 1}, {math.Copysign(0, -1), 2}, {math.NaN(), 3}, {math.Inf(1), 4}, {-1, 5}}
	upsert(f.ctx, f.Table, rows...)
	for _, want := range rows {
		got := must(tarn.GetRows[row](f.ctx, must(f.Scan(f.ctx, nil)), []float64{want.K}))
		wantEqual(t, "the row", fmt.Sprint(got), fmt.Sprint([]row{want}))
	}
}

func TestGetRefusesWhatIsNoKey(t *testing.T) {
	f := create(t, define("a INT, b INT, v INT", "a b", "", ""))
	scan := must(f.Scan(f.ctx, nil))
	for mentions, keys := range map[string]arrow.RecordBatch{
		`its key is ["a" "b"], not ["a"]`: keysOf("a INT", "1"),
		`not ["a" "b" "v"]`:               keysOf("a INT, b INT, v INT", "1, 1, 1"),
		`row 1, column "b"`:               keysOf("a INT, b INT", "1, 1", "1, null"),
		`value "3000000000"`:              keysOf("a BIGINT, b INT", "3000000000, 1"),
		"nil":                             nil,
	} {
		wantError(t, errorOf(found(f.ctx, scan, keys)), tarn.ErrInvalid, mentions)
	}
	wantError(t, errorOf(tarn.GetRows[struct{ V int }](f.ctx, scan, []int{1})), tarn.ErrInvalid, "takes a struct")
	wantError(t, errorOf(found(f.ctx, must(f.Metadata(f.ctx, "files", nil)), keysOf("a INT", "1"))), tarn.ErrInvalid, "metadata")
	log := create(t, define("a INT", "", "", ""))
	wantError(t, errorOf(found(f.ctx, must(log.Scan(f.ctx, nil)), keysOf("a INT", "1"))), tarn.ErrInvalid, "no primary key")
}

func TestGetAgreesWithAScanUnderEachEngine(t *testing.T) {
	for _, options := range []string{
		"bucket=3", "bucket=2 bucket-key=b", "bucket=2 sequence.field=v", "bucket=2 merge-engine=partial-update partial-update.remove-record-on-delete=true",
		"bucket=2 merge-engine=aggregation fields.v.aggregate-function=sum",
	} {
		rng := rand.New(rand.NewPCG(6, 0))
		f := create(t, define("a INT, b INT, v INT", "a b", "", options+" write-only=true"))
		for commit := range 6 {
			var rows []string
			for range 12 {
				rows = append(rows, fmt.Sprintf("%s%d, %d, %s", oneOf(rng, "", "", "", "-D "), rng.IntN(5), rng.IntN(5), oneOf(rng, "1", "2", "3", "null")))
			}
			if f.commit(rows...); commit == 2 {
				must(f.Compact(f.ctx, &tarn.CompactOptions{Full: true}))
			}
		}
		all := must(rowsOf(f.ctx, must(f.Scan(f.ctx, nil))))
		for count := range 12 {
			var keys []string
			for range count + 1 {
				keys = append(keys, fmt.Sprint(rng.IntN(6), ", ", rng.IntN(6)))
			}
			want := slices.DeleteFunc(slices.Clone(all), func(row string) bool { return !slices.Contains(keys, row[:1]+", "+row[2:3]) })
			f.wantFound(nil, keysOf("a INT, b INT", keys...), want...)
		}
	}
}

// The published tables bring deletion vectors, first-row, dynamic buckets and old schemas.
func TestGetAgreesWithAScanOnTablesOfOtherWriters(t *testing.T) {
	cat := must(tarn.Open(t.Context(), store.Disk(shareddata.Path(t, "paimon/warehouse")), nil))
	tables := 0
	for _, path := range must(filepath.Glob(filepath.Join(shareddata.Path(t, "paimon/expected"), "*.json"))) {
		table := must(cat.Table(t.Context(), strings.TrimSuffix(filepath.Base(path), ".json")))
		def := must(table.Definition(t.Context()))
		scan, err := table.Scan(t.Context(), nil)
		if err == nil {
			_, err = rowsOf(t.Context(), scan)
		}
		if len(def.Key) == 0 || errors.Is(err, tarn.ErrUnsupported) {
			continue
		}
		tables++
		for batch, err := range scan.Batches(t.Context()) {
			check(err)
			var fields []arrow.Field
			var columns []arrow.Array
			for _, name := range def.Key {
				at := batch.Schema().FieldIndices(name)[0]
				fields, columns = append(fields, batch.Schema().Field(at)), append(columns, batch.Column(at))
			}
			keys := array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, batch.NumRows())
			for row := int64(0); row < keys.NumRows(); row += keys.NumRows()/4 + 1 {
				got := must(found(t.Context(), scan, keys.NewSlice(row, row+1)))
				wantEqual(t, table.Name(), strings.Join(got, "|"), textOfRow(scan, batch, int(row)))
			}
			wantEqual(t, table.Name(), len(must(found(t.Context(), scan, keys))), int(keys.NumRows()))
		}
	}
	if tables < 5 {
		t.Errorf("only %d tables were read", tables)
	}
}

// meter counts the bytes read of each data file.
type meter struct {
	store.Store
	mu    sync.Mutex
	bytes map[string]int
}

func (m *meter) ReadAt(ctx context.Context, name string, p []byte, offset int64) error {
	if strings.HasPrefix(name, "db.db/t/bucket-") {
		m.mu.Lock()
		m.bytes[name] += len(p)
		m.mu.Unlock()
	}
	return m.Store.ReadAt(ctx, name, p, offset)
}

// during returns the bytes that work reads from each file that it touches, fewest first.
func (m *meter) during(work func()) (bytes []int) {
	m.bytes = map[string]int{}
	work()
	for _, n := range m.bytes {
		bytes = append(bytes, n)
	}
	slices.Sort(bytes)
	return bytes
}

func TestGetReadsOnlyThePagesThatCanHoldAKey(t *testing.T) {
	type row struct{ ID, V int64 }
	const (
		rows      = 160_000
		valuePage = 3072 * 8 // the values do not compress
		keyPage   = 2 << 10
		gap       = 64 << 10 // between wanted pages, which is read through to save a request
	)
	rng := rand.New(rand.NewPCG(6, 1))
	f := create(t, define("id BIGINT, v BIGINT", "id", "", "bucket=2 write-only=true"))
	var even, odd []row
	for i := range int64(rows) {
		even, odd = append(even, row{2 * i, rng.Int64()}), append(odd, row{2*i + 1, rng.Int64()})
	}
	upsert(f.ctx, f.Table, even...)
	upsert(f.ctx, f.Table, odd...)
	upsert(f.ctx, f.Table, row{-1, 0}, row{-2, 0}, row{-3, 0}, row{-4, 0})

	m := &meter{Store: f.store}
	f = f.through(m)
	get := func(want ...row) func() {
		return func() {
			var ids []int64
			for _, r := range want {
				ids = append(ids, r.ID)
			}
			got := must(tarn.GetRows[row](f.ctx, must(f.Scan(f.ctx, nil)), ids))
			slices.SortFunc(got, func(a, b row) int { return int(a.ID - b.ID) })
			wantEqual(t, "rows", fmt.Sprint(got), fmt.Sprint(want))
		}
	}
	wantOnePage := func(what string, bytes []int) {
		t.Helper()
		if len(bytes) != 2 || bytes[0] > keyPage || bytes[1] > valuePage+3*keyPage+gap {
			t.Errorf("%s read %v bytes; want a page of keys from one file, and a page of each column from another", what, bytes)
		}
	}
	if cold := m.during(get(even[70_000])); len(cold) != 2 || cold[0] < 64<<10 || cold[1] > 128<<10 {
		t.Errorf("the first get read %v bytes; want the footers and a few pages of two files", cold)
	}
	m.during(get(slices.Concat(even[:8], odd[8:16])...))
	wantOnePage("a get", m.during(get(odd[123_456])))
	wantOnePage("a scan for one key", m.during(func() {
		got := must(collect[row](f.ctx, must(f.Scan(f.ctx, where("id = ?", even[9999].ID)))))
		wantEqual(t, "rows", fmt.Sprint(got), fmt.Sprint(even[9999:10_000]))
	}))

	total := 0
	for _, bytes := range m.during(get(even[10], even[40_000], odd[80_000], odd[150_000])) {
		total += bytes
	}
	if total > 4*(valuePage+4*keyPage)+2*gap {
		t.Errorf("four keys read %d bytes, which is more than a page of each column for each", total)
	}

	// Footers that do not fit the cache are read again.
	f.Table = must(must(tarn.Open(f.ctx, m, &tarn.Options{Memory: 8 << 10})).Table(f.ctx, f.Name()))
	m.during(get(even[5]))
	if again := m.during(get(even[5])); again[0] < 64<<10 {
		t.Errorf("with no room in the cache, a get read only %v bytes", again)
	}
}
