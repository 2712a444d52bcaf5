package main

import (
	"slices"

	"github.com/tarnlake/tarn/bench/worker"
)

// workload is one timed step on a table. To add one, list it in workloads.
type workload struct {
	name, about string
	keyed       bool
	steps       []step // from the table's creation on; the last is timed
	entries     []entry
	once        bool // one run is enough, since the figure is memory
}

// step is an operation on a table.
type step struct {
	op        string
	shape     string // of the rows, for worker.Write
	commits   int
	corpus    string // of the rows, if not the workload's
	writeOnly bool   // for worker.Create: nothing is compacted
	bounded   bool   // the memory budget is a tenth of the CSV file
}

// entry has some contenders run on some data sets.
type entry struct{ corpora, contenders []string }

// The shapes of input, which python/sources.py explains.
const (
	shapeAll       = "all"
	shapeUniform   = "uniform"
	shapeRecent    = "recent"
	shapeSmall     = "small"
	shapePublished = "published"
)

const smallCommits = 100

var (
	createTable = step{op: worker.Create}
	writeAll    = writing(shapeAll, 1)
	scanAll     = step{op: worker.Scan}
	boundedLoad = step{op: worker.LoadCSV, bounded: true}
	tenthUpsert = step{op: worker.Write, shape: shapeUniform, commits: 1, corpus: "narrow-tenth"}
)

func writing(shape string, commits int) step {
	return step{op: worker.Write, shape: shape, commits: commits}
}

func names(groups ...[]string) []string { return slices.Concat(groups...) }

var (
	everyCorpus = []string{"runways", "orders", "wide", "narrow", "lineitem"}
	onlyOrders  = []string{"orders"}
	onlyNarrow  = []string{"narrow"}
	large       = []string{"narrow", "lineitem"}

	onlyTarn   = []string{"tarn"}
	fastPaimon = []string{"tarn", "java", "pypaimon-rust"}
	allPaimon  = names(fastPaimon, []string{"pypaimon"})
	icebergs   = []string{"iceberg-go", "pyiceberg"}
	upserters  = []string{"deltalake", "pylance", "pyiceberg"}
	bare       = []string{"pyarrow", "duckdb"}

	// Those who merge rows by key. pypaimon does that row by row, so it gets less data.
	merging = []entry{
		{everyCorpus, fastPaimon},
		{[]string{"orders-slice"}, []string{"tarn", "pypaimon"}},
		{large, []string{"tarn-1-core"}},
		{[]string{"lineitem"}, []string{"tarn-s3", "tarn-s3-30ms"}},
	}
	otherLakes = entry{onlyOrders, names(allPaimon, icebergs, upserters)}
	streaming  = []entry{{onlyNarrow, names(onlyTarn, upserters)}}
)

var workloads = []workload{
	{
		name: "append", about: "One commit of all rows into an empty table with no key",
		steps:   []step{createTable, writeAll},
		entries: []entry{{everyCorpus, names(onlyTarn, bare, []string{"iceberg-go"})}, otherLakes},
	},
	{
		name: "load", about: "One commit of all rows into an empty table with a key", keyed: true,
		steps: []step{createTable, writeAll}, entries: merging,
	},
	{
		name: "upsert", about: "One commit on top of `load`, of 1% as many rows, spread evenly", keyed: true,
		steps: []step{createTable, writeAll, writing(shapeUniform, 1)}, entries: []entry{{everyCorpus, allPaimon}},
	},
	{
		name: "upsert-recent", about: "The same, skewed to the rows written last", keyed: true,
		steps: []step{createTable, writeAll, writing(shapeRecent, 1)}, entries: []entry{{onlyOrders, allPaimon}},
	},
	{
		name: "upsert-published", about: "The runways of 2026 on top of those of 2023", keyed: true,
		steps: []step{createTable, writeAll, writing(shapePublished, 1)}, entries: []entry{{[]string{"runways"}, fastPaimon}},
	},
	{
		name: "upsert-same", about: "The `upsert` of `narrow-tenth`, into that table and into one ten times as large", keyed: true,
		steps: []step{createTable, writeAll, tenthUpsert}, entries: []entry{{[]string{"narrow-tenth", "narrow"}, onlyTarn}},
	},
	{
		name: "scan", about: "All rows of `load` after a full compaction. Those with no key read their own `append`", keyed: true,
		steps:   []step{createTable, writeAll, {op: worker.Compact}, scanAll},
		entries: append([]entry{{everyCorpus, names(onlyTarn, bare)}, otherLakes}, merging[2:]...),
	},
	{
		name: "merged-scan", about: "All rows of five overlapping runs: `load` and four even upserts of 1%, not compacted", keyed: true,
		steps:   []step{{op: worker.Create, writeOnly: true}, writeAll, writing(shapeUniform, 4), scanAll},
		entries: append([]entry{{everyCorpus, []string{"tarn-streaming"}}}, merging...),
	},
	{
		name: "upserts", about: "Twenty commits of 1% on top of `load`, spread evenly, with compaction", keyed: true,
		steps: []step{createTable, writeAll, writing(shapeUniform, 20)}, entries: streaming,
	},
	{
		name: "upserts-scan", about: "All rows after `upserts`", keyed: true,
		steps: []step{createTable, writeAll, writing(shapeUniform, 20), scanAll}, entries: streaming,
	},
	{
		name: "upserts-recent", about: "`upserts`, skewed to the rows written last", keyed: true,
		steps: []step{createTable, writeAll, writing(shapeRecent, 20)}, entries: streaming,
	},
	{
		name: "upserts-recent-scan", about: "All rows after `upserts-recent`", keyed: true,
		steps: []step{createTable, writeAll, writing(shapeRecent, 20), scanAll}, entries: streaming,
	},
	{
		name: "commits", about: "100 commits of 100 rows into an empty table with no key",
		steps: []step{createTable, writing(shapeSmall, smallCommits)}, entries: []entry{{onlyOrders, names(allPaimon, icebergs)}},
	},
	{
		name: "commits-keyed", about: "The same with a key", keyed: true,
		steps: []step{createTable, writing(shapeSmall, smallCommits)}, entries: []entry{{onlyOrders, allPaimon}},
	},
	{
		name: "csv", about: "`tarn load` of a CSV file into a new table with no key, beside DuckDB's `COPY` to Parquet. Both infer the types",
		steps: []step{{op: worker.LoadCSV}}, entries: []entry{{[]string{"runways", "orders", "lineitem"}, []string{"tarn", "duckdb"}}},
	},
	{
		name: "csv-keyed", about: "The same with `--key`", keyed: true,
		steps: []step{{op: worker.LoadCSV}}, entries: []entry{{[]string{"runways", "orders"}, onlyTarn}},
	},
	{
		name: "bounded-load", about: "`csv-keyed` with `--memory` at a tenth of the file's size", keyed: true, once: true,
		steps: []step{boundedLoad}, entries: []entry{{large, onlyTarn}},
	},
	{
		name: "bounded-scan", about: "`tarn scan` of that table to an Arrow file, with the same `--memory`", keyed: true, once: true,
		steps: []step{boundedLoad, {op: worker.Export, bounded: true}}, entries: []entry{{large, onlyTarn}},
	},
}

func (w workload) enters(corpus, contender string) bool {
	return slices.ContainsFunc(w.entries, func(e entry) bool {
		return slices.Contains(e.corpora, corpus) && slices.Contains(e.contenders, contender)
	})
}

func (s step) reads() bool { return s.op == worker.Scan || s.op == worker.Export }
