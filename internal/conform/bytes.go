package conform

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/text"
)

var errNotUTF8 = errors.New("not valid UTF-8")

// packed is byte strings laid end to end. A NULL is empty.
type packed struct {
	offsets []int32
	data    []byte
}

func (p packed) value(i int) []byte { return p.data[p.offsets[i]:p.offsets[i+1]] }

// byteStrings converts any array of text or bytes to either.
func byteStrings(s source, t types.Type) (contents, error) {
	p, err := pack(s, t)
	if err == nil && t.IsText() {
		err = p.checkUTF8()
	}
	if err == nil && t.Length < len(p.data) {
		err = p.checkLengths(t)
	}
	return contents{buffers: [][]byte{arrow.GetBytes(p.offsets), p.data}}, err
}

func pack(s source, t types.Type) (packed, error) {
	switch a := s.array.(type) {
	case *array.String, *array.Binary:
		return packOffsets[int32](s)
	case *array.LargeString, *array.LargeBinary:
		return packOffsets[int64](s)
	case *array.StringView:
		return packValues(s, a.Value)
	case *array.BinaryView:
		return packValues(s, a.Value)
	case *array.FixedSizeBinary:
		return packValues(s, a.Value)
	default:
		return packed{}, mismatch(s, t)
	}
}

// packOffsets takes a run of values in one piece where it can.
func packOffsets[Offset int32 | int64](s source) (packed, error) {
	if s.n == s.gaps {
		return packed{offsets: make([]int32, s.n+1)}, nil
	}
	offsets := arrow.GetOffsets[Offset](s.array.Data(), 1)
	var data []byte
	if buffer := s.array.Data().Buffers()[2]; buffer != nil {
		data = buffer.Bytes()
	}
	if s.picks == nil {
		offsets = offsets[s.from : s.from+s.n+1]
	}
	first, last := offsets[0], offsets[len(offsets)-1]
	if first < 0 || int64(last) > int64(len(data)) || !ascending(offsets) {
		return packed{}, errMalformed
	}
	if s.picks != nil || last-first > math.MaxInt32 || hidesData(s, offsets) {
		if s.picks == nil {
			s.from = 0
		}
		return packValues(s, func(p int) []byte { return data[offsets[p]:offsets[p+1]] })
	}
	p := packed{data: share(&s, data[first:last])}
	if same, ok := any(offsets).([]int32); ok && first == 0 {
		p.offsets = share(&s, same)
		return p, nil
	}
	p.offsets = make([]int32, len(offsets))
	for i, offset := range offsets {
		p.offsets[i] = int32(offset - first)
	}
	return p, nil
}

// ascending is slices.IsSorted without branches, for offsets whose first is not negative.
func ascending[Offset int32 | int64](offsets []Offset) bool {
	var signs, previous Offset
	for _, offset := range offsets {
		signs, previous = signs|offset|(offset-previous), offset
	}
	return signs >= 0
}

// hidesData reports whether some NULL in a run spans bytes, which Arrow allows.
func hidesData[Offset int32 | int64](s source, offsets []Offset) bool {
	for i := 0; i < s.n && s.gaps > 0; i++ {
		if offsets[i] != offsets[i+1] && !s.has(i) {
			return true
		}
	}
	return false
}

func packValues[V string | []byte](s source, value func(position int) V) (packed, error) {
	offsets := make([]int32, s.n+1)
	var size int64
	for i := range s.n {
		if s.has(i) {
			size += int64(len(value(s.position(i))))
		}
		offsets[i+1] = int32(size)
	}
	if size > math.MaxInt32 {
		return packed{}, errTooLarge
	}
	data := make([]byte, 0, size)
	for i := range s.n {
		if s.has(i) {
			data = append(data, value(s.position(i))...)
		}
	}
	return packed{offsets, data}, nil
}

func (p packed) checkUTF8() error {
	if isASCII(p.data) {
		return nil
	}
	// Valid text stays valid when it is cut only where a character starts.
	splitsCharacter := func(offset int32) bool { return int(offset) < len(p.data) && !utf8.RuneStart(p.data[offset]) }
	if utf8.Valid(p.data) && !slices.ContainsFunc(p.offsets, splitsCharacter) {
		return nil
	}
	i := 0
	for utf8.Valid(p.value(i)) {
		i++
	}
	return NewValueError(i, string(p.value(i)), errNotUTF8)
}

func (p packed) checkLengths(t types.Type) error {
	for i := range len(p.offsets) - 1 {
		v := p.value(i)
		switch {
		case len(v) <= t.Length:
		case t.IsBytes():
			return NewValueError(i, string(text.AppendBytes(nil, v)), fmt.Errorf("%d bytes do not fit in %s", len(v), bare(t)))
		case utf8.RuneCount(v) > t.Length:
			return NewValueError(i, string(v), fmt.Errorf("%d characters do not fit in %s", utf8.RuneCount(v), bare(t)))
		}
	}
	return nil
}
