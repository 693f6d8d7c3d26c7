package table

import (
	"slices"
	"strings"
	"unicode"
)

const (
	// SampleSize is how many bytes of text settle a layout.
	SampleSize = 1 << 20
	// SampleRows is how many of the rows in those settle the header.
	SampleRows = 200
)

// A SampleRow is one of the first rows of a file.
type SampleRow struct {
	Mark
	Cells     []string
	Width     int    // cells, with those that a workbook leaves out at the end
	Extent    int    // cells up to the last that is not blank
	Filled    int    // cells that are not blank
	Malformed string // why, if it is

	shape string // a letter for each cell up to Extent
}

// The letters of a shape.
const (
	blankCell = '-'
	labelCell = 'a'
	valueCell = '1' // what a header seldom holds: a number, a date, an address
)

// NewSampleRow measures a row.
func NewSampleRow(at Mark, cells []string) SampleRow {
	r := SampleRow{Mark: at, Cells: cells, Width: len(cells)}
	shape := make([]byte, len(cells))
	for i, cell := range cells {
		shape[i] = letterFor(Trim(cell))
		if shape[i] != blankCell {
			r.Extent = i + 1
			r.Filled++
		}
	}
	r.shape = string(shape[:r.Extent])
	return r
}

func letterFor(cell string) byte {
	digits := strings.TrimLeftFunc(cell, leadsNumber)
	switch {
	case cell == "":
		return blankCell
	case digits != "" && isDigit(digits[0]), strings.IndexByte(cell, '@') > 0 && !strings.Contains(cell, " "):
		return valueCell
	}
	return labelCell
}

func leadsNumber(r rune) bool {
	switch r {
	case '+', '-', '(', '.', ' ', '$':
		return true
	}
	return r > unicode.MaxASCII && unicode.Is(unicode.Sc, r)
}

func (r SampleRow) values() int { return strings.Count(r.shape, string(valueCell)) }

// first returns the first cell that is not blank.
func (r SampleRow) first() string {
	return Trim(r.Cells[len(r.shape)-len(strings.TrimLeft(r.shape, string(blankCell)))])
}

// hasHole reports whether a blank cell stands between two others.
func (r SampleRow) hasHole() bool {
	return len(strings.TrimLeft(r.shape, string(blankCell))) > r.Filled
}

// isRemark reports whether a row is a comment, or a label and what it labels.
func (r SampleRow) isRemark() bool {
	first := r.first()
	comment := len(first) > 1 && first[0] == '#' && (first[1] == ' ' || first[1] == '#')
	labelled := r.Filled <= 2 && letterFor(first) == labelCell && strings.Contains(first+" ", ": ")
	return comment || labelled && !strings.HasSuffix(Trim(r.Cells[r.Extent-1]), ":")
}

// isProse reports whether a row reads like a sentence that separators have cut up.
func (r SampleRow) isProse() bool {
	return slices.ContainsFunc(r.Cells, func(cell string) bool {
		return strings.HasPrefix(cell, " ") || strings.Count(cell, " ") >= 2
	})
}

// UsualWidth returns the most common number of cells that is at least atLeast,
// and how many rows have it. In a tie it is the one that got there first.
func UsualWidth(rows []SampleRow, atLeast int) (width, count int) {
	counts := map[int]int{}
	for _, r := range rows {
		if r.Width < atLeast || r.Malformed != "" {
			continue
		}
		counts[r.Width]++
		if counts[r.Width] > count {
			width, count = r.Width, counts[r.Width]
		}
	}
	return width, count
}

// columnsInUse returns the first and last columns that most rows fill, or -1 for both.
func columnsInUse(rows []SampleRow) (first, last int) {
	filled := map[int]int{}
	var used []int
	for _, r := range rows {
		for column := range len(r.shape) {
			if r.shape[column] == blankCell {
				continue
			}
			filled[column]++
			if filled[column] == len(rows)/2+1 {
				used = append(used, column)
			}
		}
	}
	if used == nil {
		return -1, -1
	}
	return slices.Min(used), slices.Max(used)
}

// valueColumns reports for each column whether most of its cells are values.
func valueColumns(rows []SampleRow) map[int]bool {
	lead := map[int]int{}
	for _, r := range rows {
		for column := range len(r.shape) {
			switch r.shape[column] {
			case valueCell:
				lead[column]++
			case labelCell:
				lead[column]--
			}
		}
	}
	columns := map[int]bool{}
	for column, n := range lead {
		if n > 0 {
			columns[column] = true
		}
	}
	return columns
}
