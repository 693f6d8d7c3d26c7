package worker_test

import (
	"context"
	"testing"
	"time"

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
