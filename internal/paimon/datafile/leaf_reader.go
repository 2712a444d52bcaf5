package datafile

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/bits"

	"github.com/parquet-go/parquet-go/format"

	"github.com/tarnlake/tarn/internal/paimon/datafile/pack"
)

// blockValues is how many levels or indexes are unpacked at a time, to stay in the nearest cache.
const blockValues = 1024

var (
	errLevels     = errors.New("its levels are inconsistent")
	errTooFewRows = errors.New("it has too few rows")
	errPageValues = errors.New("its pages have more values than its footer says")
)

// leafReader reads one chunk, and gathers the levels and values of a batch.
type leafReader struct {
	id             chunkID
	pages          pageReader
	values         decoder // nil if only levels are wanted
	maxDef, maxRep uint8
	flat           bool // the leaf is a top-level field, and fills valid in place of defs

	row              int64 // the next of the row group
	unread           int64 // levels in the pages not loaded
	left             int   // levels in this page that are not yet in the batch
	repRuns, defRuns pack.Hybrid
	block            []int32
	nextReps         []int32 // unpacked from repRuns, but not yet in the batch
	repBlock         []int32
	hasDictionary    bool
	fetchDictionary  func() (*entries, error) // for pages that are found by an index

	rows       int
	present    int // values in the batch
	defs, reps []uint8
	valid      []byte
}

// begin starts a batch of up to the given rows.
func (l *leafReader) begin(rows int) {
	l.rows, l.present, l.defs, l.reps, l.valid = 0, 0, l.defs[:0], l.reps[:0], nil
	if l.flat && l.maxDef > 0 {
		l.valid = make([]byte, (rows+7)/8)
	}
	if l.values != nil {
		l.values.begin(rows)
	}
}

// size returns the bytes gathered for the batch.
func (l *leafReader) size() int {
	size := len(l.defs) + len(l.reps)
	if l.values != nil {
		size += l.values.size()
	}
	return size
}

// safeRows returns how many of some rows can be read, at least one, with little risk of gathering
// more than budget bytes. A dictionary or a run lets a small page stand for any amount.
func (l *leafReader) safeRows(rows, budget int) (int, error) {
	if err := l.load(); err != nil {
		return 0, err
	}
	width := 2
	if l.values != nil {
		width += l.values.widest()
	}
	safe := min(l.left, budget/width)
	if l.maxRep > 0 {
		// Rows may be of any length, so only those are counted whose levels are in sight.
		if err := l.peekReps(); err != nil {
			return 0, err
		}
		levels := l.nextReps[:min(safe, len(l.nextReps))]
		safe = 0
		for _, rep := range levels {
			if safe += atLeast(0, uint8(rep)); safe == rows {
				break
			}
		}
	}
	return max(min(safe, rows), 1), nil
}

// load makes the current page one that has levels left.
func (l *leafReader) load() error {
	for l.left == 0 {
		if l.unread == 0 {
			return errTooFewRows
		}
		if err := l.nextPage(); err != nil {
			return err
		}
	}
	return nil
}

func (l *leafReader) nextPage() error {
	next := l.pages.next
	if l.pages.index != nil {
		next = l.pages.nextLocated
	}
	h, body, err := next()
	if err != nil {
		return err
	}
	var p dataPage
	switch {
	case h.Type == format.DataPage && h.Data.Valid:
		p, err = l.pages.splitV1(&h, body, l.maxRep, l.maxDef)
	case h.Type == format.DataPageV2 && h.DataV2.Valid:
		p, err = l.pages.splitV2(&h, body)
	case h.Type == format.DictionaryPage && h.Dictionary.Valid && !l.hasDictionary:
		l.hasDictionary = true
		if body, err = l.pages.decompress(body, int(h.UncompressedSize)); err != nil || l.values == nil {
			return err
		}
		return l.setDictionary(l.values.parseDictionary(body, int(h.Dictionary.V.Values)))
	case h.Type == format.IndexPage:
		return nil
	default:
		return fmt.Errorf("unexpected page of type %s", h.Type)
	}
	if err != nil {
		return err
	}
	return l.startPage(p)
}

func (l *leafReader) setDictionary(d *entries, err error) error {
	if l.hasDictionary = true; err == nil {
		l.values.setDictionary(d)
	}
	return err
}

func (l *leafReader) startPage(p dataPage) error {
	if p.count < 0 || int64(p.count) > l.unread {
		return errPageValues
	}
	l.left, l.unread = p.count, l.unread-int64(p.count)
	err := errors.Join(l.repRuns.Reset(p.reps, bits.Len8(l.maxRep)), l.defRuns.Reset(p.defs, bits.Len8(l.maxDef)))
	if err == nil && l.pages.index != nil {
		err = l.checkRows()
	}
	if err != nil || l.values == nil {
		return err
	}
	if len(p.values) == 0 { // only nulls, for which some writers omit even the encoding's header
		p.encoding = format.Plain
	}
	if isIndexes(p.encoding) && !l.hasDictionary && l.fetchDictionary != nil {
		if err := l.setDictionary(l.fetchDictionary()); err != nil {
			return err
		}
	}
	return l.values.setPage(p.encoding, p.values)
}

// read adds rows to the batch.
func (l *leafReader) read(rows int) error {
	l.row += int64(rows)
	if l.maxRep > 0 {
		return l.readRepeated(rows)
	}
	for rows > 0 {
		if err := l.load(); err != nil {
			return err
		}
		n := min(rows, l.left)
		if err := l.take(n); err != nil {
			return err
		}
		rows, l.rows = rows-n, l.rows+n
	}
	return nil
}

// readRepeated goes on until it sees the start of the next row, which may be in the next page
// unless an offset index vouches that pages end with rows.
func (l *leafReader) readRepeated(rows int) error {
	for start, end := l.rows, l.rows+rows; l.rows < end || l.left > 0 || l.unread > 0 && l.pages.index == nil; {
		if err := l.peekReps(); err != nil {
			return err
		}
		if l.rows == start && l.nextReps[0] != 0 {
			return errLevels
		}
		n, started := 0, l.rows
		for _, rep := range l.nextReps {
			if rep == 0 {
				started++
			}
			if started > end {
				break
			}
			n++
		}
		l.rows = min(started, end)
		if err := narrowLevels(extend(&l.reps, n), l.nextReps[:n], l.maxRep); err != nil {
			return err
		}
		l.nextReps = l.nextReps[n:]
		if err := l.take(n); err != nil || started > end {
			return err
		}
		if len(l.reps) > math.MaxInt32 {
			return errTooLarge
		}
	}
	return nil
}

func (l *leafReader) exhausted() bool { return l.left == 0 && l.unread == 0 }

func (l *leafReader) peekReps() error {
	if len(l.nextReps) > 0 {
		return nil
	}
	if err := l.load(); err != nil {
		return err
	}
	l.repBlock = l.repBlock[:0]
	l.nextReps = extend(&l.repBlock, min(l.left, blockValues))
	return l.repRuns.Read(l.nextReps)
}

// take adds the page's next n definition levels to the batch, with their values.
func (l *leafReader) take(n int) (err error) {
	present := n
	switch {
	case l.valid != nil:
		present, err = l.defRuns.ReadBits(l.valid, l.rows, n)
	case l.maxDef > 0:
		present, err = l.readDefs(n)
	case !l.flat:
		clear(extend(&l.defs, n))
	}
	l.left, l.present = l.left-n, l.present+present
	if err != nil || l.values == nil || present == 0 {
		return err
	}
	return l.values.read(present)
}

func (l *leafReader) readDefs(n int) (present int, err error) {
	start := len(l.defs)
	for n > 0 {
		l.block = l.block[:0]
		block := extend(&l.block, min(n, blockValues))
		if err := l.defRuns.Read(block); err != nil {
			return 0, err
		}
		if err := narrowLevels(extend(&l.defs, len(block)), block, l.maxDef); err != nil {
			return 0, err
		}
		n -= len(block)
	}
	return bytes.Count(l.defs[start:], []byte{l.maxDef}), nil
}

func narrowLevels(dst []uint8, src []int32, maxLevel uint8) error {
	var highest int32
	for i, level := range src {
		dst[i], highest = uint8(level), max(highest, level)
	}
	if highest > int32(maxLevel) {
		return errLevels
	}
	return nil
}
