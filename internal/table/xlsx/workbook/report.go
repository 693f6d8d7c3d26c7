package workbook

import (
	"io"
	"strings"

	"github.com/baton/baton/internal/table"
	"github.com/baton/baton/internal/table/xlsx/xlsxread"
	"github.com/baton/baton/internal/table/xlsx/xlsxwrite"
)

// FailedRows implements [table.Reader]. The sheet keeps its name, so that the
// same Sheet option reads it.
func (r *Reader) FailedRows(w io.Writer, header []string) (table.RowWriter, error) {
	sheet := r.head.Layout.Sheet
	if _, err := xlsxwrite.NewBook(sheet, header); err != nil {
		sheet = "" // other programs allow names that Excel refuses
	}
	out, err := xlsxwrite.NewWriter(w, sheet, header)
	return &rowWriter{out: out}, err
}

type rowWriter struct {
	out   *xlsxwrite.Writer
	cells []xlsxread.Cell
}

func (w *rowWriter) Write(row *table.Row, errors string) error {
	if len(errors) > xlsxwrite.MaxText {
		errors = strings.ToValidUTF8(errors[:xlsxwrite.MaxText-1], "") + "…"
	}
	w.cells = append(w.cells[:0],
		xlsxread.Cell{Column: 0, Kind: xlsxread.Number, Number: float64(row.Row)},
		xlsxread.Cell{Column: 1, Kind: xlsxread.Text, Text: errors})
	leading := len(w.cells)
	for column, text := range row.Cells {
		cell := xlsxread.Cell{Kind: xlsxread.Text, Text: text}
		if typed := row.Typed[column]; typed != nil {
			cell = *typed
		} else if text == "" {
			continue
		}
		cell.Column = leading + column
		w.cells = append(w.cells, cell)
	}
	return w.out.Write(w.cells)
}

func (w *rowWriter) Close() error { return w.out.Close() }
