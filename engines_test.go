package tarn_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/store"
)

const (
	partial    = "merge-engine=partial-update "
	aggregated = "merge-engine=aggregation "
)

func TestMergeEngines(t *testing.T) {
	for options, test := range map[string]struct{ commits, want string }{
		"sequence.field=s": {`1, 1, "a", 5; 1, 2, "b", 4; 2, 1, "a", null; 2, 2, "b", null`, "1 1 a 5; 2 2 b NULL"},
		"sequence.field=s sequence.field.sort-order=descending": {`1, 1, "a", 5; 1, 2, "b", 4; 1, 3, "c", 6`, "1 2 b 4"},
		"rowkind.field=b":                     {`1, 1, "+I", 0; 2, 2, "+I", 0; 1, 3, "-D", 0`, "2 2 +I 0"},
		"ignore-delete=true":                  {`1, 1, "a", 0; -D 1`, "1 1 a 0"},
		partial:                               {`1, 1, null, null; 1, null, "b", null; 1, 3, null, null`, "1 3 b NULL"},
		partial + "fields.s.sequence-group=a": {`1, 1, "a", 5; 1, 2, "b", 4; 1, null, null, 6`, "1 NULL b 6"},
		partial + "partial-update.remove-record-on-delete=true":                            {`1, 1, "a", 5; 2, 2, "b", 2; -D 1; -D 2; 1, 2`, "1 2 NULL NULL"},
		aggregated + "fields.a.aggregate-function=sum":                                     {`1, 5, "a", 1; 1, 7, null, 2; -U 1, 2, null, 2`, "1 10 a NULL"},
		aggregated + "fields.b.aggregate-function=listagg fields.s.aggregate-function=min": {`1, 1, "a", 5; 1, 2, "b", 4; 1, null, "c", 6`, "1 2 a,b,c 4"},
	} {
		t.Run(options, func(t *testing.T) {
			f := create(t, define("id INT, a INT, b STRING, s INT", "id", "", "bucket=1 write-only=true "+options))
			for row := range strings.SplitSeq(test.commits, "; ") {
				f.commit(row)
			}
			want := strings.Split(test.want, "; ")
			f.want(nil, want...)
			must(f.Compact(f.ctx, fully))
			f.want(nil, want...)
		})
	}
}

func TestRowsThatNoReadCouldMergeAreRefused(t *testing.T) {
	for options, mentions := range map[string]string{
		partial: "takes no deletes",
		aggregated + "fields.a.aggregate-function=max": "ignore-retract",
	} {
		f := create(t, define("id INT, a INT", "id", "", options))
		w := f.writer(nil, "1, 1")
		wantError(t, w.Write(f.ctx, batchOf(w.Schema(), "-D 1, 1")), tarn.ErrInvalid, mentions)
	}
}

func TestASumNeverWraps(t *testing.T) {
	f := create(t, define("id INT, a TINYINT", "id", "", aggregated+"fields.a.aggregate-function=sum"))
	f.commit("1, 100")
	f.commit("1, 100")
	wantError(t, errorOf(rowsOf(f.ctx, must(f.Scan(f.ctx, nil)))), tarn.ErrInvalid, `column "a" by sum`)
	must(f.Rollback(f.ctx, &tarn.RollbackOptions{Snapshot: 1}))
	f.want(nil, "1 100")
}

func TestALateRowLosesToADeleteWhateverWasCompacted(t *testing.T) {
	for _, opts := range []*tarn.CompactOptions{nil, fully, {Buckets: 2}} {
		f := create(t, define("id INT, s INT", "id", "", "bucket=1 sequence.field=s"))
		f.commit("1, 1", "2, 1")
		f.commit("-D 1, 5")
		must(f.Compact(f.ctx, opts))
		wantEqual(t, "a second compaction", must(f.Compact(f.ctx, opts)), tarn.Compaction{})
		f.commit("1, 3")
		f.want(nil, "2 1")
		f.commit("1, 5")
		f.want(nil, "1 5", "2 1")
		must(f.Verify(f.ctx, thorough))
	}
}

// One table is never compacted, and is read in one piece. Its twin must have the same rows through
// compactions, rollbacks, expiries and spills.
func TestUpkeepChangesNoMergedRow(t *testing.T) {
	for i, test := range []struct {
		options string
		deletes bool
	}{
		{"sequence.field=s", true},
		{"sequence.snapshot-ordering=true write-only=true", true},
		{partial, false},
		{partial + "fields.s.sequence-group=a", false},
		{partial + "partial-update.remove-record-on-delete=true", true},
		{aggregated + "fields.a.aggregate-function=sum fields.s.aggregate-function=sum fields.b.aggregate-function=sum", true},
		{aggregated + "fields.a.aggregate-function=sum aggregation.remove-record-on-delete=true", true},
		{aggregated + "fields.a.aggregate-function=first_value fields.b.aggregate-function=max", false},
		{aggregated + "fields.a.aggregate-function=last_value", true},
	} {
		t.Run(test.options, func(t *testing.T) {
			t.Parallel()
			rng := rand.New(rand.NewPCG(uint64(i), 3))
			const columns = "id INT, a INT, b INT, s INT"
			buckets := oneOf(rng, "bucket=1 ", "bucket=2 ")
			plain := create(t, define(columns, "id", "", "bucket=1 write-only=true "+test.options))
			kept := createIn(t, store.Memory(), &tarn.Options{Memory: oneOf[int64](rng, 0, 64<<10), TempDir: t.TempDir()},
				define(columns, "id", "", buckets+"num-sorted-run.compaction-trigger=3 "+test.options))
			for step := range 12 {
				var rows []string
				for _, id := range rng.Perm(oneOf(rng, 8, 30)) {
					cell := func() string { return oneOf(rng, "null", fmt.Sprint(rng.IntN(9)), fmt.Sprint(rng.IntN(9))) }
					rows = append(rows, fmt.Sprintf("%d, %s, %s, %s", id, cell(), cell(), cell()))
					if test.deletes && rng.IntN(3) == 0 {
						rows[len(rows)-1] = "-D " + rows[len(rows)-1]
						if strings.Contains(test.options, "remove-record") { // as in Java, the next row would build on its values
							rows[len(rows)-1] = fmt.Sprint("-D ", id)
						}
					}
				}
				if step == 0 { // an old run so large that most compactions leave it out
					rows = append(rows, numbered(700, "100%d, %[1]d, %[1]d, %[1]d")...)
				}
				plain.commit(rows...)
				committed := kept.commit(rows...)
				switch rng.IntN(6) {
				case 0:
					kept.commit("1, 1, 1, 99")
					must(kept.Rollback(kept.ctx, &tarn.RollbackOptions{Snapshot: committed.ID}))
				case 1:
					must(kept.Expire(kept.ctx, keepOne))
				default:
					must(kept.Compact(kept.ctx, &tarn.CompactOptions{Full: step == 0}))
				}
				filter := where("id < 30 AND " + oneOf(rng, "id >= 0", "id >= 0", "a > 4", "b IS NULL"))
				kept.want(filter, must(rowsOf(plain.ctx, must(plain.Scan(plain.ctx, filter))))...)
			}
			must(kept.Verify(kept.ctx, thorough))
		})
	}
}
