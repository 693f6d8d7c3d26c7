package csvread

import (
	"bytes"
	"cmp"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/baton/baton/internal/table"
	"github.com/baton/baton/internal/table/input"
)

// A sample is the beginning of a file's text.
type sample struct {
	text    []byte
	stream  *input.Stream
	options table.Options
}

// from reads the sample. If the file goes on, it ends with an error rather
// than io.EOF, so that half a record is never taken for a whole one.
func (s sample) from(at table.Mark) io.Reader {
	text := bytes.NewReader(s.text[at.Offset:])
	if len(s.text) < table.SampleSize {
		return text
	}
	return cutShort{text}
}

type cutShort struct{ *bytes.Reader }

func (c cutShort) Read(p []byte) (int, error) {
	if c.Len() == 0 {
		return 0, table.ErrSampleEnd
	}
	return c.Reader.Read(p)
}

// settle returns what comes before the first row, and where that row begins.
func (s sample) settle(schema *table.Schema) (head table.Head, start table.Mark, err error) {
	layout := &table.Layout{File: s.stream.File}
	if separator := s.reportSeparator(); separator != 0 {
		layout.Report = true
		s.options = reportOptions(s.options, separator)
	}
	r, err := s.read(schema)
	if err != nil {
		return head, start, err
	}
	layout.Separator = r.separator
	head, err = r.Head(layout, r.header, s.options)
	if err != nil {
		return head, start, err
	}
	start = r.start
	if head.HeaderRow > 0 {
		header := r.Rows[r.header]
		if err := s.checkHeader(header); err != nil {
			return head, start, err
		}
		start = header.Mark
		layout.Padded = paddedWidths(layout, header, r.Rows[r.header+1:])
		unguardReport(layout.Header, layout)
	}
	if err := s.checkEncoding(start, r.separator); err != nil {
		return head, start, err
	}
	if schema != nil {
		rows := newReader(s.stream, s.from(start), head, start, s.options, schema)
		layout.Spellings, err = table.SettleSpellings(rows.Next, schema.Match(layout), s.options)
	}
	return head, start, err
}

func (s sample) checkHeader(header table.SampleRow) error {
	if header.Malformed != "" {
		return input.Refuse("row %d, the header: %s", header.Row, header.Malformed)
	}
	if s.stream.Garbled(strings.Join(header.Cells, " ")) {
		return input.Refuse("row %d, the header: %s", header.Row, s.stream.GarbledMessage())
	}
	return nil
}

// paddedWidths returns the widths that trailing separators give the header, and
// most rows.
func paddedWidths(l *table.Layout, header table.SampleRow, body []table.SampleRow) (widths []int) {
	if written := header.Width - l.Skipped(); written > l.Columns {
		widths = append(widths, written)
	}
	if l.Report { // these rows all failed once, so their usual width may be the wrong one
		return widths
	}
	usual, agree := table.UsualWidth(body, 1)
	widest := 0
	for _, r := range body {
		if r.Width == usual {
			widest = max(widest, r.Extent)
		}
	}
	if 2*agree > len(body) && usual > l.Columns && usual != header.Width && widest <= l.Columns {
		widths = append(widths, usual)
	}
	return widths
}

// checkEncoding refuses a file that is in another encoding as a whole, since
// some of its rows could pass for valid text. A stray byte only fails its row.
func (s sample) checkEncoding(start table.Mark, separator byte) error {
	var first int64
	balance := 0
	for rows := newScanner(s.from(start), separator, start, s.options); rows.next() == nil; {
		if s.stream.Garbled(rows.text) {
			first = cmp.Or(first, rows.Row)
			balance--
		} else if utf8.RuneCountInString(rows.text) < len(rows.text) {
			balance++
		}
	}
	if balance < 0 {
		return input.Refuse("row %d: %s", first, s.stream.GarbledMessage())
	}
	return nil
}
