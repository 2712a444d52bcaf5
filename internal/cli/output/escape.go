package output

import (
	"io"
	"unicode"
	"unicode/utf8"
)

// Safe returns s as one line that a terminal will show rather than obey.
func Safe(s string) string { return string(appendEscaped(nil, []byte(s), isControl)) }

// Terminal escapes the control characters written to w, except tabs and line feeds. Each write
// must hold whole characters.
func Terminal(w io.Writer) io.Writer { return terminal{w} }

type terminal struct{ w io.Writer }

func (t terminal) Write(p []byte) (int, error) {
	safe := appendEscaped(nil, p, func(r rune) bool { return r != '\n' && r != '\t' && isControl(r) })
	if _, err := t.w.Write(safe); err != nil {
		return 0, err
	}
	return len(p), nil
}

// isControl reports whether r can move the cursor, command the terminal or reorder a line.
func isControl(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

const hexDigits = "0123456789abcdef"

// appendEscaped escapes the chosen characters, and bytes that are not UTF-8.
func appendEscaped(dst, s []byte, escape func(rune) bool) []byte {
	for len(s) > 0 {
		r, size := utf8.DecodeRune(s)
		switch {
		case r == utf8.RuneError && size == 1:
			dst = append(dst, '\\', 'x', hexDigits[s[0]>>4], hexDigits[s[0]&15])
		case escape(r):
			dst = appendEscape(dst, r)
		default:
			dst = append(dst, s[:size]...)
		}
		s = s[size:]
	}
	return dst
}

// appendEscape spells a character of the basic plane as JSON does.
func appendEscape(dst []byte, r rune) []byte {
	switch r {
	case '"', '\\':
		return append(dst, '\\', byte(r))
	case '\n':
		return append(dst, `\n`...)
	case '\r':
		return append(dst, `\r`...)
	case '\t':
		return append(dst, `\t`...)
	default:
		return append(dst, '\\', 'u', hexDigits[r>>12&15], hexDigits[r>>8&15], hexDigits[r>>4&15], hexDigits[r&15])
	}
}
