package xlsxread

import (
	"fmt"
	"io"

	"github.com/baton/baton/internal/table/input"
)

// A Row is the cells of one row that are not empty, from left to right.
type Row struct {
	Number int64 // as a spreadsheet shows it
	Cells  []Cell
}

// Rows reads a sheet from top to bottom.
type Rows struct {
	book   *Workbook
	sheets []worksheet
	after  int64
	size   int64
	err    error

	current  int // in sheets
	body     *readAhead
	sheet    sheetReader
	unpacked int64 // the size of the sheets before the current one
	earlier  int64 // how many rows those add to a row's number
	repeated int64 // how many rows of the current sheet repeat the header
}

// Rows starts after a row of the sheet that has a name, in any case. It ends the
// Workbook's earlier Rows.
//
// No name means the first visible sheet. If Baton wrote the workbook, the
// further sheets follow without their headers, and the row numbers count on.
func (w *Workbook) Rows(name string, after int64) (*Rows, error) {
	w.endRows()
	sheets, size, err := w.table(name)
	if err != nil {
		return nil, err
	}
	if w.values == nil {
		values, err := w.readValues()
		if err != nil {
			return nil, err
		}
		w.values = values
	}
	w.rows = &Rows{book: w, sheets: sheets, after: after, size: size}
	if err := w.rows.openSheet(); err != nil {
		return nil, err
	}
	return w.rows, nil
}

// Sheet returns the name of the sheet that was picked.
func (r *Rows) Sheet() string { return r.sheets[0].Name }

// Progress returns how many bytes of XML have been read, and how many there are.
func (r *Rows) Progress() (done, total int64) {
	s := r.sheet.scanner
	return r.unpacked + r.body.given - int64(len(s.buf)-s.pos), r.size
}

// Next returns the next row that has a value, or io.EOF. It reuses the slice of
// cells, but their strings may be kept.
func (r *Rows) Next() (Row, error) {
	for r.err == nil {
		cells, ok := r.sheet.next(max(r.after-r.earlier, r.repeated))
		if ok {
			return Row{r.earlier + r.sheet.row, cells}, nil
		}
		r.err = r.nextSheet()
	}
	return Row{}, r.err
}

func (r *Rows) nextSheet() error {
	if err := r.failure(); err != nil {
		return err
	}
	if r.current == len(r.sheets)-1 {
		return io.EOF
	}
	r.body.close()
	r.current++
	r.unpacked += r.body.given
	r.earlier += r.sheet.row
	return r.openSheet()
}

func (r *Rows) openSheet() error {
	archive, part := r.book.archive, r.sheets[r.current].part
	body, err := archive.parts[part].Open()
	if err != nil {
		return archive.explain(part, err)
	}
	size := int64(archive.parts[part].UncompressedSize64)
	r.body = startReadAhead(body, input.BufferSize(size, chunkSize))
	r.sheet = sheetReader{scanner: newScanner(archive.cancellable(r.body), size), book: r.book}
	hasHeader := r.sheet.begin()
	if r.current > 0 && hasHeader {
		r.repeated = 1
		r.earlier--
	}
	return r.failure()
}

func (r *Rows) failure() error {
	err := r.sheet.scanner.err
	if err == nil {
		return nil
	}
	r.body.close() // explain looks at the stored file, which nothing may be reading
	return r.book.archive.explain(fmt.Sprintf("sheet %q, near row %d", r.sheets[r.current].Name, max(r.sheet.row, 1)), err)
}

func (r *Rows) close() {
	if r.body != nil {
		r.body.close()
	}
	r.err = io.ErrClosedPipe
}
