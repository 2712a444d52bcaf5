package main

import (
	"fmt"
	"slices"
)

// target bounds a ratio, on each data set that has both sides of it.
type target struct {
	workload string
	other    string // the workload that it is compared with, if any
	measure  string // the ratio, in words
	bound    float64
	atMost   bool
	ratio    func(r *results, corpus string) (figure, bool)
}

// figure is a target's ratio on one data set.
type figure struct {
	corpus string
	value  float64
	more   bool // the peer was stopped, so the ratio is higher still
}

var targets = slices.Concat(
	overPaimon("load", 3), overPaimon("upsert", 3), overPaimon("upsert-recent", 3), overPaimon("merged-scan", 5),
	[]target{
		{"merged-scan", "", "Speed over Java Paimon, when neither keeps the rows", 5, false, func(r *results, corpus string) (figure, bool) {
			return timeOver(r.find("merged-scan", corpus, "java"), r.find("merged-scan", corpus, "tarn-streaming"))
		}},
		speed("upserts", "the fastest of deltalake, pylance and PyIceberg", 10, upserters...),
		speed("upserts-scan", "the fastest of them that finished", 0, upserters...),
		speed("upserts-recent", "the fastest of deltalake, pylance and PyIceberg", 10, upserters...),
		speed("upserts-recent-scan", "the fastest of them that finished", 0, upserters...),
		speed("append", "the bare write", 1, bare...),
		speed("append", "iceberg-go", 1.5, "iceberg-go"),
		cost("load", "tarn", "the bare write's", 2, "append", bare...),
		cost("scan", "tarn", "the bare read's", 1.25, "scan", bare...),
		cost("merged-scan", "tarn", "the compacted scan's", 2, "scan", "tarn"),
		cost("csv", "tarn", "DuckDB's CSV to Parquet", 1.5, "csv", "duckdb"),
		cost("csv-keyed", "tarn", "DuckDB's CSV to Parquet", 1.5, "csv", "duckdb"),
		speed("commits", "the fastest Paimon or Iceberg peer", 1, names(allPaimon[1:], icebergs)...),
		speed("commits-keyed", "the fastest Paimon peer", 1, allPaimon[1:]...),
		{"upsert-same", "", "Time over that in a table a tenth the size", 1.5, true, growth},
		speed("load", "one core", 1.7, "tarn-1-core"),
		speed("scan", "one core", 1.7, "tarn-1-core"),
		speed("merged-scan", "one core", 1.7, "tarn-1-core"),
		withinBudget("bounded-load"),
		withinBudget("bounded-scan"),
		delayed("load"), delayed("scan"), delayed("merged-scan"),
	},
)

func overPaimon(workload string, bound float64) []target {
	return []target{
		speed(workload, "Java Paimon", bound, "java"),
		speed(workload, "pypaimon", bound, "pypaimon"),
		speed(workload, "pypaimon-rust", 1, "pypaimon-rust"),
	}
}

// speed asks that Tarn be bound times as fast as the fastest of the peers. A bound of 0 asks nothing.
func speed(workload, whom string, bound float64, peers ...string) target {
	return target{workload, "", "Speed over " + whom, bound, false, func(r *results, corpus string) (figure, bool) {
		ours, theirs := r.find(workload, corpus, "tarn"), r.fastest(workload, corpus, peers)
		return figure{corpus, theirs.time() / ours.time(), theirs.StoppedAt > 0}, ours.time() > 0 && theirs.time() > 0
	}}
}

// cost asks that who take at most bound times as long as the fastest of some, on the workload other.
func cost(workload, who, whose string, bound float64, other string, some ...string) target {
	return target{workload, other, "Time over " + whose, bound, true, func(r *results, corpus string) (figure, bool) {
		return timeOver(r.find(workload, corpus, who), r.fastest(other, corpus, some))
	}}
}

func timeOver(a, b cell) (figure, bool) {
	return figure{corpus: a.Corpus, value: a.time() / b.time()}, len(a.Seconds) > 0 && len(b.Seconds) > 0
}

func delayed(workload string) target {
	t := cost(workload, "tarn-s3-30ms", "", 1.5, workload, "tarn-s3")
	t.measure = "Time on S3 with 30 ms a request, over that without"
	return t
}

func growth(r *results, corpus string) (figure, bool) {
	return timeOver(r.find("upsert-same", corpus, "tarn"), r.find("upsert-same", corpus+"-tenth", "tarn"))
}

func withinBudget(workload string) target {
	return target{workload, "", "Peak memory over 1.5 budgets and 64 MiB", 1, true, func(r *results, corpus string) (figure, bool) {
		c := r.find(workload, corpus, "tarn")
		return figure{corpus: corpus, value: mebibytes(c.Peak) / c.allowedMebibytes()}, len(c.Seconds) > 0
	}}
}

func (c cell) allowedMebibytes() float64 { return 1.5*mebibytes(c.Budget) + 64 }

func (r *results) fastest(workload, corpus string, contenders []string) (best cell) {
	for _, who := range contenders {
		if c := r.find(workload, corpus, who); c.time() > 0 && (best.time() == 0 || c.time() < best.time()) {
			best = c
		}
	}
	return best
}

func (t target) figures(r *results) (figures []figure) {
	for _, d := range corpora {
		if f, ok := t.ratio(r, d.name); ok {
			figures = append(figures, f)
		}
	}
	return figures
}

func (t target) metBy(f figure) bool {
	if t.atMost {
		return f.value <= t.bound
	}
	return f.value >= t.bound
}

func (t target) goal() string {
	switch {
	case t.bound == 0:
		return "none"
	case t.atMost:
		return fmt.Sprintf("at most %g", t.bound)
	}
	return fmt.Sprintf("at least %g", t.bound)
}

func (t target) verdict(figures []figure) string {
	missed := len(slices.DeleteFunc(slices.Clone(figures), t.metBy))
	switch {
	case len(figures) == 0:
		return "not measured"
	case t.bound == 0:
		return ""
	case missed == 0:
		return "met"
	case missed == len(figures):
		return "missed"
	}
	return fmt.Sprintf("missed on %d of %d", missed, len(figures))
}

func (f figure) String() string {
	if f.more {
		return "over " + significant(f.value)
	}
	return significant(f.value)
}
