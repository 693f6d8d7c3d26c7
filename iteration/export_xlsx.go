package iteration

import (
	"fmt"

	"github.com/baton/baton/internal/segment"
	"github.com/baton/baton/internal/table/xlsx/xlsxwrite"
)

// AsXLSX writes an Excel workbook, from the same rows as [AsCSV]. Numbers, booleans, dates and durations
// are typed cells, and text stays text. The header is bold and frozen. Past 1,048,576 rows, a further
// sheet begins with the header again.
//
// What a typed cell cannot hold exactly is written as text: a number of more than 15 digits, or a time
// with an offset from UTC or with parts of a millisecond. A layout tag such as "2006-01-02 15:04" makes a
// real date of what it shows. Text of more than 32,767 characters is an error from [Output.Write].
type AsXLSX struct {
	// Header is the first row. For structs and records it replaces the column names; for []string the
	// default is none.
	Header []string

	// Sheet names the first sheet. The default is Sheet1.
	Sheet string
}

func (f AsXLSX) encoder(name string, rows rowShape) (encoder, error) {
	if segment.Compresses(name) {
		return encoder{}, fmt.Errorf("a workbook is compressed already: give %s the ending .xlsx", name)
	}
	e, header, err := rows.cellEncoder(xlsxwrite.Cells{}, f.Header)
	if err != nil {
		return e, err
	}
	e.shape = fmt.Sprintf("a workbook with sheet %q and header %q%s", f.Sheet, header, e.shape)
	e.book, err = xlsxwrite.NewBook(f.Sheet, header)
	return e, err
}
