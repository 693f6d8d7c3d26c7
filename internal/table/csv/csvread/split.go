package csvread

import (
	"encoding/binary"
	"math/bits"

	"github.com/baton/baton/internal/table/csv/csvwrite"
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
	s.spans = s.spans[:0]
	s.multiline, badQuote = s.syntax.escape != 0, -1
	i := 0
	if len(b) >= len(csvwrite.BOM) && string(b[:len(csvwrite.BOM)]) == csvwrite.BOM { // where two files were joined
		i = len(csvwrite.BOM)
	}
	for ; len(s.spans) <= s.maxColumns; i++ {
		var ended bool
		i, ended = s.splitPlain(b, i)
		if ended {
			break
		}
		var cell span
		cell, i = s.splitCell(b, i, final, &badQuote)
		if i == needMore {
			return -1, int(cell.start)
		}
		s.spans = append(s.spans, cell)
		if i == len(b) || b[i] != s.syntax.separator {
			break
		}
	}
	if !final && (i >= len(b) || i == len(b)-1 && b[i] == '\r') {
		return -1, badQuote // more text could move the end of the line
	}
	return i, badQuote
}

// splitPlain is the short way, for as many cells as cannot have quotes or escapes.
// It returns where the record ends, or else where the next cell begins.
//
// It tests eight bytes at a time: subtracting n sets the high bit of each byte
// below n, and the separator is the byte that XOR makes zero. A borrow may mark
// other bytes too, so each is looked at.
func (s *scanner) splitPlain(b []byte, start int) (position int, ended bool) {
	separator, quote := s.syntax.separator, s.syntax.quote
	isPlain := func(i int) bool { return i < len(b) && b[i] != quote && b[i] != ' ' }
	if s.syntax.escape != 0 || !isPlain(start) {
		return start, false
	}
	for i := start; i+8 <= len(b) && len(s.spans) <= s.maxColumns; i += 8 {
		word := binary.LittleEndian.Uint64(b[i:])
		others := word ^ ones*uint64(separator)
		for found := ((others-ones)&^others | (word-ones*('\r'+1))&^word) & highs; found != 0; found &= found - 1 {
			end := i + bits.TrailingZeros64(found)/8
			if !endsCell(b[end], separator) {
				continue
			}
			s.spans = append(s.spans, span{int32(start), int32(end), plain})
			if b[end] != separator {
				return end, true
			}
			start = end + 1
			if !isPlain(start) {
				return start, false
			}
		}
	}
	return start, false
}

// splitCell is the long way, for a cell that may have quotes or escapes. It
// returns where the cell ends, or needMore with a cell that starts at its quote.
// It notes the record's first quote that is not properly closed.
func (s *scanner) splitCell(b []byte, start int, final bool, badQuote *int) (_ span, end int) {
	x := &s.syntax
	if open := x.skipSpaces(b, start); open < len(b) && b[open] == x.quote && x.quote != 0 {
		closing, form := x.closingQuote(b, open+1)
		if !x.closesCell(b, closing) {
			if *badQuote < 0 {
				*badQuote = open
			}
			closing = x.intendedEnd(b, open, closing, s.maxRecordSize, final)
		}
		if closing == needMore {
			return span{start: int32(open)}, needMore
		}
		if closing != neverClosed {
			s.multiline = true
			return span{int32(open + 1), int32(closing), form}, x.skipSpaces(b, closing+1)
		}
	}
	end, form := x.cellEnd(b, start)
	return span{int32(start), int32(end), form}, end
}

func endsCell(c, separator byte) bool { return c == separator || c == '\n' || c == '\r' }
