package csvread

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// Every byte of a word set to one, and to its highest bit.
const (
	ones  = 0x0101010101010101
	highs = 0x80 * ones
)

// split finds the cells of the record that b begins with, and its end, which
// is negative if that takes more text. It also returns the position of a quote
// that is not properly closed, or a negative number.
func (s *scanner) split(b []byte, final bool) (end, badQuote int) {
	spans, separator, badQuote := s.spans[:0], s.separator, -1
	s.quoted = false
	i := 0
	for ; len(spans) <= s.maxColumns; i++ {
		cell := span{start: int32(i)}
		if i = skipSpaces(b, i); i < len(b) && b[i] == '"' && badQuote < 0 {
			closing, escaped := closingQuote(b, i+1)
			after := skipSpaces(b, closing+1)
			switch {
			case after >= len(b) && !final:
				s.spans = spans
				return -1, i
			case closing < len(b) && (after == len(b) || endsCell(b[after], separator)):
				cell = span{int32(i + 1), int32(closing), escaped}
				s.quoted, i = true, after
			default:
				badQuote = i // quotes count as text in the rest of this line
				i = cellEnd(b, i, separator)
				cell.end = int32(i)
			}
		} else {
			i = cellEnd(b, i, separator)
			cell.end = int32(i)
		}
		spans = append(spans, cell)
		if i == len(b) || b[i] != separator {
			break
		}
	}
	s.spans = spans
	if !final && (i >= len(b) || i == len(b)-1 && b[i] == '\r') {
		return -1, badQuote // more text could move the end of the line
	}
	return i, badQuote
}

func endsCell(c, separator byte) bool { return c == separator || c == '\n' || c == '\r' }

// cellEnd returns the position of the first separator or line end from i on,
// or len(b). It tests eight bytes at a time: subtracting n sets the high bit of
// the first byte below n, and the separator is the byte that XOR makes zero.
func cellEnd(b []byte, i int, separator byte) int {
	for i+8 <= len(b) {
		word := binary.LittleEndian.Uint64(b[i:])
		others := word ^ ones*uint64(separator)
		found := ((others-ones)&^others | (word-ones*('\r'+1))&^word) & highs
		if found == 0 {
			i += 8
			continue
		}
		if i += bits.TrailingZeros64(found) / 8; endsCell(b[i], separator) {
			return i
		}
		i++ // a tab or another control character
	}
	for i < len(b) && !endsCell(b[i], separator) {
		i++
	}
	return i
}

func skipSpaces(b []byte, i int) int {
	for i < len(b) && b[i] == ' ' {
		i++
	}
	return i
}

// closingQuote returns the position of the first lone quote from i on, or len(b).
func closingQuote(b []byte, i int) (position int, escaped bool) {
	for {
		n := bytes.IndexByte(b[i:], '"')
		if n < 0 {
			return len(b), escaped
		}
		if i += n; i+1 == len(b) || b[i+1] != '"' {
			return i, escaped
		}
		i, escaped = i+2, true
	}
}
