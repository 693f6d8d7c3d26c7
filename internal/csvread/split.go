package csvread

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/baton/baton/internal/csvwrite"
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
	spans, x, badQuote := s.spans[:0], s.syntax, -1
	quotes := x.quote != 0
	s.multiline = x.escape != 0
	i := 0
	if bytes.HasPrefix(b, []byte(csvwrite.BOM)) { // where two files were joined
		i = len(csvwrite.BOM)
	}
	for ; len(spans) <= s.maxColumns; i++ {
		cell := span{start: int32(i)}
		i = x.skipSpaces(b, i)
		if i < len(b) && b[i] == x.quote && quotes {
			closing, escaped := x.closingQuote(b, i+1)
			if !x.closesCell(b, closing) {
				if badQuote < 0 {
					badQuote = i
				}
				closing = x.intendedEnd(b, i, closing, s.maxRecordSize, final)
			}
			switch {
			case closing == needMore:
				s.spans = spans
				return -1, i
			case closing == neverClosed:
				quotes = false // they count as text in the rest of this line
			default:
				cell = span{int32(i + 1), int32(closing), true, escaped}
				s.multiline, i = true, x.skipSpaces(b, closing+1)
			}
		}
		if !cell.quoted {
			if x.escape == 0 {
				i = cellEnd(b, i, x.separator)
			} else {
				i, cell.escaped = x.escapedCellEnd(b, i)
			}
			cell.end = int32(i)
		}
		spans = append(spans, cell)
		if i == len(b) || b[i] != x.separator {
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
