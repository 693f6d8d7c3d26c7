package xlsxwrite

import (
	"archive/zip"
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/baton/baton/internal/table/xlsx/xlsxread"
)

// A Writer writes a workbook of cells that were read from another.
type Writer struct {
	book *Book
	at   Position
	zip  zipStream
	row  []byte
}

// NewWriter begins a workbook in w. An empty name for the sheet means Sheet1.
func NewWriter(w io.Writer, sheet string, header []string) (*Writer, error) {
	book, err := NewBook(sheet, header)
	if err != nil {
		return nil, err
	}
	writer := &Writer{book: book, zip: zipStream{book: book, archive: zip.NewWriter(w)}}
	writer.zip.create(book.EntryName(0))
	book.Append(&writer.zip, &writer.at, nil)
	return writer, writer.zip.err
}

// Write adds a row of cells, which are in the order of their columns.
func (w *Writer) Write(cells []xlsxread.Cell) (err error) {
	var c Cells
	row, column := c.BeginRow(w.row[:0]), 0
	for _, cell := range cells {
		if cell.Column < column {
			return fmt.Errorf("column %d comes after column %d", cell.Column+1, column)
		}
		if err := checkWidth(cell.Column + 1); err != nil {
			return err
		}
		for ; column < cell.Column; column++ {
			row = c.AppendEmpty(row)
		}
		column++
		row, err = c.appendCopy(row, cell)
		if err != nil {
			return fmt.Errorf("column %d: %w", column, err)
		}
	}
	w.row = c.EndRow(row, 0)
	w.book.Append(&w.zip, &w.at, w.row)
	return w.zip.err
}

// Close ends the workbook. It does not close the io.Writer.
func (w *Writer) Close() error {
	w.zip.Append([]byte(sheetEnd))
	for name, content := range w.book.Index(w.zip.entries) {
		w.zip.create(name)
		w.zip.Append([]byte(content))
	}
	return cmp.Or(w.zip.err, w.zip.archive.Close())
}

// errorValues are those that Excel accepts in a file.
var errorValues = []string{"#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#N/A"}

// appendCopy appends a cell that reads as this one did, so that what failed an
// import fails the next too, until it is mended.
func (c Cells) appendCopy(dst []byte, cell xlsxread.Cell) ([]byte, error) {
	switch cell.Kind {
	case xlsxread.Number:
		switch {
		case cell.String() != cell.Plain(): // only text keeps its zeros in front
			return c.AppendText(dst, cell.String())
		case cell.Rounded:
			return endValue(append(beginValue(dst, generalStyle), cell.Text...)), nil
		case !cell.Cut() && cell.Number == math.Trunc(cell.Number):
			return c.AppendInt(dst, int64(cell.Number)), nil
		}
		return endValue(strconv.AppendFloat(beginValue(dst, generalStyle), cell.Number, 'G', -1, 64)), nil
	case xlsxread.Bool:
		return c.AppendBool(dst, cell.Number != 0), nil
	case xlsxread.Date:
		if !cell.Zoned && fitsDate(cell.Time) {
			return appendDate(dst, cell.Time), nil
		}
	case xlsxread.Clock:
		if cell.Duration%time.Millisecond == 0 {
			return appendDays(dst, cell.Duration.Milliseconds(), clockStyle), nil
		}
	case xlsxread.Duration:
		return c.AppendDuration(dst, cell.Duration), nil
	case xlsxread.Error, xlsxread.Uncalculated:
		if !slices.Contains(errorValues, cell.Text) {
			cell.Text = "#N/A"
		}
		return fmt.Appendf(dst, `<c t="e"><v>%s</v></c>`, cell.Text), nil
	}
	return c.AppendText(dst, cell.String())
}

// A zipStream is the [Zip] of a Writer. It keeps its first error.
type zipStream struct {
	book    *Book
	archive *zip.Writer
	entry   io.Writer
	entries int
	err     error
}

func (z *zipStream) create(name string) {
	if z.err == nil {
		z.entry, z.err = z.archive.Create(name)
		z.entries++
	}
}

func (z *zipStream) Append(p []byte) {
	if z.err == nil {
		_, z.err = z.entry.Write(p)
	}
}

func (z *zipStream) NextEntry() {
	z.Append([]byte(sheetEnd))
	z.create(z.book.EntryName(z.entries))
}
