package expr

import (
	"bytes"
	"errors"
	"regexp"
	"unicode/utf8"

	"github.com/tarnlake/tarn/internal/paimon/types"
)

// likeTest is LIKE, or NOT LIKE, with at least one wildcard.
type likeTest struct {
	id      int
	negated bool
	parts   [][]byte       // the text around the wildcards
	general *regexp.Regexp // set if a wildcard is _
}

func newLikeTest(f types.Field, pattern string, escape rune, negated bool) (test, error) {
	if !utf8.ValidString(pattern) {
		return nil, errors.New("not valid UTF-8")
	}
	t := &likeTest{id: f.ID, negated: negated, parts: [][]byte{{}}}
	source, escaped, single := []byte(`(?s)^`), false, false
	for _, r := range pattern {
		switch {
		case !escaped && r == escape && escape != 0:
			escaped = true
		case !escaped && r == '%':
			t.parts, source = append(t.parts, nil), append(source, ".*"...)
		case !escaped && r == '_':
			t.parts, source, single = append(t.parts, nil), append(source, '.'), true
		default:
			last := &t.parts[len(t.parts)-1]
			*last, source, escaped = utf8.AppendRune(*last, r), append(source, regexp.QuoteMeta(string(r))...), false
		}
	}
	var err error
	switch {
	case escaped:
		return nil, errors.New("it ends with the escape character")
	case len(t.parts) == 1:
		return newSetTest(f, []types.Value{types.BytesValue(t.parts[0])}, negated), nil
	case single:
		t.general, err = regexp.Compile(string(source) + "$")
	}
	return t, err
}

func (t *likeTest) matches(s []byte) bool {
	rest, ok := bytes.CutPrefix(s, t.parts[0])
	if ok {
		rest, ok = bytes.CutSuffix(rest, t.parts[len(t.parts)-1])
	}
	for i := 1; ok && i < len(t.parts)-1; i++ {
		_, rest, ok = bytes.Cut(rest, t.parts[i])
	}
	return ok && (t.general == nil || t.general.Match(s))
}

func (t *likeTest) fieldIDs(ids []int) []int { return append(ids, t.id) }

func (t *likeTest) evaluate(rows int, column columnSource) bitmap {
	a := column(t.id)
	v, b := vectorOf(a), newBitmap(rows)
	for i := range rows {
		b.put(i, t.matches(v.bytesAt(i)) != t.negated)
	}
	b.clearNulls(a)
	return b
}

func (t *likeTest) mightMatch(rows int64, stats statsSource) bool {
	s, prefix := stats(t.id), t.parts[0]
	if !mayHoldValue(rows, s) {
		return false
	}
	low, high := s.Min.Bytes(), s.Max.Bytes()
	if t.negated {
		// All that lies between two strings with a prefix has that prefix too.
		onlyPrefix := t.general == nil && len(t.parts) == 2 && len(t.parts[1]) == 0
		return !onlyPrefix || !bytes.HasPrefix(low, prefix) || !bytes.HasPrefix(high, prefix)
	}
	return (bytes.Compare(low, prefix) <= 0 || bytes.HasPrefix(low, prefix)) &&
		(s.Max.IsNull() || bytes.Compare(high, prefix) >= 0)
}
