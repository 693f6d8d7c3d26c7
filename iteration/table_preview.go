package iteration

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/baton/baton/internal/table"
	"github.com/baton/baton/internal/table/xlsx/workbook"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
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

	// Wanted names the columns of the struct or the record, in their order.
	Wanted []string `json:"wanted"`

	// Matches has an entry for each of the file's columns: the wanted column that it fills, or "" if it is ignored.
	Matches []string `json:"matches"`

	Missing  []string `json:"missing"`  // wanted columns without which the file is refused
	Repeated []string `json:"repeated"` // wanted columns that several match, for which it is refused too
	Absent   []string `json:"absent"`   // wanted columns that may be missing, and are

	// Problem is the [FileProblem] for which an import would refuse these columns, or "" if it would take them.
	Problem string `json:"problem,omitzero"`
}

// A PreviewRow is a row's cells as text, and what the report would say about them.
type PreviewRow struct {
	Row      int64               `json:"row"`
	Cells    []string            `json:"cells"`
	Problems []progress.RowError `json:"problems,omitzero"`

	// CellMessages has what to show under each cell, such as "is not a number", and RowMessage has the problems
	// that are about none. They are in the words of [Translate], and empty where nothing is wrong.
	CellMessages []string `json:"cell_messages,omitzero"`
	RowMessage   string   `json:"row_message,omitzero"`
}

// Preview reads the header and up to a number of rows, or fewer if they hold more than 8 MiB. It does not fail
// for columns that are missing or repeated, so that a customer can be asked for a [Mapping].
func (f *TableFile[T]) Preview(ctx context.Context, limit int) (*Preview, error) {
	if err := checkPreviewLimit(limit); err != nil {
		return nil, err
	}
	rows, err := f.open(ctx, nil, new(T))
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	p := rows.preview()
	cellOf := rows.match.Cells(rows.Head().Layout)
	for size := 0; len(p.Rows) < limit && size < maxPreviewBytes; {
		row, err := rows.Next()
		if err != nil {
			return p, f.ended(err)
		}
		size += p.add(rows.previewRow(row, nil, cellOf, f.translation))
	}
	return p, nil
}

// PreviewFailed is [TableFile.Preview] of the first rows that failed in a job's loop of that name, such as a
// [DryRun], with the errors of its report. Like [TableFile.WriteFailedRows], it reads the file again, as far as the last.
func (f *TableFile[T]) PreviewFailed(ctx context.Context, client *worker.Client, id, loop string, limit int) (*Preview, error) {
	if err := checkPreviewLimit(limit); err != nil {
		return nil, err
	}
	rows, err := f.openFailed(ctx, client, id, loop)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	p, size := rows.preview(), 0
	cellOf := rows.match.Cells(rows.Head().Layout)
	if limit == 0 {
		return p, nil
	}
	err = rows.each(ctx, func(row *table.Row, errs []progress.RowError) (more bool, _ error) {
		size += p.add(rows.previewRow(row, errs, cellOf, f.translation))
		return len(p.Rows) < limit && size < maxPreviewBytes, nil
	})
	return p, err
}

func checkPreviewLimit(limit int) error {
	if limit < 0 || limit > MaxPreviewRows {
		return fmt.Errorf("iteration: a preview of %d rows: ask for 0 to %d", limit, MaxPreviewRows)
	}
	return nil
}

// preview returns one that has no rows yet.
func (t openTable) preview() *Preview {
	head, match := t.Head(), t.match
	p := &Preview{
		Sheet: head.Layout.Sheet, HeaderRow: head.HeaderRow, Header: head.Layout.Header,
		Wanted: match.Wanted, Matches: match.Names, Missing: match.Missing, Repeated: match.Repeated, Absent: match.Absent,
	}
	if match.Err != nil {
		p.Problem = match.Err.Error()
	}
	for _, title := range head.Titles {
		p.Titles = append(p.Titles, PreviewRow{Row: title.Row, Cells: []string{title.Text}})
	}
	return p
}

// add returns about how many bytes the row takes.
func (p *Preview) add(row PreviewRow) (size int) {
	p.Rows = append(p.Rows, row)
	for _, cell := range row.Cells {
		size += len(cell) + 32 // with the string itself, and its message
	}
	return size
}

// previewRow gives a row the errors that a report has for it or, if that is nil, those of reading it.
func (t openTable) previewRow(row *table.Row, reported []progress.RowError, cellOf func(column string) int, words progress.Translation) PreviewRow {
	read := t.decoder.Decode(row)
	shown := PreviewRow{Row: row.Row, Cells: row.Texts(), Problems: reported, CellMessages: make([]string, len(row.Cells))}
	if reported == nil {
		shown.Problems = rowErrors(read...)
	}
	for i := range shown.Problems {
		e := &shown.Problems[i]
		e.Row, e.Index = row.Row, i
		// A report has only names, and a header may have one twice. Reading the row again tells the very cell.
		cell := cellOf(e.Column)
		if i < len(read) && read[i].Code == e.Code {
			cell = read[i].Cell
		}
		if 0 < cell && cell <= len(shown.Cells) {
			message := cmp.Or(words.Of(*e), e.Message)
			addMessage(&shown.CellMessages[cell-1], strings.TrimPrefix(message, strconv.Quote(e.Value)+" "))
		} else {
			addMessage(&shown.RowMessage, cmp.Or(words.Of(*e), e.Error()))
		}
	}
	return shown
}

func addMessage(to *string, message string) {
	if *to != "" {
		*to += "; "
	}
	*to += message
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
