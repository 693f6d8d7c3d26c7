package csvread

import (
	"bytes"
	"strings"
)

// A syntax is the characters that give a file its structure. Only the separator
// cannot be zero.
type syntax struct{ separator, quote, escape byte }

func (x *syntax) skipSpaces(b []byte, i int) int {
	for i < len(b) && b[i] == ' ' && x.separator != ' ' {
		i++
	}
	return i
}

// closingQuote returns the position of the first lone quote from i on, or len(b).
func (x *syntax) closingQuote(b []byte, i int) (position int, f form) {
	f = quoted
	if x.escape != 0 {
		f |= escaped
	}
	for {
		n := bytes.IndexByte(b[i:], x.quote)
		if n < 0 {
			return len(b), f
		}
		from := i
		i += n
		switch {
		case x.escape != 0 && x.isEscaped(b[from:i]):
			i++
		case i+1 < len(b) && b[i+1] == x.quote:
			i += 2
		default:
			return i, f
		}
		f |= escaped
	}
}

// isEscaped reports whether what follows some text is escaped by its end.
func (x *syntax) isEscaped(before []byte) bool {
	return (len(before)-len(bytes.TrimRight(before, string(rune(x.escape)))))%2 == 1
}

// closesCell reports whether there is a quote at i, with nothing after it in its cell.
func (x *syntax) closesCell(b []byte, i int) bool {
	after := x.skipSpaces(b, i+1)
	return after == len(b) || after < len(b) && endsCell(b[after], x.separator)
}

// opensCell reports whether the quote at i begins a cell that is properly quoted.
func (x *syntax) opensCell(b []byte, i int) bool {
	before := b[:i]
	if x.separator != ' ' {
		before = bytes.TrimRight(before, " ")
	}
	if !endsCell(before[len(before)-1], x.separator) {
		return false
	}
	closing, _ := x.closingQuote(b, i+1)
	return x.closesCell(b, closing)
}

// What intendedEnd returns in place of a position.
const (
	neverClosed = -1 - iota
	needMore
)

// How far intendedEnd looks, which bounds the work that one bad row can cause.
const (
	strayReach  = 64 << 10
	strayQuotes = 64
)

// intendedEnd returns the quote that was meant to close the cell that opens at
// open, and has a lone quote at stray. Ending the row with its line instead
// would let the rest of a cell of several lines pass for a row of its own.
func (x *syntax) intendedEnd(b []byte, open, stray, maxRecordSize int, final bool) int {
	reach := min(open+strayReach, maxRecordSize)
	if !final && (stray == len(b) || len(b) < reach) {
		return needMore
	}
	b = b[:min(len(b), reach)]
	end, quotes := neverClosed, 1
	for i := stray; i < len(b) && quotes < strayQuotes && !x.opensCell(b, i); {
		quotes++
		closes := x.closesCell(b, i)
		if closes && quotes%2 == 0 { // the strays come in pairs
			return i
		}
		if closes && end == neverClosed {
			end = i
		}
		i, _ = x.closingQuote(b, i+1)
	}
	return end
}

// cellEnd returns the position of the first separator or line end from i on that
// is not escaped, or len(b).
func (x *syntax) cellEnd(b []byte, i int) (end int, f form) {
	for ; i < len(b) && !endsCell(b[i], x.separator); i++ {
		if b[i] != x.escape || x.escape == 0 || i+1 == len(b) {
			continue
		}
		f = escaped
		i++
		if bytes.HasPrefix(b[i:], []byte("\r\n")) {
			i++
		}
	}
	return i, f
}

// unescape keeps an escape that stands before ordinary text, as in C:\new, since
// writers disagree on what \n means.
func (x *syntax) unescape(cell string, inQuotes bool) string {
	var text strings.Builder
	text.Grow(len(cell))
	kept := 0
	for i := 0; i < len(cell)-1; i++ {
		c, next := cell[i], cell[i+1]
		if c != x.quote && c != x.escape || c == 0 {
			continue
		}
		isQuote := next == x.quote && x.quote != 0
		if inQuotes && isQuote || c == x.escape && (isQuote || next == x.escape || endsCell(next, x.separator)) {
			text.WriteString(cell[kept:i])
			i++
			kept = i
		}
	}
	text.WriteString(cell[kept:])
	return text.String()
}
