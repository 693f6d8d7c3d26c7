package workbook

import (
	"fmt"
	"slices"

	"github.com/baton/baton/internal/table"
	"github.com/baton/baton/internal/table/input"
	"github.com/baton/baton/internal/table/xlsx/xlsxread"
)

// A Reader is the [table.Reader] of one sheet.
type Reader struct {
	book    *xlsxread.Workbook
	rows    *xlsxread.Rows
	options table.Options
	head    table.Head

	// ignoreExtra allows cells past the last column. They cannot mean a shifted row, as in CSV, so
	// they are a problem only when every cell needs a column's name.
	ignoreExtra bool

	row    table.Row
	filled []int // the columns of row that are not empty
	size   int   // about how many bytes the rows since seek would take as CSV
}

// Head implements [table.Reader].
func (r *Reader) Head() table.Head { return r.head }

// Close implements [table.Reader].
func (r *Reader) Close() { r.book.Close() }

// Verify reads the whole sheet for damage, which Next would find only after it
// had given every row. It is for a reader that has not moved.
func (r *Reader) Verify() error {
	if err := r.book.Verify(r.options.Sheet); err != nil {
		return err
	}
	return r.seek(r.head.HeaderRow)
}

func (r *Reader) seek(afterRow int64) (err error) {
	r.size = 0
	r.rows, err = r.book.Rows(r.options.Sheet, afterRow)
	return err
}

// Next implements [table.Reader].
func (r *Reader) Next() (*table.Row, error) {
	layout, row := r.head.Layout, &r.row
	for blank := true; blank; {
		if err := r.read(layout.Skipped(), layout.Columns); err != nil {
			return nil, err
		}
		blank = !slices.ContainsFunc(r.filled, r.hasValue)
	}
	row.Position, row.Size = r.rows.Progress()
	row.Problems = layout.RepeatedHeader(row)
	if last := len(row.Cells) - 1; last >= layout.Columns && !r.ignoreExtra {
		message := fmt.Sprintf("expected %d cells, found %d: name the last one's column or fill it from the top, or remove the cell", layout.Columns, last+1)
		row.Problems = []input.Problem{{Code: input.Ragged, Value: input.Excerpt(row.Text(last)), Message: message}}
	}
	return row, nil
}

func (r *Reader) hasValue(column int) bool {
	return r.row.Typed[column] != nil || table.Trim(r.row.Cells[column]) != ""
}

// read puts the next row in r.row, without its first skip cells, and padded to at least so many
// columns. Its cost depends on the number of cells, not on how far apart they are.
func (r *Reader) read(skip, columns int) error {
	row := &r.row
	for _, column := range r.filled {
		row.Cells[column], row.Typed[column] = "", nil
	}
	r.filled = r.filled[:0]
	stored, err := r.rows.Next()
	if err != nil {
		return err
	}
	cells := stored.Cells
	for len(cells) > 0 && isBlankFrom(&cells[len(cells)-1], skip+columns) {
		cells = cells[:len(cells)-1]
	}
	if len(cells) > 0 {
		columns = max(columns, cells[len(cells)-1].Column+1-skip)
	}
	if columns > r.options.MaxColumns {
		return input.Refuse("row %d has more than %d columns: check the file, or raise MaxColumns", stored.Number, r.options.MaxColumns)
	}
	row.Row = stored.Number
	row.Cells = slices.Grow(row.Cells[:0], columns)[:columns]
	row.Typed = slices.Grow(row.Typed[:0], columns)[:columns]
	r.size += columns + 1
	for i := range cells {
		cell := &cells[i]
		column := cell.Column - skip
		switch {
		case column < 0:
			continue
		case cell.Kind == xlsxread.Text:
			row.Cells[column] = cell.Text
		default:
			row.Typed[column] = cell
		}
		r.filled = append(r.filled, column)
		r.size += len(cell.Text)
	}
	return nil
}

func isBlankFrom(cell *xlsxread.Cell, column int) bool {
	return cell.Column >= column && cell.Kind == xlsxread.Text && table.Trim(cell.Text) == ""
}
