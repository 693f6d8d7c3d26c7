package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

func init() {
	for _, heavy := range []struct {
		name, work string
		do         func(rig) error
	}{
		{"heavy-finalisers", "100 jobs of 1 MB with finalisers are cancelled, and 100 recovered", endLargeJobs},
		{"heavy-children", "a parent starts 250 children of 1 MB", startLargeChildren},
		{"heavy-ids", "one unit records a million IDs", recordManyIDs},
		{"heavy-restart", "a parent of 3,000 unique children is restarted", restartFamily},
	} {
		register(comparison{
			name: heavy.name, work: "the longest call while " + heavy.work, unit: "ms", lowerIsBetter: true, limit: 20,
			contenders: alone(func(r rig) (float64, error) { return r.longestCall(func() error { return heavy.do(r) }) }),
		})
	}
}

var megabyte = strings.Repeat("x", 1_000_000)

func endLargeJobs(r rig) error {
	n := r.size(100)
	kind := worker.Define[string]("large", worker.Finally(worker.Define[worker.Ended[string]]("after")))
	if err := fill(r, kind, 2*n, func(int) string { return megabyte }); err != nil {
		return err
	}
	p := bridge.Store(r.client).Partitions[0]
	leaseless := p.NewStream("gone", time.Hour, []*job.Kind{{Lane: job.Lane{Kind: kind.Name()}}})
	if _, err := leaseless.Exchange(r.ctx, &queue.Request{Quick: true, Want: n, Plan: []queue.Turn{{Queue: worker.DefaultQueue, Quota: n}}}); err != nil {
		return err
	}
	outcome, err := admin.New(r.client).ActOnAll(r.ctx, admin.Cancel, admin.Filter{Kind: kind.Name()})
	recovered, recoverErr := p.Recover(r.ctx)
	err = errors.Join(err, recoverErr)
	if err == nil && (outcome.Applied != 2*n || len(recovered) != n) {
		err = fmt.Errorf("cancelled %d, of which %d were recovered", outcome.Applied, len(recovered))
	}
	return err
}

// family runs a parent of n children, and returns its ID.
func family(r rig, child *worker.Kind[string], n int, args func(int64) string) (string, error) {
	r.work(worker.Config{}, func(w *worker.Worker) {
		child.Handle(w, func(context.Context, *worker.Job[string]) error { return nil })
		parentJob.Handle(w, func(ctx context.Context, job *worker.Job[int64]) error {
			joined, err := iteration.FanOut(ctx, job, "children", iteration.Range(1, job.Args),
				func(_ context.Context, i int64) (worker.Child, error) { return child.Child(args(i)), nil })
			if err == nil && joined.Completed != job.Args {
				return worker.Permanent(fmt.Errorf("the parent joined %+v", joined))
			}
			return err
		})
	})
	return parentJob.Enqueue(r.ctx, r.client, int64(n))
}

func startLargeChildren(r rig) error {
	id, err := family(r, worker.Define[string]("large"), r.size(250), func(int64) string { return megabyte })
	if err == nil {
		_, err = r.awaitCompleted(id)
	}
	return err
}

func restartFamily(r rig) error {
	child := worker.Define[string]("unique", worker.Unique(worker.UntilEnded), worker.Queue("children"))
	if err := r.client.PauseQueue(r.ctx, "children"); err != nil {
		return err
	}
	id, err := family(r, child, r.size(3000), func(i int64) string { return fmt.Sprint(i) })
	if err != nil {
		return err
	}
	waiting := func() error {
		return await(r.ctx, "the parent to wait", 10*time.Millisecond, func() (bool, error) {
			status, err := r.client.Status(r.ctx, id)
			return err == nil && status.State == worker.Waiting, err
		})
	}
	if err := errors.Join(waiting(), r.client.Pause(r.ctx, id), r.client.Restart(r.ctx, id), waiting(), r.client.ResumeQueue(r.ctx, "children")); err != nil {
		return err
	}
	_, err = r.awaitCompleted(id)
	return err
}

func recordManyIDs(r rig) error {
	ids := make([]int64, r.size(1_000_000))
	for i := range ids {
		ids[i] = int64(i) * 7919
	}
	_, err := r.timeJob(func(ctx context.Context, job *bareJob) error {
		return iteration.Do(ctx, job, "record", func(ctx context.Context) error {
			progress.IDs[int64](job, "done").Add(ctx, ids...)
			return nil
		})
	})
	return err
}
