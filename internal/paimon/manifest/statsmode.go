package manifest

import (
	"bytes"
	"math"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/paimon/options"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// ApplyStatsMode returns as much of s as the mode allows to be stored. As in Java, there are no
// bounds for nested types, for timestamps stored as INT96, or where one would be NaN.
func ApplyStatsMode(t types.Type, s types.Stats, mode options.StatsMode) types.Stats {
	unbounded := types.UnknownStats
	if mode.Counts {
		unbounded.Nulls = s.Nulls
	}
	int96 := t.IsTimestamp() && t.Unit() == arrow.Nanosecond
	if !mode.Bounds || !t.Scalar() || int96 || s.Min.IsNull() || s.Max.IsNull() || hasNaN(t, s) {
		return unbounded
	}
	least, most := s.Min.Bytes(), s.Max.Bytes()
	var ok bool
	switch n := mode.Truncate; {
	case n > 0 && t.IsText():
		least = textPrefix(least, n)
		most, ok = textCeiling(most, n)
	case n > 0 && t.IsBytes():
		least = least[:min(n, len(least))]
		most, ok = bytesCeiling(most, n)
	default:
		return s
	}
	if !ok {
		return unbounded
	}
	return types.Stats{Min: types.BytesValue(least), Max: types.BytesValue(most), Nulls: s.Nulls}
}

// textPrefix returns the first n code points of text.
func textPrefix(text []byte, n int) []byte {
	end := 0
	for ; n > 0 && end < len(text); n-- {
		_, size := utf8.DecodeRune(text[end:])
		end += size
	}
	return text[:end]
}

// textCeiling returns at most n code points that sort no lower than text, if there are such.
func textCeiling(text []byte, n int) (ceiling []byte, ok bool) {
	prefix := textPrefix(text, n)
	if len(prefix) == len(text) {
		return text, true
	}
	if !utf8.Valid(prefix) {
		return nil, false
	}
	for len(prefix) > 0 {
		last, size := utf8.DecodeLastRune(prefix)
		prefix = prefix[:len(prefix)-size]
		switch last {
		case utf8.MaxRune:
			continue
		case 0xD7FF:
			last = 0xDFFF // surrogates have no UTF-8
		}
		return utf8.AppendRune(bytes.Clone(prefix), last+1), true
	}
	return nil, false
}

// bytesCeiling returns at most n bytes that sort no lower than b, if there are such.
func bytesCeiling(b []byte, n int) (ceiling []byte, ok bool) {
	if len(b) <= n {
		return b, true
	}
	for i := n - 1; i >= 0; i-- {
		if b[i] != math.MaxUint8 {
			return append(bytes.Clone(b[:i]), b[i]+1), true
		}
	}
	return nil, false
}
