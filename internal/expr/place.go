package expr

import (
	"errors"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/text"
)

// place is where a literal lies among the values of a type: at value, or just to one side of it
// with no other value of the type in between.
type place struct {
	value types.Value
	side  int // -1 below value, 0 at it, +1 above
}

var errMismatch = errors.New("the types differ")

// locate places a literal that is not NULL among the values of a scalar type.
func (l *literal) locate(t types.Type) (place, error) {
	switch t.Kind {
	case types.Boolean:
		if l.class == classBoolean || l.class == classString {
			return parsed(t, l.text)
		}
	case types.TinyInt, types.SmallInt, types.Int, types.BigInt, types.Decimal:
		if l.class == classNumber || l.class == classString || l.class == classDuration {
			return l.locateExact(t)
		}
	case types.Float, types.Double:
		if l.class == classNumber || l.class == classString {
			return l.locateFloat(t)
		}
	case types.Char, types.VarChar, types.Binary, types.VarBinary:
		if l.class == classString && t.IsBytes() {
			return parsed(types.Bytes, l.text)
		}
		if l.class == classString || l.class == classBytes {
			return place{value: types.BytesValue([]byte(l.text))}, nil
		}
		if l.class == classNumber && t.IsText() {
			return place{}, errors.New("text goes in single quotes")
		}
	default:
		return l.locateTemporal(t)
	}
	return place{}, errMismatch
}

func parsed(t types.Type, s string) (place, error) {
	v, err := text.Parse(t, []byte(s))
	return place{value: v}, err
}

// exactNumber reads a finite decimal number.
func exactNumber(s string) (*big.Rat, bool) {
	if s == "" || numberPrefix.FindString(s) != s {
		return nil, false
	}
	return new(big.Rat).SetString(s)
}

var integerBits = map[types.Kind]int{
	types.TinyInt: 8, types.SmallInt: 16, types.Int: 32, types.BigInt: 64,
	types.Date: 32, types.Time: 32, types.Timestamp: 64, types.TimestampLTZ: 64,
}

func (l *literal) locateExact(t types.Type) (place, error) {
	if t.Kind != types.Decimal {
		if n, err := strconv.ParseInt(l.text, 10, integerBits[t.Kind]); err == nil {
			return place{value: types.IntValue(n)}, nil
		}
	}
	if n, ok := exactNumber(l.text); ok {
		return locateUnits(n.Mul(n, new(big.Rat).SetInt(powerOfTen(t.Scale))), t), nil
	}
	if l.float == nil {
		return parsed(t, l.text)
	}
	// NaN or an infinity: beyond every exact type.
	beyond := powerOfTen(39)
	if *l.float < 0 {
		beyond.Neg(beyond)
	}
	return locateUnits(new(big.Rat).SetInt(beyond), t), nil
}

func powerOfTen(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

// locateUnits places a number that counts the steps of an exact type.
func locateUnits(n *big.Rat, t types.Type) place {
	var low, high big.Int
	if t.Kind == types.Decimal {
		high.Sub(powerOfTen(t.Precision), big.NewInt(1))
		low.Neg(&high)
	} else {
		high.SetInt64(math.MaxInt64 >> (64 - integerBits[t.Kind]))
		low.Not(&high)
	}
	floor, side := new(big.Int).Div(n.Num(), n.Denom()), 0
	switch {
	case floor.Cmp(&low) < 0:
		floor, side = &low, -1
	case floor.Cmp(&high) > 0:
		floor, side = &high, +1
	case !n.IsInt():
		side = +1
	}
	if t.Kind == types.Decimal {
		return place{types.DecimalValue(decimal128.FromBigInt(floor)), side}
	}
	return place{types.IntValue(floor.Int64()), side}
}

// locateFloat rounds to the column's type, as storing the literal would, except that a finite
// number never becomes infinite, nor a tiny one zero.
func (l *literal) locateFloat(t types.Type) (place, error) {
	bits, largest := 64, math.MaxFloat64
	if t.Kind == types.Float {
		bits, largest = 32, math.MaxFloat32
	}
	n, finite := exactNumber(l.text)
	if l.float != nil && (bits == 64 || !finite) {
		return place{value: types.FloatValue(*l.float)}, nil
	}
	if !finite {
		return parsed(t, l.text)
	}
	f, err := strconv.ParseFloat(l.text, bits)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return place{types.FloatValue(math.Copysign(largest, f)), n.Sign()}, nil
	case f == 0:
		return place{types.FloatValue(0), n.Sign()}, nil
	}
	return place{value: types.FloatValue(f)}, err
}

func (l *literal) locateTemporal(t types.Type) (place, error) {
	seconds, err := l.seconds(t)
	if err != nil {
		return place{}, err
	}
	step := t.Unit().Multiplier()
	switch t.Kind {
	case types.Date:
		step = 24 * time.Hour
	case types.Time:
		step = time.Millisecond
	}
	return locateUnits(seconds.Mul(seconds, big.NewRat(int64(time.Second), int64(step))), t), nil
}

var secondsFraction = regexp.MustCompile(`:\d\d:\d\d(\.\d+)`)

// seconds returns the literal in seconds from the epoch, or from midnight for a TIME.
func (l *literal) seconds(t types.Type) (*big.Rat, error) {
	ofDay := t.Kind == types.Time
	switch {
	case l.class == classGoTime && !ofDay:
		whole := l.time.Unix()
		if t.Kind == types.Date {
			_, offset := l.time.Zone()
			whole += int64(offset)
		}
		n := big.NewRat(int64(l.time.Nanosecond()), int64(time.Second))
		return n.Add(n, big.NewRat(whole, 1)), nil
	case l.class == classDuration && ofDay:
		n, _ := exactNumber(l.text + "e-9")
		return n, nil
	case l.class == classString, l.class == classTimeOfDay && ofDay, l.class == classTimestamp && !ofDay:
		return parseSeconds(l.text, t.Kind)
	}
	return nil, errMismatch
}

// parseSeconds reads the fraction apart, since it may be finer than any type.
func parseSeconds(s string, k types.Kind) (*big.Rat, error) {
	n := new(big.Rat)
	if m := secondsFraction.FindStringSubmatchIndex(s); m != nil {
		n.SetString(s[m[2]:m[3]])
		s = s[:m[2]] + s[m[3]:]
	}
	if k == types.Date {
		k = types.Timestamp
	}
	millis, err := text.Parse(types.Type{Kind: k, Precision: 3}, []byte(s))
	if err != nil {
		return nil, err
	}
	return n.Add(n, big.NewRat(millis.Int(), 1000)), nil
}
