// Package table turns the cells of a file into typed rows, whatever its format.
//
// A format supplies a [Reader]. From the first rows it settles a [Layout], with
// [FindHeader] and [SettleSpellings]. A [Schema] says which columns are wanted,
// a [Match] where the file has them, and a [Decoder] reads their cells.
package table

import (
	"io"
	"strconv"

	"github.com/baton/baton/internal/table/input"
	"github.com/baton/baton/internal/table/xlsx/xlsxread"
)

// A Reader yields the rows below a file's header. Blank rows are counted and
// left out.
type Reader interface {
	Head() Head

	// Next returns the following row, or io.EOF. The row is valid until the
	// next call.
	Next() (*Row, error)

	// FailedRows starts a file of this one's format, with the given header.
	FailedRows(w io.Writer, header []string) (RowWriter, error)

	Close()
}

// A RowWriter writes rows that a [Reader] gave, behind their numbers and errors.
type RowWriter interface {
	Write(row *Row, errors string) error
	Close() error
}

// A Row has at least a cell for each column, unless it has Problems.
type Row struct {
	Mark
	Cells []string

	// Typed is nil for a text file. For a workbook it has each cell that is
	// neither text nor empty, whose place in Cells is then empty.
	Typed []*xlsxread.Cell

	Problems []input.Problem

	// Position out of Size is how far the row lies in the file, in bytes.
	Position, Size int64
}

// Text returns a cell of any type as text.
func (r *Row) Text(column int) string {
	if r.Typed != nil && r.Typed[column] != nil {
		return r.Typed[column].String()
	}
	return r.Cells[column]
}

// says reports whether a cell is a name from the header. It spells out a typed
// cell, which is slow, only for a name that could be a number or a date.
func (r *Row) says(column int, name string) bool {
	if r.Typed != nil && r.Typed[column] != nil {
		return name != "" && isDigit(name[0]) && r.Typed[column].String() == name
	}
	return Trim(r.Cells[column]) == name
}

// Texts returns all cells as text, in a new slice.
func (r *Row) Texts() []string {
	texts := make([]string, len(r.Cells))
	for column := range texts {
		texts[column] = r.Text(column)
	}
	return texts
}

// A Head is what comes before a file's first row. A reader that has resumed
// knows only the Layout.
type Head struct {
	Layout    *Layout
	HeaderRow int64 // zero if there is none
	Titles    []Title
}

// A Cursor is the place after a row, with all that is needed to go on there.
//
// The last release refuses a cursor with a field that it does not know, and
// the keys of units are made from its JSON. So for a CSV file, that JSON must
// stay as it is.
type Cursor struct {
	Mark
	Layout *Layout `json:"layout"`
}

// A Mark is the place just after a row. In a workbook only Row is set.
type Mark struct {
	Offset int64 `json:"offset"` // bytes of text
	Row    int64 `json:"row"`    // rows, blank ones too, as a spreadsheet counts
	Line   int64 `json:"line"`   // lines, as an editor counts
}

// A Layout is what the first rows settle about a file. It never changes
// afterwards, so a resumed import reads every cell as an unbroken one would.
type Layout struct {
	File      input.File `json:"file"`
	Separator byte       `json:"separator"`
	Header    []string   `json:"header,omitempty"`
	Columns   int        `json:"columns"`

	// Padded are the other numbers of cells that trailing separators give this
	// file's rows. Any further one is ragged, even if the cell left over is
	// empty: a stray separator may have shifted the others.
	Padded []int `json:"padded,omitempty"`

	// Report is set for a file of failed rows that has come back corrected.
	Report bool `json:"report,omitempty"`

	Spellings map[int]Spelling `json:"spellings,omitempty"` // by column

	Sheet string `json:"sheet,omitempty"` // set for a workbook
}

// Name returns how reports call a column: by its header, else by its number.
func (l *Layout) Name(column int) string {
	if column < len(l.Header) && l.Header[column] != "" {
		return input.Excerpt(l.Header[column])
	}
	return strconv.Itoa(column + 1)
}

// RepeatedHeader returns a problem if a row is the header once more, as where
// files were joined or pages printed.
func (l *Layout) RepeatedHeader(row *Row) []input.Problem {
	if len(l.Header) < 2 || len(row.Cells) < len(l.Header) {
		return nil
	}
	for column, name := range l.Header {
		if !row.says(column, name) {
			return nil
		}
	}
	return []input.Problem{{Code: input.RepeatedHeader, Message: "the row repeats the header: remove it"}}
}
