// Package report reads all of a job's row errors, and writes them as CSV.
package report

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"strconv"

	"github.com/baton/baton/internal/saved"
	"github.com/baton/baton/internal/table/csv/csvwrite"
)

// Header returns a report's first line, with some of its columns renamed.
func Header(renamed map[string]string) []byte {
	names := []string{"row", "column", "value", "code", "message", "step"}
	for i, name := range names {
		names[i] = cmp.Or(renamed[name], name)
	}
	return csvwrite.Format{}.AppendRow(nil, names...)
}

// Pages yields a step's errors, in order. It fails rather than leave any out, and an error is the last thing that it yields.
func Pages(ctx context.Context, stored saved.Progress, step saved.Step) iter.Seq2[[]saved.RowError, error] {
	return func(yield func([]saved.RowError, error) bool) {
		for offset := int64(0); offset < step.Errors; offset += saved.MaxPage {
			page, err := stored.RowErrors(ctx, step.Name, offset, saved.MaxPage)
			if err == nil && len(page) == 0 {
				err = fmt.Errorf("the report of step %q was removed while it was being read", step.Name)
			}
			if !yield(page, err) || err != nil {
				return
			}
		}
	}
}

// WriteStep writes a line for each of a step's errors, in the words of message.
func WriteStep(ctx context.Context, w io.Writer, stored saved.Progress, step saved.Step, path string, message func(saved.RowError) string) error {
	for errs, err := range Pages(ctx, stored, step) {
		if err != nil {
			return err
		}
		var lines []byte
		for _, e := range errs {
			lines = csvwrite.Format{}.AppendRow(lines, strconv.FormatInt(e.Row, 10), e.Column, e.Value, e.Code, message(e), path+step.Name)
		}
		if _, err := w.Write(lines); err != nil {
			return err
		}
	}
	return nil
}
