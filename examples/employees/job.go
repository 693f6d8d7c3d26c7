package main

import (
	"context"
	"database/sql"
	"time"

	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/sqldb"
	"github.com/baton/baton/worker"
)

// An Employee is a row of the file.
type Employee struct {
	ID         int64     `csv:"id"`
	Name       string    `csv:"name"`
	Email      string    `csv:"email"`
	Department string    `csv:"department"`
	Salary     float64   `csv:"salary"`
	HiredOn    time.Time `csv:"hired_on"`
	Active     bool      `csv:"active"`
	Note       string    `csv:"note,optional"`
}

// An Upload names the file to import.
type Upload struct {
	File   string `json:"file"`
	DryRun bool   `json:"dry_run,omitzero"`
}

// Import is the job.
var Import = worker.Define[Upload]("employees.import", worker.MaxAttempts(3))

// An Importer handles it.
type Importer struct {
	DB   *sqldb.DB[*sql.Tx]
	Open func(name string) *iteration.TableFile[Employee]
}

// Run commits rows together with the loop's cursor, so no crash repeats or skips one. A row that is
// rejected, or that the database refuses, goes in the report.
func (im Importer) Run(ctx context.Context, job *worker.Job[Upload]) error {
	var options []iteration.Option
	if job.Args.DryRun {
		options = append(options, iteration.DryRun())
	}
	loaded, err := iteration.Load(ctx, job, "rows", im.DB, im.Open(job.Args.File), sqldb.Into{Table: "employees"}, toRow, options...)
	if err != nil {
		return err
	}
	return worker.SetResult(job, loaded)
}

func toRow(_ context.Context, e Employee) (Employee, error) {
	if e.Name == "" {
		return e, iteration.Reject(progress.RowError{Code: "required", Column: "name", Message: "an employee needs a name"})
	}
	year, month, day := e.HiredOn.Date() // the file may have a time too, and the column has no room for it
	e.HiredOn = time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	return e, nil
}
