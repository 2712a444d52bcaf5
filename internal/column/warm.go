package column

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
)

// Picks that hop between sources defeat the processor's prefetching, and then wait for memory a
// few cache lines at a time. Touching those lines first, in order, waits for many at once.

// reach is the rows of one source that picks lie among.
type reach struct{ first, last int32 }

// reaches returns nil unless warming pays: there are many picks, and they are dense.
func reaches(sources int, picks []Pick) []reach {
	const fewest, sparsest = 1 << 10, 4
	if len(picks) < fewest {
		return nil
	}
	all := make([]reach, sources)
	for i := range all {
		all[i] = reach{math.MaxInt32, -1}
	}
	for _, p := range picks {
		r := &all[p.Source]
		if p.Row < r.first {
			r.first = p.Row
		}
		if p.Row > r.last {
			r.last = p.Row
		}
	}
	rows := 0
	for _, r := range all {
		rows += max(int(r.last)-int(r.first)+1, 0)
	}
	if rows > sparsest*len(picks) {
		return nil
	}
	return all
}

func warm(sources []arrow.ArrayData, within []reach) {
	const shortText = 64 // longer values span enough lines to be prefetched
	width := bitWidth(sources[0].DataType()) / 8
	_, fixed := sources[0].DataType().(arrow.FixedWidthDataType)
	for i, r := range within {
		first, end := sources[i].Offset()+int(r.first), sources[i].Offset()+int(r.last)+1
		switch {
		case r.last < 0:
		case fixed:
			touch(bytesOf(sources[i], 1)[first*width : end*width])
		default:
			touch(bytesOf(sources[i], 1)[first*4 : end*4+4])
		}
	}
	for i, r := range within {
		if !fixed && r.last >= 0 {
			offsets, values := Strings(sources[i])
			if text := values[offsets[r.first]:offsets[r.last+1]]; len(text) <= shortText*int(r.last+1-r.first) {
				touch(text)
			}
		}
	}
}

// touch is not inlined, so that its loads stay though nobody wants their sum.
//
//go:noinline
func touch(memory []byte) (sum byte) {
	const cacheLine = 64
	for i := 0; i < len(memory); i += cacheLine {
		sum += memory[i]
	}
	return sum
}
