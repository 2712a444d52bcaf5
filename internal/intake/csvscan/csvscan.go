// Package csvscan splits delimited text into records, without allocating.
//
// It reads RFC 4180, and what people write beside it: lines may end in LF, CRLF or CR, a quote
// inside an unquoted field is an ordinary character, and spaces may surround a quoted field.
package csvscan

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"slices"
)

// The faults of syntax.
var (
	errUnclosedQuote = errors.New("a quote is opened and never closed")
	errAfterQuote    = errors.New(`text follows a closing quote; inside quotes, write a quote as ""`)
	ErrTooManyFields = errors.New("too many fields")
)

// Field is one field, without its quotes. The spare capacity of its text may be read.
type Field struct {
	Text   []byte
	Quoted bool
}

// Scanner reads the records of a piece of text that starts where a record does.
type Scanner struct {
	data      []byte
	pos       int
	delimiter byte
	maxFields int
	line      int
	fields    []Field
	unescaped []byte

	// stops has a bit for each of the 64 bytes from base that lies ahead and may end a field.
	base  int
	stops uint64
}

// New returns a Scanner that refuses records of more than maxFields.
func New(data []byte, delimiter byte, maxFields int) *Scanner {
	return &Scanner{data: slices.Clip(data), delimiter: delimiter, maxFields: maxFields, base: -strideBytes}
}

// More reports whether a record remains. An empty line is a record of one empty field.
func (s *Scanner) More() bool { return s.pos < len(s.data) }

// Line returns how many lines lie before the next record, or before the field that failed.
func (s *Scanner) Line() int { return s.line }

// Offset returns how many bytes lie before the next record.
func (s *Scanner) Offset() int { return s.pos }

// Next returns the next record. The slice is reused by the following call, but not the fields' text.
// After an error the Scanner is of no further use.
func (s *Scanner) Next() ([]Field, error) {
	fields, pos := s.fields[:0], s.pos
	for {
		var end int
		if fields, pos, end = s.plainFields(fields, pos); len(fields) >= s.maxFields {
			return nil, ErrTooManyFields
		}
		switch {
		case end == len(s.data) || s.data[end] == '\n' || s.data[end] == '\r':
			fields = append(fields, Field{Text: s.data[pos:end]})
		case s.data[end] == '"' && s.skipSpaces(pos) == end:
			text, after, err := s.quoted(end + 1)
			if err != nil {
				return nil, err
			}
			fields, end = append(fields, Field{Text: text, Quoted: true}), after
		case s.data[end] == s.delimiter:
			fields = append(fields, Field{Text: s.data[pos:end]})
		default:
			continue // an ordinary character after all
		}
		if end == len(s.data) || s.data[end] != s.delimiter {
			s.pos, s.fields = end+BreakLen(s.data[end:]), fields
			s.passStops(s.pos)
			s.line++
			return fields, nil
		}
		pos = end + 1
		s.passStops(pos)
	}
}

// plainFields appends the fields that a delimiter ends, for as long as there is room. It returns where
// the next one starts, and the stop that it came to, which is len(s.data) if there was none.
func (s *Scanner) plainFields(fields []Field, pos int) (_ []Field, start, stop int) {
	data, base, stops, delimiter := s.data, s.base, s.stops, s.delimiter
	n, room := len(fields), fields[:cap(fields)]
	for {
		for stops == 0 {
			if base += strideBytes; base >= len(data) {
				s.base, s.stops = base, 0
				return room[:n], pos, len(data)
			}
			stops = findStops(data[base:], delimiter)
		}
		end := base + bits.TrailingZeros64(stops)
		if stops &= stops - 1; data[end] != delimiter || n >= len(room) {
			s.base, s.stops = base, stops
			return room[:n], pos, end
		}
		room[n] = Field{Text: data[pos:end]}
		n, pos = n+1, end+1
	}
}

// passStops forgets the stops before pos.
func (s *Scanner) passStops(pos int) {
	if passed := pos - s.base; passed >= strideBytes {
		s.base, s.stops = pos-strideBytes, 0
	} else if passed > 0 {
		s.stops &= math.MaxUint64 << passed
	}
}

const strideBytes = 64

// findStops marks the delimiters, quotes and line breaks at the start of data, and a few other bytes.
func findStops(data []byte, delimiter byte) uint64 {
	inside := uint64(math.MaxUint64)
	if len(data) < strideBytes {
		var padded [strideBytes]byte
		inside, data = 1<<copy(padded[:], data)-1, padded[:]
	}
	b, d, le := (*[strideBytes]byte)(data), lowBits*uint64(delimiter), binary.LittleEndian
	return inside & (stopsIn(le.Uint64(b[:]), d) | stopsIn(le.Uint64(b[8:]), d)<<8 |
		stopsIn(le.Uint64(b[16:]), d)<<16 | stopsIn(le.Uint64(b[24:]), d)<<24 |
		stopsIn(le.Uint64(b[32:]), d)<<32 | stopsIn(le.Uint64(b[40:]), d)<<40 |
		stopsIn(le.Uint64(b[48:]), d)<<48 | stopsIn(le.Uint64(b[56:]), d)<<56)
}

// stopsIn is findStops for eight bytes, and a word of delimiters, which are ASCII.
func stopsIn(word, delimiters uint64) uint64 {
	const gather = 0x0002040810204081 // moves the high bit of each byte to the top byte
	found := ((word ^ delimiters) - lowBits) | ((word ^ lowBits*'"') - lowBits) | (word - lowBits*('\r'+1))
	return found &^ word & highBits * gather >> 56
}

func (s *Scanner) skipSpaces(pos int) int {
	for pos < len(s.data) && s.data[pos] == ' ' && s.delimiter != ' ' {
		pos++
	}
	return pos
}

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// matches sets the high bit of the first byte of word that equals c. Later bits may be wrong.
func matches(word uint64, c byte) uint64 {
	x := word ^ lowBits*uint64(c)
	return (x - lowBits) &^ x & highBits
}

// fieldEnd returns the position of the next stop or line break, looking at eight bytes at a time.
func fieldEnd(data []byte, pos int, stop byte) int {
	for ; pos+8 <= len(data); pos += 8 {
		word := binary.LittleEndian.Uint64(data[pos:])
		if found := matches(word, stop) | matches(word, '\n') | matches(word, '\r'); found != 0 {
			return pos + bits.TrailingZeros64(found)/8
		}
	}
	for pos < len(data) && data[pos] != stop && data[pos] != '\n' && data[pos] != '\r' {
		pos++
	}
	return pos
}

// quoted reads a field from just after its opening quote.
func (s *Scanner) quoted(start int) (text []byte, end int, err error) {
	data, pos, lines, mark := s.data, start, 0, len(s.unescaped)
	for {
		if pos = fieldEnd(data, pos, '"'); pos == len(data) {
			return nil, 0, errUnclosedQuote
		}
		if data[pos] != '"' {
			pos += BreakLen(data[pos:])
			lines++
			continue
		}
		if pos+1 == len(data) || data[pos+1] != '"' {
			break
		}
		s.unescaped = append(s.unescaped, data[start:pos+1]...)
		pos += 2
		start = pos
	}
	text = data[start:pos]
	if len(s.unescaped) > mark {
		s.unescaped = append(s.unescaped, text...)
		text = s.unescaped[mark:]
	}
	end = s.skipSpaces(pos + 1)
	if end < len(data) && data[end] != s.delimiter && BreakLen(data[end:]) == 0 {
		return nil, 0, errAfterQuote
	}
	s.line += lines
	return text, end, nil
}

// BreakLen returns the length of the line break that data starts with, or 0.
func BreakLen(data []byte) int {
	switch {
	case len(data) == 0 || data[0] != '\n' && data[0] != '\r':
		return 0
	case data[0] == '\r' && len(data) > 1 && data[1] == '\n':
		return 2
	}
	return 1
}

// CutLine splits data around its first line break.
func CutLine(data []byte) (line, rest []byte) {
	end := fieldEnd(data, 0, '\n')
	return data[:end], data[end+BreakLen(data[end:]):]
}

// CountLines returns the number of line breaks in data.
func CountLines(data []byte) int {
	lines := bytes.Count(data, []byte("\n"))
	if returns := bytes.Count(data, []byte("\r")); returns > 0 {
		lines += returns - bytes.Count(data, []byte("\r\n"))
	}
	return lines
}

// WholeLines returns the length of the lines in data that are complete whatever text follows.
func WholeLines(data []byte) int {
	data = bytes.TrimSuffix(data, []byte("\r")) // perhaps half of a CRLF
	return afterLastBreak(data)
}

func afterLastBreak(data []byte) int {
	end := len(data)
	for end > 0 && data[end-1] != '\n' && data[end-1] != '\r' {
		end--
	}
	return end
}

// WholeRecords is WholeLines for records, whose quoted fields may hold line breaks. It hops from
// quote to quote, which lets one goroutine cut the text for several to scan.
func WholeRecords(data []byte, delimiter byte) int {
	end := WholeLines(data)
	for pos := 0; ; {
		open := nextQuote(data[:end], pos)
		if open == end {
			return end
		}
		pos = open + 1
		if !opensField(data[:open], delimiter) {
			continue
		}
		if pos = quotedEnd(data[:end], pos); pos < 0 {
			// The last line break is inside this field, so a slower pass looks for one that is not.
			return recordStart(data[:open], delimiter)
		}
	}
}

// recordStart returns where the last record of data begins. No field is open at the end of data.
func recordStart(data []byte, delimiter byte) (start int) {
	for pos := 0; pos < len(data); {
		open := nextQuote(data, pos)
		if n := afterLastBreak(data[pos:open]); n > 0 {
			start = pos + n
		}
		if pos = open + 1; open < len(data) && opensField(data[:open], delimiter) {
			pos = quotedEnd(data, pos)
		}
	}
	return start
}

func nextQuote(data []byte, pos int) int {
	if pos+8 <= len(data) {
		if found := matches(binary.LittleEndian.Uint64(data[pos:]), '"'); found != 0 {
			return pos + bits.TrailingZeros64(found)/8
		}
	}
	if i := bytes.IndexByte(data[pos:], '"'); i >= 0 {
		return pos + i
	}
	return len(data)
}

// opensField reports whether a quote that follows before would open a quoted field.
func opensField(before []byte, delimiter byte) bool {
	for i := len(before) - 1; i >= 0; i-- {
		if c := before[i]; c != ' ' || c == delimiter {
			return c == delimiter || c == '\n' || c == '\r'
		}
	}
	return true
}

// quotedEnd returns the position after the quote that closes a field, or -1.
func quotedEnd(data []byte, pos int) int {
	for {
		if pos = nextQuote(data, pos) + 1; pos > len(data) {
			return -1
		}
		if pos == len(data) || data[pos] != '"' {
			return pos
		}
		pos++
	}
}
