package main

import (
	"context"
	"testing"

	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

func TestEachEmployeeIsRecalculatedOnceWhereverTheJobStops(t *testing.T) {
	env := testutil.New(t)
	calls := map[int64]int{}
	Recalculate.Handle(env.Worker, Payroll{
		Employees:   func(context.Context, string) ([]int64, error) { return shuffled(10), nil },
		Recalculate: func(_ context.Context, id int64) error { calls[id]++; return nil },
	}.Handle)

	env.EveryBoundary(
		func() { clear(calls) },
		func() (string, error) { return Recalculate.Enqueue(t.Context(), env.Client, RecalculateArgs{"acme"}) },
		func(id string) {
			env.Expect(id, worker.Completed, 10, 0)
			for _, employee := range shuffled(10) {
				if calls[employee] != 1 {
					t.Errorf("employee %d was recalculated %d times", employee, calls[employee])
				}
			}
		},
	)
}
