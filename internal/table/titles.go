package table

import (
	"slices"
	"strings"

	"github.com/baton/baton/internal/table/input"
)

// A Title is a row above the header.
type Title struct {
	Row  int64
	Text string // its cells, cut short if they are long
}

func (r SampleRow) title() Title {
	var cells []string
	for _, cell := range r.Cells {
		if Trim(cell) != "" {
			cells = append(cells, Trim(cell))
		}
	}
	return Title{r.Row, strings.Clone(input.Excerpt(strings.Join(cells, ", ")))}
}

// dataAbove returns the index of the first row above the header that is like
// those below it, or begins a table of its own. If none is, it returns -1.
func dataAbove(rows []SampleRow, header int) int {
	if header == 0 {
		return -1
	}
	values := valueColumns(rows[header+1:])
	for i, r := range rows[:header] {
		alone := (i == 0 || afterGap(rows, i)) && afterGap(rows, i+1)
		switch {
		case r.isRemark():
		case r.fits(rows[header], values) && (r.values() > 0 || !alone), beginsTable(rows[i:header]):
			return i
		}
	}
	return -1
}

// fits reports whether a row could belong under a header: it fills most of the
// columns, and has values in most of those that hold values.
func (r SampleRow) fits(header SampleRow, values map[int]bool) bool {
	if r.Extent > header.Width || 2*r.Filled <= header.Filled {
		return false
	}
	if len(values) == 0 {
		return r.Filled > 1 && r.Extent == header.Extent && r.values() == 0
	}
	agree, differ := 0, 0
	for column := range len(r.shape) {
		switch {
		case !values[column] || r.shape[column] == blankCell:
		case r.shape[column] == valueCell:
			agree++
		default:
			differ++
		}
	}
	return agree > 0 && agree >= differ
}

// beginsTable reports whether rows begin with three of one shape, or with
// labels over two rows of values. Titles of several words do not count.
func beginsTable(rows []SampleRow) bool {
	const run = 3
	if len(rows) < run || rows[run-1].Row != rows[0].Row+run-1 {
		return false
	}
	isTitle := func(r SampleRow) bool { return r.isRemark() || r.Filled == 1 && strings.Contains(r.first(), " ") }
	if slices.ContainsFunc(rows[:run], isTitle) || rows[1].shape != rows[2].shape {
		return false
	}
	heads := rows[0].values() == 0 && rows[0].Extent == rows[1].Extent && rows[0].Extent > 2
	return heads || rows[0].shape == rows[1].shape
}
