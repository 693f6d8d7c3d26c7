package table

import (
	"slices"
	"strings"
)

// FindHeader returns the index of the header among rows, none of which is
// blank, and how many of the schema's columns it names. If the options or a
// report's own columns leave no choice, it is the first.
func FindHeader(rows []SampleRow, schema *Schema, o Options) (index, named int) {
	if o.NoHeader || o.HeaderRow > 0 || IsReportHeader(rows[0].Cells) {
		rows = rows[:1]
	}
	if schema != nil && !o.NoHeader {
		index, named = schema.bestHeader(rows)
	}
	if named == 0 && len(rows) > 1 {
		index = belowTitles(rows)
	}
	// The row found may be data in which a cell happens to equal a column's name. Then the real header
	// is above it, and has none of the expected names.
	if r := rows[index]; named > 0 && index > 0 && 2*named <= r.Filled && (r.values() > 0 || dataAbove(rows, index) >= 0) {
		if above := belowTitles(rows); above < index && rows[above].Filled >= r.Filled {
			return above, 0
		}
	}
	return index, named
}

// bestHeader returns the first of the rows that names the most columns. Once a
// row has named all the required ones, only the next can do better, and only if
// it has more cells: any other is data, or heads another table.
func (s *Schema) bestHeader(rows []SampleRow) (index, found int) {
	complete := false
	for i, r := range rows {
		if complete && r.Filled <= rows[index].Filled {
			break
		}
		named := map[int]bool{}
		for _, cell := range r.Cells {
			if f, ok := s.byKey[key(cell)]; ok {
				named[f] = true
			}
		}
		if len(named) > found {
			index, found, complete = i, len(named), s.isComplete(named)
		} else if complete {
			break
		}
	}
	return index, found
}

func (s *Schema) isComplete(named map[int]bool) bool {
	for i, f := range s.fields {
		if !named[i] && !f.mayBeMissing {
			return false
		}
	}
	return true
}

// belowTitles returns the index of the header when no names are known. In
// doubt it takes an earlier row, so that those below are imported or reported.
func belowTitles(rows []SampleRow) int {
	usual, agree := UsualWidth(rows, 2)
	if agree < 2 {
		return headerWithoutRows(rows)
	}
	i := firstFullRow(rows, usual)
	if 2*agree <= len(rows)-i {
		return 0
	}
	if above := headerOverNotes(rows, i); above >= 0 {
		return above
	}
	// A title with separators in it can be as wide as the table, or wider.
	next := i + slices.IndexFunc(rows[i:], func(r SampleRow) bool { return r.Width == usual })
	if next > i && (afterGap(rows, next) && rows[next].values() == 0 || standsOut(rows, next) && (rows[i].isProse() || rows[i].values() > 0)) {
		i = next
	}

	firstSplit := slices.IndexFunc(rows[:i], func(r SampleRow) bool { return r.Filled > 1 && !r.isRemark() })
	evident := standsOut(rows, i) || afterGap(rows, i)
	switch data := dataAbove(rows, i); {
	case data >= 0 && firstSplit >= 0:
		return min(data, firstSplit)
	case data >= 0:
		return 0
	case !evident && firstSplit >= 0:
		return firstSplit
	case !evident && rows[i].values() == rows[i].Filled:
		return 0
	}
	return i
}

// firstFullRow returns the first row that fills most of the table's width, or
// else the first with several cells.
func firstFullRow(rows []SampleRow, usual int) int {
	width := 0
	for _, r := range rows {
		if r.Width == usual {
			width = max(width, r.Extent)
		}
	}
	full := slices.IndexFunc(rows, func(r SampleRow) bool {
		return 2*r.Filled > width && !r.isRemark() || r.Extent >= width && r.Cells[0] == "" // as over a column of row labels
	})
	if full >= 0 {
		return full
	}
	return max(slices.IndexFunc(rows, func(r SampleRow) bool { return r.Filled > 1 }), 0)
}

// headerOverNotes allows for notes beside a table, which make a row of data
// fuller than the header where all rows are padded to one width. It returns the
// first row above the full one that names all the columns in use, or -1.
func headerOverNotes(rows []SampleRow, full int) int {
	body := rows[full+1:]
	if len(body) == 0 && headerWithoutRows(rows) != full {
		body = rows
	}
	first, last := columnsInUse(body)
	if first < 0 || afterGap(rows, full) {
		return -1
	}
	return slices.IndexFunc(rows[:full], func(r SampleRow) bool {
		spans := last < r.Extent && r.shape[first] != blankCell && !r.hasHole()
		return spans && r.Width == rows[full].Width && r.Extent < rows[full].Extent && !r.isRemark() && !r.isProse()
	})
}

// headerWithoutRows tells titles over an empty table from one column whose
// last cell has a separator in it.
func headerWithoutRows(rows []SampleRow) int {
	const maxTitles = 3 // more rows of one cell, with no gap below them, are a list
	last := len(rows) - 1
	header := rows[last]
	if header.hasHole() || last > maxTitles && !afterGap(rows, last) {
		return 0
	}
	if header.Filled < 2 || header.values() > 0 || strings.HasPrefix(header.Cells[1], " ") || dataAbove(rows, last) >= 0 {
		return 0
	}
	for _, r := range rows[:last] {
		if r.Filled > 1 || header.Filled == 2 && !strings.Contains(r.first(), " ") {
			return 0
		}
	}
	return last
}

// standsOut reports whether a row has only labels, one of them over a column of values.
func standsOut(rows []SampleRow, i int) bool {
	for column := range valueColumns(rows[i+1:]) {
		if column < rows[i].Extent && rows[i].shape[column] == labelCell {
			return rows[i].values() == 0
		}
	}
	return false
}

// afterGap reports whether a blank row comes between a row and the one before.
func afterGap(rows []SampleRow, i int) bool { return i > 0 && rows[i].Row > rows[i-1].Row+1 }
