package cast

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/text"
)

// rule casts one value that is not NULL. The result may be in *scratch, which it may replace.
type rule func(v types.Value, scratch *[]byte) (types.Value, error)

var (
	errSyntax = errors.New("it is not written as one")
	errRange  = errors.New("it is out of range")
	errUTF8   = errors.New("it is not UTF-8")
)

// ruleOf returns nil if Java has no cast.
func ruleOf(from, to types.Type) rule {
	switch {
	case !from.Scalar():
		return nil
	case to.IsText():
		return toText(from, to)
	case to.IsBytes() && (from.IsText() || from.IsBytes()):
		return toBytes(to)
	case to.Kind == types.Boolean:
		return toBoolean(from)
	case to.IsInteger():
		return toInteger(from, to)
	case to.IsFloat():
		return toFloat(from, to)
	case to.Kind == types.Decimal:
		return toDecimal(from, to)
	case to.Kind == types.Date:
		return toDate(from)
	case to.Kind == types.Time:
		return toTime(from)
	case to.IsTimestamp():
		return toTimestamp(from, to)
	}
	return nil
}

func (r rule) cast(from, to types.Type) Cast {
	return func(a arrow.Array, hidden mask) (arrow.Array, error) {
		var scratch []byte
		return build(to, a.Len(), hidden.or(a), func(row int) (types.Value, error) {
			v := types.ValueAt(a, row)
			result, err := r(v, &scratch)
			if err == nil && result.IsNull() && to.NotNull {
				err = errRange
			}
			if err != nil {
				err = errs.New(errs.Unsupported, "%s was written as %s and cannot be read as %s: %w", show(from, v), from, to, err)
			}
			return result, err
		})
	}
}

// show spells a value for a message.
func show(t types.Type, v types.Value) string {
	switch {
	case v.IsNull():
		return "NULL"
	case t.IsText():
		return fmt.Sprintf("%.80q", v.Bytes())
	}
	return fmt.Sprintf("%.80s", text.Append(nil, t, v))
}

// build makes an array of a scalar type from the values of the rows that are not absent.
func build(t types.Type, rows int, absent mask, value func(row int) (types.Value, error)) (arrow.Array, error) {
	builder := array.NewBuilder(memory.DefaultAllocator, t.Arrow())
	builder.Reserve(rows)
	add, size := adder(builder), 0
	sized := t.IsText() || t.IsBytes()
	for row := range rows {
		var v types.Value
		if !absent.has(row) {
			var err error
			if v, err = value(row); err != nil {
				return nil, err
			}
		}
		if v.IsNull() {
			builder.AppendNull()
			continue
		}
		if sized {
			if size += len(v.Bytes()); size > math.MaxInt32 {
				return nil, errs.New(errs.Unsupported, "one batch of values takes over 2 GiB as %s", t)
			}
		}
		add(v)
	}
	return builder.NewArray(), nil
}

// adder keeps the low bits of an integer that is too wide, as Java does.
func adder(builder array.Builder) func(types.Value) {
	switch b := builder.(type) {
	case *array.BooleanBuilder:
		return func(v types.Value) { b.UnsafeAppend(v.Int() != 0) }
	case *array.Int8Builder:
		return func(v types.Value) { b.UnsafeAppend(int8(v.Int())) }
	case *array.Int16Builder:
		return func(v types.Value) { b.UnsafeAppend(int16(v.Int())) }
	case *array.Int32Builder:
		return func(v types.Value) { b.UnsafeAppend(int32(v.Int())) }
	case *array.Int64Builder:
		return func(v types.Value) { b.UnsafeAppend(v.Int()) }
	case *array.Float32Builder:
		return func(v types.Value) { b.UnsafeAppend(float32(v.Float())) }
	case *array.Float64Builder:
		return func(v types.Value) { b.UnsafeAppend(v.Float()) }
	case *array.Decimal128Builder:
		return func(v types.Value) { b.UnsafeAppend(v.Decimal()) }
	case *array.Date32Builder:
		return func(v types.Value) { b.UnsafeAppend(arrow.Date32(v.Int())) }
	case *array.Time32Builder:
		return func(v types.Value) { b.UnsafeAppend(arrow.Time32(v.Int())) }
	case *array.TimestampBuilder:
		return func(v types.Value) { b.UnsafeAppend(arrow.Timestamp(v.Int())) }
	case *array.StringBuilder:
		return func(v types.Value) { b.BinaryBuilder.Append(v.Bytes()) }
	}
	b := builder.(*array.BinaryBuilder)
	return func(v types.Value) { b.Append(v.Bytes()) }
}

func unchanged(v types.Value, _ *[]byte) (types.Value, error) { return v, nil }

func toBoolean(from types.Type) rule {
	switch {
	case from.IsInteger():
		return unchanged
	case !from.IsText():
		return nil
	}
	return func(v types.Value, scratch *[]byte) (types.Value, error) {
		*scratch = append((*scratch)[:0], v.Bytes()...)
		for i, c := range *scratch {
			if 'A' <= c && c <= 'Z' {
				(*scratch)[i] += 'a' - 'A'
			}
		}
		switch string(*scratch) {
		case "t", "true", "y", "yes", "1":
			return types.IntValue(1), nil
		case "f", "false", "n", "no", "0":
			return types.IntValue(0), nil
		}
		return v, errSyntax
	}
}

func toBytes(to types.Type) rule {
	return func(v types.Value, scratch *[]byte) (types.Value, error) {
		b := v.Bytes()[:min(len(v.Bytes()), to.Length)]
		if to.Kind == types.Binary {
			*scratch = append(append((*scratch)[:0], b...), make([]byte, to.Length-len(b))...)
			b = *scratch
		}
		return types.BytesValue(b), nil
	}
}

func toText(from, to types.Type) rule {
	spell := spellerOf(from)
	switch {
	case from.IsBytes(): // whatever the length
		return func(v types.Value, _ *[]byte) (types.Value, error) {
			if !utf8.Valid(v.Bytes()) {
				return v, errUTF8
			}
			return v, nil
		}
	case (from.Kind == types.Date || from.Kind == types.Time || from.IsTimestamp()) && !to.Equal(types.String):
		return nil // Java lacks it even for STRING NOT NULL
	}
	return func(v types.Value, scratch *[]byte) (types.Value, error) {
		s, err := spell((*scratch)[:0], v)
		if len(s) > to.Length || to.Kind == types.Char {
			end, characters := 0, 0
			for ; end < len(s) && characters < to.Length; characters++ {
				_, size := utf8.DecodeRune(s[end:])
				end += size
			}
			for s = s[:end]; to.Kind == types.Char && characters < to.Length; characters++ {
				s = append(s, ' ')
			}
		}
		*scratch = s
		return types.BytesValue(s), err
	}
}

// trim is Java's: it removes control characters too.
func trim(s []byte) []byte { return bytes.TrimFunc(s, func(r rune) bool { return r <= ' ' }) }
