// Package jsonscan walks JSON text without allocating, and leaves numbers as they were written.
// Beside standard JSON it reads the bare NaN, Infinity and -Infinity that Python writes.
package jsonscan

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"
)

// maxDepth is how deep arrays and objects may nest.
const maxDepth = 64

// Kind is the kind of a JSON value.
type Kind uint8

// The kinds. Invalid is anything else, and all that follows an error.
const (
	Invalid Kind = iota
	Null
	Bool
	Number
	String
	Array
	Object
)

var kindByFirstByte = func() (kinds [256]Kind) {
	for _, c := range "-0123456789NI" {
		kinds[c] = Number
	}
	kinds['n'], kinds['t'], kinds['f'] = Null, Bool, Bool
	kinds['"'], kinds['['], kinds['{'] = String, Array, Object
	return kinds
}()

// Scanner reads one JSON value. The first error sticks and ends every loop; End returns it.
type Scanner struct {
	data      []byte
	pos       int
	depth     int
	opened    bool // no comma is due before the next member
	err       error
	unescaped []byte
}

// Reset starts on new text.
func (s *Scanner) Reset(data []byte) { *s = Scanner{data: data, unescaped: s.unescaped} }

// Err returns the first fault of syntax so far.
func (s *Scanner) Err() error { return s.err }

// End checks that nothing follows the value, and returns the first fault of syntax.
func (s *Scanner) End() error {
	if s.next(); s.pos < len(s.data) {
		s.expected("the end of the text")
	}
	return s.err
}

func (s *Scanner) fail(err error) {
	if s.err == nil {
		s.err = err
	}
	s.pos = len(s.data)
}

func (s *Scanner) expected(what string) {
	if s.pos >= len(s.data) {
		s.fail(fmt.Errorf("invalid JSON: the text ends where %s should be", what))
		return
	}
	s.fail(fmt.Errorf("invalid JSON at byte %d: found %.12q where %s should be", s.pos+1, s.data[s.pos:], what))
}

// next skips white space and returns the byte after it, or 0.
func (s *Scanner) next() byte {
	for ; s.pos < len(s.data); s.pos++ {
		if c := s.data[s.pos]; c > ' ' || c != ' ' && c != '\t' && c != '\n' && c != '\r' {
			return c
		}
	}
	return 0
}

// Peek returns the kind of the next value.
func (s *Scanner) Peek() Kind { return kindByFirstByte[s.next()] }

// Open enters the array or object that Peek found.
func (s *Scanner) Open() {
	s.pos++
	s.opened = true
	if s.depth++; s.depth > maxDepth {
		s.fail(fmt.Errorf("JSON is nested more than %d deep", maxDepth))
	}
}

// More moves to the next member of the open Array or Object, or leaves it and returns false.
func (s *Scanner) More(container Kind) bool {
	closer, due := byte(']'), "a comma or ]"
	if container == Object {
		closer, due = '}', "a comma or }"
	}
	first := s.opened
	s.opened = false
	switch c := s.next(); {
	case c == closer:
		s.pos++
		s.depth--
		return false
	case first:
		return s.err == nil
	case c == ',':
		s.pos++
		return true
	}
	s.expected(due)
	return false
}

// Key reads a member's name and its colon. The result is valid until the next call.
func (s *Scanner) Key() []byte {
	if s.next() != '"' {
		s.expected("a name in double quotes")
		return nil
	}
	key := s.text()
	if s.next() != ':' {
		s.expected("a colon")
		return nil
	}
	s.pos++
	return key
}

// Value reads the next value, of the kind that Peek found: a string's content, or the text of
// anything else. The result is valid until the next call.
func (s *Scanner) Value(kind Kind) []byte {
	start := s.pos
	switch kind {
	case String:
		return s.text()
	case Number:
		s.number()
	case Array, Object:
		for s.Open(); s.More(kind); s.Value(s.Peek()) {
			if kind == Object {
				s.Key()
			}
		}
	default:
		s.word("null", "true", "false")
	}
	return s.data[start:s.pos]
}

func (s *Scanner) word(words ...string) {
	for _, word := range words {
		if end := s.pos + len(word); end <= len(s.data) && string(s.data[s.pos:end]) == word {
			s.pos = end
			return
		}
	}
	s.expected("a value")
}

func (s *Scanner) accept(a, b byte) bool {
	if s.pos < len(s.data) && (s.data[s.pos] == a || s.data[s.pos] == b) {
		s.pos++
		return true
	}
	return false
}

func (s *Scanner) number() {
	start := s.pos
	s.accept('-', '-')
	if s.accept('N', 'I') {
		s.pos = start
		s.word("NaN", "Infinity", "-Infinity")
		return
	}
	if !s.accept('0', '0') {
		s.digits()
	}
	if s.accept('.', '.') {
		s.digits()
	}
	if s.accept('e', 'E') {
		s.accept('+', '-')
		s.digits()
	}
}

func (s *Scanner) digits() {
	pos := s.pos
	for pos < len(s.data) && s.data[pos]-'0' <= 9 {
		pos++
	}
	if pos == s.pos {
		s.expected("a digit")
		return
	}
	s.pos = pos
}

func (s *Scanner) text() []byte {
	data, out := s.data, s.unescaped[:0]
	for pos := s.pos + 1; ; pos = s.pos {
		start := pos
		for pos < len(data) && data[pos] != '"' && data[pos] != '\\' && data[pos] >= ' ' {
			pos++
		}
		if s.pos = pos; pos == len(data) || data[pos] < ' ' {
			s.expected("a closing quote")
			return nil
		}
		if data[pos] == '\\' {
			out = s.escape(append(out, data[start:pos]...))
			continue
		}
		s.pos++
		if len(out) == 0 {
			return data[start:pos]
		}
		s.unescaped = append(out, data[start:pos]...)
		return s.unescaped
	}
}

func (s *Scanner) escape(out []byte) []byte {
	rest := s.data[s.pos:]
	if len(rest) >= 2 {
		if i := strings.IndexByte(`"\/bfnrt`, rest[1]); i >= 0 {
			s.pos += 2
			return append(out, "\"\\/\b\f\n\r\t"[i])
		}
	}
	r, size := codeUnit(rest), len(`\u0000`)
	if utf16.IsSurrogate(r) {
		// Half a pair is no character, and replacing it would change the text unnoticed.
		if r, size = utf16.DecodeRune(r, codeUnit(rest[size:])), 2*size; r == utf8.RuneError {
			r = -1
		}
	}
	if r < 0 {
		s.expected("the escape of a whole character")
		return out
	}
	s.pos += size
	return utf8.AppendRune(out, r)
}

// codeUnit reads \uXXXX, or returns -1.
func codeUnit(text []byte) rune {
	digits, ok := bytes.CutPrefix(text, []byte(`\u`))
	if !ok || len(digits) < 4 {
		return -1
	}
	unit, err := strconv.ParseUint(unsafe.String(&digits[0], 4), 16, 16)
	if err != nil {
		return -1
	}
	return rune(unit)
}
