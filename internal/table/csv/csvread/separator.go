package csvread

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/baton/baton/internal/table"
	"github.com/baton/baton/internal/table/input"
)

// separators are tried when none is named. They are listed from the most to the least common in
// ordinary text.
const separators = ",;|\t"

// A reading is the first rows of a file, as one separator splits them.
type reading struct {
	table.Sample
	separator byte
	start     table.Mark
	header    int   // index in Rows
	err       error // what ended Rows early

	// Readings rank by these, in this order.
	named int // the schema's columns found in the header
	agree int // rows that agree on a width of several cells
	width int // that width

	solid       bool // the header, the next row and most others have that width
	strayQuotes int  // rows with a quote that is no part of the syntax
}

func (r reading) rank() []int { return []int{r.named, r.agree, r.width} }

func (r reading) headerRow() int64 { return r.Rows[r.header].Row }

// separatorLine is Excel's way to name the separator. It shows as no row.
var separatorLine = regexp.MustCompile(`^(?:(?i:sep)=([\t!#-~])|"(?i:sep)=([\t!#-~])")[,;\t]*(?:\r\n?|\n)`)

// read chooses the separator and the header row.
func (s sample) read(schema *table.Schema) (reading, error) {
	candidates := separators
	var start table.Mark
	if line := separatorLine.FindSubmatch(s.text); line != nil {
		candidates, start = string(line[1])+string(line[2]), table.Mark{Offset: int64(len(line[0])), Line: 1}
	}
	if s.options.Separator != 0 {
		candidates = string(s.options.Separator)
	}

	var readings []reading
	for _, separator := range []byte(candidates) {
		// A separator that is not there gives one column, which cannot beat a header that has several of the names.
		beaten := slices.ContainsFunc(readings, func(r reading) bool { return r.named > 1 })
		if !beaten || bytes.IndexByte(s.text, separator) >= 0 {
			readings = append(readings, s.split(separator, start, schema))
		}
	}
	// A separator that occurs once in every row's text makes a table too, with
	// the true header for its title. The table that begins first is the real one.
	for i, r := range readings {
		if r.header > 0 && slices.ContainsFunc(readings, func(other reading) bool { return other.solid && other.headerRow() < r.headerRow() }) {
			readings[i].agree, readings[i].width = 0, 0
		}
	}
	slices.SortStableFunc(readings, func(a, b reading) int { return slices.Compare(b.rank(), a.rank()) })
	best := readings[0]
	for _, r := range readings {
		// A first row past a limit must not pass as one cell under another separator.
		if best.named+best.agree == 0 && len(r.Rows) == 0 && !errors.Is(r.err, io.EOF) && s.options.HeaderRow == 0 {
			return r, r.err
		}
	}
	if len(best.Rows) == 0 && !errors.Is(best.err, io.EOF) && !errors.Is(best.err, table.ErrSampleEnd) {
		return best, best.err
	}
	return decide(readings)
}

// decide picks one of the readings, which come best first, or refuses if two are equally plausible.
// When several separators split nearly every row evenly, one more row or more columns proves nothing:
// 1,5;2,5 has more cells at its commas. So a reading wins only by having fewer stray quotes, or by
// having both the rarer separator and more columns.
func decide(readings []reading) (reading, error) {
	best := readings[0]
	rivals := slices.DeleteFunc(readings[1:], func(r reading) bool {
		return r.agree == 0 || r.named < best.named || 2*r.agree <= len(r.Rows)-r.header ||
			r.agree < best.agree-max(1, best.agree/10) || r.headerRow() != best.headerRow() && r.agree < best.agree
	})
	for _, rival := range rivals {
		rarer := cmp.Compare(strings.IndexByte(separators, rival.separator), strings.IndexByte(separators, best.separator))
		switch {
		case rival.strayQuotes < best.strayQuotes && rival.agree >= best.agree:
			best = rival
		case rival.strayQuotes > best.strayQuotes, rarer < 0 && rival.width < best.width:
		case rarer > 0 && rival.width > best.width:
			best = rival
		default:
			return best, input.Refuse("the cells could be separated by %q or by %q: set Separator", best.separator, rival.separator)
		}
	}
	return best, nil
}

func (s sample) split(separator byte, start table.Mark, schema *table.Schema) reading {
	r := reading{separator: separator, start: start}
	rows := s.scan(start, separator, s.options)
	r.Rows = make([]table.SampleRow, 0, min(bytes.Count(s.text, []byte{'\n'})+1, table.SampleRows))
	var spare []string // one allocation for the cells of several rows
	for more := true; more; {
		r.err = rows.next()
		if r.err != nil {
			break
		}
		if n := len(rows.spans); len(spare) < n {
			spare = make([]string, max(n, min(n*cap(r.Rows), spareCells)))
		}
		cells := slices.Clip(rows.cells(spare))
		spare = spare[len(cells):]
		row := table.NewSampleRow(rows.Mark, cells)
		row.Malformed = rows.malformed()
		if rows.hasStrayQuote() {
			r.strayQuotes++
		}
		more = r.Add(row, s.options)
	}
	if len(r.Rows) == 0 {
		return r
	}

	r.header, r.named = table.FindHeader(r.Rows, schema, s.options)
	rest := r.Rows[r.header:]
	width, agree := table.UsualWidth(rest, 2)
	most := 2*agree > len(rest)
	if rest[0].Width > 1 || s.options.NoHeader && most {
		r.agree, r.width = agree, width
		r.solid = most && agree > 1 && rest[0].Width == width && rest[1].Width == width
	}
	return r
}

func (s *scanner) hasStrayQuote() bool {
	return s.badLine > 0 || s.syntax.quote != 0 && slices.ContainsFunc(s.spans, func(cell span) bool {
		return cell.form&quoted == 0 && strings.IndexByte(s.text[cell.start:cell.end], s.syntax.quote) >= 0
	})
}
