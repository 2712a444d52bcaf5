package interop

import (
	"strconv"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

const smallBuckets = "bucket=-1 dynamic-bucket.target-row-num=25 "

func TestDynamicBucketsInTurns(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		creator  Engine
		settings string
	}{
		"Java's table": {java, smallBuckets},
		"Tarn's table": {ours, smallBuckets + "dynamic-bucket.max-buckets=4 dynamic-bucket.initial-buckets=2 index-file-in-data-file-dir=true"},
	} {
		t.Run(name, func(t *testing.T) {
			table, g, want := create(t, test.creator, withOptions("keyed", test.settings)), newGenerator(), model{}
			for turn := range 10 {
				c := g.changes(turn, []int8{insertion, updateAfter, deletion})
				if turn == 4 || turn == 7 {
					c = c.without(deletion)
					c.add(insertion, layoutRow(0, "0", nil))
					c.add(insertion, layoutRow(1, "0", nil))
					c.Overwrite, want = true, model{}
				}
				check(t, []Engine{ours, java}[turn%2].Write(t.Context(), table, c))
				want.apply(c)
				switch turn {
				case 2:
					compactByTarn(t, table, tarn.CompactOptions{Full: true})
				case 5:
					check(t, java.Compact(t.Context(), table, true))
					expireByTarn(t, table, 1)
				case 8:
					check(t, java.call(t.Context(), "expire", table, 1, nil))
				}
				expect(t, table, Query{}, want.rows(), java, ours)
				if expectTidy(t, table); t.Failed() {
					t.Fatalf("after turn %d", turn)
				}
			}
		})
	}
}

// byBucket returns what Tarn reads from each bucket, in order.
func byBucket(t *testing.T, table Table, buckets int) (all [][]Row) {
	t.Helper()
	for bucket := range buckets {
		scan, err := opened(t, table).Scan(t.Context(), &tarn.ScanOptions{Bucket: &bucket})
		check(t, err)
		var rows []Row
		for record, err := range scan.Batches(t.Context()) {
			check(t, err)
			rows = AppendRows(rows, record)
		}
		all = append(all, rows)
	}
	return all
}

func TestNewKeysGoWhereJavaPutsThem(t *testing.T) {
	t.Parallel()
	for _, settings := range []string{"", "dynamic-bucket.initial-buckets=3", "dynamic-bucket.initial-buckets=2 dynamic-bucket.assigner-parallelism=4"} {
		g := newGenerator()
		commits := []Commit{g.changes(0, []int8{insertion}), g.changes(1, []int8{insertion, deletion}), g.changes(2, []int8{insertion})}
		table := withOptions("keyed", smallBuckets+settings)
		theirs, own := byBucket(t, create(t, java, table, commits...), 12), byBucket(t, create(t, ours, table, commits...), 12)
		if spell(own) != spell(theirs) || len(own[2]) == 0 {
			t.Errorf("%q: Tarn's buckets hold\n%.600s\nand Java's\n%.600s", settings, spell(own), spell(theirs))
		}
	}
}

// Each key opens a bucket, so one that the two hash differently survives twice.
func TestEveryTypeInADynamicKey(t *testing.T) {
	t.Parallel()
	for _, sql := range []string{"INT", "STRING", "DOUBLE", "DECIMAL(30, 4)", "TIMESTAMP(9)"} {
		typ, err := types.Parse(sql)
		check(t, err)
		var first, second Commit
		seen := map[string]bool{}
		for _, v := range newGenerator().samples(typ, 12) {
			if v != nil && !seen[spell(v)] {
				seen[spell(v)] = true
				first.Rows, second.Rows = append(first.Rows, Row{v, "1"}), append(second.Rows, Row{v, "2"})
			}
		}
		table := Table{Columns: "k " + sql + " NOT NULL, v INT", Key: []string{"k"}, Options: map[string]string{"bucket": "-1", "dynamic-bucket.target-row-num": "3"}}
		table = create(t, ours, table, first)
		check(t, java.Write(t.Context(), table, second))
		expect(t, table, Query{}, second.Rows, ours)
		expectTidy(t, table)
	}
}

func TestBucketedAppendsInTurns(t *testing.T) {
	t.Parallel()
	table := create(t, java, withOptions("append", "bucket=3 bucket-key=id compaction.min.file-num=3"))
	want := map[any][]Row{}
	for turn := range 9 {
		var c Commit
		for id := range 8 {
			row := layoutRow(id%6, strconv.Itoa(turn), strconv.Itoa(id))
			c.Rows, want[row[0]] = append(c.Rows, row), append(want[row[0]], row)
		}
		check(t, []Engine{ours, java}[turn%2].Write(t.Context(), table, c))
		if turn == 6 {
			compactByTarn(t, table, tarn.CompactOptions{Full: true})
		}
		for _, reader := range []Engine{java, ours} {
			rows, err := reader.Read(t.Context(), table, Query{})
			check(t, err)
			got := map[any][]Row{}
			for _, row := range rows {
				got[row[0]] = append(got[row[0]], row)
			}
			for id := range want {
				if spell(got[id]) != spell(want[id]) {
					t.Fatalf("after turn %d, %s reads %s, want %s", turn, reader.Name(), spell(got[id]), spell(want[id]))
				}
			}
		}
	}
	expect(t, table, where("id", "=", "4"), want["4"], java, ours)
	expectTidy(t, table)
}
