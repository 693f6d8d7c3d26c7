package csvread

import (
	"bytes"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/baton/baton/internal/csvwrite"
	"github.com/baton/baton/internal/input"
)

// A Layout is what the first rows settle about a file. It never changes
// afterwards, so a resumed import reads every cell as an unbroken one would.
type Layout struct {
	File      input.File `json:"file"`
	Separator byte       `json:"separator"`
	Header    []string   `json:"header,omitempty"`
	Columns   int        `json:"columns"`

	// Padded are the other numbers of cells that trailing separators give this
	// file's rows. Any further one is ragged, even if the cell left over is
	// empty: a stray separator may have shifted the others.
	Padded []int `json:"padded,omitempty"`

	// Report is set for a report of failed rows that has come back corrected.
	Report bool `json:"report,omitempty"`

	Spellings map[int]Spelling `json:"spellings,omitempty"` // by column
}

const (
	sampleSize = 1 << 20 // bytes of text that settle the layout
	tableRows  = 200     // rows of those that settle the separator and header
)

// A sample is the beginning of a file's text.
type sample struct {
	text    []byte
	stream  *input.Stream
	options Options
}

var errSampleEnd = input.Refuse("no header row ends within the first %d bytes: check the file's line ends and quotes", sampleSize)

// from reads the sample. If the file goes on, it ends with an error rather
// than io.EOF, so that half a record is never taken for a whole one.
func (s sample) from(at Mark) io.Reader {
	text := bytes.NewReader(s.text[at.Offset:])
	if len(s.text) < sampleSize {
		return text
	}
	return cutShort{text}
}

type cutShort struct{ *bytes.Reader }

func (c cutShort) Read(p []byte) (int, error) {
	if c.Len() == 0 {
		return 0, errSampleEnd
	}
	return c.Reader.Read(p)
}

// settle returns the cursor before the first row.
func settle(s sample, schema *Schema) (Cursor, error) {
	if bytes.HasPrefix(bytes.TrimPrefix(s.text, []byte(`"`)), []byte(reportColumns[0])) {
		s.options.HeaderRow = 0 // a report leaves the titles out
	}
	t, err := s.findTable(schema)
	if err != nil {
		return Cursor{}, err
	}
	first := t.rows[t.header]
	layout := &Layout{File: s.stream.File, Separator: t.separator, Report: isReportHeader(first.cells)}
	start, body := Cursor{t.start, layout}, t.rows[t.header:]
	if !s.options.NoHeader || layout.Report {
		start.Mark, body = first.Mark, body[1:]
	}
	if !s.options.NoHeader {
		if err := layout.setHeader(first, s.stream); err != nil {
			return Cursor{}, err
		}
	}
	layout.setWidth(body)
	if err := s.checkEncoding(start); err != nil {
		return Cursor{}, err
	}
	if schema != nil {
		bound, err := schema.bind(layout)
		if err != nil {
			return Cursor{}, err
		}
		layout.Spellings = settleSpellings(newReader(s.stream, s.from(start.Mark), start, s.options, schema), bound)
	}
	return start, nil
}

func (l *Layout) setHeader(header row, stream *input.Stream) error {
	if header.malformed != "" {
		return input.Refuse("row %d, the header: %s", header.Row, header.malformed)
	}
	for _, cell := range header.cells[l.skipped():] {
		if stream.Garbled(cell) {
			return input.Refuse("row %d, the header: %s", header.Row, stream.GarbledMessage())
		}
		if l.Report {
			cell = csvwrite.Unguard(cell)
		}
		l.Header = append(l.Header, strings.Clone(trim(cell)))
	}
	return nil
}

// setWidth tells columns from trailing separators: a column has a name, or
// values in rows as wide as the header.
func (l *Layout) setWidth(body []row) {
	usual, agree := usualWidth(body, 1)
	usual = max(usual-l.skipped(), 0)
	if l.Header == nil {
		l.Columns = usual
		return
	}
	written := len(l.Header)
	for l.Columns = written; l.Columns > 0 && l.Header[l.Columns-1] == ""; {
		l.Columns--
	}
	if l.Report {
		body = nil // every row of it failed, so what is usual there proves nothing
	}
	widest := 0 // among rows of the usual width
	for _, r := range body {
		if len(r.cells)-l.skipped() == written {
			l.Columns = max(l.Columns, r.extent-l.skipped())
		}
		if len(r.cells)-l.skipped() == usual {
			widest = max(widest, r.extent-l.skipped())
		}
	}
	l.Header = l.Header[:l.Columns]
	if written > l.Columns {
		l.Padded = append(l.Padded, written)
	}
	if !l.Report && 2*agree > len(body) && usual > l.Columns && usual != written && widest <= l.Columns {
		l.Padded = append(l.Padded, usual)
	}
}

// checkEncoding refuses a file that is in another encoding as a whole, since
// some of its rows could pass for valid text. A stray byte only fails its row.
func (s sample) checkEncoding(start Cursor) error {
	var first int64
	balance := 0
	for rows := newScanner(s.from(start.Mark), start.Layout.Separator, start.Mark, s.options); rows.next() == nil; {
		if s.stream.Garbled(rows.text) {
			if balance--; first == 0 {
				first = rows.Row
			}
		} else if utf8.RuneCountInString(rows.text) < len(rows.text) {
			balance++
		}
	}
	if balance < 0 {
		return input.Refuse("row %d: %s", first, s.stream.GarbledMessage())
	}
	return nil
}
