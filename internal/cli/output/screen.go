package output

import (
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/rivo/uniseg"
)

// Screen is what text for people is laid out for. The zero Screen is a file or a pipe: nothing is
// cut, wrapped or coloured.
type Screen struct {
	Width int // in columns; 0 if there is no limit
	Color bool
}

// Style is a way to set text off.
type Style string

// The styles, as ANSI spells them.
const (
	Bold   Style = "1"
	Faint  Style = "2"
	Red    Style = "1;31"
	Yellow Style = "33"
	Cyan   Style = "36"
)

// Paint returns text, which must be safe, in a style if the screen has colour.
func (s Screen) Paint(style Style, text string) string {
	if !s.Color || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

// Wrap breaks a line at spaces, for it to start at the column indent and go on below that. A word
// that is too long stays whole, since it may be a path to copy.
func (s Screen) Wrap(line string, indent int) string {
	var b strings.Builder
	column := indent
	for i, word := range strings.Split(line, " ") {
		width := uniseg.StringWidth(word)
		if i > 0 && s.Width > 0 && column+1+width > s.Width {
			b.WriteString("\n" + strings.Repeat(" ", indent))
			column = indent
		} else if i > 0 {
			b.WriteByte(' ')
			column++
		}
		b.WriteString(word)
		column += width
	}
	return b.String()
}

// Cut shortens a safe line to the screen's width.
func (s Screen) Cut(line string) string {
	if s.Width <= 0 {
		return line
	}
	return label{text: line, width: uniseg.StringWidth(line)}.within(s.Width).text
}

// label is safe text, with the number of terminal columns that it covers.
type label struct {
	text  string
	width int
	null  bool
}

const (
	maxCellWidth = 120              // one long value must not pad every other row
	maxCellBytes = 8 * maxCellWidth // characters can have no width
)

// newLabel makes s safe, and cuts it between characters if it is too long.
func newLabel(s []byte) label {
	return cut(string(appendEscaped(nil, s[:min(len(s), 2*maxCellBytes)], isControl)), maxCellWidth)
}

func (l label) within(width int) label {
	if l.width <= width {
		return l
	}
	return cut(l.text, width-1)
}

// cut puts an ellipsis in place of what s has past a width.
func cut(s string, most int) label {
	width, state := 0, -1
	for rest := s; len(rest) > 0; {
		end := len(s) - len(rest)
		var w int
		_, rest, w, state = uniseg.FirstGraphemeClusterInString(rest, state)
		if width+w > most || len(s)-len(rest) > maxCellBytes {
			return label{text: s[:end] + "…", width: width + 1}
		}
		width += w
	}
	return label{text: s, width: width}
}

// Count returns a phrase such as "1 row" or "45,040 rows".
func Count(n int64, noun string) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(min(n, 2)), noun, "")
}

// Size returns a phrase such as "1.5 MiB".
func Size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }
