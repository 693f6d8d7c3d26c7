package csvread

import (
	"errors"
	"io"
	"regexp"
	"slices"

	"github.com/baton/baton/internal/input"
)

// A table is the first rows of a file, as one separator splits them.
type table struct {
	separator byte
	start     Mark
	rows      []row // none blank
	header    int   // index in rows
	solid     bool  // the header, the next row and most others agree on a width
	err       error // what ended rows early

	// score ranks readings: the struct's columns found in the header, then the
	// rows that agree on a width of several cells, then that width.
	score [3]int
}

type row struct {
	Mark
	cells          []string
	extent, filled int // cells up to the last that is not blank; cells not blank
	malformed      string
}

// separatorLine is Excel's way to name the separator. It shows as no row.
var separatorLine = regexp.MustCompile(`^"?(?i:sep)=([\t!#-~])"?[,;\t]*(?:\r\n?|\n)`)

// findTable chooses the separator and the header row.
func (s sample) findTable(schema *Schema) (table, error) {
	separators := []byte(",;\t|")
	var start Mark
	if line := separatorLine.FindSubmatch(s.text); line != nil {
		separators, start = line[1], Mark{Offset: int64(len(line[0])), Line: 1}
	}
	if s.options.Separator != 0 {
		separators = []byte{byte(s.options.Separator)}
	}

	var tables []table
	for _, separator := range separators {
		tables = append(tables, s.split(separator, start, schema))
	}
	// A separator that occurs once in every row's text makes a table too, with
	// the true header for its title. The table that begins first is the real one.
	for i, t := range tables {
		if t.header > 0 && slices.ContainsFunc(tables, func(u table) bool { return u.solid && u.rows[u.header].Row < t.rows[t.header].Row }) {
			tables[i].score[1], tables[i].score[2] = 0, 0
		}
	}
	slices.SortStableFunc(tables, func(a, b table) int { return slices.Compare(b.score[:], a.score[:]) })
	best := tables[0]
	for _, t := range tables {
		// A first row past a limit must not pass as one cell under another separator.
		if best.score == [3]int{} && len(t.rows) == 0 && !errors.Is(t.err, io.EOF) {
			return t, t.err
		}
	}
	switch {
	case s.options.HeaderRow > 0 && (len(best.rows) == 0 || best.rows[0].Row != int64(s.options.HeaderRow)):
		return best, input.Refuse("row %d is empty, but HeaderRow names it", s.options.HeaderRow)
	case len(best.rows) == 0:
		return best, input.Refuse("the file is empty")
	case len(tables) > 1 && best.score == tables[1].score && best.score[1] > 0:
		return best, input.Refuse("the cells could be separated by %q or by %q: set Separator", best.separator, tables[1].separator)
	}
	return best, nil
}

func (s sample) split(separator byte, start Mark, schema *Schema) table {
	t := table{separator: separator, start: start}
	rows := newScanner(s.from(start), separator, start, s.options)
	for len(t.rows) < tableRows {
		if t.err = rows.next(); t.err != nil {
			break
		}
		r := row{Mark: rows.Mark, cells: rows.cells(nil), malformed: rows.malformed}
		for i, cell := range r.cells {
			if trim(cell) != "" {
				r.extent, r.filled = i+1, r.filled+1
			}
		}
		if r.filled > 0 && r.Row >= int64(s.options.HeaderRow) {
			t.rows = append(t.rows, r)
		}
	}
	if len(t.rows) == 0 {
		return t
	}

	candidates := t.rows
	if s.options.NoHeader || s.options.HeaderRow > 0 || isReportHeader(t.rows[0].cells) {
		candidates = t.rows[:1]
	}
	if schema != nil && !s.options.NoHeader {
		t.header, t.score[0] = schema.bestHeader(candidates)
	}
	if t.score[0] == 0 && len(candidates) > 1 {
		t.header = belowTitles(t.rows)
	}
	rest := t.rows[t.header:]
	width, agree := usualWidth(rest, 2)
	most := 2*agree > len(rest)
	if len(rest[0].cells) > 1 || s.options.NoHeader && most {
		t.score[1], t.score[2] = agree, width
		t.solid = most && agree > 1 && len(rest[0].cells) == width && len(rest[1].cells) == width
	}
	return t
}

// belowTitles returns the index of the header when no names are known: the
// first row that fills most of the table's width. If that reads like data, or
// no table follows it, nothing above it was a title.
func belowTitles(rows []row) int {
	usual, agree := usualWidth(rows, 2)
	width := 0
	for _, r := range rows {
		if len(r.cells) == usual {
			width = max(width, r.extent)
		}
	}
	i := slices.IndexFunc(rows, func(r row) bool {
		return 2*r.filled > width || r.extent >= width && r.cells[0] == "" // as over a column of row labels
	})
	if i <= 0 || agree < 2 || 2*agree <= len(rows)-i {
		return 0
	}
	numbers := 0
	for _, cell := range rows[i].cells {
		if cell = trim(cell); cell != "" && isDigit(cell[0]) {
			numbers++
		}
	}
	// Columns may be named 2024 and 2025, so a lone title counts regardless.
	if numbers > 0 && slices.ContainsFunc(rows[:i], func(r row) bool { return r.filled > 1 }) && rows[i].Row == rows[i-1].Row+1 {
		return 0
	}
	return i
}

// usualWidth returns the most common number of cells that is at least atLeast,
// and how many rows have it. In a tie it is the one that got there first.
func usualWidth(rows []row, atLeast int) (width, count int) {
	counts := map[int]int{}
	for _, r := range rows {
		if n := len(r.cells); n >= atLeast && r.malformed == "" {
			if counts[n]++; counts[n] > count {
				width, count = n, counts[n]
			}
		}
	}
	return width, count
}
