package csvread

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/baton/baton/internal/input"
)

// A Mark is the place just after a record.
type Mark struct {
	Offset int64 `json:"offset"` // bytes of text
	Row    int64 `json:"row"`    // records, blank ones too, as a spreadsheet counts
	Line   int64 `json:"line"`   // lines, as an editor counts
}

// A scanner splits text into records. It differs from encoding/csv in that a
// bare CR ends a line, spaces may surround quotes, a quote inside an unquoted
// cell is text, records are limited in size, and a quote that is never closed
// spoils only the record that holds it.
type scanner struct {
	Mark

	// The current record, valid until the next.
	text      string // as written, without its line end
	spans     []span
	ascii     bool
	malformed string // why, if it is

	source        io.Reader
	buffer        []byte
	unread        []byte // the end of buffer that has not been scanned
	eof           bool
	separator     byte
	stops         [256]bool // bytes that end an unquoted cell
	maxRecordSize int
	maxColumns    int
}

// A span is where a cell lies in its record, without its quotes.
type span struct {
	start, end int32
	escaped    bool // holds doubled quotes
}

func newScanner(source io.Reader, separator byte, at Mark, o Options) *scanner {
	s := &scanner{Mark: at, source: source, separator: separator, maxRecordSize: o.MaxRecordSize, maxColumns: o.MaxColumns}
	s.stops[separator], s.stops['\n'], s.stops['\r'] = true, true, true
	return s
}

// next moves to the following record, or returns io.EOF.
func (s *scanner) next() error {
	for {
		if len(s.unread) == 0 && s.eof {
			return io.EOF
		}
		// The window leaves room for a CRLF, and makes the outcome the same
		// however the text arrives.
		window := s.unread[:min(len(s.unread), s.maxRecordSize+2)]
		full := len(window) == s.maxRecordSize+2
		end, quote := s.split(window, s.eof && !full)
		switch {
		case len(s.spans) > s.maxColumns:
			return input.Refuse("row %d has more than %d columns: check the file, or raise MaxColumns", s.Row+1, s.maxColumns)
		case end >= 0 && end <= s.maxRecordSize:
			s.accept(end, quote)
			return nil
		case end >= 0 || full:
			return s.tooLarge(quote)
		}
		if err := s.fill(); err != nil {
			return err
		}
	}
}

// split finds the cells of the record that b begins with, and its end, which
// is negative if that takes more text. It also returns the position of a quote
// that is not properly closed, or a negative number.
func (s *scanner) split(b []byte, final bool) (end, badQuote int) {
	spans, stops, badQuote := s.spans[:0], &s.stops, -1
	var seen byte
	i := 0
	for ; len(spans) <= s.maxColumns; i++ {
		start := i
		i = skipSpaces(b, i)
		if i < len(b) && b[i] == '"' && badQuote < 0 {
			closing, escaped := closingQuote(b, i+1)
			after := skipSpaces(b, closing+1)
			switch {
			case after >= len(b) && !final:
				s.spans = spans
				return -1, i
			case closing < len(b) && (after == len(b) || stops[b[after]]):
				spans = append(spans, span{int32(i + 1), int32(closing), escaped})
				seen, i = 0xff, after
				if i < len(b) && b[i] == s.separator {
					continue
				}
				s.spans, s.ascii = spans, false
				return lineEnd(b, i, final), -1
			}
			badQuote = i // quotes count as text in the rest of this line
		}
		for i < len(b) && !stops[b[i]] {
			seen |= b[i]
			i++
		}
		spans = append(spans, span{start: int32(start), end: int32(i)})
		if i == len(b) || b[i] != s.separator {
			break
		}
	}
	s.spans, s.ascii = spans, seen < 0x80
	return lineEnd(b, i, final), badQuote
}

// lineEnd returns i, unless more text could move the end of the line there.
func lineEnd(b []byte, i int, final bool) int {
	if !final && (i >= len(b) || i == len(b)-1 && b[i] == '\r') {
		return -1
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

func (s *scanner) accept(end, badQuote int) {
	b := s.unread
	s.text, s.malformed = string(b[:end]), ""
	if badQuote >= 0 {
		s.malformed = fmt.Sprintf(`the quote that opens on line %d is not closed at the end of its cell: close it, and write a quote inside a cell as ""`, s.lineOf(badQuote))
	}
	if !s.ascii { // or quoted, so that it may hold line ends
		s.Line += lineEnds(b[:end])
	}
	if end+1 < len(b) && b[end] == '\r' && b[end+1] == '\n' {
		end++
	}
	end = min(end+1, len(b))
	s.unread = b[end:]
	s.Offset += int64(end)
	s.Row++
	s.Line++
}

// tooLarge ends the scan. Carrying on could take the inside of a huge cell for rows.
func (s *scanner) tooLarge(quote int) error {
	if quote >= 0 {
		return input.Refuse("row %d: the quote that opens on line %d is not closed within %d bytes: close it, or raise MaxRecordSize", s.Row+1, s.lineOf(quote), s.maxRecordSize)
	}
	return input.Refuse("row %d (line %d) is longer than %d bytes: check the file, or raise MaxRecordSize", s.Row+1, s.Line+1, s.maxRecordSize)
}

func (s *scanner) lineOf(i int) int64 { return s.Line + 1 + lineEnds(s.unread[:i]) }

func lineEnds(b []byte) int64 {
	n := bytes.Count(b, []byte{'\n'})
	if bytes.IndexByte(b, '\r') >= 0 {
		n += bytes.Count(b, []byte{'\r'}) - bytes.Count(b, []byte("\r\n"))
	}
	return int64(n)
}

// fill at least doubles the unread text, so that a long record is not split
// again for every small read.
func (s *scanner) fill() error {
	kept := len(s.unread)
	if size := max(64<<10, 2*kept); len(s.buffer) < size {
		s.buffer = make([]byte, size)
	}
	n := copy(s.buffer, s.unread)
	for n < max(1, 2*kept) && !s.eof {
		read, err := s.source.Read(s.buffer[n:])
		n += read
		if s.eof = err == io.EOF; err != nil && !s.eof { //nolint:errorlint // a wrapped EOF is a failure
			return err
		}
	}
	s.unread = s.buffer[:n]
	return nil
}

func (s *scanner) cell(i int) string {
	span := s.spans[i]
	if span.escaped {
		return strings.ReplaceAll(s.text[span.start:span.end], `""`, `"`)
	}
	return s.text[span.start:span.end]
}

// extent returns the number of cells up to the last one that is not blank.
func (s *scanner) extent() int {
	n := len(s.spans)
	for n > 0 && trim(s.cell(n-1)) == "" {
		n--
	}
	return n
}

// appendCells appends the cells of the current record.
func (s *scanner) appendCells(cells []string) []string {
	for i := range s.spans {
		cells = append(cells, s.cell(i))
	}
	return cells
}
