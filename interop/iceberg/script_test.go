package iceberg

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/interop"
)

var seeds = flag.Int("seeds", 1, "random scripts for each kind of table in each mode")

type kind struct {
	name           string
	keyed, lineage bool
	options        string
}

var kinds = []kind{
	{name: "append"},
	{name: "keyed", keyed: true, options: "bucket=2"},
	{name: "vectors", keyed: true, options: "bucket=2 deletion-vectors.enabled=true"},
	{name: "aggregating", keyed: true, options: "bucket=2 merge-engine=aggregation fields.total.aggregate-function=sum"},
	{name: "lineage", lineage: true, options: lineageOptions},
}

// Steps rename, retype and drop only the columns after these.
const fixedColumns = 3

const scriptColumns = "id INT NOT NULL, p STRING, total BIGINT, a INT, b INT, c INT, s STRING"

const idRange = 30

var partitions = []any{"eu", "us", "a/b 50%", nil}

// script changes a table at random.
type script struct {
	*table
	*rand.Rand
	kind
	names    int     // used so far, for columns, tags and the table
	versions []int64 // that the view has shown, and that have not expired
	tags     map[string]interop.Result
}

type step struct {
	name string
	run  func(*script)
}

// Each script takes all of these, in its own order.
var steps = []step{
	{"load", (*script).load},
	{"load", (*script).load},
	{"load", (*script).load},
	{"overwrite", func(s *script) { s.commit(ours, interop.Commit{Rows: s.rows(), Overwrite: true}) }},
	{"delete", func(s *script) { s.must(s.Delete(s.t.Context(), s.someIDs())) }},
	{"update", func(s *script) { s.must(s.Update(s.t.Context(), map[string]any{"total": s.IntN(9)}, s.someIDs())) }},
	{"compact", func(s *script) { s.must(s.Compact(s.t.Context(), &tarn.CompactOptions{Full: s.IntN(3) > 0})) }},
	{"add column", (*script).addColumn},
	{"rename column", func(s *script) { s.alter(tarn.RenameColumn(s.looseColumn(""), s.newName())) }},
	{"drop column", func(s *script) { s.alter(tarn.DropColumn(s.looseColumn(""))) }},
	{"set type", func(s *script) {
		s.alter(tarn.SetType(s.looseColumn("INT"), pick(s.Rand, "BIGINT", "BIGINT", "STRING", "DECIMAL(12, 2)")))
	}},
	{"tag", (*script).tag},
	{"rollback", (*script).rollback},
	{"expire and clean", (*script).expire},
	{"rename", (*script).rename},
}

func TestRandomScripts(t *testing.T) {
	t.Parallel()
	for seed := range *seeds {
		for k, kind := range kinds {
			for m, mode := range modes {
				partitioned := (seed+k+m)%2 == 0
				t.Run(fmt.Sprintf("%s,%s,partitioned=%t,seed=%d", kind.name, mode, partitioned, seed), func(t *testing.T) {
					t.Parallel()
					random := rand.New(rand.NewPCG(uint64(seed), uint64(k*len(modes)+m)))
					(&script{table: kind.create(t, mode, partitioned), Rand: random, kind: kind, tags: map[string]interop.Result{}}).run()
				})
			}
		}
	}
}

func (k kind) create(t *testing.T, mode string, partitioned bool) *table {
	spec := interop.Table{Columns: scriptColumns}
	if partitioned {
		spec.PartitionBy = []string{"p"}
	}
	if k.keyed {
		spec.Key = append([]string{"id"}, spec.PartitionBy...)
	}
	return create(t, mode, spec, k.options)
}

func (s *script) run() {
	deck := slices.Clone(steps)
	if s.lineage {
		deck = append(deck, step{"merge", (*script).merge}, step{"merge", (*script).merge})
	}
	s.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
	for _, step := range append([]step{steps[0]}, deck...) {
		s.t.Log(step.name)
		step.run(s)
		if shown := s.current().Snapshot; !slices.Contains(s.versions, shown) {
			s.versions = append(s.versions, shown)
		}
		s.agree(interop.View{}, nil)
		filter, known := s.filter(), faults{}
		if column := filter[0].Column; column != "id" && s.halfNull(column) {
			known["iceberg-go"] = notAsked // see TestColumnThatIsHalfNull
		}
		s.agree(interop.View{Where: filter}, known)
		if s.t.Failed() {
			return
		}
	}
	s.agree(interop.View{Snapshot: pick(s.Rand, s.versions...), Where: where("id", ">", "3")}, nil)
	for tag, want := range s.tags {
		expect(s.t, interop.View{Location: s.current().MetadataLocation, Tag: tag}, want, tagFaults)
	}
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func (s *script) newName() string {
	s.names++
	return "n" + strconv.Itoa(s.names)
}

func (s *script) columns() []tarn.Column {
	definition, err := s.Definition(s.t.Context())
	check(s.t, err)
	return definition.Columns
}

// looseColumn chooses a column that may be altered, among those whose type starts with the prefix.
func (s *script) looseColumn(prefix string) string {
	return pick(s.Rand, slices.DeleteFunc(s.columns()[fixedColumns:], func(c tarn.Column) bool {
		return !strings.HasPrefix(c.Type, prefix)
	})...).Name
}

// value returns one of few values, so that filters match some.
func (s *script) value(c tarn.Column) string {
	switch {
	case c.Name == "id":
		return strconv.Itoa(s.IntN(idRange))
	case c.Name == "p":
		return pick(s.Rand, partitions[:3]...).(string)
	case strings.HasPrefix(c.Type, "TIMESTAMP"):
		return strconv.Itoa(1_700_000_000_250+s.IntN(9)) + "000000"
	}
	return strconv.Itoa(s.IntN(9))
}

// rows returns a batch for some of the partitions, with no id twice.
func (s *script) rows() (rows []interop.Row) {
	columns := s.columns()
	touched := []any{pick(s.Rand, partitions[:3]...), pick(s.Rand, partitions...)}
	if slices.Contains(s.spec.Key, "p") && touched[1] == nil {
		touched = touched[:1]
	}
	for _, id := range s.Perm(idRange)[:8+s.IntN(12)] {
		row := interop.Row{strconv.Itoa(id), pick(s.Rand, touched...)}
		for _, c := range columns[len(row):] {
			row = append(row, pick[any](s.Rand, nil, s.value(c), s.value(c), s.value(c)))
		}
		rows = append(rows, row)
	}
	return rows
}

func (s *script) someIDs() tarn.Filter {
	low := s.IntN(idRange - 5)
	return tarn.Where("id >= ? AND id < ?", low, low+3+s.IntN(8))
}

func (s *script) filter() []interop.Condition {
	columns := s.columns()
	c := pick(s.Rand, columns[0], columns[1], pick(s.Rand, columns...), pick(s.Rand, columns...))
	switch op := pick(s.Rand, "=", "<>", "<", "<=", ">", ">=", "IN", "IS NULL", "IS NOT NULL"); op {
	case "IN":
		return where(c.Name, op, s.value(c), s.value(c), s.value(c))
	case "IS NULL", "IS NOT NULL":
		return where(c.Name, op)
	default:
		return where(c.Name, op, s.value(c))
	}
}

func (s *script) load() {
	c := interop.Commit{Rows: s.rows()}
	if s.keyed && s.name != "aggregating" {
		for range c.Rows {
			c.Kinds = append(c.Kinds, int8(pick(s.Rand, tarn.Insert, tarn.Insert, tarn.UpdateAfter, tarn.Delete)))
		}
	}
	s.commit(ours, c)
}

// merge writes a column file over some rows.
func (s *script) merge() {
	ids := map[any]bool{}
	for _, row := range s.scan(interop.View{}).Rows {
		ids[row[0]] = true
	}
	var input []string
	for id := range idRange {
		if ids[strconv.Itoa(id)] && s.IntN(3) == 0 {
			input = append(input, fmt.Sprintf(`{"id": %d, "v": %d}`, id, s.IntN(9)))
		}
	}
	target := pick(s.Rand, "total", s.newName())
	schema := arrow.NewSchema([]arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int32}, {Name: target, Type: arrow.PrimitiveTypes.Int64}}, nil)
	text := strings.ReplaceAll("["+strings.Join(input, ",")+"]", `"v"`, spell(target))
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(text))
	s.must(s.Merge(s.t.Context(), func(yield func(arrow.RecordBatch, error) bool) { yield(batch, err) }, &tarn.MergeOptions{On: []string{"id"}}))
}

func (s *script) addColumn() {
	s.alter(tarn.AddColumn(tarn.Column{Name: s.newName(), Type: pick(s.Rand, "INT", "STRING", "TIMESTAMP(3)", "TIMESTAMP(6)")}))
}

func (s *script) tag() {
	name := s.newName()
	tagged, err := s.CreateTag(s.t.Context(), name, &tarn.CreateTagOptions{Snapshot: pick(s.Rand, s.versions...)})
	check(s.t, err)
	s.tags[name] = s.scan(interop.View{Snapshot: tagged.ID})
}

func (s *script) rollback() {
	to := tarn.RollbackOptions{Snapshot: pick(s.Rand, s.versions[:max(1, len(s.versions)-1)]...)}
	if len(s.tags) > 0 && s.IntN(2) == 0 {
		to = tarn.RollbackOptions{Tag: slices.Min(slices.Collect(maps.Keys(s.tags)))}
	}
	s.must(s.Rollback(s.t.Context(), &to))
}

func (s *script) expire() {
	keep, latest := 1+s.IntN(3), s.current().Snapshot
	s.must(s.Expire(s.t.Context(), &tarn.ExpireOptions{Keep: keep}))
	s.must(s.Clean(s.t.Context(), &tarn.CleanOptions{OlderThan: time.Nanosecond}))
	s.versions = slices.DeleteFunc(s.versions, func(id int64) bool { return id <= latest-int64(keep) })
}

func (s *script) rename() {
	name := "db." + s.newName()
	check(s.t, s.catalog.Rename(s.t.Context(), s.spec.Name, name))
	s.spec.Name = name
}
