package table

import (
	"strings"

	"github.com/baton/baton/internal/table/input"
)

// A Sample gathers the first rows of a file that are not blank.
type Sample struct {
	Rows    []SampleRow // from HeaderRow on, if that is set
	skipped []Title     // those before it
}

// Add takes the next row, and reports whether there is room for another.
func (s *Sample) Add(r SampleRow, o Options) (more bool) {
	switch {
	case r.Filled == 0:
	case r.Row >= int64(o.HeaderRow):
		s.Rows = append(s.Rows, r)
	default:
		s.skipped = append(s.skipped, r.title())
	}
	return len(s.Rows) < SampleRows
}

// Head fills in a layout's columns from the row at an index, and lists the rows
// above it as titles. It refuses a file where one of those looks like data,
// which would otherwise be neither imported nor reported.
func (s *Sample) Head(layout *Layout, header int, o Options) (Head, error) {
	head := Head{Layout: layout, Titles: s.skipped}
	switch {
	case o.HeaderRow > 0 && (len(s.Rows) == 0 || s.Rows[0].Row != int64(o.HeaderRow)):
		return head, input.Refuse("HeaderRow names row %d, which is empty or not within the first %d bytes", o.HeaderRow, SampleSize)
	case len(s.Rows) == 0 && layout.Sheet != "":
		return head, input.Refuse("the sheet %q is empty", input.Excerpt(layout.Sheet))
	case len(s.Rows) == 0:
		return head, input.Refuse("the file is empty")
	case o.NoHeader && !layout.Report:
		layout.Columns, _ = UsualWidth(s.Rows, 1)
		return head, nil
	}
	head.HeaderRow = s.Rows[header].Row
	if data := dataAbove(s.Rows, header); data >= 0 {
		return head, input.Refuse("row %d looks like data, but stands above the header in row %d: move or remove it, or set HeaderRow", s.Rows[data].Row, head.HeaderRow)
	}
	for _, r := range s.Rows[:header] {
		head.Titles = append(head.Titles, r.title())
	}
	layout.setColumns(s.Rows[header], s.Rows[header+1:])
	if o.NoHeader {
		layout.Header = nil
	}
	return head, nil
}

// setColumns tells columns from the empty cells after them: a column has a
// name, or values in rows as wide as the header.
func (l *Layout) setColumns(header SampleRow, body []SampleRow) {
	extent := header.Extent
	for _, r := range body {
		if r.Width == header.Width && !l.Report {
			extent = max(extent, r.Extent)
		}
	}
	l.Columns = extent - l.Skipped()
	l.Header = make([]string, l.Columns)
	for i, cell := range header.Cells[l.Skipped():header.Extent] {
		l.Header[i] = strings.Clone(Trim(cell))
	}
	if l.Columns == 0 { // the last release wrote no names for a file without a header
		usual, _ := UsualWidth(body, l.Skipped())
		l.Header, l.Columns = nil, max(usual-l.Skipped(), 0)
	}
}
