package csvread

import (
	"bytes"
	"strings"
)

// A syntax is the characters that give a file its structure. Only the separator
// cannot be zero.
type syntax struct{ separator, quote, escape byte }

func (x syntax) skipSpaces(b []byte, i int) int {
	for i < len(b) && b[i] == ' ' && x.separator != ' ' {
		i++
	}
	return i
}

// closingQuote returns the position of the first lone quote from i on, or len(b).
func (x syntax) closingQuote(b []byte, i int) (position int, escaped bool) {
	for {
		n := bytes.IndexByte(b[i:], x.quote)
		if n < 0 {
			return len(b), escaped
		}
		from := i
		i += n
		switch {
		case x.escape != 0 && x.isEscaped(b[from:i]):
			i++
		case i+1 < len(b) && b[i+1] == x.quote:
			i += 2
		default:
			return i, escaped || x.escape != 0
		}
		escaped = true
	}
}

// isEscaped reports whether what follows some text is escaped by its end.
func (x syntax) isEscaped(before []byte) bool {
	return (len(before)-len(bytes.TrimRight(before, string(rune(x.escape)))))%2 == 1
}

// closesCell reports whether there is a quote at i, with nothing after it in its cell.
func (x syntax) closesCell(b []byte, i int) bool {
	after := x.skipSpaces(b, i+1)
	return after == len(b) || after < len(b) && endsCell(b[after], x.separator)
}

// opensCell reports whether the quote at i begins a cell that is properly quoted.
func (x syntax) opensCell(b []byte, i int) bool {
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
func (x syntax) intendedEnd(b []byte, open, stray, maxRecordSize int, final bool) int {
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

// escapedCellEnd is cellEnd for a file with an escape.
func (x syntax) escapedCellEnd(b []byte, i int) (end int, escaped bool) {
	for ; i < len(b) && !endsCell(b[i], x.separator); i++ {
		if b[i] != x.escape || i+1 == len(b) {
			continue
		}
		escaped = true
		i++
		if bytes.HasPrefix(b[i:], []byte("\r\n")) {
			i++
		}
	}
	return i, escaped
}

// unescape keeps an escape that stands before ordinary text, as in C:\new, since
// writers disagree on what \n means.
func (x syntax) unescape(cell string, quoted bool) string {
	if x.escape == 0 {
		pair := string([]byte{x.quote, x.quote})
		return strings.ReplaceAll(cell, pair, pair[:1])
	}
	text := make([]byte, 0, len(cell))
	for i := 0; i < len(cell); i++ {
		if i+1 < len(cell) {
			c, next := cell[i], cell[i+1]
			isQuote := next == x.quote && x.quote != 0
			if c == x.escape && (isQuote || next == x.escape || endsCell(next, x.separator)) || quoted && isQuote && c == next {
				i++
			}
		}
		text = append(text, cell[i])
	}
	return string(text)
}
