// Package merge sorts rows by key and merges sorted runs. It compares keys only, as bytes, and
// moves the other columns once. It touches no storage but its own spill file.
//
// A write fills a Buffer, empties it into a Spill as often as needed, and joins the runs with Weave.
// A read joins data files with Merge, or with Bounded if they might not fit in memory.
//
// The two merges differ because their inputs do. Merge takes runs from any writer, so it checks their
// order, picks versions by sequence number, drops retractions, and returns batches that the caller may
// keep. Weave takes up to hundreds of runs that this package has just sorted: the later version always
// wins, and batches are only lent, which Merge cannot take since it holds one while it loads the next.
package merge

import (
	"io"
	"slices"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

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
	return &merger{layout: layout, runs: runs, opts: opts, window: window{keepAll: layout.KeepAll}, out: output{limit: opts.BatchBytes}}
}

// chunk is one batch of a run, ready to be compared.
type chunk struct {
	source
	run       int
	keys      keys
	arena     *column.Arena // of keys
	sequences []int64
	kinds     []int8 // nil unless there are retractions to drop
	repeats   bool   // some key is there twice, and only one version is wanted
	retired   bool   // its run has moved past it
}

// cursor is a row of a chunk.
type cursor struct {
	*chunk
	row int
}

func (c cursor) compare(d cursor) int { return c.keys.compare(c.row, &d.keys, d.row) }

// supersedes reports whether c wins over another version of its key, which came first if both are
// of one run.
func (c cursor) supersedes(d cursor) bool {
	if c.sequences != nil {
		if a, b := c.sequences[c.row], d.sequences[d.row]; a != b {
			return a > b
		}
	}
	return c.run >= d.run
}

type merger struct {
	layout  Layout
	opts    Options
	runs    []Run
	started bool
	heads   []cursor // the next row of each run that has one, oldest first
	// held is the best version so far of a key of which the heads have more, if there is such a key.
	held    cursor
	window  window
	winners []column.Pick // of the window, not yet in the output
	out     output
	spent   []*chunk        // retired, but their keys are still needed
	idle    []*column.Arena // for the keys of the next chunks
}

func (m *merger) String() string { return "merged rows" }

func (m *merger) Next() (column.Batch, error) {
	if !m.started {
		if err := m.start(); err != nil {
			return column.Batch{}, err
		}
	}
	for !m.out.full() && len(m.winners)+len(m.heads) > 0 {
		if len(m.winners) > 0 {
			m.winners = m.winners[m.out.add(m.window.chunks, m.winners):]
			continue
		}
		if head := m.unrivalled(); head != nil {
			if m.out.rows() > 0 {
				break
			}
			return m.pass(head)
		}
		if err := m.nextWindow(); err != nil {
			return column.Batch{}, err
		}
	}
	if m.out.rows() == 0 {
		return column.Batch{}, io.EOF
	}
	return m.out.take(), nil
}

func (m *merger) start() error {
	m.started = true
	for run := range m.runs {
		c, err := m.load(run)
		if err != nil {
			return err
		}
		if c != nil {
			m.heads = append(m.heads, cursor{chunk: c})
		}
	}
	return nil
}

// unrivalled returns the head, if any, whose whole chunk comes before every other run's rows, and
// is long enough to be a batch of the output as it stands.
func (m *merger) unrivalled() *cursor {
	const minRows = 1 << 10
	least := &m.heads[0]
	for i := range m.heads[1:] {
		if head := &m.heads[i+1]; head.compare(*least) < 0 {
			least = head
		}
	}
	if least.row > 0 || least.batch.Rows < minRows || least.repeats || least.kinds != nil || m.held.chunk != nil {
		return nil
	}
	last := cursor{least.chunk, least.batch.Rows - 1}
	for _, head := range m.heads {
		if head.chunk != least.chunk && head.compare(last) <= 0 {
			return nil
		}
	}
	return least
}

// pass returns the rows of an unrivalled head without copying them.
func (m *merger) pass(head *cursor) (column.Batch, error) {
	last := cursor{head.chunk, head.batch.Rows - 1}
	head.row = head.batch.Rows
	if err := m.refill(); err != nil {
		return column.Batch{}, err
	}
	if m.hold(last) {
		return last.batch.Slice(0, last.row), nil
	}
	return last.batch, nil
}

func (m *merger) nextWindow() error {
	m.winners = m.window.merge(m.held, m.heads)
	if err := m.refill(); err != nil {
		return err
	}
	if last := len(m.winners) - 1; m.hold(m.window.cursor(m.winners[last])) {
		m.winners = m.winners[:last]
	}
	return nil
}

// hold keeps the latest winner back if another version of its key is still to come. That is
// the last use of the keys of the chunks that have just been retired.
func (m *merger) hold(last cursor) bool {
	m.held = cursor{}
	if !m.layout.KeepAll && slices.ContainsFunc(m.heads, func(head cursor) bool { return head.compare(last) == 0 }) {
		m.held = last
	}
	for _, c := range m.spent {
		if c != m.held.chunk {
			m.idle, c.keys = append(m.idle, c.arena), keys{}
		}
	}
	clear(m.spent)
	m.spent = m.spent[:0]
	return m.held.chunk != nil
}

// refill moves each head that has come to the end of its chunk to the next.
func (m *merger) refill() error {
	left := m.heads[:0]
	for _, head := range m.heads {
		if head.row == head.batch.Rows {
			next, err := m.load(head.run)
			if err != nil {
				return err
			}
			if head.retired, m.spent = true, append(m.spent, head.chunk); next == nil {
				continue
			}
			if next.keys.compare(0, &head.keys, head.row-1) < 0 {
				return m.disorder(head.run)
			}
			head = cursor{chunk: next}
		}
		left = append(left, head)
	}
	clear(m.heads[len(left):])
	m.heads = left
	return nil
}

// load returns the next batch of a run, or nil after the last.
func (m *merger) load(run int) (*chunk, error) {
	var batch column.Batch
	for batch.Rows == 0 {
		var err error
		if batch, err = m.runs[run].Next(); ended(err) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
	}
	c := &chunk{run: run, arena: new(column.Arena)}
	if last := len(m.idle) - 1; last >= 0 {
		c.arena, m.idle = m.idle[last], m.idle[:last]
		c.arena.Reset()
	}
	c.keys = encodeKeysIn(c.arena, c.arena, m.layout, batch)
	ordered, repeats := c.keys.ascend()
	if !ordered {
		return nil, m.disorder(run)
	}
	c.repeats = repeats && !m.layout.KeepAll
	if m.layout.Sequence != None {
		c.sequences = column.Values[int64](batch.Columns[m.layout.Sequence].Data())
	}
	if m.opts.DropRetractions && m.layout.Kind != None {
		if kinds := column.Values[int8](batch.Columns[m.layout.Kind].Data()); CountRetractions(kinds) > 0 {
			c.kinds = kinds
		}
	}
	if m.opts.Columns != nil {
		batch = batch.Select(m.opts.Columns)
	}
	c.source = newSource(batch)
	return c, nil
}

func (m *merger) disorder(run int) error {
	return errs.New(errs.Corrupt, "read %s: its rows are not in key order", m.runs[run])
}
