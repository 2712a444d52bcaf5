package fold

import (
	"math"
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// arithmetic reports whether each result is right. As in Java, integers never wrap.
type arithmetic[T any] struct {
	add, subtract, multiply, divide func(a, b T) (T, bool)
	zero                            T // from which subtraction gives the negative
}

func (a *aggregate) foldNumbers(values arrow.Array, ends []int, steps []step) (arrow.Array, error) {
	switch a.field.Type.Kind {
	case types.TinyInt:
		return compute(a, integers[int8](), values, ends, steps)
	case types.SmallInt:
		return compute(a, integers[int16](), values, ends, steps)
	case types.Int:
		return compute(a, integers[int32](), values, ends, steps)
	case types.BigInt:
		return compute(a, integers[int64](), values, ends, steps)
	case types.Float:
		return compute(a, floats[float32](), values, ends, steps)
	case types.Double:
		return compute(a, floats[float64](), values, ends, steps)
	default:
		return compute(a, decimals(a.field.Type), values, ends, steps)
	}
}

func compute[T any](a *aggregate, ops arithmetic[T], values arrow.Array, ends []int, steps []step) (arrow.Array, error) {
	checked := func(op func(x, y T) (T, bool)) func(x, y maybe[T]) (maybe[T], error) {
		return skippingNulls(func(x, y T) (T, error) {
			result, ok := op(x, y)
			if !ok {
				return result, errs.New(errs.Invalid, "the result does not fit %s", a.field.Type)
			}
			return result, nil
		})
	}
	numbers := column.Values[T](values.Data())
	f := function[maybe[T]]{value: func(row int) maybe[T] { return maybe[T]{numbers[row], values.IsValid(row)} }}
	sum := a.Name == "sum"
	undo := checked(ops.divide)
	if f.add = checked(ops.multiply); sum {
		f.add, undo = checked(ops.add), checked(ops.subtract)
	}
	f.retract = func(result, old maybe[T]) (maybe[T], error) {
		if !result.valid && sum && old.valid {
			result = maybe[T]{ops.zero, true}
		} else if !result.valid {
			return result, nil
		}
		return undo(result, old)
	}
	results, valid := make([]T, 0, len(ends)), make([]byte, (len(ends)+7)/8)
	err := apply(a, f, ends, steps, func(result maybe[T]) error {
		if result.valid {
			valid[len(results)/8] |= 1 << (len(results) % 8)
		}
		results = append(results, result.value)
		return nil
	})
	if err != nil {
		return nil, err
	}
	buffers := []*memory.Buffer{memory.NewBufferBytes(valid), column.FromValues(values.DataType(), results).Data().Buffers()[1]}
	return array.MakeFromData(array.NewData(values.DataType(), len(results), buffers, nil, array.UnknownNullCount, 0)), nil
}

func integers[T int8 | int16 | int32 | int64]() arithmetic[T] {
	lowest := func(a T) bool { return a < 0 && -a == a }
	return arithmetic[T]{
		add:      func(a, b T) (T, bool) { return a + b, a+b > a == (b > 0) },
		subtract: func(a, b T) (T, bool) { return a - b, a-b < a == (b > 0) },
		multiply: func(a, b T) (T, bool) { return a * b, b == 0 || a*b/b == a && (b != -1 || !lowest(a)) },
		divide: func(a, b T) (T, bool) {
			if b == 0 || b == -1 && lowest(a) {
				return 0, false
			}
			return a / b, true
		},
	}
}

func floats[T float32 | float64]() arithmetic[T] {
	return arithmetic[T]{
		add:      func(a, b T) (T, bool) { return a + b, true },
		subtract: func(a, b T) (T, bool) { return a - b, true },
		multiply: func(a, b T) (T, bool) { return a * b, true },
		divide:   func(a, b T) (T, bool) { return a / b, true },
		zero:     T(math.Copysign(0, -1)),
	}
}

// decimals round half away from zero. Java turns a result of too many digits into NULL and starts
// again from the next version, which Tarn will not call a sum.
func decimals(t types.Type) arithmetic[decimal128.Num] {
	unit := decimal128.GetScaleMultiplier(t.Scale).BigInt()
	limit := decimal128.GetScaleMultiplier(t.Precision)
	fits := func(n decimal128.Num) (decimal128.Num, bool) { return n, n.Less(limit) && limit.Negate().Less(n) }
	ratio := func(a, b, divisor *big.Int) (decimal128.Num, bool) {
		if divisor.Sign() == 0 {
			return decimal128.Num{}, false
		}
		product := new(big.Int).Mul(a, b)
		away := big.NewInt(int64(product.Sign() * divisor.Sign()))
		quotient, rest := product.QuoRem(product, divisor, new(big.Int))
		if rest.Lsh(rest, 1).CmpAbs(divisor) >= 0 {
			quotient.Add(quotient, away)
		}
		if quotient.BitLen() > 127 {
			return decimal128.Num{}, false
		}
		return fits(decimal128.FromBigInt(quotient))
	}
	// Two numbers of 38 digits can wrap 128 bits, but only to a number of more than 38.
	return arithmetic[decimal128.Num]{
		add:      func(a, b decimal128.Num) (decimal128.Num, bool) { return fits(a.Add(b)) },
		subtract: func(a, b decimal128.Num) (decimal128.Num, bool) { return fits(a.Sub(b)) },
		multiply: func(a, b decimal128.Num) (decimal128.Num, bool) { return ratio(a.BigInt(), b.BigInt(), unit) },
		divide:   func(a, b decimal128.Num) (decimal128.Num, bool) { return ratio(a.BigInt(), unit, b.BigInt()) },
	}
}
