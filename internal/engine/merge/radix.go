package merge

import (
	"math/bits"
	"slices"
	"sync"

	"github.com/tarnlake/tarn/internal/column"
)

// item is a row being sorted, with the eight bytes of its key that are being compared.
type item struct {
	word uint64
	column.Pick
}

// superseded stands in the row of an item whose key occurs again later.
const superseded = -1

const maxDigitBits = 11

// rowSorter sorts as many rows as fit the processor's cache. It is kept for its memory.
type rowSorter struct {
	keys    []*keys // of each source
	keepAll bool

	items, scratch []item
	picks          []column.Pick
	counts         [2][1 << maxDigitBits]uint32
	arena          column.Arena
}

var rowSorters = sync.Pool{New: func() any { return new(rowSorter) }}

func borrowRowSorter(keepAll bool) *rowSorter {
	s := rowSorters.Get().(*rowSorter)
	s.keepAll = keepAll
	return s
}

func (s *rowSorter) giveBack() {
	clear(s.keys[:cap(s.keys)])
	s.keys = s.keys[:0]
	rowSorters.Put(s)
}

// start returns items to be filled in, and forgets the picks.
func (s *rowSorter) start(rows int) []item {
	s.items, s.scratch = slices.Grow(s.items[:0], rows)[:rows], slices.Grow(s.scratch[:0], rows)[:rows]
	s.picks = slices.Grow(s.picks[:0], rows)
	return s.items
}

// pick appends the rows that are not superseded to the picks.
func (s *rowSorter) pick(items []item) {
	picks := s.picks
	for i := range items {
		if items[i].Row != superseded {
			picks = append(picks, items[i].Pick)
		}
	}
	s.picks = picks
}

// countTies returns how many items, from the first on, have one word but for its lowest bits.
func countTies(items []item, low uint64, shift int) int {
	n, first := 1, (items[0].word-low)>>(shift&63)
	for n < len(items) && (items[n].word-low)>>(shift&63) == first {
		n++
	}
	return n
}

// sortFrom sorts items whose keys agree before the given byte, and whose words start there. They
// are given in order of arrival, and all but the last of each key become superseded.
func (s *rowSorter) sortFrom(items []item, from int) {
	for len(items) > 1 {
		s.sortByWord(items)
		if items[0].word != items[len(items)-1].word {
			break
		}
		// One word for all: go on in place, so that a long shared prefix needs no stack.
		if from += 8; !s.loadWords(items, from) {
			return
		}
	}
	for i := 1; i < len(items); i++ {
		if items[i].word == items[i-1].word {
			ties := items[i-1:][:countTies(items[i-1:], 0, 0)]
			if i += len(ties) - 1; s.loadWords(ties, from+8) {
				s.sortFrom(ties, from+8)
			}
		}
	}
}

// loadWords moves items that agree so far on to the given byte. If their keys end before it, it
// finishes their sort and returns false.
func (s *rowSorter) loadWords(ties []item, from int) bool {
	switch form := s.keys[0]; {
	case form.suffixes != nil && from == 8:
		for i, it := range ties {
			ties[i].word = s.keys[it.Source].suffixes[it.Row]
		}
		return true
	case form.offsets == nil:
	case slices.ContainsFunc(ties, func(it item) bool { return len(s.keys[it.Source].whole(int(it.Row))) > from }):
		for i, it := range ties {
			ties[i].word = s.keys[it.Source].word(int(it.Row), from)
		}
		return true
	default: // they can still differ in how many zero bytes they end with
		for i, it := range ties {
			ties[i].word = uint64(len(s.keys[it.Source].whole(int(it.Row))))
		}
		s.sortByWord(ties)
	}
	for i := 0; i < len(ties)-1 && !s.keepAll; i++ {
		if ties[i].word == ties[i+1].word {
			ties[i].Row = superseded
		}
	}
	return false
}

// sortByWord is a stable radix sort. It orders by two digits of the highest bits that differ, so
// wide that few items share both, and then sorts those that do.
func (s *rowSorter) sortByWord(items []item) {
	if len(items) <= 24 {
		insertionSort(items)
		return
	}
	low, high, fallen := items[0].word, items[0].word, uint64(0)
	for i := range items {
		word := items[i].word
		low, high = min(low, word), max(high, word)
		fallen |= high ^ word
	}
	if fallen == 0 {
		return
	}
	differing, digit := bits.Len64(high-low), min(bits.Len(uint(len(items)))/2+2, maxDigitBits)
	scratch := s.scratch[:len(items)]
	if differing <= digit {
		s.count(items, low, 0, differing)
		distribute(scratch, items, &s.counts[0], low, 0, differing)
		copy(items, scratch)
		return
	}
	digit = min(digit, (differing+1)/2)
	shift := max(differing-2*digit, 0)
	s.count(items, low, shift, digit)
	distribute(scratch, items, &s.counts[0], low, shift, digit)
	distribute(items, scratch, &s.counts[1], low, shift+digit, digit)
	for i := 1; i < len(items) && shift > 0; i++ {
		if (items[i].word-low)>>(shift&63) == (items[i-1].word-low)>>(shift&63) {
			ties := items[i-1:][:countTies(items[i-1:], low, shift)]
			s.sortByWord(ties)
			i += len(ties) - 1
		}
	}
}

func digitMask(digit int) uint64 { return (1<<digit - 1) & (1<<maxDigitBits - 1) }

// count tallies the two digits that lie above the lowest shift bits.
func (s *rowSorter) count(items []item, low uint64, shift, digit int) {
	clear(s.counts[0][:1<<digit])
	clear(s.counts[1][:1<<digit])
	mask := digitMask(digit)
	for i := range items {
		word := (items[i].word - low) >> (shift & 63)
		s.counts[0][word&mask]++
		s.counts[1][word>>(digit&63)&mask]++
	}
}

func distribute(dst, items []item, counts *[1 << maxDigitBits]uint32, low uint64, shift, digit int) {
	start := uint32(0)
	for value, count := range counts[:1<<digit] {
		counts[value], start = start, start+count
	}
	mask := digitMask(digit)
	for i := range items {
		next := &counts[(items[i].word-low)>>(shift&63)&mask]
		dst[*next] = items[i]
		*next++
	}
}

func insertionSort(items []item) {
	for i := 1; i < len(items); i++ {
		it, j := items[i], i
		for ; j > 0 && items[j-1].word > it.word; j-- {
			items[j] = items[j-1]
		}
		items[j] = it
	}
}
