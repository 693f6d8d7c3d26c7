package table

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/baton/baton/internal/table/input"
)

// A Match says where a file has the columns of a schema.
type Match struct {
	Wanted   []string // all of the schema's columns
	Names    []string // for each of the file's columns, the schema's name for it, if any
	Ignored  []string // the file's other columns
	Absent   []string // columns that may be missing, and are
	Missing  []string // columns that may not be
	Repeated []string // columns that the file has more than once

	// Err says why the file cannot be imported as it is.
	Err error

	fields []boundField // in the order of the file's columns
}

type boundField struct {
	*field
	column int
}

// Match finds the schema's columns in a layout.
func (s *Schema) Match(layout *Layout) Match {
	m := Match{Names: make([]string, layout.Columns)}
	if s == nil {
		return m
	}
	m.Wanted = make([]string, 0, len(s.fields))
	m.fields = make([]boundField, 0, len(s.fields))
	columns := make([][]int, len(s.fields)) // by field
	for column := range layout.Columns {
		f, wanted := s.fieldOf(layout, column)
		if !wanted {
			m.Ignored = append(m.Ignored, layout.Name(column))
			continue
		}
		m.Names[column] = s.fields[f].name
		m.fields = append(m.fields, boundField{&s.fields[f], column})
		columns[f] = append(columns[f], column)
	}
	for i, f := range s.fields {
		m.Wanted = append(m.Wanted, f.name)
		switch at := columns[i]; {
		case len(at) > 1:
			m.Repeated = append(m.Repeated, f.name)
			m.Err = s.repeatedColumn(f.name, at)
		case len(at) == 0 && f.mayBeMissing:
			m.Absent = append(m.Absent, f.name)
		case len(at) == 0:
			m.Missing = append(m.Missing, f.name)
		}
	}
	if m.Err == nil && (m.Missing != nil || len(m.fields) == 0) {
		m.Err = s.missingColumns(m.Missing, layout)
	}
	m.Err = cmp.Or(s.checkMapping(layout), m.Err)
	return m
}

// fieldOf returns the field that a column fills: by the mapping, or else by name, or else in order.
func (s *Schema) fieldOf(layout *Layout, column int) (f int, wanted bool) {
	switch {
	case column < len(s.mapping):
		return s.byName[key(s.mapping[column])], s.mapping[column] != ""
	case s.mapping != nil:
		return 0, false
	case layout.Header != nil:
		f, wanted = s.byKey[key(layout.Header[column])]
		return f, wanted
	}
	return column, column < len(s.fields)
}

// Cells returns a function that tells which of a row's cells, counted from 1, an application means by a name: that
// of a wanted column, of its field, or else in the header. It gives zero for any other.
func (m Match) Cells(layout *Layout) func(name string) int {
	cells := map[string]int{} // backwards, so that the first of a name stays
	for column, heading := range slices.Backward(layout.Header) {
		cells[key(heading)] = column + 1
	}
	for _, f := range slices.Backward(m.fields) {
		cells[key(f.name)], cells[key(f.goName)] = f.column+1, f.column+1
	}
	delete(cells, "")
	return func(name string) int { return cells[key(name)] }
}

// Widen returns the width of a table without a header, given how many columns its first rows fill. A
// workbook stores no empty cells, so further columns that may be empty, or are mapped, count as present.
func (s *Schema) Widen(filled int) int {
	if s.mapping != nil {
		return max(filled, len(s.mapping))
	}
	for filled < len(s.fields) && s.fields[filled].mayBeEmpty {
		filled++
	}
	return filled
}

func (s *Schema) repeatedColumn(name string, at []int) error {
	if s.mapping != nil {
		return input.Refuse("the Mapping fills %q twice, from columns %d and %d: choose one", name, at[0]+1, at[1]+1)
	}
	return input.Refuse("the header has the column %q twice, as columns %d and %d: remove or rename one", name, at[0]+1, at[1]+1)
}

func (s *Schema) missingColumns(names []string, layout *Layout) error {
	var quoted []string
	for _, name := range names {
		quoted = append(quoted, strconv.Quote(name))
	}
	if s.mapping != nil {
		return input.Refuse("the Mapping fills %s from no column: choose one", cmp.Or(strings.Join(quoted, ", "), "the row"))
	}
	problem := "the file has none of the expected columns"
	if len(quoted) == 1 {
		problem = "the column " + quoted[0] + " is missing"
	} else if len(quoted) > 1 {
		problem = "the columns " + strings.Join(quoted, ", ") + " are missing"
	}
	found := fmt.Sprintf("the rows have %d cells", layout.Columns)
	if layout.Header != nil {
		separator := string(rune(cmp.Or(layout.Separator, ',')))
		found = fmt.Sprintf("the header is %q", input.Excerpt(strings.Join(layout.Header, separator)))
	}
	if layout.Sheet != "" {
		found = fmt.Sprintf("in the sheet %q, %s", input.Excerpt(layout.Sheet), found)
	}
	if layout.Sheet != "" && len(names) > 1 {
		found += ": if another sheet has them, set Sheet"
	}
	return input.Refuse("%s: %s", problem, found)
}
