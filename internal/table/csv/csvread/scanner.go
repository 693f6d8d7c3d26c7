package csvread

import (
	"bytes"
	"fmt"
	"io"
	"slices"

	"github.com/baton/baton/internal/table"
	"github.com/baton/baton/internal/table/csv/csvwrite"
	"github.com/baton/baton/internal/table/input"
)

// A scanner splits text into records. It differs from encoding/csv in that a
// bare CR ends a line, spaces may surround quotes, a quote inside an unquoted
// cell is text, records are limited in size, and a quote that is never closed
// spoils only the record that holds it.
type scanner struct {
	table.Mark

	// The current record, valid until the next.
	text      string // as written, without its line end
	spans     []span
	multiline bool  // may hold line ends
	badLine   int64 // where a quote opens that is not properly closed, if one does

	source        io.Reader
	unread        []byte // in buffer, or in a sample, which must not be written to
	buffer        []byte
	block         string // a copy of the beginning of unread
	eof           bool
	syntax        syntax
	unguard       bool // quoted cells lose the apostrophe that guards a formula
	maxRecordSize int
	maxColumns    int
}

// A span is where a cell lies in its record, without its quotes.
type span struct {
	start, end int32
	form       form
}

// A form is a set of the ways in which a cell's text differs from its value.
type form uint32

const (
	plain   form = 0
	quoted  form = 1
	escaped form = 2 // holds doubled quotes or escapes
)

func newScanner(source io.Reader, separator byte, at table.Mark, o table.Options) *scanner {
	return &scanner{
		Mark: at, source: source, syntax: syntax{separator, byte(o.Quote), byte(o.Escape)},
		unguard: !o.KeepApostrophes, maxRecordSize: o.MaxRecordSize, maxColumns: o.MaxColumns,
	}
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

// blockSize is how much text short records share an allocation for. It is
// small, since a cell that a handler keeps holds on to its whole block.
const blockSize = 2 << 10

func (s *scanner) accept(end, badQuote int) {
	b := s.unread
	if len(s.block) < end {
		s.block = string(b[:min(max(end, blockSize), len(b))])
	}
	s.text, s.badLine = s.block[:end], 0
	if badQuote >= 0 {
		s.badLine = s.lineOf(badQuote)
	}
	if s.multiline {
		s.Line += lineEnds(b[:end])
	}
	if end+1 < len(b) && b[end] == '\r' && b[end+1] == '\n' {
		end++
	}
	end = min(end+1, len(b))
	s.unread = b[end:]
	s.block = s.block[min(end, len(s.block)):]
	s.Offset += int64(end)
	s.Row++
	s.Line++
}

// malformed says what is wrong with the current record's quotes, if anything.
func (s *scanner) malformed() string {
	if s.badLine == 0 {
		return ""
	}
	return fmt.Sprintf("the quote that opens on line %d is not closed at the end of its cell: close it, and write a quote inside a cell as %[2]c%[2]c", s.badLine, s.syntax.quote)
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
		s.eof = err == io.EOF
		if err != nil && !s.eof {
			return err
		}
	}
	s.unread = s.buffer[:n]
	return nil
}

// cells puts the cells of the current record in the spare capacity of buffer.
func (s *scanner) cells(buffer []string) []string {
	cells, text := slices.Grow(buffer[:0], len(s.spans))[:len(s.spans)], s.text
	for i, span := range s.spans {
		cell := text[span.start:span.end]
		if span.form != plain {
			cell = s.value(cell, span.form)
		}
		cells[i] = cell
	}
	return cells
}

func (s *scanner) value(cell string, f form) string {
	if f&escaped != 0 {
		cell = s.syntax.unescape(cell, f&quoted != 0)
	}
	if f&quoted != 0 && s.unguard {
		cell = csvwrite.Unguard(cell)
	}
	return cell
}
