package structs

import (
	"bytes"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarnlake/tarn/internal/conform"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// codec moves one Go type to and from one column type. Both functions may overwrite at.
type codec struct {
	// encode gathers the values at the addresses. A nil address gives NULL.
	encode func(at []unsafe.Pointer) (arrow.Array, error)
	// decode stores a canonical array at addresses that hold zero values, and skips nil ones.
	decode func(a arrow.Array, at []unsafe.Pointer) error
}

func newCodec(g reflect.Type, t types.Type) (codec, error) {
	switch {
	case g.Kind() == reflect.Pointer && g.Elem().Kind() != reflect.Pointer:
		return pointerCodec(g, t)
	case isSQLNull(g):
		return sqlNullCodec(g, t)
	}
	c, err := valueCodec(g, t)
	if err != nil {
		return codec{}, err
	}
	if c.encode == nil {
		return codec{}, fmt.Errorf("the Go type %s does not match %s", g, t)
	}
	return withNulls(c, g, t), nil
}

// valueCodec returns a codec whose decode never meets a NULL, or a zero one if the types do not go
// together.
func valueCodec(g reflect.Type, t types.Type) (codec, error) {
	switch {
	case t.Scalar():
		return scalarCodec(g, t), nil
	case isSequence(g) && (t.Kind == types.Array || t.Kind == types.Vector):
		return listCodec(g, t)
	case g.Kind() == reflect.Map && (t.Kind == types.Map || t.Kind == types.Multiset):
		return mapCodec(g, t)
	case isRow(g) && t.Kind == types.Row:
		return rowCodec(g, t)
	default:
		return codec{}, nil
	}
}

// withNulls makes nil slices and maps stand for NULL where the column has it, and refuses to read
// NULL into anything else.
func withNulls(c codec, g reflect.Type, t types.Type) codec {
	out := c
	if nullable(g) && !t.NotNull {
		out.encode = func(at []unsafe.Pointer) (arrow.Array, error) {
			return c.encode(keep(at, func(i int) bool { return *(*unsafe.Pointer)(at[i]) != nil }))
		}
	}
	out.decode = func(a arrow.Array, at []unsafe.Pointer) error {
		if a.NullN() == 0 {
			return c.decode(a, at)
		}
		if nullable(g) {
			return c.decode(a, keep(at, a.IsValid))
		}
		for i, p := range at {
			if p != nil && a.IsNull(i) {
				return conform.NewValueError(i, "NULL", fmt.Errorf("a Go %s cannot hold NULL; use a pointer or sql.Null", g))
			}
		}
		return c.decode(a, at)
	}
	return out
}

// keep sets to nil the addresses that fail the test.
func keep(at []unsafe.Pointer, test func(i int) bool) []unsafe.Pointer {
	for i, p := range at {
		if p != nil && !test(i) {
			at[i] = nil
		}
	}
	return at
}

func pointerCodec(g reflect.Type, t types.Type) (codec, error) {
	target, err := newCodec(g.Elem(), t)
	targets := newBlock(g.Elem())
	return codec{
		encode: func(at []unsafe.Pointer) (arrow.Array, error) {
			for i, p := range at {
				if p != nil {
					at[i] = *(*unsafe.Pointer)(p)
				}
			}
			return target.encode(at)
		},
		decode: func(a arrow.Array, at []unsafe.Pointer) error {
			_, fresh := targets.make(len(at))
			for i, p := range keep(at, a.IsValid) {
				if p == nil {
					fresh[i] = nil
				} else {
					*(*unsafe.Pointer)(p) = fresh[i]
				}
			}
			return target.decode(a, fresh)
		},
	}, err
}

func sqlNullCodec(g reflect.Type, t types.Type) (codec, error) {
	// Valid alone says what is NULL, so a valid nil slice is written as an empty one.
	value, err := newCodec(g.Field(0).Type, t.Required())
	offset := g.Field(1).Offset
	valid := func(p unsafe.Pointer) *bool { return (*bool)(unsafe.Add(p, offset)) }
	return codec{
		encode: func(at []unsafe.Pointer) (arrow.Array, error) {
			return value.encode(keep(at, func(i int) bool { return *valid(at[i]) }))
		},
		decode: func(a arrow.Array, at []unsafe.Pointer) error {
			for _, p := range keep(at, a.IsValid) {
				if p != nil {
					*valid(p) = true
				}
			}
			return value.decode(a, at)
		},
	}, err
}

// block makes many values of one type in one allocation.
type block struct{ slice reflect.Type }

func newBlock(element reflect.Type) block { return block{reflect.SliceOf(element)} }

// make returns a slice of n zero values, and their addresses.
func (b block) make(n int) (reflect.Value, []unsafe.Pointer) {
	values := reflect.MakeSlice(b.slice, n, n)
	return values, appendAddresses(make([]unsafe.Pointer, 0, n), values.UnsafePointer(), n, b.slice.Elem().Size())
}

func appendAddresses(at []unsafe.Pointer, first unsafe.Pointer, n int, size uintptr) []unsafe.Pointer {
	for i := range uintptr(n) {
		at = append(at, unsafe.Add(first, i*size))
	}
	return at
}

// newArray assembles an array that is NULL where at is nil.
func newArray(t arrow.DataType, at []unsafe.Pointer, children []arrow.ArrayData, buffers ...[]byte) arrow.Array {
	all := make([]*memory.Buffer, 1, 3)
	nulls := 0
	for i, p := range at {
		if p != nil {
			continue
		}
		if nulls++; nulls == 1 {
			all[0] = memory.NewBufferBytes(bytes.Repeat([]byte{0xff}, (len(at)+7)/8))
		}
		bitutil.ClearBit(all[0].Bytes(), i)
	}
	for _, b := range buffers {
		all = append(all, memory.NewBufferBytes(b))
	}
	return array.MakeFromData(array.NewData(t, len(at), all, children, nulls, 0))
}
