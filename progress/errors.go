package progress

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/report"
	"github.com/baton/baton/internal/saved"
	"github.com/baton/baton/internal/table/csv/csvwrite"
	"github.com/baton/baton/worker"
)

// MaxPage is the most that [Errors] and [Children] return at once.
const MaxPage = 1000

// A RowError is one thing wrong with one row. Each of its texts is cut at 1,000 bytes.
type RowError struct {
	Row     int64  `json:"row"`             // set by Baton: as a spreadsheet shows it, or else counted from 1
	Index   int    `json:"index"`           // set by Baton: its place among the row's errors
	Code    string `json:"code,omitzero"`   // for an application to translate, such as "not_a_date"
	Column  string `json:"column,omitzero"` // empty if it is about the whole row
	Value   string `json:"value,omitzero"`
	Message string `json:"message"`

	// Detail is for operators, such as the database's own words. Only package admin gives it out.
	Detail string `json:"detail,omitzero"`
}

func (e RowError) Error() string {
	if e.Column == "" {
		return e.Message
	}
	return fmt.Sprintf("column %q: %s", e.Column, e.Message)
}

// Errors returns up to limit of a step's row errors, in order of row, after skipping offset of them.
func Errors(ctx context.Context, client *worker.Client, id, step string, offset, limit int) ([]RowError, error) {
	stored, err := saved.ForPage(ctx, bridge.Store(client), id, offset, limit)
	if err != nil {
		return nil, err
	}
	records, err := stored.RowErrors(ctx, step, int64(offset), int64(limit))
	errs := make([]RowError, len(records))
	for i, record := range records {
		record.Detail = ""
		errs[i] = RowError(record)
	}
	return errs, err
}

// A Translation puts a report in a customer's language. The zero value leaves it in English.
type Translation struct {
	// Message words an error from its Code, Column and Value. Where it returns "", Baton's message stays.
	Message func(RowError) string

	// Headings replace the names of a report's own columns: "row", "column", "value", "code", "message"
	// and "step", and in a file of failed rows "import_row" and "import_errors".
	Headings map[string]string
}

// Of returns the translated message of an error, or "" if there is none.
func (t Translation) Of(e RowError) string {
	if t.Message == nil {
		return ""
	}
	return t.Message(e)
}

// WriteReport writes all of a job's row errors as CSV, with the columns row, column, value, code,
// message and step. Text that a spreadsheet would run as a formula is written as text.
func WriteReport(ctx context.Context, w io.Writer, client *worker.Client, id string) error {
	return Translation{}.write(ctx, w, client, id, nil)
}

// WriteReport is the function [WriteReport] in other words. It begins with a byte order mark, without
// which Excel garbles text beyond ASCII.
func (t Translation) WriteReport(ctx context.Context, w io.Writer, client *worker.Client, id string) error {
	return t.write(ctx, w, client, id, []byte(csvwrite.BOM))
}

func (t Translation) write(ctx context.Context, w io.Writer, client *worker.Client, id string, start []byte) error {
	_, stored, err := saved.Read(ctx, bridge.Store(client), id)
	if err != nil {
		return err
	}
	steps, err := stored.Steps(ctx)
	if err != nil {
		return err
	}
	if _, err := w.Write(append(start, report.Header(t.Headings)...)); err != nil {
		return err
	}
	for _, step := range saved.Counted(steps) {
		if err := report.WriteStep(ctx, w, stored, step, "", t.message); err != nil {
			return err
		}
	}
	return nil
}

func (t Translation) message(e saved.RowError) string {
	e.Detail = ""
	return cmp.Or(t.Of(RowError(e)), e.Message)
}
