package iteration

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

// WriteFailedRows writes, as CSV, the rows of this file that failed in a job's loop of that name. Two
// columns in front give each row's number and errors. The result can be corrected and imported as it is:
// those columns are then left out, as are the apostrophes that keep a spreadsheet from running formulas.
//
// The rows are read from the file again, so open it as the job did. If it is no longer the version that
// the loop read, the error is [checkpoint.ErrChanged].
func (f *CSVFile[T]) WriteFailedRows(ctx context.Context, w io.Writer, client *worker.Client, id, loop string) error {
	_, stored, err := store.Of(client).Progress(ctx, id)
	if err != nil {
		return err
	}
	steps, err := stored.Steps(ctx)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(steps, func(s store.Step) bool { return s.Name == loop })
	if at < 0 {
		return fmt.Errorf("job %s has not begun a loop named %q", id, loop)
	}
	step := steps[at]

	rows, decoder, err := f.open(ctx, nil)
	if err != nil {
		return err
	}
	defer rows.Close()
	changed := fmt.Errorf("%s is not the file that loop %q of job %s read: %w", f.name, loop, id, checkpoint.ErrChanged)
	if step.Errors > 0 && step.Version != rows.Layout.File.Version {
		return changed
	}
	line := rows.Layout.ReportHeader()
	if _, err := w.Write(line); err != nil {
		return err
	}
	for failure, err := range failedRows(ctx, stored, step) {
		if err != nil {
			return err
		}
		cells, whole, err := rows.SkipTo(failure.row)
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure
			return changed
		} else if err != nil {
			return f.failed(err)
		}
		if decoder != nil && whole {
			decoder.Clarify(cells)
		}
		line = rows.Layout.AppendReportRow(line[:0], failure.row, strings.Join(failure.messages, "; "), cells)
		if _, err := w.Write(line); err != nil {
			return err
		}
	}
	return nil
}

// versionKey leads from a scan's context to its step's Version, which outlives the cursor.
type versionKey struct{}

func recordVersion(ctx context.Context, version string) {
	if recorded, ok := ctx.Value(versionKey{}).(*string); ok {
		if *recorded != "" && *recorded != version {
			version = "several" // row numbers no longer tell which file they are in
		}
		*recorded = version
	}
}

type failedRow struct {
	row      int64
	messages []string
}

// failedRows groups a step's errors by row, a page at a time.
func failedRows(ctx context.Context, stored store.Progress, step store.Step) iter.Seq2[failedRow, error] {
	return func(yield func(failedRow, error) bool) {
		var current failedRow
		for offset := int64(0); offset < step.Errors; offset += progress.MaxPage {
			page, err := stored.RowErrors(ctx, step.Name, offset, progress.MaxPage)
			if err == nil && len(page) == 0 {
				err = errors.New("the job's report was removed while it was being read")
			}
			if err != nil {
				yield(current, err)
				return
			}
			for _, e := range page {
				if e.Row != current.row {
					if current.messages != nil && !yield(current, nil) {
						return
					}
					current = failedRow{row: e.Row}
				}
				current.messages = append(current.messages, progress.RowError(e).Error())
			}
		}
		if current.messages != nil {
			yield(current, nil)
		}
	}
}
