package merge

import (
	"math/bits"
	"slices"
)

// item is a row being sorted, with the eight bytes of its key that are being compared.
type item struct {
	word       uint64
	batch, row int32
}

// superseded stands in the row of an item whose key occurs again later.
const superseded = -1

type sorter struct {
	batches []keys
	scratch []item // at least as long as the items
	long    bool   // keys may go on after their prefix
	keepAll bool
}

func newSorter(batches []keys, scratch []item, keepAll bool) *sorter {
	return &sorter{batches: batches, scratch: scratch, long: batches[0].offsets != nil, keepAll: keepAll}
}

// sortAndDeduplicate orders items, given in order of arrival, and keeps the last of each key.
// Rows without keys stay as they are.
func (s *sorter) sortAndDeduplicate(items []item) []item {
	if s.batches[0].prefixes == nil {
		return items
	}
	for i, it := range items {
		items[i].word = s.batches[it.batch].prefixes[it.row]
	}
	s.sortFrom(items, 0)
	return slices.DeleteFunc(items, func(it item) bool { return it.row == superseded })
}

// countTies returns how many items, from the first on, have one word.
func countTies(items []item) int {
	n := 1
	for n < len(items) && items[n].word == items[0].word {
		n++
	}
	return n
}

// sortFrom sorts items whose keys agree before the given byte, and whose words start there.
func (s *sorter) sortFrom(items []item, from int) {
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
	for len(items) > 1 {
		n := countTies(items)
		if n > 1 && s.loadWords(items[:n], from+8) {
			s.sortFrom(items[:n], from+8)
		}
		items = items[n:]
	}
}

// loadWords moves items that agree so far on to the given byte. If their keys end before it,
// they are all one key: it marks all but the last as superseded, and returns false.
func (s *sorter) loadWords(ties []item, from int) bool {
	if !s.long || len(s.batches[ties[0].batch].whole(int(ties[0].row))) <= from {
		for i := 0; i < len(ties)-1 && !s.keepAll; i++ {
			ties[i].row = superseded
		}
		return false
	}
	for i, it := range ties {
		ties[i].word = s.batches[it.batch].word(int(it.row), from)
	}
	return true
}

// sortByWord is a stable radix sort on the highest bits that differ.
func (s *sorter) sortByWord(items []item) {
	if len(items) <= 32 {
		insertionSort(items)
		return
	}
	low, high, ordered := items[0].word, items[0].word, true
	for _, it := range items {
		if it.word < high {
			ordered = false
		}
		low, high = min(low, it.word), max(high, it.word)
	}
	if ordered {
		return
	}
	shift := max(0, bits.Len64(high-low)-8)
	var ends [256]uint32
	for _, it := range items {
		ends[byte((it.word-low)>>shift)]++
	}
	start := uint32(0)
	for digit, count := range ends {
		ends[digit], start = start, start+count
	}
	for _, it := range items {
		digit := byte((it.word - low) >> shift)
		s.scratch[ends[digit]] = it
		ends[digit]++
	}
	copy(items, s.scratch)
	if shift == 0 {
		return
	}
	start = 0
	for _, end := range ends {
		if end-start > 1 {
			s.sortByWord(items[start:end])
		}
		start = end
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
