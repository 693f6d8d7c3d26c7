// Package report writes a job's row errors as CSV.
package report

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"

	"github.com/baton/baton/internal/saved"
	"github.com/baton/baton/internal/table/csv/csvwrite"
)

// pageSize is how many errors are read at once.
const pageSize = 1000

// Header returns a report's first line, with some of its columns renamed.
func Header(renamed map[string]string) []byte {
	names := []string{"row", "column", "value", "code", "message", "step"}
	for i, name := range names {
		names[i] = cmp.Or(renamed[name], name)
	}
	return csvwrite.Format{}.AppendRow(nil, names...)
}

// WriteStep writes a line for each of a step's errors, in the words of message. It fails rather than leave any out.
func WriteStep(ctx context.Context, w io.Writer, stored saved.Progress, step saved.Step, path string, message func(saved.RowError) string) error {
	for offset := int64(0); offset < step.Errors; offset += pageSize {
		errs, err := stored.RowErrors(ctx, step.Name, offset, pageSize)
		if err != nil {
			return err
		}
		if len(errs) == 0 {
			return fmt.Errorf("the report of step %q was removed while it was being read", path+step.Name)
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
