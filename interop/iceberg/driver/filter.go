package main

import (
	"encoding/hex"
	"math"
	"math/big"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"

	"github.com/tarnlake/tarn/interop"
)

var comparisons = map[string]iceberg.Operation{
	"=": iceberg.OpEQ, "<>": iceberg.OpNEQ, "<": iceberg.OpLT, "<=": iceberg.OpLTEQ, ">": iceberg.OpGT, ">=": iceberg.OpGTEQ,
}

func predicate(t iceberg.Type, c interop.Condition) iceberg.BooleanExpression {
	column := iceberg.Reference(c.Column)
	var literals []iceberg.Literal
	for _, v := range c.Values {
		literals = append(literals, literal(t, v.(string)))
	}
	switch c.Op {
	case "IS NULL":
		return iceberg.IsNull(column)
	case "IS NOT NULL":
		return iceberg.NotNull(column)
	case "IN":
		return iceberg.SetPredicate(iceberg.OpIn, column, literals)
	}
	return iceberg.LiteralPredicate(comparisons[c.Op], column, literals[0])
}

// literal reads a scalar of an interop.Row. It comes from a test, so a malformed one panics.
func literal(t iceberg.Type, text string) iceberg.Literal {
	integer := func(base int) *big.Int {
		n, _ := new(big.Int).SetString(text, base)
		return n
	}
	switch t := t.(type) {
	case iceberg.BooleanType:
		return iceberg.BoolLiteral(text == "true")
	case iceberg.StringType:
		return iceberg.StringLiteral(text)
	case iceberg.BinaryType:
		bytes, err := hex.DecodeString(text)
		if err != nil {
			panic(err)
		}
		return iceberg.BinaryLiteral(bytes)
	case iceberg.Float32Type:
		return iceberg.Float32Literal(math.Float32frombits(uint32(integer(16).Uint64())))
	case iceberg.Float64Type:
		return iceberg.Float64Literal(math.Float64frombits(integer(16).Uint64()))
	case iceberg.DecimalType:
		return iceberg.DecimalLiteral{Val: decimal128.FromBigInt(integer(10)), Scale: t.Scale()}
	case iceberg.DateType:
		return iceberg.DateLiteral(integer(10).Int64())
	case iceberg.TimeType:
		return iceberg.TimeLiteral(integer(10).Int64() * 1000)
	case iceberg.TimestampType, iceberg.TimestampTzType:
		return iceberg.TimestampLiteral(new(big.Int).Div(integer(10), big.NewInt(1000)).Int64())
	case iceberg.TimestampNsType, iceberg.TimestampTzNsType:
		return iceberg.TimestampNsLiteral(integer(10).Int64())
	}
	return iceberg.Int64Literal(integer(10).Int64())
}
