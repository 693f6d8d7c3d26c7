package iteration

import (
	"context"
	"fmt"

	"github.com/baton/baton/internal/table/xlsx/workbook"
	"github.com/baton/baton/progress"
)

// MaxPreviewRows is the most rows that [TableFile.Preview] returns.
const MaxPreviewRows = 1000

// maxPreviewBytes ends a preview of long rows early.
const maxPreviewBytes = 8 << 20

// A Preview is the beginning of a file as an import would read it: what a screen for mapping columns needs.
type Preview struct {
	Sheet     string       `json:"sheet,omitzero"` // the one that is read; empty for a CSV file
	Titles    []PreviewRow `json:"titles"`         // the rows above the header, each as one cell
	HeaderRow int64        `json:"header_row"`
	Header    []string     `json:"header"`
	Rows      []PreviewRow `json:"rows"`

	// Matches has an entry for each of the file's columns: the wanted column that it fills, or "" if it is ignored.
	Matches []string `json:"matches"`

	Missing  []string `json:"missing"`  // wanted columns without which the file is refused
	Repeated []string `json:"repeated"` // wanted columns that several match, for which it is refused too
	Absent   []string `json:"absent"`   // wanted columns that may be missing, and are
}

// A PreviewRow is a row's cells as text, and what the report would say about them.
type PreviewRow struct {
	Row      int64               `json:"row"`
	Cells    []string            `json:"cells"`
	Problems []progress.RowError `json:"problems,omitzero"`
}

// Preview reads the header and up to a number of rows, or fewer if they hold more than 8 MiB. It does not fail
// for columns that are missing or repeated, so that a customer can be asked for their [Aliases].
func (f *TableFile[T]) Preview(ctx context.Context, limit int) (*Preview, error) {
	if limit < 0 || limit > MaxPreviewRows {
		return nil, fmt.Errorf("iteration: a preview of %d rows: ask for 0 to %d", limit, MaxPreviewRows)
	}
	rows, err := f.open(ctx, nil, new(T))
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	head, match := rows.Head(), rows.match
	p := &Preview{
		Sheet: head.Layout.Sheet, HeaderRow: head.HeaderRow, Header: head.Layout.Header,
		Matches: match.Names, Missing: match.Missing, Repeated: match.Repeated, Absent: match.Absent,
	}
	for _, title := range head.Titles {
		p.Titles = append(p.Titles, PreviewRow{Row: title.Row, Cells: []string{title.Text}})
	}
	for size := 0; len(p.Rows) < limit && size < maxPreviewBytes; {
		row, err := rows.Next()
		if err != nil {
			return p, f.ended(err)
		}
		shown := PreviewRow{row.Row, row.Texts(), rowErrors(rows.decoder.Decode(row)...)}
		for i := range shown.Problems {
			shown.Problems[i].Row, shown.Problems[i].Index = row.Row, i
		}
		for _, cell := range shown.Cells {
			size += len(cell) + 16 // with the string itself
		}
		p.Rows = append(p.Rows, shown)
	}
	return p, nil
}

// Header reads the names of the file's columns, which are nil under [NoHeader]. It fails as a loop would
// before its first row, so it also serves to check an upload before a job is enqueued.
func (f *TableFile[T]) Header(ctx context.Context) ([]string, error) {
	rows, err := f.openMatched(ctx, nil, new(T))
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	return rows.Head().Layout.Header, nil
}

// A SheetInfo describes one tab of a workbook.
type SheetInfo struct {
	Name   string `json:"name"`
	Hidden bool   `json:"hidden,omitzero"`
}

// Sheets lists a workbook's sheets in the order of their tabs. For a CSV file it returns none.
func (f *TableFile[T]) Sheets(ctx context.Context) ([]SheetInfo, error) {
	o, err := f.prepared()
	if err != nil {
		return nil, f.failed(err)
	}
	isWorkbook, err := f.isWorkbook(ctx, nil)
	if err != nil {
		return nil, f.failed(err)
	}
	if !isWorkbook {
		return nil, nil
	}
	sheets, err := workbook.Sheets(ctx, f.bucket, f.name, o)
	if err != nil {
		return nil, f.failed(err)
	}
	list := make([]SheetInfo, len(sheets))
	for i, sheet := range sheets {
		list[i] = SheetInfo{sheet.Name, sheet.Hidden}
	}
	return list, nil
}
