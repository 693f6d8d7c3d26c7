//go:build !released

package main

import (
	"context"
	"time"

	"github.com/baton/baton/iteration"
	"github.com/baton/baton/worker"
)

type approvalArgs struct {
	Account string `json:"account"`
	N       int    `json:"n"`
}

var approval = worker.Define[approvalArgs]("approval", worker.Debounce(time.Millisecond, time.Second, "account"))

func init() {
	handlers = append(handlers, func(_ *app, w *worker.Worker) { approval.Handle(w, approve) })
}

// approve waits for a signal, sleeps for that long, and returns its number.
func approve(ctx context.Context, job *worker.Job[approvalArgs]) error {
	nap, err := iteration.Await[time.Duration](ctx, job, "approve", time.Hour)
	if err != nil {
		return err
	}
	if err := iteration.Sleep(ctx, job, "nap", nap); err != nil {
		return err
	}
	return worker.SetResult(job, job.Args.N)
}
