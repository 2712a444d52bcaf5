package meta

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/paimon/options"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// CheckPartitionType says why Java's directory names for a type cannot be reproduced, if so.
func CheckPartitionType(t types.Type, o *options.Options) error {
	switch {
	case t.IsBytes() && o.LegacyPartitionNames:
		return errors.New("binary partitions need partition.legacy-name=false, or Java names their directories at random")
	case t.Kind == types.TimestampLTZ && !o.LegacyPartitionNames:
		return errors.New("partitions with a local time zone need partition.legacy-name=true, or their directories depend on Java's zone")
	}
	return nil
}

// partitionText spells a value as Java does in a directory name: by toString under legacy
// naming, and otherwise by a cast to STRING. NULL is the empty string.
func partitionText(t types.Type, v types.Value, o *options.Options) (string, error) {
	if v.IsNull() {
		return "", nil
	}
	if err := CheckPartitionType(t, o); err != nil {
		return "", err
	}
	switch legacy := o.LegacyPartitionNames; {
	case t.IsText() || t.IsBytes():
		if !utf8.Valid(v.Bytes()) {
			return "", fmt.Errorf("%q cannot name a directory, as it is not UTF-8", v.Bytes())
		}
		return string(v.Bytes()), nil
	case t.Kind == types.Boolean:
		return strconv.FormatBool(v.Int() != 0), nil
	case t.Kind == types.Float:
		return javaFloat(v.Float(), 32)
	case t.Kind == types.Double:
		return javaFloat(v.Float(), 64)
	case t.Kind == types.Decimal:
		unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(t.Scale)), nil)
		return new(big.Rat).SetFrac(v.Decimal().BigInt(), unit).FloatString(t.Scale), nil
	case t.IsTimestamp():
		moment := arrow.Timestamp(v.Int()).ToTime(t.Unit())
		if legacy {
			return isoTimestamp(moment), nil
		}
		return sqlMoment(moment, time.DateTime, fraction(moment, t.Precision))
	case t.Kind == types.Date && !legacy:
		return sqlMoment(time.Unix(v.Int()*24*60*60, 0).UTC(), time.DateOnly, "")
	case t.Kind == types.Time && !legacy:
		moment := time.UnixMilli(v.Int()).UTC()
		digits := fraction(moment, min(t.Precision, 1))
		return moment.Format(time.TimeOnly) + digits[:min(len(digits), t.Precision+min(t.Precision, 1))], nil
	default:
		return strconv.FormatInt(v.Int(), 10), nil
	}
}

// fraction returns the point and the fraction of a second, without trailing zeros beyond the
// first least digits.
func fraction(t time.Time, least int) string {
	digits := fmt.Sprintf(".%09d", t.Nanosecond())
	return strings.TrimSuffix(digits[:max(len(strings.TrimRight(digits, "0")), least+1)], ".")
}

func sqlMoment(t time.Time, layout, fraction string) (string, error) {
	if t.Year() < 0 || t.Year() > 9999 {
		return "", fmt.Errorf("the year %d needs partition.legacy-name=true", t.Year())
	}
	return t.Format(layout) + fraction, nil
}

// isoTimestamp is LocalDateTime.toString.
func isoTimestamp(t time.Time) string {
	layout := "2006-01-02T15:04"
	switch nanos := t.Nanosecond(); {
	case nanos%1e3 != 0:
		layout += ":05.000000000"
	case nanos%1e6 != 0:
		layout += ":05.000000"
	case nanos != 0:
		layout += ":05.000"
	case t.Second() != 0:
		layout += ":05"
	}
	if t.Year() > 9999 {
		return "+" + t.Format(layout)
	}
	return t.Format(layout)
}

// javaFloat is Float.toString or Double.toString, for the values on which Java's versions agree.
func javaFloat(f float64, bits int) (string, error) {
	switch {
	case math.IsNaN(f):
		return "NaN", nil
	case math.IsInf(f, 1):
		return "Infinity", nil
	case math.IsInf(f, -1):
		return "-Infinity", nil
	}
	shortest := strconv.FormatFloat(f, 'E', -1, bits)
	if !javaAgrees(math.Abs(f), bits, strings.TrimPrefix(shortest, "-")) {
		return "", fmt.Errorf("%s cannot name a directory, as versions of Java may spell it differently", shortest)
	}
	pointed := func(s string) string {
		if strings.Contains(s, ".") {
			return s
		}
		return s + ".0"
	}
	if abs := math.Abs(f); abs == 0 || abs >= 1e-3 && abs < 1e7 {
		return pointed(strconv.FormatFloat(f, 'f', -1, bits)), nil
	}
	digits, exponent, _ := strings.Cut(shortest, "E")
	n, err := strconv.Atoi(exponent)
	return pointed(digits) + "E" + strconv.Itoa(n), err
}

// javaAgrees reports whether every Java prints f as its shortest digits. Before version 19 it can
// print more: for subnormals, for powers of two, and where floats are further apart than integers.
func javaAgrees(f float64, bits int, shortest string) bool {
	smallest, sparse := 0x1p-1022, 0x1p53
	if bits == 32 {
		smallest, sparse = 0x1p-126, 0x1p24
	}
	if mantissa, _ := math.Frexp(f); f >= smallest && f < sparse && mantissa != 0.5 {
		return true
	}
	exact, _ := new(big.Rat).SetString(shortest)
	return exact.Cmp(new(big.Rat).SetFloat64(f)) == 0
}
