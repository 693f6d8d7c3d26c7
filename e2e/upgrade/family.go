package main

import (
	"context"
	"fmt"

	"github.com/baton/baton/iteration"
	"github.com/baton/baton/worker"
)

// Only workers of one release serve each of these queues, so each starts and hears from the other's jobs.
const (
	oldQueue = "old"
	newQueue = "new"
)

const leavesEach = 2

type numberArgs struct {
	N int64 `json:"n"`
}

var (
	rootEnded   = worker.Define[worker.Ended[companyArgs]]("root.ended", worker.Queue(newQueue))
	branchEnded = worker.Define[worker.Ended[numberArgs]]("branch.ended", worker.Queue(oldQueue))

	root   = worker.Define[companyArgs]("root", worker.Finally(rootEnded))
	branch = worker.Define[numberArgs]("branch", worker.Unique(worker.UntilEnded), worker.Finally(branchEnded))
	leaf   = worker.Define[numberArgs]("leaf", worker.Unique(worker.UntilEnded, "n"))
)

func alternate(n int64) worker.Option {
	return worker.Queue([]string{oldQueue, newQueue}[n%2])
}

func (a *app) handleFamily(w *worker.Worker) {
	root.Handle(w, a.root)
	branch.Handle(w, runBranch)
	leaf.Handle(w, func(_ context.Context, job *worker.Job[numberArgs]) error {
		record(entry{job.Kind, job.Args.N, job.ID, ""})
		return nil
	})
	rootEnded.Handle(w, func(_ context.Context, job *worker.Job[worker.Ended[companyArgs]]) error {
		record(entry{job.Kind, 1, job.ID, fmt.Sprintf("%s %s", job.Args.State, job.Args.Result)})
		return nil
	})
	branchEnded.Handle(w, func(_ context.Context, job *worker.Job[worker.Ended[numberArgs]]) error {
		record(entry{job.Kind, job.Args.Args.N, job.ID, fmt.Sprintf("%s %s", job.Args.State, job.Args.Result)})
		return nil
	})
}

func (a *app) root(ctx context.Context, job *worker.Job[companyArgs]) error {
	return join(ctx, job, numbers(), func(ctx context.Context, n int64) (worker.Child, error) {
		a.unit(ctx, job.Kind, n, "")
		return branch.Child(numberArgs{n}, alternate(n), worker.Tags(fmt.Sprint("branch:", n))), nil
	})
}

func runBranch(ctx context.Context, job *worker.Job[numberArgs]) error {
	last := job.Args.N * leavesEach
	return join(ctx, job, []int64{last - 1, last}, func(_ context.Context, n int64) (worker.Child, error) {
		return leaf.Child(numberArgs{n}, alternate(n)), nil
	})
}

// join starts a child for each number. The job's result is how many started, completed, died and were cancelled.
func join(ctx context.Context, job worker.AnyJob, list []int64, describe func(context.Context, int64) (worker.Child, error)) error {
	joined, err := iteration.FanOut(ctx, job, "rows", iteration.Slice(list), describe)
	if err != nil {
		return err
	}
	return worker.SetResult(job, []int64{joined.Started, joined.Completed, joined.Dead, joined.Cancelled})
}
