package meta

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
)

// encode writes v with the layout and escapes of Jackson's default pretty printer.
func encode(v any) ([]byte, error) {
	compact, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	out, depth := make([]byte, 0, 2*len(compact)), 0
	var open []byte // the brackets around this place
	separate := func() {
		if open[len(open)-1] == '[' { // only objects break lines and indent
			out = append(out, ' ')
			return
		}
		out = append(out, '\n')
		for range depth {
			out = append(out, "  "...)
		}
	}
	for i := 0; i < len(compact); i++ {
		switch c := compact[i]; c {
		case '{', '[':
			if next := compact[i+1]; next == '}' || next == ']' {
				out = append(out, c, ' ', next)
				i++
				continue
			}
			if out, open = append(out, c), append(open, c); c == '{' {
				depth++
			}
			separate()
		case '}', ']':
			if c == '}' {
				depth--
			}
			separate()
			out, open = append(out, c), open[:len(open)-1]
		case ',':
			out = append(out, c)
			separate()
		case ':':
			out = append(out, " : "...)
		case '"':
			literal := firstString(compact[i:])
			if out, err = appendRequoted(out, literal); err != nil {
				return nil, err
			}
			i += len(literal) - 1
		default:
			out = append(out, c)
		}
	}
	return out, nil
}

// firstString returns the string, with its quotes, that starts some valid JSON.
func firstString(data []byte) []byte {
	end := 1
	for ; data[end] != '"'; end++ {
		if data[end] == '\\' {
			end++
		}
	}
	return data[:end+1]
}

// appendRequoted appends a JSON string with Jackson's escapes in place of Go's.
func appendRequoted(out, literal []byte) ([]byte, error) {
	if bytes.IndexByte(literal, '\\') < 0 {
		return append(out, literal...), nil
	}
	var s string
	err := json.Unmarshal(literal, &s)
	return appendQuoted(out, s), err
}

func appendQuoted(out []byte, s string) []byte {
	out = append(out, '"')
	for _, c := range []byte(s) {
		if i := strings.IndexByte("\"\\\b\t\n\f\r", c); i >= 0 {
			out = append(out, '\\', `"\btnfr`[i])
		} else if c < ' ' {
			out = fmt.Appendf(out, `\u%04X`, c)
		} else {
			out = append(out, c)
		}
	}
	return append(out, '"')
}
