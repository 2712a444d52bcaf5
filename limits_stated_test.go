package tarn_test

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/store"
)

func TestATableTakesColumnsUpToTheLimit(t *testing.T) {
	members := func(n int) string { return "r ROW<" + strings.Join(numbered(n, "m%d INT"), ", ") + ">" }
	f := create(t, define("m MAP<INT, ARRAY<INT>>, "+members(16381), "", "", ""))
	f.evolve(tarn.AddColumn(tarn.Column{Name: "last", Type: "INT"}))
	const refusal = "16385 columns, counting nested ones, and the limit is 16384"
	wantError(t, f.Alter(f.ctx, tarn.AddMember("r", tarn.Column{Name: "more", Type: "INT"})), tarn.ErrInvalid, refusal)
	wantError(t, errorOf(f.catalog.Create(f.ctx, "db.u", define(strings.Join(numbered(16385, "c%d INT"), ", "), "", "", ""))), tarn.ErrInvalid, refusal)
}

func TestATableTakesVectorsUpToTheLimit(t *testing.T) {
	f := create(t, define("id INT, v VECTOR<FLOAT, 65536>", "", "", ""))
	const long, refusal = "ARRAY<VECTOR<FLOAT, 65537>>", `"w" has a VECTOR of 65537 elements, and the limit is 65536`
	wantError(t, f.Alter(f.ctx, tarn.AddColumn(tarn.Column{Name: "w", Type: long})), tarn.ErrInvalid, refusal)
	wantError(t, errorOf(f.catalog.Create(f.ctx, "db.u", define("w "+long, "", "", ""))), tarn.ErrInvalid, refusal)

	f.alter(1, `{"fields": [{"id": 1, "name": "id", "type": "INT"}, {"id": 2, "name": "v", "type": {"type": "VECTOR", "element": "FLOAT", "length": 70000}}]}`)
	f.evolve(tarn.RenameColumn("v", "theirs"))
}

func TestTypesNestUpToTheLimit(t *testing.T) {
	nest := func(open, inner, end string, levels int) string {
		return strings.Repeat(open, levels) + inner + strings.Repeat(end, levels)
	}
	f := create(t, define("id INT, a "+nest("ARRAY<", "INT", ">", 63), "id", "", ""))
	deepest := nest("[", "7", "]", 63)
	f.commit("1, " + deepest)
	f.want(nil, "1 "+deepest)

	const refusal = "more than 64 deep"
	tooDeep := tarn.Column{Name: "b", Type: nest("ARRAY<", "INT", ">", 64)}
	wantError(t, f.Alter(f.ctx, tarn.AddColumn(tooDeep)), tarn.ErrInvalid, refusal)
	wantError(t, errorOf(f.catalog.Create(f.ctx, "db.u", tarn.Definition{Columns: []tarn.Column{tooDeep}})), tarn.ErrInvalid, refusal)
	f.evolve(tarn.AddColumn(tarn.Column{Name: "r", Type: "ROW<x INT>"}))
	wantError(t, f.Alter(f.ctx, tarn.AddMember("r", tarn.Column{Name: "y", Type: nest("ARRAY<", "INT", ">", 63)})), tarn.ErrInvalid, refusal)
}

func TestFiltersNestUpToTheLimit(t *testing.T) {
	f := create(t, keyedText)
	f.commit(`1, "a"`, `2, "b"`)
	filter := tarn.Eq("id", 1)
	for range 500 {
		filter = tarn.Not(filter)
	}
	scan := must(f.Scan(f.ctx, &tarn.ScanOptions{Filter: filter}))
	wantRows(t, scan, "1 a")
	for split, err := range scan.Splits(f.ctx) {
		wantRows(t, must(f.ScanSplit(f.ctx, must(split, err))), "1 a")
	}
	for _, tooDeep := range []tarn.Filter{tarn.Not(filter), tarn.Where(strings.Repeat("(", 100_000))} {
		wantError(t, errorOf(f.Scan(f.ctx, &tarn.ScanOptions{Filter: tooDeep})), tarn.ErrInvalid, "more than 500 deep")
		wantError(t, errorOf(f.Delete(f.ctx, tooDeep)), tarn.ErrInvalid, "more than 500 deep")
	}
}

func TestARowPastTheLimitIsRefusedBeforeTheWriterAllocatesForIt(t *testing.T) {
	f := create(t, define("id BIGINT, body BYTES", "", "", ""))
	w := f.writer(nil, "1, null")
	schema := w.Schema()
	huge := array.NewData(schema.Field(1).Type, 1, []*memory.Buffer{
		nil, memory.NewBufferBytes(arrow.Int32Traits.CastToBytes([]int32{0, 257 << 20})), memory.NewBufferBytes(make([]byte, 257<<20)),
	}, nil, 0, 0)
	batch := array.NewRecordBatch(schema, []arrow.Array{batchOf(schema, "2, null").Column(0), array.MakeFromData(huge)}, 1)
	wantError(t, w.Write(f.ctx, batch), tarn.ErrInvalid, "a row takes 257 MiB, and the limit is 256 MiB")
	must(w.Commit(f.ctx, nil))
	f.want(nil, "1 NULL")
}

func TestNullVectorsComeInBatchesThatFitTheBudget(t *testing.T) {
	const rows, memory = 1000, 8 << 20
	f := createIn(t, store.Memory(), &tarn.Options{Memory: memory}, define("id INT, stored VECTOR<FLOAT, 2048>", "", "", ""))
	w := f.writer(nil)
	ids := types.ArrowSchema(must(types.ParseFields("id INT")))
	check(w.Write(f.ctx, batchOf(ids, numbered(rows, "%d")...)))
	must(w.Commit(f.ctx, nil))
	f.evolve(tarn.AddColumn(tarn.Column{Name: "added", Type: "VECTOR<FLOAT, 2048>"}))
	for _, name := range []string{"stored", "added"} {
		nulls := 0
		for batch, err := range must(f.Scan(f.ctx, &tarn.ScanOptions{Columns: []string{name}})).Batches(f.ctx) {
			vectors := must(batch, err).Column(0)
			if held := vectors.Data().Children()[0].Buffers()[1].Len(); held > memory/2 {
				t.Fatalf("%s: a batch holds %d bytes", name, held)
			}
			nulls += vectors.NullN()
		}
		wantEqual(t, name, nulls, rows)
	}
}
