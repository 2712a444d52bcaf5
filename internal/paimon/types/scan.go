package types

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// scanner reads the words of a type. The first failure sticks and nothing matches after it, so the
// grammar needs no error checks of its own.
type scanner struct {
	sql string
	pos int // of the next token
	err error
}

func isWordRune(r rune) bool {
	return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

func (s *scanner) advance(n int) {
	s.pos = len(s.sql) - len(strings.TrimLeftFunc(s.sql[s.pos+n:], unicode.IsSpace))
}

// peek returns the next word or sign, or "" at the end and after a failure.
func (s *scanner) peek() string {
	if s.err != nil {
		return ""
	}
	rest := s.sql[s.pos:]
	n := len(rest) - len(strings.TrimLeftFunc(rest, isWordRune))
	if n == 0 {
		_, n = utf8.DecodeRuneInString(rest)
	}
	return rest[:n]
}

func (s *scanner) accept(token string) bool {
	next := s.peek()
	if !strings.EqualFold(next, token) {
		return false
	}
	s.advance(len(next))
	return true
}

func (s *scanner) expect(tokens ...string) {
	for _, token := range tokens {
		if !s.accept(token) {
			s.expected(strconv.Quote(token))
		}
	}
}

func (s *scanner) expected(what string) {
	found := "the end"
	if next := s.peek(); next != "" {
		found = fmt.Sprintf("%.40q", next)
	}
	s.fail(s.pos, fmt.Errorf("expected %s, found %s", what, found))
}

// fail records cause, if it is not nil, as having happened at a byte offset.
func (s *scanner) fail(offset int, cause error) {
	if s.err == nil && cause != nil {
		s.err = fmt.Errorf("at position %d: %w", utf8.RuneCountInString(s.sql[:offset])+1, cause)
	}
}

func (s *scanner) number() int {
	next := s.peek()
	n, err := strconv.ParseInt(next, 10, 32)
	if err != nil {
		s.expected("a number")
		return 0
	}
	s.advance(len(next))
	return int(n)
}

// quoted reads text between two marks, in which a doubled mark stands for one.
func (s *scanner) quoted(mark string) string {
	if s.peek() != mark {
		s.expected("text in quotes")
		return ""
	}
	body := s.sql[s.pos+1:]
	for end := 0; ; end += 2 {
		n := strings.Index(body[end:], mark)
		if n < 0 {
			s.fail(s.pos, fmt.Errorf("the quote %s is never closed", mark))
			return ""
		}
		end += n
		if !strings.HasPrefix(body[end+1:], mark) {
			s.advance(end + 2)
			return strings.ReplaceAll(body[:end], mark+mark, mark)
		}
	}
}

func (s *scanner) name() string {
	next := s.peek()
	if next == "`" || next == `"` {
		return s.quoted(next)
	}
	if !strings.ContainsFunc(next, isWordRune) {
		s.expected("a name")
		return ""
	}
	s.advance(len(next))
	return next
}
