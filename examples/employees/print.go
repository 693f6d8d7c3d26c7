package main

import (
	"bufio"
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

func printTable(ctx context.Context, w io.Writer, pool *sql.DB) error {
	rows, err := pool.QueryContext(ctx, `SELECT id, name, email, department, salary, date(hired_on), active, note FROM employees ORDER BY id`)
	if err != nil {
		return err
	}
	defer rows.Close()
	buffered := bufio.NewWriter(w)
	lines := json.NewEncoder(buffered)
	lines.SetEscapeHTML(false)
	for rows.Next() {
		var e struct {
			ID         int64   `json:"id"`
			Name       string  `json:"name"`
			Email      string  `json:"email"`
			Department string  `json:"department"`
			Salary     float64 `json:"salary"`
			HiredOn    string  `json:"hired_on"`
			Active     bool    `json:"active"`
			Note       string  `json:"note"`
		}
		if err := rows.Scan(&e.ID, &e.Name, &e.Email, &e.Department, &e.Salary, &e.HiredOn, &e.Active, &e.Note); err != nil {
			return err
		}
		if err := lines.Encode(e); err != nil {
			return err
		}
	}
	return errors.Join(rows.Err(), buffered.Flush())
}

func printCounts(w io.Writer, status *worker.Status, dryRun bool) error {
	loaded, err := worker.ResultOf[iteration.Loaded](status)
	if err != nil {
		return err
	}
	format := "%d inserted, %d failed\n"
	if dryRun {
		format = "%d would be inserted, %d would fail\n"
	}
	_, err = fmt.Fprintf(w, format, loaded.Inserted, loaded.Failed)
	return err
}

// printReport returns an error if any rows failed.
func printReport(ctx context.Context, w io.Writer, client *worker.Client, id, path string) error {
	report, err := progress.Read(ctx, client, id)
	if err != nil {
		return err
	}
	for _, step := range report.Steps {
		for _, omission := range step.Omissions {
			fmt.Fprintf(w, "%s: %s %q\n", path, strings.ReplaceAll(omission.Reason, "_", " "), omission.Text)
		}
	}
	if report.Failed == 0 {
		return nil
	}
	for offset := 0; int64(offset) < report.Current().Errors; offset += progress.MaxPage {
		page, err := admin.New(client).RowErrors(ctx, id, "rows", offset, progress.MaxPage)
		if err != nil {
			return err
		}
		for _, e := range page {
			// Whoever runs this owns the database, and gets its own words. A customer would get e.Error().
			fmt.Fprintf(w, "%s row %d: %s\n", path, e.Row, cmp.Or(e.Detail, e.Error()))
		}
	}
	return fmt.Errorf("%d of %d rows failed", report.Failed, report.Done+report.Failed)
}
