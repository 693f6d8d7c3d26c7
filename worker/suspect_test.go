package worker_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/script"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

func TestCrashesWithSnoozesBetweenAreNotInARow(t *testing.T) {
	env, kind := testutil.New(t), worker.Define[task]("task")
	kind.Handle(env.Worker, func(ctx context.Context, job *taskJob) error {
		if err := job.Boundary(ctx); err != nil {
			return err
		}
		return worker.Snooze(time.Minute)
	})
	id := enqueue(t, env.Client, kind, task{})
	for range 6 {
		env.Crash(testutil.AfterUnit(1))
		env.Drain()
		env.Expect(id, worker.Scheduled, 0, 0)
		env.Advance(time.Minute)
	}
}

func TestSuspectThatMakesProgressLetsTheNextStart(t *testing.T) {
	live(t, func(t *testing.T, c *worker.Client) {
		kind, p := worker.Define[task]("task"), bridge.Store(c).Partitions[0]
		ids := enqueueMany(t, c, kind, tasks(2))
		for range 2 { // a worker claims both, and dies
			doomed := script.NewToken()
			_, err := p.NewStream(doomed, time.Hour, []*job.Kind{{Lane: job.Lane{Kind: "task"}}}).
				Exchange(t.Context(), &queue.Request{Want: 2, Plan: []queue.Turn{{Queue: worker.DefaultQueue, Quota: 2}}})
			must.OK(t, errors.Join(err, p.Retire(t.Context(), doomed, true)))
			_, err = p.Recover(t.Context())
			must.OK(t, err)
		}
		start(t, c, worker.Config{Lease: 2 * time.Second}, kind, func(ctx context.Context, job *taskJob) error {
			progress.Rows(job, "rows").Done(ctx, 1)
			return untilStopped(ctx, job)
		})
		for _, id := range ids {
			if s := reach(t, c, id, worker.Running); s.Crashes != 2 {
				t.Fatalf("status %+v", s)
			}
		}
	})
}
