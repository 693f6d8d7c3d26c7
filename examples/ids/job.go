package main

import (
	"context"

	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

type RecalculateArgs struct {
	Company string `json:"company"`
}

var Recalculate = worker.Define[RecalculateArgs]("payroll.recalculate", worker.LimitPer(1, "company"))

// A Payroll is the application's side of the job.
type Payroll struct {
	Employees   func(ctx context.Context, company string) ([]int64, error) // in no stable order
	Recalculate func(ctx context.Context, employee int64) error
}

// Handle is a hand-written loop. No cursor could resume a list whose order changes, so it records IDs.
func (p Payroll) Handle(ctx context.Context, job *worker.Job[RecalculateArgs]) error {
	ids, err := p.Employees(ctx, job.Args.Company)
	if err != nil {
		return err
	}
	done := progress.IDs[int64](job, "employees")
	todo, err := done.Missing(ctx, ids)
	if err != nil {
		return err
	}
	rows := progress.Rows(job, "employees")
	rows.Total(ctx, int64(len(ids)))
	for _, id := range todo {
		if err := p.Recalculate(ctx, id); err != nil {
			return err
		}
		done.Add(ctx, id)
		rows.Done(ctx, 1)
		if err := job.Boundary(ctx); err != nil { // shutdown, pause or cancel
			return err
		}
	}
	return nil
}
