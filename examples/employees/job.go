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

const schema = `CREATE TABLE employees (
	id INTEGER PRIMARY KEY, name TEXT NOT NULL, email TEXT NOT NULL, department TEXT NOT NULL,
	salary REAL NOT NULL CHECK (salary >= 0), hired_on TEXT NOT NULL, active INTEGER NOT NULL, note TEXT NOT NULL
)`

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
	File string `json:"file"`
}

// Import is the job.
var Import = worker.Define[Upload]("employees.import", worker.MaxAttempts(3))

// An Importer handles it.
type Importer struct {
	DB   *sqldb.DB[*sql.Tx]
	Open func(name string) *iteration.TableFile[Employee]
}

// Run saves each batch in one transaction with the loop's cursor, so no crash repeats or skips a row.
func (im Importer) Run(ctx context.Context, job *worker.Job[Upload]) error {
	_, err := iteration.EachTx(ctx, job, "rows", im.DB, iteration.Batches(im.Open(job.Args.File), 500),
		func(ctx context.Context, tx *sql.Tx, batch []Employee) error {
			for i, e := range batch {
				// A row that is rejected, or that the database refuses, goes in the report.
				if err := iteration.TryRow(ctx, i, func() error { return save(ctx, tx, e) }); err != nil {
					return err
				}
			}
			return nil
		})
	return err
}

func save(ctx context.Context, tx *sql.Tx, e Employee) error {
	if e.Name == "" {
		return iteration.Reject(progress.RowError{Code: "required", Column: "name", Message: "an employee needs a name"})
	}
	_, err := tx.ExecContext(ctx, `INSERT INTO employees VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
		e.ID, e.Name, e.Email, e.Department, e.Salary, e.HiredOn.Format(time.DateOnly), e.Active, e.Note)
	return err
}
