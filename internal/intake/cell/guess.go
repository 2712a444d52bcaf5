package cell

import (
	"bytes"
	"cmp"

	"github.com/tarnlake/tarn/internal/text"
)

// traits is the set of things that a column's values were seen to be.
type traits uint32

const (
	anyText     traits = 1 << iota // nothing but STRING holds it
	leadingWord                    // likewise, but one word is all there was so far, and the next value may show it to be a slip
	boolean
	letterT
	letterF
	hexBytes

	integer
	hugeInteger // past BIGINT
	fraction
	bareExponent // 1e5, which is a number beside fractions and otherwise a code
	grouped      // 1 234 567, likewise
	nonFinite
	pastDouble

	date
	localTime
	zonedTime
	nanoseconds
	pastNanoseconds // too far from 1970 to be counted in them

	decimalComma   // 1,5
	eitherComma    // 1,500
	pointThousands // 1.234.567, or an IP address
	unsettledDate

	list
	object

	numeric  = integer | hugeInteger | fraction | bareExponent | grouped | nonFinite | pastDouble
	temporal = date | localTime | zonedTime | nanoseconds | pastNanoseconds
)

func (t traits) only(allowed traits) bool { return t&^allowed == 0 }

// maxMembers is how many distinct names make objects a MAP rather than a ROW.
const maxMembers = 1000

// Guess gathers what a column's values have in common. The zero Guess has seen none. Guesses over
// parts of the input merge into the guess over all of it.
type Guess struct {
	seen            traits
	whole, fraction int   // the most digits before and after the point
	count, size     int64 // values, and the bytes of their text
	doubt           *doubt
	firstWord       *doubt // the value that made it text, unless that was a code such as 007
	lead            string // the leadingWord
	firstGrouped    *doubt // the first whole number with separators in it

	// Beside a value without quotes, "" is the empty string. Where all have them, it may be NULL.
	emptyString, bare bool

	elem    *Guess
	members Columns
	values  *Guess // stands for all members once there are too many
}

// doubt is the first value that only the user can settle.
type doubt struct {
	at    Place
	value string
	cause error
}

// Place is where a row starts, and how its file is written.
type Place struct {
	File  string
	Line  int
	Style Style
	// Commas says that commas part the fields, so that a quoted 1,500 is probably in thousands.
	Commas bool
}

// Field takes in a field of CSV.
func (g *Guess) Field(s []byte, quoted bool, at *Place) {
	g.count++
	g.size += int64(len(s))
	if g.learnsNothing(s) {
		return
	}
	if s = trim(s); len(s) == 0 {
		g.emptyString = g.emptyString || quoted
		return
	}
	g.bare = g.bare || !quoted
	before := g.seen
	g.classify(s, at)
	switch {
	case before == leadingWord && string(s) == g.lead:
		g.seen = leadingWord
	case before == leadingWord:
		g.seen |= anyText
	case before == 0 && g.firstWord != nil:
		g.seen, g.lead = leadingWord, string(s)
	}
}

func (g *Guess) learnsNothing(s []byte) bool {
	return g.seen&anyText != 0 || g.seen == leadingWord && string(s) == g.lead
}

func (g *Guess) classify(s []byte, at *Place) {
	if g.seen&temporal == 0 && g.number(s, at) {
		return
	}
	switch word := string(s); {
	case word == "t":
		g.seen |= letterT
	case word == "f":
		g.seen |= letterF
	case bytes.EqualFold(s, []byte("true")) || bytes.EqualFold(s, []byte("false")):
		g.seen |= boolean
	default:
		if g.word(s, at); g.seen&anyText != 0 && g.firstWord == nil {
			g.firstWord = &doubt{at: *at, value: Quote(s)}
		}
	}
}

func (g *Guess) number(s []byte, at *Place) bool {
	if !at.Style.DecimalComma && g.plainNumber(s) {
		return true
	}
	var buffer [48]byte
	if plain, ok := plainNumber(buffer[:0], s, at.Style.DecimalComma); ok && g.plainNumber(plain) {
		if bytes.IndexByte(plain, '.') < 0 && countDigits(bytes.TrimLeft(s, "-\u2212")) < countDigits(bytes.TrimLeft(plain, "-")) {
			g.group(grouped, s, at)
		}
		return true
	}
	switch {
	case !at.Style.DecimalComma && hasThousands(s, '.'):
		g.seen |= pointThousands
	case at.Style.DecimalComma || !hasDecimalComma(s):
		return false
	case !hasThousands(s, ','):
		g.suspect(decimalComma, s, at, errDecimalComma)
	case at.Commas:
		g.group(eitherComma, s, at)
	default:
		g.suspect(decimalComma, s, at, errEitherComma)
	}
	return true
}

func (g *Guess) plainNumber(s []byte) bool {
	const safeDigits = 15 // a DOUBLE holds every integer this long
	if n := len(s); n <= safeDigits && countDigits(s) == n && (s[0] != '0' || n == 1) {
		g.seen |= integer
		g.whole = max(g.whole, n)
		return true
	}
	n, ok := text.ScanNumber(s)
	if !ok {
		return false
	}
	if s[0] == '+' || len(n.Whole) > 1 && n.Whole[0] == '0' {
		g.seen |= anyText // a telephone number or a code
		return true
	}
	whole, digits := n.Digits()
	g.whole, g.fraction = max(g.whole, whole), max(g.fraction, digits)
	switch unsigned := bytes.TrimPrefix(s, []byte("-")); {
	case len(unsigned) == len(n.Whole) && string(s) != "-0":
		v, err := text.ParseInt(s, 64)
		if g.seen |= integer; err != nil {
			g.seen |= hugeInteger | pastDouble
		} else if v > 1<<53 || v < -1<<53 {
			g.seen |= pastDouble
		}
		return true
	case len(unsigned) > len(n.Whole)+1 && unsigned[len(n.Whole)] != '.' && unsigned[len(n.Whole)+1] >= '0':
		g.seen |= bareExponent
	default:
		g.seen |= fraction
	}
	if g.seen&pastDouble == 0 && !text.SurvivesDouble(s, &n) {
		g.seen |= pastDouble
	}
	return true
}

// word takes in what CSV and JSON both write as text.
func (g *Guess) word(s []byte, at *Place) {
	switch string(s) {
	case "NaN", "nan", "Infinity", "-Infinity", "inf", "-inf", "Inf", "-Inf":
		g.seen |= nonFinite
		return
	}
	if digits, ok := bytes.CutPrefix(s, []byte(`\x`)); ok && len(digits)%2 == 0 && len(bytes.TrimLeft(digits, "0123456789abcdef")) == 0 {
		g.seen |= hexBytes
		return
	}
	switch m, err := at.Style.moment(s); {
	case !looksLikeDate(s, at.Style):
		g.seen |= anyText
	case err == errDayOrMonth || err == errShortYear:
		g.suspect(unsettledDate, s, at, err)
	case err != nil:
		g.seen |= anyText
	default:
		g.moment(m)
	}
}

// looksLikeDate rules out what can be read as a date but is more likely a version or a code:
// 2024.1.5, 1234-5-6, 10.11.12, and years with a sign.
func looksLikeDate(s []byte, style Style) bool {
	n := countDigits(s)
	if n == 0 || n+1 >= len(s) || s[n] != '.' && s[n] != '-' || s[n+1] > '9' {
		return len(s) > 0 && s[0] >= '0'
	}
	if n == 4 {
		return len(s) >= 10 && s[7] == s[4] && countDigits(s[8:]) == 2
	}
	parts, _, ok := style.Dates.split(s)
	return ok && (len(parts[2]) == 4 || style.Dates.shortYear)
}

func (g *Guess) moment(m text.Moment) {
	switch {
	case m.HasZone:
		g.seen |= zonedTime
	case m.HasTime:
		g.seen |= localTime
	default:
		g.seen |= date
	}
	if m.Nanos%1000 != 0 {
		g.seen |= nanoseconds
	}
	const safeDays = 100_000 // nanoseconds reach 106,751 days each way
	if m.Days > safeDays || m.Days < -safeDays {
		if _, err := m.Timestamp(9, true); err != nil {
			g.seen |= pastNanoseconds
		}
	}
}

func (g *Guess) suspect(trait traits, value []byte, at *Place, cause error) {
	if g.seen |= trait; g.doubt == nil {
		g.doubt = &doubt{at: *at, value: Quote(value), cause: cause}
	}
}

func (g *Guess) group(trait traits, value []byte, at *Place) {
	if g.seen |= trait; g.firstGrouped == nil {
		g.firstGrouped = &doubt{at: *at, value: Quote(value)}
	}
}

// Merge takes in all that a guess over later rows has seen.
func (g *Guess) Merge(later *Guess) {
	switch {
	case g.seen&anyText != 0 || later.seen == 0: // as within a part, nothing after the first text counts
	case g.seen == leadingWord && later.lead == g.lead:
		g.seen = later.seen
	case g.seen != 0 && later.seen&leadingWord != 0:
		g.seen, g.firstWord = g.seen|anyText, cmp.Or(g.firstWord, later.firstWord)
	case g.seen == leadingWord:
		g.seen |= later.seen | anyText
	default:
		g.seen, g.firstWord, g.lead = g.seen|later.seen, later.firstWord, later.lead
		g.firstGrouped = cmp.Or(g.firstGrouped, later.firstGrouped)
	}
	g.emptyString, g.bare = g.emptyString || later.emptyString, g.bare || later.bare
	g.whole, g.fraction = max(g.whole, later.whole), max(g.fraction, later.fraction)
	g.count, g.size = g.count+later.count, g.size+later.size
	if g.doubt == nil {
		g.doubt = later.doubt
	}
	if later.elem != nil {
		g.elem = orNew(g.elem)
		g.elem.Merge(later.elem)
	}
	if later.values != nil {
		g.becomeMap()
		g.values.Merge(later.values)
	}
	for i, name := range later.members.Names {
		g.member([]byte(name)).Merge(later.members.Guesses[i])
	}
}
