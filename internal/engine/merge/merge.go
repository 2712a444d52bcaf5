// Package merge sorts rows by key and merges sorted runs. It compares keys only, as bytes, and
// moves the other columns once, by spans. It touches no storage but its own spill file.
package merge

import (
	"io"
	"sort"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Run is a stream of batches in key order. Next returns io.EOF after the last.
type Run interface {
	Next() (column.Batch, error)
	// String names where the last batch came from, for errors.
	String() string
}

// None is the position of a column that the batches lack.
const None = -1

// Layout says what the columns of a run are.
type Layout struct {
	Fields []types.Field
	Key    []int // without any, rows keep their order and none replaces another
	// Sequence orders the versions of a key. Among equals, or with None, the later run wins.
	Sequence int
	Kind     int // the row kinds, or None
	// KeepAll keeps every row of a key, by the columns of Order, then by Sequence, then by arrival.
	// NULL is lowest in Order, whichever its direction.
	KeepAll    bool
	Order      []int
	Descending bool
}

// The row kinds of Paimon.
const (
	Insert int8 = iota
	UpdateBefore
	UpdateAfter
	Delete
)

// IsRetraction reports whether a row of this kind removes its key.
func IsRetraction(kind int8) bool { return kind&1 != 0 }

// Options shape a merge's output.
type Options struct {
	// Columns are the positions to return, or nil for all.
	Columns []int
	// DropRetractions is right only when the runs hold every older version of their keys.
	DropRetractions bool
	BatchBytes      int64
}

// maxBatchRows keeps the spans and offsets of one gather in the processor's cache.
const maxBatchRows = 32 << 10

// Merge returns the winning version of each key in the runs, which are given oldest first.
func Merge(layout Layout, runs []Run, opts Options) Run {
	return &merger{layout: layout, runs: runs, opts: opts, out: output{limit: opts.BatchBytes}}
}

// chunk is one batch of a run, ready to be compared.
type chunk struct {
	source
	keys      keys
	sequences []int64
	kinds     []int8 // nil unless there are retractions to drop
	repeats   bool   // some key is there twice
}

type cursor struct {
	prefix uint64 // of the key at row, kept here for the heap's sake
	chunk  *chunk
	row    int
	run    int
}

func (c *cursor) compare(d *cursor) int {
	switch {
	case c.prefix < d.prefix:
		return -1
	case c.prefix > d.prefix:
		return 1
	default:
		return c.chunk.keys.compare(c.row, &d.chunk.keys, d.row)
	}
}

func (c *cursor) before(d *cursor) bool {
	order := c.compare(d)
	return order < 0 || order == 0 && c.run < d.run
}

func (c *cursor) moveTo(row int) {
	c.row, c.prefix = row, c.chunk.keys.prefixes[row]
}

type merger struct {
	layout  Layout
	opts    Options
	runs    []Run
	started bool
	heap    []cursor
	// winner is the best version so far of the greatest key seen. It is emitted only once a
	// greater key turns up, since the next batch of any run may hold another version.
	winner cursor
	out    output
}

func (m *merger) String() string { return "merged rows" }

func (m *merger) Next() (column.Batch, error) {
	if !m.started {
		if err := m.start(); err != nil {
			return column.Batch{}, err
		}
	}
	for len(m.heap) > 0 && !m.out.full() {
		if err := m.step(); err != nil {
			return column.Batch{}, err
		}
	}
	if len(m.heap) == 0 {
		m.emitWinner()
	}
	if m.out.rows == 0 {
		return column.Batch{}, io.EOF
	}
	return m.out.take(), nil
}

func (m *merger) start() error {
	m.started = true
	for run := range m.runs {
		c := cursor{run: run}
		more, err := m.load(&c)
		if err != nil {
			return err
		}
		if more {
			m.heap = append(m.heap, c)
		}
	}
	for i := len(m.heap)/2 - 1; i >= 0; i-- {
		m.siftDown(i)
	}
	return nil
}

// step consumes the least row, and with it all that follow in its batch below any other run's key.
func (m *merger) step() error {
	top := &m.heap[0]
	order := 1
	if m.winner.chunk != nil {
		order = top.compare(&m.winner)
	}
	switch {
	case order < 0:
		return m.disorder(top.run)
	case order > 0, m.layout.KeepAll:
		m.emitWinner()
		if last := m.lastUnrivalled(top); last > top.row {
			m.emit(top.chunk, top.row, last)
			top.moveTo(last)
		}
		m.winner = *top
	case m.supersedes(top, &m.winner):
		m.winner = *top
	}

	if top.row+1 < top.chunk.batch.Rows {
		top.moveTo(top.row + 1)
	} else if more, err := m.load(top); err != nil {
		return err
	} else if !more {
		last := len(m.heap) - 1
		m.heap[0], m.heap = m.heap[last], m.heap[:last]
	}
	m.siftDown(0)
	return nil
}

func (m *merger) supersedes(c, d *cursor) bool {
	if m.layout.Sequence != None {
		if a, b := c.chunk.sequences[c.row], d.chunk.sequences[d.row]; a != b {
			return a > b
		}
	}
	return c.run >= d.run
}

// lastUnrivalled returns the last row of top's batch whose key is below every other run's, or
// top's own row. It gallops, so that a long stretch costs its logarithm.
func (m *merger) lastUnrivalled(top *cursor) int {
	end := top.chunk.batch.Rows
	if top.chunk.repeats && !m.layout.KeepAll {
		return top.row
	}
	if len(m.heap) == 1 {
		return end - 1
	}
	rival := &m.heap[1]
	if len(m.heap) > 2 && m.heap[2].before(rival) {
		rival = &m.heap[2]
	}
	reaches := func(row int) bool {
		if prefix := top.chunk.keys.prefixes[row]; prefix != rival.prefix {
			return prefix > rival.prefix
		}
		return top.chunk.keys.compare(row, &rival.chunk.keys, rival.row) >= 0
	}
	last, stride := top.row, 1
	for last+stride < end && !reaches(last+stride) {
		last += stride
		stride *= 2
	}
	if stride == 1 {
		return last
	}
	return last + sort.Search(min(stride, end-last)-1, func(i int) bool { return reaches(last + 1 + i) })
}

func (m *merger) siftDown(i int) {
	for heap := m.heap; ; {
		child := 2*i + 1
		if child >= len(heap) {
			return
		}
		if child+1 < len(heap) && heap[child+1].before(&heap[child]) {
			child++
		}
		if !heap[child].before(&heap[i]) {
			return
		}
		heap[i], heap[child] = heap[child], heap[i]
		i = child
	}
}

func (m *merger) emitWinner() {
	if w := &m.winner; w.chunk != nil {
		m.emit(w.chunk, w.row, w.row+1)
		w.chunk = nil
	}
}

func (m *merger) emit(c *chunk, from, to int) {
	if c.kinds == nil {
		m.out.add(&c.source, from, to-from)
		return
	}
	for row := from; row < to; row++ {
		if !IsRetraction(c.kinds[row]) {
			m.out.add(&c.source, row, 1)
		}
	}
}

// load moves a cursor to the next batch of its run, and reports whether there is one.
func (m *merger) load(c *cursor) (bool, error) {
	if c.chunk != nil {
		m.out.retire(&c.chunk.source)
	}
	var batch column.Batch
	for batch.Rows == 0 {
		var err error
		if batch, err = m.runs[c.run].Next(); ended(err) {
			return false, nil
		} else if err != nil {
			return false, err
		}
	}
	next := &chunk{keys: encodeKeys(m.layout, batch)}
	var ordered bool
	if ordered, next.repeats = next.keys.ascend(); !ordered {
		return false, m.disorder(c.run)
	}
	if m.layout.Sequence != None {
		next.sequences = column.Values[int64](batch.Columns[m.layout.Sequence].Data())
	}
	if m.opts.DropRetractions && m.layout.Kind != None {
		if kinds := column.Values[int8](batch.Columns[m.layout.Kind].Data()); CountRetractions(kinds) > 0 {
			next.kinds = kinds
		}
	}
	if m.opts.Columns != nil {
		batch = batch.Select(m.opts.Columns)
	}
	next.source = newSource(batch)
	c.chunk = next
	c.moveTo(0)
	return true, nil
}

func (m *merger) disorder(run int) error {
	return errs.New(errs.Corrupt, "read %s: its rows are not in key order", m.runs[run])
}

// CountRetractions returns how many of the rows remove their key.
func CountRetractions(kinds []int8) int {
	n := 0
	for _, kind := range kinds {
		n += int(kind & 1)
	}
	return n
}
