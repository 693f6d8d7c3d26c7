package csvread

import (
	"io"
	"strconv"
	"strings"

	"github.com/baton/baton/internal/table"
	"github.com/baton/baton/internal/table/csv/csvwrite"
)

// reportSeparator returns the separator of a file of failed rows, or zero if
// this is another file. A spreadsheet may have saved it with a new one.
func (s sample) reportSeparator() byte {
	if !table.MayBeReport(s.text) {
		return 0
	}
	for _, separator := range []byte(separators + string(s.options.Separator)) {
		rows := s.scan(table.Mark{}, separator, reportOptions(s.options, separator))
		if separator != 0 && rows.next() == nil && table.IsReportHeader(rows.cells(nil)) {
			return separator
		}
	}
	return 0
}

// reportOptions returns the options for reading a file of failed rows. Baton wrote that file, so the
// options that describe the syntax of the original do not apply.
func reportOptions(o table.Options, separator byte) table.Options {
	o.HeaderRow, o.Separator, o.Quote, o.Escape = 0, rune(separator), '"', 0
	o.KeepApostrophes = true // unguardReport removes them instead
	return o
}

// unguardReport takes the guards off all cells of a file of failed rows, since
// a spreadsheet drops the quotes round them.
func unguardReport(cells []string, layout *table.Layout) {
	if !layout.Report {
		return
	}
	for i, cell := range cells {
		cells[i] = csvwrite.Unguard(cell)
	}
}

// FailedRows implements [table.Reader]. The BOM lets the file be read again
// whatever encoding is named.
func (r *Reader) FailedRows(w io.Writer, header []string) (table.RowWriter, error) {
	separator := r.head.Layout.Separator
	if !strings.Contains(separators, string(rune(separator))) {
		separator = ',' // a spreadsheet would not split at any other
	}
	out := &rowWriter{w: w, format: csvwrite.Format{Comma: separator}}
	_, err := w.Write(out.format.AppendRow([]byte(csvwrite.BOM), header...))
	return out, err
}

type rowWriter struct {
	w      io.Writer
	format csvwrite.Format
	line   []byte
}

func (w *rowWriter) Write(row *table.Row, errors string) error {
	cells := append([]string{strconv.FormatInt(row.Row, 10), errors}, row.Cells...)
	for i, cell := range cells {
		cells[i] = strings.ToValidUTF8(cell, "\uFFFD")
	}
	w.line = w.format.AppendRow(w.line[:0], cells...)
	_, err := w.w.Write(w.line)
	return err
}

func (w *rowWriter) Close() error { return nil }
