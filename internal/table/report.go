package table

import (
	"bytes"
	"strconv"
	"strings"
	"time"

	"github.com/baton/baton/internal/table/input"
)

// reportColumns lead each row in a file of failed rows. They also mark the
// file as one, and are left out when it is read.
var reportColumns = [...]string{"import_row", "import_errors"}

// MayBeReport reports whether text could hold the header of a file of failed rows.
func MayBeReport(text []byte) bool { return bytes.Contains(text, []byte(reportColumns[0])) }

// IsReportHeader reports whether cells begin a file of failed rows.
func IsReportHeader(cells []string) bool {
	for i, name := range reportColumns {
		if i >= len(cells) || cells[i] != name && !strings.HasSuffix(cells[i], " ["+name+"]") {
			return false
		}
	}
	return true
}

// Skipped returns how many cells of each row come before its first column.
func (l *Layout) Skipped() int {
	if l.Report {
		return len(reportColumns)
	}
	return 0
}

// ReportHeader returns the header for this file's failed rows. A translated
// heading keeps its own name in brackets, so that the file is recognised
// whatever the language of whoever uploads it.
func (l *Layout) ReportHeader(translated map[string]string) []string {
	var cells []string
	for _, name := range reportColumns {
		if heading := translated[name]; heading != "" {
			name = heading + " [" + name + "]"
		}
		cells = append(cells, name)
	}
	for column := range l.Columns {
		name := strconv.Itoa(column + 1)
		if l.Header != nil && l.Header[column] != "" {
			name = l.Header[column]
		}
		cells = append(cells, name)
	}
	return cells
}

// Clarify respells the dates and numbers of a row that only the other rows of
// its column made clear, so that they mean the same in a file without those.
func (d *Decoder) Clarify(row *Row) {
	if row.Problems != nil {
		return
	}
	alone := Spelling{}.with(&d.options)
	for _, c := range d.columns {
		switch cell := Trim(row.Cells[c.column]); {
		case c.number:
			_, unclear := respellNumber(cell, alone.Marks, c.Currency)
			plain, f := respellNumber(cell, c.Marks, c.Currency)
			if f == nil && unclear != nil && unclear.code == input.AmbiguousNumber {
				row.Cells[c.column] = clearNumber(plain, c.Marks)
			}
		case c.kind == kindTime:
			text, clock := cutClock(narrow(cell))
			written, ok := splitDate(text, d.options.words)
			_, unclear := written.only(alone.Orders, &d.options)
			meant, f := written.only(c.Orders, &d.options)
			if ok && f == nil && unclear != nil {
				row.Cells[c.column] = strings.TrimSpace(meant.midnight().Format(time.DateOnly) + " " + clock)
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
