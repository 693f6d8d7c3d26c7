package iteration

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"net/http"
	"slices"
	"strings"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/download"
	"github.com/baton/baton/internal/report"
	"github.com/baton/baton/internal/saved"
	"github.com/baton/baton/internal/table"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

// WriteFailedRows writes the rows of this file that failed in a job's loop of that name: as a workbook if
// the file is one, and otherwise as CSV. Two columns in front give each row's number and errors, in the
// words of [Translate]. The result can be corrected and imported as it is: those columns are then left out.
//
// The rows are read from the file again, so open it as the job did. If it is no longer the version that
// the loop read, or is given another sheet or other quotes, the error is [checkpoint.ErrChanged].
func (f *TableFile[T]) WriteFailedRows(ctx context.Context, w io.Writer, client *worker.Client, id, loop string) error {
	rows, err := f.openFailed(ctx, client, id, loop)
	if err != nil {
		return err
	}
	defer rows.Close()
	return rows.write(ctx, w)
}

// ServeFailedRows answers r with what [TableFile.WriteFailedRows] writes, as a download that the browser saves as
// saveAs with .csv or .xlsx added. The caller checks who is asking.
//
// A failure is answered with 500 or, once the download has begun, breaks it off, so that a part never passes for
// the whole. The cause is returned, for the log, and not shown to the client.
func (f *TableFile[T]) ServeFailedRows(w http.ResponseWriter, r *http.Request, client *worker.Client, id, loop, saveAs string) error {
	rows, err := f.openFailed(r.Context(), client, id, loop)
	if err != nil {
		http.Error(w, "the failed rows are not available", http.StatusInternalServerError)
		return err
	}
	defer rows.Close()
	ending := ".csv"
	if rows.Head().Layout.Sheet != "" {
		ending = ".xlsx"
	}
	download.Begin(w, saveAs+ending)
	if err := rows.write(r.Context(), w); err != nil {
		download.BreakOff(w)
		return err
	}
	return nil
}

// A failedTable is a file that is being read beside the report of the loop that read it. Its owner closes it.
type failedTable struct {
	openTable
	file    file
	stored  saved.Progress
	step    saved.Step
	changed error // for a file that turns out to be another
}

func (f *TableFile[T]) openFailed(ctx context.Context, client *worker.Client, id, loop string) (*failedTable, error) {
	stored, step, err := findStep(ctx, client, id, loop)
	if err != nil {
		return nil, err
	}
	rows, err := f.openMatched(ctx, nil, new(T))
	if err != nil {
		return nil, err
	}
	changed := fmt.Errorf("%s is not the file that loop %q of job %s read, or has other options: %w", f.name, loop, id, checkpoint.ErrChanged)
	switch {
	case step.Errors == 0:
	case step.Version == "":
		err = fmt.Errorf("loop %q of job %s did not read its rows from a file, so their numbers are not those of %s: name the loop that did, or use progress.WriteReport", loop, id, f.name)
	case step.Version == "several":
		err = fmt.Errorf("loop %q of job %s read several files, so its row numbers do not tell which are in %s: give each file a loop of its own, or use progress.WriteReport", loop, id, f.name)
	case step.Version != f.version(rows.Head().Layout):
		err = changed
	}
	if err != nil {
		rows.Close()
		return nil, err
	}
	return &failedTable{rows, f.file, stored, step, changed}, nil
}

// each visits the failed rows in order, each with its errors.
func (t *failedTable) each(ctx context.Context, visit func(*table.Row, []progress.RowError) (more bool, _ error)) error {
	for failure, err := range failedRows(ctx, t.stored, t.step) {
		if err != nil {
			return err
		}
		row, err := t.skipTo(failure.row)
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure
			return t.changed
		} else if err != nil {
			return t.file.failed(err)
		}
		more, err := visit(row, failure.errors)
		if err != nil || !more {
			return err
		}
	}
	return nil
}

func (t *failedTable) write(ctx context.Context, w io.Writer) error {
	out, err := t.FailedRows(w, t.Head().Layout.ReportHeader(t.file.translation.Headings))
	if err != nil {
		return err
	}
	err = t.each(ctx, func(row *table.Row, errs []progress.RowError) (more bool, _ error) {
		t.decoder.Clarify(row)
		return true, out.Write(row, t.file.describe(errs))
	})
	if err != nil {
		return err
	}
	return out.Close()
}

func findStep(ctx context.Context, client *worker.Client, id, loop string) (saved.Progress, saved.Step, error) {
	_, stored, err := saved.Read(ctx, bridge.Store(client), id)
	if err != nil {
		return stored, saved.Step{}, err
	}
	steps, err := stored.Steps(ctx)
	if err != nil {
		return stored, saved.Step{}, err
	}
	at := slices.IndexFunc(steps, func(s saved.Step) bool { return s.Name == loop })
	if at < 0 {
		return stored, saved.Step{}, fmt.Errorf("job %s has not begun a loop named %q", id, loop)
	}
	return stored, steps[at], nil
}

// skipTo returns io.EOF if the file has no row of that number.
func (t openTable) skipTo(number int64) (*table.Row, error) {
	for {
		row, err := t.Next()
		switch {
		case err != nil || row.Row == number:
			return row, err
		case row.Row > number:
			return nil, io.EOF
		}
	}
}

func (f file) describe(errs []progress.RowError) string {
	messages := make([]string, len(errs))
	for i, e := range errs {
		messages[i] = cmp.Or(f.translation.Of(e), e.Error())
	}
	return strings.Join(messages, "; ")
}

type failedRow struct {
	row    int64
	errors []progress.RowError
}

// failedRows groups a step's errors by row, a page at a time.
func failedRows(ctx context.Context, stored saved.Progress, step saved.Step) iter.Seq2[failedRow, error] {
	return func(yield func(failedRow, error) bool) {
		var current failedRow
		for page, err := range report.Pages(ctx, stored, step) {
			if err != nil {
				yield(current, err)
				return
			}
			for _, e := range page {
				if e.Row != current.row {
					if current.errors != nil && !yield(current, nil) {
						return
					}
					current = failedRow{row: e.Row}
				}
				e.Detail = ""
				current.errors = append(current.errors, progress.RowError(e))
			}
		}
		if current.errors != nil {
			yield(current, nil)
		}
	}
}
