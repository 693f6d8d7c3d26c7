package table

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/baton/baton/internal/table/input"
)

// A Match says where a file has the columns of a schema.
type Match struct {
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
	field
	column int
}

// Match finds the schema's columns in a layout: by name, or else in order.
func (s *Schema) Match(layout *Layout) Match {
	m := Match{Names: make([]string, layout.Columns)}
	if s == nil {
		return m
	}
	columns := map[int][]int{} // by field
	for column := range layout.Columns {
		f, wanted := column, column < len(s.fields)
		if layout.Header != nil {
			f, wanted = s.byKey[key(layout.Header[column])]
		}
		if !wanted {
			m.Ignored = append(m.Ignored, layout.Name(column))
			continue
		}
		m.Names[column] = s.fields[f].name
		m.fields = append(m.fields, boundField{s.fields[f], column})
		columns[f] = append(columns[f], column)
	}
	for i, f := range s.fields {
		switch at := columns[i]; {
		case len(at) > 1:
			m.Repeated = append(m.Repeated, f.name)
			m.Err = input.Refuse("the header has the column %q twice, as columns %d and %d: remove or rename one", f.name, at[0]+1, at[1]+1)
		case len(at) == 0 && f.mayBeMissing:
			m.Absent = append(m.Absent, f.name)
		case len(at) == 0:
			m.Missing = append(m.Missing, f.name)
		}
	}
	if m.Err == nil && (m.Missing != nil || m.fields == nil) {
		m.Err = missingColumns(m.Missing, layout)
	}
	return m
}

// Widen returns the width of a table without a header, given how many columns its first rows fill. A
// workbook stores no empty cells, so further columns that may be empty count as present.
func (s *Schema) Widen(filled int) int {
	for filled < len(s.fields) && s.fields[filled].mayBeEmpty {
		filled++
	}
	return filled
}

func missingColumns(names []string, layout *Layout) error {
	var quoted []string
	for _, name := range names {
		quoted = append(quoted, strconv.Quote(name))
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
