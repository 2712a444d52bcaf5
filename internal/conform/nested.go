package conform

import (
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// lists converts any kind of list to an ARRAY, or a list of pairs to a MAP or MULTISET.
func lists(s source, t types.Type) (contents, error) {
	offsets, items, err := elements(s, t)
	if err != nil {
		return contents{}, err
	}
	var child arrow.Array
	if t.Kind == types.Array {
		child, err = convert(items, *t.Elem)
	} else if pairs, ok := items.array.(*array.Struct); ok && pairs.NumField() == 2 {
		child, err = entries(items, pairs, t)
	} else {
		err = mismatch(s, t)
	}
	if err != nil {
		return contents{}, InList(offsets, err)
	}
	return contents{[][]byte{arrow.GetBytes(offsets)}, []arrow.ArrayData{child.Data()}}, nil
}

// elements returns the elements of the lists that are not NULL, and where each list starts.
func elements(s source, t types.Type) ([]int32, source, error) {
	list, ok := s.array.(array.ListLike)
	if !ok {
		return nil, source{}, mismatch(s, t)
	}
	items := source{array: list.ListValues()}
	offsets := make([]int32, s.n+1)
	adjacent := true
	for i := range s.n {
		if s.has(i) {
			start, end := list.ValueOffsets(s.position(i))
			switch {
			case start < 0 || end < start || end > int64(items.array.Len()):
				return nil, source{}, errMalformed
			case int64(items.n)+end-start > math.MaxInt32:
				return nil, source{}, errTooLarge
			case items.n == 0:
				items.from = int(start)
			}
			adjacent = adjacent && int(start) == items.from+items.n
			items.n += int(end - start)
		}
		offsets[i+1] = int32(items.n)
	}
	if !adjacent {
		items.picks = pickElements(s, list, items.n)
	}
	return offsets, items, nil
}

// pickElements returns the positions of the lists' n elements.
func pickElements(s source, list array.ListLike, n int) []int {
	picks := make([]int, 0, n)
	for i := range s.n {
		if !s.has(i) {
			continue
		}
		start, end := list.ValueOffsets(s.position(i))
		for p := start; p < end; p++ {
			picks = append(picks, int(p))
		}
	}
	return picks
}

func entries(items source, pairs *array.Struct, t types.Type) (arrow.Array, error) {
	if err := items.resolve(types.Type{NotNull: true}); err != nil {
		return nil, err
	}
	parts, err := members(items, pairs, []types.Field{{Name: "key", Type: t.Key.Required()}, {Name: "value", Type: *t.Elem}}, []int{0, 1})
	if err != nil {
		return nil, err
	}
	return parts.array(t.Arrow().(*arrow.MapType).Elem(), items.n, nil, 0), nil
}

// vectors converts lists of the right length. A VECTOR has no way to store a NULL element.
func vectors(s source, t types.Type) (contents, error) {
	offsets, items, err := elements(s, t)
	if err != nil {
		return contents{}, err
	}
	if s.n > math.MaxInt32/t.Length {
		return contents{}, errTooLarge
	}
	for i := range s.n {
		if length := int(offsets[i+1] - offsets[i]); s.has(i) && length != t.Length {
			return contents{}, NewValueError(i, s.array.ValueStr(s.position(i)), fmt.Errorf("%d elements do not make a %s", length, bare(t)))
		}
	}
	child, err := convert(items, t.Elem.Required())
	if err != nil {
		return contents{}, InList(offsets, err)
	}
	if s.gaps > 0 { // Arrow wants elements for a NULL too
		spans := make([]column.Span, 0, s.n)
		for i := range s.n {
			span := column.Span{Source: 1, Len: int32(t.Length)}
			if s.has(i) {
				span.Source, span.Row = 0, offsets[i]
			}
			spans = column.AppendSpan(spans, span)
		}
		child = column.Gather([]arrow.Array{child, zeros(*t.Elem, t.Length)}, spans)
	}
	return contents{children: []arrow.ArrayData{child.Data()}}, nil
}

// zeros returns n zeros of a type that a VECTOR can hold.
func zeros(t types.Type, n int) arrow.Array {
	const widest = 8
	return contents{buffers: [][]byte{make([]byte, widest*n)}}.array(t.Arrow(), n, nil, 0)
}

// rows converts a struct, matching its members by name.
func rows(s source, t types.Type) (contents, error) {
	a, ok := s.array.(*array.Struct)
	if !ok {
		return contents{}, mismatch(s, t)
	}
	positions, err := Match(fieldNames(a.DataType().(*arrow.StructType).Fields()), types.Names(t.Fields))
	if err != nil {
		return contents{}, err
	}
	return members(s, a, t.Fields, positions)
}

// members converts the members of a at the given positions. Whatever lies under a NULL row is
// ignored, and comes out as NULL or zero.
func members(s source, a *array.Struct, fields []types.Field, positions []int) (contents, error) {
	member := source{n: s.n, from: s.from, picks: s.picks}
	if s.gaps > 0 {
		member.excused = func(i int) bool { return !s.has(i) }
		member.picks = make([]int, s.n)
		for i := range member.picks {
			if member.picks[i] = s.position(i); !s.has(i) {
				member.picks[i] = noValue
			}
		}
	}
	var parts contents
	for i, f := range fields {
		if member.array = nil; positions[i] >= 0 {
			if member.array = a.Field(positions[i]); member.array.Len() < a.Len() {
				return contents{}, errMalformed
			}
		}
		child, err := convert(member, f.Type)
		if err != nil {
			return contents{}, InField(f.Name, err)
		}
		parts.children = append(parts.children, child.Data())
	}
	return parts, nil
}
