package main

import (
	"context"
	"errors"
	"fmt"
	"net/mail"
	"time"

	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/sqldb"
	"github.com/baton/baton/worker"
)

// An Employee is a row of an upload, of the table, and of an export.
type Employee struct {
	Company    string    `csv:"-"` // no file has a say in it
	Number     string    `csv:"Number,nonempty"`
	Name       string    `csv:"Name,nonempty"`
	Email      string    `csv:"Email,nonempty"`
	Department string    `csv:"Department,optional"`
	HiredOn    time.Time `csv:"Hired on" layout:"2006-01-02"`
	Salary     *float64  `csv:"Salary,optional"`
}

// Staff is all the employees of a company.
type Staff struct {
	Company string `json:"company"`
}

// An Outcome is the result of an import. A file that cannot be used is an outcome too, and no failure of the job.
type Outcome struct {
	Loaded  iteration.Loaded `json:"loaded"`
	Problem string           `json:"problem,omitzero"`
}

// Companies take turns at the workers. A form that is sent twice finds the job that it started.
var (
	Import = worker.Define[Upload]("employees.import", worker.Tenant("company"), worker.Unique(worker.UntilEnded))
	Export = worker.Define[Staff]("employees.export", worker.Tenant("company"), worker.Unique(worker.UntilEnded))
)

func (p *portal) register(w *worker.Worker) {
	Import.Handle(w, func(ctx context.Context, job *worker.Job[Upload]) error {
		loaded, err := p.importEmployees(ctx, job)
		problem := customersProblem(err)
		if err != nil && problem == "" {
			return err
		}
		return worker.SetResult(job, Outcome{loaded, problem})
	})
	Export.Handle(w, p.exportEmployees)
	w.Add(p.db)
}

// importEmployees tries the whole file, waits for the customer's word, and then writes each row exactly once.
func (p *portal) importEmployees(ctx context.Context, job *worker.Job[Upload]) (loaded iteration.Loaded, err error) {
	rows := iteration.Distinct(p.open(job.Args), "Number", func(e Employee) string { return e.Number })
	into := sqldb.Into{Table: "employees", Key: []string{"company", "number"}, Update: true}
	toRow := func(_ context.Context, e Employee) (Employee, error) {
		e.Company = job.Args.Company
		return e, e.check()
	}

	if _, err := iteration.Load(ctx, job, "check", p.db, rows, into, toRow, iteration.DryRun()); err != nil {
		return loaded, err
	}
	if _, err := iteration.Await[struct{}](ctx, job, "confirm", 48*time.Hour); err != nil {
		return loaded, err
	}
	return iteration.Load(ctx, job, "import", p.db, rows, into, toRow)
}

func (e Employee) check() error {
	var faults []error
	if address, err := mail.ParseAddress(e.Email); err != nil || address.Address != e.Email {
		faults = append(faults, progress.RowError{Column: "Email", Value: e.Email, Message: "is not an email address"})
	}
	if e.Salary != nil && *e.Salary < 0 {
		faults = append(faults, progress.RowError{Column: "Salary", Value: fmt.Sprint(*e.Salary), Message: "cannot be negative"})
	}
	if faults != nil {
		return iteration.Reject(faults...)
	}
	return nil
}

// customersProblem words an error that only the customer can mend, and returns "" for any other.
func customersProblem(err error) string {
	switch {
	case errors.Is(err, iteration.ErrDeadline):
		return "nobody confirmed it within two days"
	case errors.Is(err, iteration.ErrTooManyFailedRows):
		return "too many rows have errors"
	}
	return iteration.FileProblem(err)
}

func (p *portal) exportEmployees(ctx context.Context, job *worker.Job[Staff]) error {
	query := iteration.Query{
		SQL:  "SELECT number, name, email, department, hired_on, salary FROM employees WHERE company = $1",
		Args: []any{job.Args.Company}, OrderBy: []string{"number"}, Count: true,
	}
	rows := iteration.Keyset(p.db, query, func(e *Employee) []any {
		return []any{&e.Number, &e.Name, &e.Email, &e.Department, &e.HiredOn, &e.Salary}
	})
	to := iteration.Destination{Bucket: p.files, Name: exportPath(job.Args.Company, job.ID), Overwrite: true}
	_, err := iteration.Export(ctx, job, "export", rows, to, func(_ context.Context, e Employee, out *iteration.Output[Employee]) error {
		return out.Write(e)
	})
	return err
}

// Each company has a folder, and a bucket refuses any name with ".." in it. So these must not use path.Join,
// which would follow one.
func uploadPath(company, id string) string { return company + "/uploads/" + id }
func exportPath(company, id string) string { return company + "/exports/" + id + ".xlsx" }
