package main

import (
	"iter"
	"slices"
)

// workload is one timed operation on a table. To add one, list it in workloads; a new kind of
// operation also needs a case in each worker.
type workload struct {
	name  string
	keyed bool
	setup []operation // in an earlier process, after the table is created
	timed operation
}

type operation struct {
	op    string
	input dataset // for opWrite
}

var workloads = []workload{
	{name: "load", keyed: true, timed: operation{opWrite, initial}},
	{name: "upsert", keyed: true, setup: []operation{{opWrite, initial}}, timed: operation{opWrite, changes}},
	{name: "scan", keyed: true, setup: []operation{{opWrite, initial}, {opWrite, changes}}, timed: operation{op: opScan}},
	{name: "append", timed: operation{opWrite, initial}},
}

func (w workload) operations() []operation { return append(slices.Clone(w.setup), w.timed) }

// result yields the rows that the table must hold in the end.
func (w workload) result(size int) iter.Seq[order] {
	return func(yield func(order) bool) {
		replaced := make([]bool, idLimit(size))
		for _, o := range slices.Backward(w.operations()) {
			if o.op != opWrite {
				continue
			}
			for row := range o.input.rows(size) {
				if !replaced[row.id] && !yield(row) {
					return
				}
				replaced[row.id] = w.keyed
			}
		}
	}
}
