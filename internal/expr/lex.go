package expr

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	tokenEnd tokenKind = iota
	tokenWord
	tokenQuotedName
	tokenString
	tokenNumber
	tokenSymbol
)

type token struct {
	kind tokenKind
	text string // without quotes
	at   position
}

// is reports whether t is the given symbol, or the given keyword in any case.
func (t token) is(text string) bool {
	return (t.kind == tokenWord || t.kind == tokenSymbol) && strings.EqualFold(t.text, text)
}

func (t token) String() string {
	if t.kind == tokenEnd {
		return "the end"
	}
	return strconv.Quote(t.text)
}

var (
	// The exponent is short so that exact arithmetic on a number stays cheap.
	numberPrefix = regexp.MustCompile(`^[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,4})?`)
	symbols      = []string{"<=", ">=", "<>", "!=", "==", "=", "<", ">", "(", ")", ",", "?"}
)

// lex splits SQL into tokens, the last of which is a tokenEnd.
func lex(sql string) ([]token, error) {
	var tokens []token
	at := position(1)
	for {
		rest := strings.TrimLeftFunc(sql, unicode.IsSpace)
		at += position(utf8.RuneCountInString(sql[:len(sql)-len(rest)]))
		if rest == "" {
			return append(tokens, token{at: at}), nil
		}
		t, size, err := lexToken(rest, at)
		if err != nil {
			return nil, err
		}
		tokens = append(tokens, t)
		at += position(utf8.RuneCountInString(rest[:size]))
		sql = rest[size:]
	}
}

func lexToken(s string, at position) (t token, size int, err error) {
	first, _ := utf8.DecodeRuneInString(s)
	switch {
	case first == '\'':
		return lexQuoted(s, tokenString, at)
	case first == '"' || first == '`':
		return lexQuoted(s, tokenQuotedName, at)
	case first == '_' || unicode.IsLetter(first):
		size = wordSize(s)
		return token{tokenWord, s[:size], at}, size, nil
	}
	for _, symbol := range symbols {
		if strings.HasPrefix(s, symbol) {
			return token{tokenSymbol, symbol, at}, len(symbol), nil
		}
	}
	number := numberPrefix.FindString(s)
	if number == "" {
		return token{}, 0, at.errorf("unexpected %q", first)
	}
	if tail := wordSize(s[len(number):]); tail > 0 {
		return token{}, 0, at.errorf("%q is not a number", s[:len(number)+tail])
	}
	return token{tokenNumber, number, at}, len(number), nil
}

func wordSize(s string) int {
	return len(s) - len(strings.TrimLeftFunc(s, func(r rune) bool {
		return r == '_' || unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark)
	}))
}

// lexQuoted reads up to the closing quote. A doubled quote stands for itself.
func lexQuoted(s string, kind tokenKind, at position) (token, int, error) {
	quote := s[:1]
	for end := 1; ; end++ {
		i := strings.Index(s[end:], quote)
		if i < 0 {
			return token{}, 0, at.errorf("the quote %s is never closed", quote)
		}
		end += i + 1
		if !strings.HasPrefix(s[end:], quote) {
			return token{kind, strings.ReplaceAll(s[1:end-1], quote+quote, quote), at}, end, nil
		}
	}
}
