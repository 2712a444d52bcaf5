package lance

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/tarnlake/tarn/internal/column"
)

// unknownVersion stands for a creation version that is not known, as it does in Lance, which has no
// NULL there. A change query then takes the row for updated if it was inserted, but never misses it.
const unknownVersion = 1

// rangeBits is about the size of one encoded range, and so of the gap that a bitmap should span.
const rangeBits = 96

// lineage gathers the row ids and versions of one fragment.
type lineage struct {
	ids              []idRange
	created, updated versions
}

type idRange struct{ start, end int64 }

// add takes the columns of meta.LineageFields.
func (l *lineage) add(columns []arrow.Array) {
	for _, id := range column.Values[int64](columns[0].Data()) {
		if n := len(l.ids); n > 0 && l.ids[n-1].end == id {
			l.ids[n-1].end++
		} else {
			l.ids = append(l.ids, idRange{id, id + 1})
		}
	}
	l.created.add(columns[1])
	l.updated.add(columns[2])
}

// appendTo adds the three sequences to a DataFragment.
func (l *lineage) appendTo(fragment message) message {
	return fragment.bytes(5, encodeIDs(l.ids)).bytes(7, l.updated.finish()).bytes(9, l.created.finish())
}

// encodeIDs returns a RowIdSequence. Short ranges that follow each other closely share a bitmap.
func encodeIDs(ids []idRange) (sequence message) {
	for len(ids) > 0 {
		n := 1
		for n < len(ids) && ids[n].start > ids[n-1].end && ids[n].end-ids[0].start <= int64(n+1)*rangeBits {
			n++
		}
		start, end := ids[0].start, ids[n-1].end
		bounds := message{}.int(1, start).int(2, end)
		if n == 1 {
			sequence = sequence.bytes(1, wrap(1, bounds))
		} else {
			present := make([]byte, (end-start+7)/8)
			for _, r := range ids[:n] {
				bitutil.SetBitsTo(present, r.start-start, r.end-r.start, true)
			}
			sequence = sequence.bytes(1, wrap(3, bounds.bytes(3, present)))
		}
		ids = ids[n:]
	}
	return sequence
}

// versions builds a RowDatasetVersionSequence.
type versions struct {
	runs       message
	start, end int64 // the rows of the run that is not yet in runs
	version    int64
}

func (v *versions) add(values arrow.Array) {
	full := values.NullN() == 0
	for i, version := range column.Values[int64](values.Data()) {
		if !full && values.IsNull(i) {
			version = unknownVersion
		}
		if version != v.version {
			v.finish()
			v.version = version
		}
		v.end++
	}
}

// finish ends the current run, and returns the sequence so far.
func (v *versions) finish() message {
	if v.end > v.start {
		var bounds, span, run [48]byte // there may be a run for each row, so these stay off the heap
		rows := message(span[:0]).bytes(1, message(bounds[:0]).int(1, v.start).int(2, v.end))
		v.runs, v.start = v.runs.bytes(1, message(run[:0]).bytes(1, rows).int(2, v.version)), v.end
	}
	return v.runs
}
