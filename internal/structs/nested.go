package structs

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarnlake/tarn/internal/conform"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

var (
	errTooLarge    = errors.New("the values are too large to write together; write fewer rows at a time")
	errRepeatedKey = errors.New("a key comes twice, which a Go map cannot hold")
)

// sliceHeader is the layout of every slice.
type sliceHeader struct {
	data             unsafe.Pointer
	length, capacity int
}

// elementsOf returns a function that finds the elements of a slice or array of type g.
func elementsOf(g reflect.Type) func(unsafe.Pointer) (first unsafe.Pointer, n int) {
	if g.Kind() == reflect.Array {
		n := g.Len()
		return func(p unsafe.Pointer) (unsafe.Pointer, int) { return p, n }
	}
	return func(p unsafe.Pointer) (unsafe.Pointer, int) { return (*sliceHeader)(p).data, (*sliceHeader)(p).length }
}

// measure returns where each value starts when they are laid end to end.
func measure(at []unsafe.Pointer, length func(unsafe.Pointer) int) (offsets []int32, total int, err error) {
	offsets = make([]int32, len(at)+1)
	for i, p := range at {
		if p != nil {
			n := length(p)
			if n > math.MaxInt32-total {
				return nil, 0, errTooLarge
			}
			total += n
		}
		offsets[i+1] = int32(total)
	}
	return offsets, total, nil
}

// spans returns the range of elements that a non-empty array of lists covers, and where each list
// starts within that range.
func spans(list array.ListLike) (from, to int64, offsets []int32) {
	from, _ = list.ValueOffsets(0)
	offsets = make([]int32, list.Len()+1)
	for i := range list.Len() {
		_, to = list.ValueOffsets(i)
		offsets[i+1] = int32(to - from)
	}
	return from, to, offsets
}

// decodeElements decodes the elements of the lists that have an address, into a new slice.
func decodeElements(c codec, b block, elements arrow.Array, list array.ListLike, at []unsafe.Pointer) (reflect.Value, []int32, error) {
	from, to, offsets := spans(list)
	values, fresh := b.make(int(to - from))
	for i, p := range at {
		if p == nil {
			clear(fresh[offsets[i]:offsets[i+1]])
		}
	}
	if len(fresh) == 0 {
		return values, offsets, nil
	}
	return values, offsets, conform.InList(offsets, c.decode(array.NewSlice(elements, from, to), fresh))
}

func listCodec(g reflect.Type, t types.Type) (codec, error) {
	element, err := newCodec(g.Elem(), *t.Elem)
	elements, size, storage := elementsOf(g), g.Elem().Size(), newBlock(g.Elem())
	encode := func(at []unsafe.Pointer) (arrow.Array, error) {
		offsets, total, err := measure(at, func(p unsafe.Pointer) int { _, n := elements(p); return n })
		if err != nil {
			return nil, err
		}
		inner := make([]unsafe.Pointer, 0, total)
		for _, p := range at {
			if p != nil {
				first, n := elements(p)
				inner = appendAddresses(inner, first, n, size)
			}
		}
		child, err := element.encode(inner)
		if err != nil {
			return nil, conform.InList(offsets, err)
		}
		return newArray(arrow.ListOf(child.DataType()), at, []arrow.ArrayData{child.Data()}, arrow.GetBytes(offsets)), nil
	}
	decode := func(a arrow.Array, at []unsafe.Pointer) error {
		list := a.(array.ListLike)
		values, offsets, err := decodeElements(element, storage, list.ListValues(), list, at)
		for i := 0; i < len(at) && err == nil; i++ {
			if at[i] != nil {
				err = storeElements(g, at[i], values.UnsafePointer(), int(offsets[i]), int(offsets[i+1]), i)
			}
		}
		return err
	}
	return codec{encode, decode}, err
}

// storeElements makes the slice or array at p hold the values [from, to) of a block.
func storeElements(g reflect.Type, p, block unsafe.Pointer, from, to, row int) error {
	n := to - from
	if n > 0 { // an address just past the block would not be a valid pointer
		block = unsafe.Add(block, uintptr(from)*g.Elem().Size())
	}
	switch {
	case g.Kind() == reflect.Slice:
		*(*sliceHeader)(p) = sliceHeader{block, n, n}
	case g.Len() == n:
		reflect.NewAt(g, p).Elem().Set(reflect.NewAt(g, block).Elem())
	default:
		return conform.NewValueError(row, fmt.Sprint(n, " elements"), doesNotFit(g))
	}
	return nil
}

func mapCodec(g reflect.Type, t types.Type) (codec, error) {
	m := mapping{goType: g, keys: newBlock(g.Key()), values: newBlock(g.Elem())}
	var keyErr, valueErr error
	m.key, keyErr = newCodec(g.Key(), *t.Key)
	m.value, valueErr = newCodec(g.Elem(), *t.Elem)
	return codec{m.encode, m.decode}, cmp.Or(keyErr, valueErr)
}

// mapping moves maps by way of one slice of keys and one of values for the whole batch.
type mapping struct {
	goType       reflect.Type
	key, value   codec
	keys, values block
}

func (m *mapping) at(p unsafe.Pointer) reflect.Value { return reflect.NewAt(m.goType, p).Elem() }

func (m *mapping) encode(at []unsafe.Pointer) (arrow.Array, error) {
	offsets, total, err := measure(at, func(p unsafe.Pointer) int { return m.at(p).Len() })
	if err != nil {
		return nil, err
	}
	keys, keysAt := m.keys.make(total)
	values, valuesAt := m.values.make(total)
	var entries reflect.MapIter
	for i, p := range at {
		if p == nil {
			continue
		}
		entries.Reset(m.at(p))
		for j := int(offsets[i]); entries.Next(); j++ {
			keys.Index(j).SetIterKey(&entries)
			values.Index(j).SetIterValue(&entries)
		}
	}
	keyArray, keyErr := m.key.encode(keysAt)
	valueArray, valueErr := m.value.encode(valuesAt)
	if err := cmp.Or(keyErr, valueErr); err != nil {
		return nil, conform.InList(offsets, err)
	}
	// A list of pairs, since an Arrow map cannot even be built around a NULL key.
	pairs, err := array.NewStructArray([]arrow.Array{keyArray, valueArray}, []string{"key", "value"})
	if err != nil {
		return nil, err
	}
	return newArray(arrow.ListOf(pairs.DataType()), at, []arrow.ArrayData{pairs.Data()}, arrow.GetBytes(offsets)), nil
}

func (m *mapping) decode(a arrow.Array, at []unsafe.Pointer) error {
	list := a.(*array.Map)
	pairs := list.ListValues().(*array.Struct)
	keys, offsets, keyErr := decodeElements(m.key, m.keys, pairs.Field(0), list, at)
	values, _, valueErr := decodeElements(m.value, m.values, pairs.Field(1), list, at)
	if err := cmp.Or(keyErr, valueErr); err != nil {
		return err
	}
	for i, p := range at {
		if p == nil {
			continue
		}
		entries := reflect.MakeMapWithSize(m.goType, int(offsets[i+1]-offsets[i]))
		for j := int(offsets[i]); j < int(offsets[i+1]); j++ {
			entries.SetMapIndex(keys.Index(j), values.Index(j))
		}
		if n := int(offsets[i+1] - offsets[i]); entries.Len() < n {
			return conform.NewValueError(i, fmt.Sprint(n, " entries"), errRepeatedKey)
		}
		m.at(p).Set(entries)
	}
	return nil
}

func rowCodec(g reflect.Type, t types.Type) (codec, error) {
	members, err := membersOf(g)
	if err != nil {
		return codec{}, err
	}
	bindings, err := bind(members, t.Fields, conform.InField)
	return codec{
		encode: func(at []unsafe.Pointer) (arrow.Array, error) {
			fields, arrays, err := encodeMembers(bindings, at, conform.InField)
			if err != nil {
				return nil, err
			}
			children := make([]arrow.ArrayData, len(arrays))
			for i, a := range arrays {
				children[i] = a.Data()
			}
			return newArray(arrow.StructOf(fields...), at, children), nil
		},
		decode: func(a arrow.Array, at []unsafe.Pointer) error {
			return decodeMembers(bindings, at, func(i int) arrow.Array { return a.(*array.Struct).Field(bindings[i].position) }, conform.InField)
		},
	}, err
}
