package fold

import (
	"bytes"
	"encoding"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// maxResultBytes keeps a batch of results within the reach of Arrow's offsets.
const maxResultBytes = 1 << 30

var errTooLarge = errs.New(errs.Unsupported, "results of more than 1 GiB are not supported")

func (a *aggregate) foldBytes(values arrow.Array, ends []int, steps []step) (arrow.Array, error) {
	offsets, data := column.Strings(values.Data())
	f := function[maybe[[]byte]]{value: func(row int) maybe[[]byte] {
		return maybe[[]byte]{slices.Clip(data[offsets[row]:offsets[row+1]]), values.IsValid(row)}
	}}
	switch a.Name {
	case "rbm32":
		f.add = skippingNulls(func(x, y []byte) ([]byte, error) { return unite(x, y, roaring.New(), roaring.New()) })
	case "rbm64":
		f.add = skippingNulls(func(x, y []byte) ([]byte, error) { return unite(x, y, roaring64.New(), roaring64.New()) })
	default:
		f.add = a.join
	}
	results := array.NewBinaryBuilder(memory.DefaultAllocator, values.DataType().(arrow.BinaryDataType))
	err := apply(a, f, ends, steps, func(result maybe[[]byte]) error {
		switch {
		case results.DataLen()+len(result.value) > maxResultBytes:
			return errTooLarge
		case result.valid:
			results.Append(result.value)
		default:
			results.AppendNull()
		}
		return nil
	})
	return array.MakeFromData(results.NewArray().Data()), err
}

func blank(text []byte) bool { return len(bytes.TrimLeftFunc(text, meta.IsJavaSpace)) == 0 }

func (a *aggregate) join(result, newer maybe[[]byte]) (maybe[[]byte], error) {
	switch delimiter := []byte(a.Delimiter); {
	case !newer.valid || blank(newer.value):
	case !result.valid || blank(result.value):
		result = newer
	case !a.Distinct:
		result.value = append(append(result.value, delimiter...), newer.value...)
	default:
		separator := delimiter
		if len(separator) == 0 {
			separator = []byte(" ") // as Java splits
		}
		have := map[string]bool{}
		for token := range bytes.SplitSeq(result.value, separator) {
			have[string(token)] = true
		}
		for token := range bytes.SplitSeq(newer.value, separator) {
			if !blank(token) && !have[string(token)] {
				have[string(token)], result.value = true, append(append(result.value, delimiter...), token...)
			}
		}
	}
	return result, nil
}

type bitmap[B any] interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
	Validate() error
	Or(B)
	RunOptimize()
}

func unite[B bitmap[B]](x, y []byte, into, other B) ([]byte, error) {
	for i, b := range []B{into, other} {
		err := b.UnmarshalBinary([][]byte{x, y}[i])
		if err == nil {
			err = b.Validate()
		}
		if err != nil {
			return nil, errs.New(errs.Invalid, "a value is no Roaring bitmap: %v", err)
		}
	}
	into.Or(other)
	into.RunOptimize()
	return into.MarshalBinary()
}
