package csvread

import (
	"bytes"
	"cmp"
	"strings"
	"unicode/utf8"

	"github.com/baton/baton/internal/table"
	"github.com/baton/baton/internal/table/input"
)

// A sample is the beginning of a file's text.
type sample struct {
	text    []byte
	block   string // a copy of its beginning, for all scanners to share
	stream  *input.Stream
	options table.Options
}

// preload has a scanner read the sample in place, before it turns to its source.
func (s sample) preload(rows *scanner) {
	rows.unread = s.text[rows.Offset:]
	rows.block = s.block[min(int(rows.Offset), len(s.block)):]
	rows.eof = len(s.text) < table.SampleSize
}

// scan reads no further than the sample.
func (s sample) scan(at table.Mark, separator byte, o table.Options) *scanner {
	rows := newScanner(cutShort{}, separator, at, o)
	s.preload(rows)
	return rows
}

// cutShort ends a sample with an error rather than io.EOF, so that half a record is never taken for a whole one.
type cutShort struct{}

func (cutShort) Read([]byte) (int, error) { return 0, table.ErrSampleEnd }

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
		rows := newReader(s.stream, head, start, s.options, schema)
		rows.scanner = s.scan(start, r.separator, s.options)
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
	if utf8.Valid(s.text) && !bytes.Contains(s.text, []byte("\uFFFD")) {
		return nil
	}
	var first int64
	balance := 0
	for rows := s.scan(start, separator, s.options); rows.next() == nil; {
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
