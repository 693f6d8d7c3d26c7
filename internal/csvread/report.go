package csvread

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/baton/baton/internal/csvwrite"
	"github.com/baton/baton/internal/input"
)

// reportColumns lead each row in a report of failed rows. They also mark the
// file as one, and are left out when it is read.
var reportColumns = []string{"import_row", "import_errors"}

func isReportHeader(cells []string) bool {
	return len(cells) >= len(reportColumns) && slices.Equal(cells[:len(reportColumns)], reportColumns)
}

func (l *Layout) skipped() int {
	if l.Report {
		return len(reportColumns)
	}
	return 0
}

// ReportHeader returns the beginning of a report of this file's failed rows.
// Its BOM lets it be read again whatever encoding is named.
func (l *Layout) ReportHeader() []byte {
	cells := slices.Clone(reportColumns)
	for column, name := range l.Header {
		if name == "" {
			name = l.name(column)
		}
		cells = append(cells, name)
	}
	return csvwrite.Format{Comma: l.Separator}.AppendRow([]byte(csvwrite.BOM), cells...)
}

// AppendReportRow appends a failed row, with its number and errors in front.
func (l *Layout) AppendReportRow(dst []byte, row int64, errors string, cells []string) []byte {
	all := []string{strconv.FormatInt(row, 10), errors}
	for _, cell := range cells {
		all = append(all, strings.ToValidUTF8(cell, "\uFFFD"))
	}
	return csvwrite.Format{Comma: l.Separator}.AppendRow(dst, all...)
}

// Clarify respells the dates and numbers of a row that only the other rows of
// its column made clear, so that they mean the same in a report without those.
func (d *Decoder[T]) Clarify(cells []string) {
	alone := Spelling{}.with(d.options)
	for _, c := range d.columns {
		switch cell := trim(cells[c.column]); {
		case c.number:
			alone.Currency = c.Currency
			_, unclear := respellNumber(cell, alone)
			if plain, f := respellNumber(cell, c.Spelling); f == nil && unclear != nil && unclear.code == input.AmbiguousNumber {
				cells[c.column] = clearNumber(plain, c.Marks)
			}
		case c.kind == kindTime:
			_, unclear := parseTime(cell, alone.Orders, &d.options)
			if t, f := parseTime(cell, c.Orders, &d.options); f == nil && unclear != nil {
				_, clock := cutClock(narrow(cell))
				cells[c.column] = strings.TrimSpace(t.Format(time.DateOnly) + " " + clock)
			}
		}
	}
}

// clearNumber gives three decimals a fourth, so that they cannot pass for thousands.
func clearNumber(plain string, mark marks) string {
	if strings.Contains(plain, ".") {
		plain += "0"
	}
	if mark == comma {
		return strings.Replace(plain, ".", ",", 1)
	}
	return plain
}
