package plan_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/must"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

func TestManifestsStayClosed(t *testing.T) {
	tab := newTable(true)
	tab.commit(tab.file("a", 0, 0, row{1, 1, 1}), tab.file("b", 1, 0, row{3, 1, 1}))
	tab.commit(tab.file("c", 2, 5, row{5, 1, 1}), tab.file("d", 3, 4, row{null, 1, 1}))
	tab.commit(tab.file("e", -2, 0, row{7, 1, 1}))
	some := manifest.Some[int32]
	cases := []struct {
		sql                    string
		req                    plan.Request
		files, opened, skipped string
	}{
		{"TRUE", plan.Request{}, "a b c d e", "m1 m2 m3", "map[]"},
		{"p = 3", plan.Request{}, "b", "m1", "map[file_partition:1 manifest_partition:2]"},
		{"p = 2", plan.Request{}, "", "m1", "map[file_partition:2 manifest_partition:2]"},
		{"NOT p <= 5", plan.Request{}, "e", "m3", "map[manifest_partition:2]"},
		{"p IS NULL", plan.Request{}, "d", "m2", "map[file_partition:1 manifest_partition:2]"},
		{"FALSE", plan.Request{}, "", "", "map[manifest_partition:3]"},
		{"TRUE", plan.Request{Partitions: [][]byte{tab.partition(null), tab.partition(7)}}, "d e", "m2 m3", "map[file_partition:1 manifest_partition:1]"},
		{"TRUE", plan.Request{Partitions: [][]byte{}}, "", "", "map[manifest_partition:3]"},
		{"TRUE", plan.Request{Bucket: some(3)}, "d", "m2", "map[file_bucket:1 manifest_bucket:2]"},
		{"TRUE", plan.Request{RealBuckets: true}, "a b c d", "m1 m2", "map[manifest_bucket:1]"},
		{"TRUE", plan.Request{MinLevel: some(1), MaxLevel: some(4)}, "d", "m2", "map[file_level:1 manifest_level:2]"},
	}
	for i := range cases {
		c := &cases[i]
		c.req.Snapshot, c.req.Filter, c.req.Report = tab.snapshot, where(tab.schema, c.sql), new(plan.Report)
		what, report := fmt.Sprint("case ", i), c.req.Report
		wantEqual(t, what, tab.entries(c.req), c.files)
		wantEqual(t, what, tab.openedNames(), c.opened)
		wantEqual(t, what, fmt.Sprint(report.Skipped), c.skipped)
		wantEqual(t, what, [3]int64{report.ManifestsTotal, report.ManifestsRead, report.FilesSelected},
			[3]int64{3, int64(len(tab.opened)), int64(len(c.files)+1) / 2})
	}

	for _, list := range [][]manifest.Meta{tab.base, tab.delta} {
		for i, m := range list {
			list[i] = manifest.Meta{Name: m.Name, Size: m.Size, Added: m.Added}
		}
	}
	tab.publish()
	for i, c := range cases[:5] {
		c.req.Snapshot, c.req.Bucket, c.req.MinLevel = tab.snapshot, manifest.Maybe[int32]{}, some(0)
		wantEqual(t, fmt.Sprint("without bounds, case ", i), tab.entries(c.req)+"; "+tab.openedNames(), c.files+"; m1 m2 m3")
	}
	for i, c := range cases[8:] {
		c.req.Snapshot = tab.snapshot
		wantEqual(t, fmt.Sprint("without bounds, case ", 8+i), tab.entries(c.req)+"; "+tab.openedNames(), c.files+"; m1 m2 m3")
	}
}

func TestDeletesMatchByIdentity(t *testing.T) {
	tab := newTable(false)
	upgraded, removed := tab.file("a", 0, 0, row{1, 1, 1}), tab.file("b", tab.bucketOf(1, 4), 0, row{1, 1, 1})
	tab.commit(upgraded, removed, tab.file("b", 0, 0, row{2, 9, 9}))
	tab.commit(deletion(upgraded), tab.file("a", 0, 5, row{1, 9, 9}))
	misleading := deletion(removed)
	misleading.TotalBuckets, misleading.File.ValueStats = 1000, tab.file("", 0, 0, row{1, 9, 9}).File.ValueStats
	tab.commit(misleading)

	req := tab.request("TRUE")
	wantEqual(t, "all", tab.entries(req), "b a")
	wantEqual(t, "each manifest is fetched once", tab.openedNames(), "m1 m2 m3")
	wantEqual(t, "and counted once", req.Report.ManifestsRead, 3)
	wantEqual(t, "a filter that only the ADD passes", tab.entries(tab.request("k = 1 AND v = 1")), "")
}

func TestKeyFilterUsesEachEntrysBucketCount(t *testing.T) {
	// Paimon hashes the INT 1 to 1465514398: bucket 2 of 4, and 3 of 5.
	for _, keyed := range []bool{true, false} {
		tab := newTable(keyed)
		var entries []*manifest.Entry
		for _, total := range []int32{4, 5} {
			for bucket := range total {
				e := tab.file(fmt.Sprintf("%d/%d", bucket, total), bucket, 0, row{int64(total), 0, 0}, row{int64(total), 9, 0})
				e.TotalBuckets, entries = total, append(entries, e)
			}
		}
		tab.commit(append(entries, tab.file("postponed", -2, 0, row{4, 1, 0}))...)
		req := tab.request("k = 1")
		wantEqual(t, "k = 1", tab.entries(req), "2/4 3/5 postponed")
		wantEqual(t, "skipped", fmt.Sprint(req.Report.Skipped), "map[file_bucket:7]")
		wantEqual(t, "no finite set", tab.entries(tab.request("p = 4 AND (k = 1 OR v = 0)")), "0/4 1/4 2/4 3/4 postponed")
	}
}

func TestValueStatisticsNeverReviveARow(t *testing.T) {
	tab := newTable(true)
	tab.commit(
		tab.file("high", 1, 5, row{2, 8, 2}), tab.file("low", 1, 5, row{2, 1, 1}), tab.file("lone", 0, 0, row{2, 1, 2}),
		tab.file("old", 0, 5, row{1, 1, 1}), tab.file("postponed", -2, 0, row{1, 1, 1}))
	tab.commit(tab.file("new", 0, 0, row{1, 1, 2}), tab.file("first", 0, 0, row{null, 1, 1}), tab.file("second", 0, 0, row{null, 1, 2}))
	for sql, want := range map[string]string{
		"TRUE":                               "first second|old new|lone|high low",
		"v = 1":                              "first second|old new|low",
		"v = 3":                              "",
		"k > 5":                              "high",
		"p = 1 AND k > 5 OR p = 2 AND k < 5": "lone|low",
	} {
		wantEqual(t, sql, tab.splits(tab.request(sql)), want)
	}
	req := tab.request("v = 1")
	wantEqual(t, "entries", tab.entries(req), "high low lone old postponed new first second")
	tab.splits(req)
	wantEqual(t, "report", fmt.Sprint(req.Report.FilesSelected, req.Report.Skipped), "5 map[file_bucket:1 file_stats:2]")

	v := tab.view()
	v.Options.MergeEngine = "aggregation"
	wantEqual(t, "buckets where 1 and 2 can make 3", len(must.Get(collect(plan.Splits(t.Context(), v, tab.request("v = 3"))))), 2)
}

func TestStatisticsColumns(t *testing.T) {
	tab := newTable(false)
	all := tab.file("all", 0, 0, row{1, 1, 5})
	onlyV, none, bare := all.Clone(), all.Clone(), all.Clone()
	five := types.Stats{Min: valueOf(5), Max: valueOf(5)}
	onlyV.File.Name, onlyV.File.StatsColumns = "onlyV", manifest.Some([]string{"v"})
	onlyV.File.ValueStats = manifest.EncodeStats(tab.schema.Fields[2:], []types.Stats{five})
	none.File.Name, none.File.StatsColumns, none.File.ValueStats = "none", manifest.Some([]string{}), manifest.EncodeStats(nil, nil)
	bare.File.Name, bare.File.ValueStats = "bare", manifest.EncodeStats(nil, nil)
	tab.commit(all, &onlyV, &none, &bare)
	for sql, want := range map[string]string{"v = 5": "all onlyV none bare", "v = 1": "none bare", "k > 5": "onlyV none bare"} {
		wantEqual(t, sql, tab.entries(tab.request(sql)), want)
	}
}

func TestStatisticsFollowTheFilesSchema(t *testing.T) {
	tab := newTable(false)
	old := tab.file("old", tab.bucketOf(1, 4), 0, row{1, 1, 5})
	old.File.StatsColumns = manifest.Some([]string{"p", "k", "v"})
	tab.commit(old)
	tab.alter(func(s *meta.Schema) {
		s.Fields[2].Name, s.HighestFieldID = "renamed", 4
		s.Fields = slices.Insert(s.Fields, 0, types.Field{ID: 4, Name: "v", Type: types.Type{Kind: types.Int}})
	})
	for sql, want := range map[string]string{"renamed = 5": "old", "renamed = 1": "", "v = 5": "", "v IS NULL": "old"} {
		wantEqual(t, sql, tab.entries(tab.request(sql)), want)
	}
	tab.alter(func(s *meta.Schema) { s.Fields[2].Type, s.Fields[3].Type = types.String, types.String })
	for _, sql := range []string{"renamed = '5'", "renamed IS NULL", "k = '1'", "k = '2'", "k = '3'"} {
		wantEqual(t, sql+" after a change of type", tab.entries(tab.request(sql)), "old")
	}
}

func TestMaximumThatJavaCutBeforeTheSurrogates(t *testing.T) {
	tb := newTable(false)
	e := tb.file("f", 0, 0, row{0, 0, 0})
	tb.alter(func(s *meta.Schema) { s.Fields[2].Type = types.String })
	text := func(s string) types.Value { return types.BytesValue([]byte(s)) }
	e.File.SchemaID, e.File.ValueStats = tb.schema.ID, manifest.EncodeStats(tb.schema.Fields, []types.Stats{
		types.UnknownStats, types.UnknownStats, {Min: text("fifteen letters\ud7ff"), Max: text("fifteen letters?")},
	})
	tb.commit(e)
	wantEqual(t, "the value", tb.entries(tb.request("v = 'fifteen letters\ud7ffx'")), "f")
	wantEqual(t, "a higher one", tb.entries(tb.request("v = 'fifteen lettert'")), "")
}
