package worker_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

func TestAWaitThatWasOverAtOnceLeavesNoKeyOnceItsJobIsDeleted(t *testing.T) {
	waits := map[string]func(context.Context, *taskJob) error{
		"sleep": func(ctx context.Context, job *taskJob) error {
			return iteration.SleepUntil(ctx, job, "until the due date", time.Now().Add(-time.Hour))
		},
		"await": func(ctx context.Context, job *taskJob) error {
			if _, err := iteration.Await[bool](ctx, job, "approval", 0); !errors.Is(err, iteration.ErrDeadline) {
				return err
			}
			return nil
		},
	}
	for name, wait := range waits {
		t.Run(name, func(t *testing.T) {
			rdb := redistest.Real(t).Client(t)
			env, kind := testutil.New(t, testutil.WithRedis(rdb)), worker.Define[task]("short")
			kind.Handle(env.Worker, wait)
			id := enqueue(t, env.Client, kind, task{})
			env.Drain()
			env.Expect(id, worker.Completed, 0, 0)
			must.OK(t, env.Client.Delete(t.Context(), id))
			env.Advance(8 * 24 * time.Hour)
			env.Drain()
			if keys := ownKeys(t, rdb, id); len(keys) > 0 {
				t.Errorf("it has left %q", keys)
			}
		})
	}
}

func TestJobsThatAreGoneDoNotCountAgainstCompletedBytes(t *testing.T) {
	stepwise(t, worker.Config{CompletedBytes: 5000}, func(t *testing.T, env *testutil.Env) {
		kind := worker.Define[task]("short")
		kind.Handle(env.Worker, loopOfThree)
		first := enqueue(t, env.Client, kind, task{})
		env.Drain()
		for range 20 {
			id := enqueue(t, env.Client, kind, task{})
			env.Drain()
			must.OK(t, env.Client.Delete(t.Context(), id))
		}
		if len(env.Progress(first).Steps) == 0 {
			t.Error("the only job that was kept has lost its report")
		}
	})
}

func TestAShortJobShowsItsLastCheckpoint(t *testing.T) {
	env, kind := testutil.New(t), worker.Define[task]("short")
	kind.Handle(env.Worker, loopOfThree)
	id := enqueue(t, env.Client, kind, task{})
	env.Drain()
	if must.Get(admin.New(env.Client).Job(t.Context(), id)).Saved.IsZero() {
		t.Error("it has no checkpoint")
	}
}

func TestAReportThatIsReadAsItsJobCompletesHasItsSteps(t *testing.T) {
	server := redistest.Real(t)
	c, kind := clientOf(t, server.Client(t)), worker.Define[task]("short")
	looped, finish := make(chan bool), make(chan bool)
	start(t, c, worker.Config{}, kind, func(ctx context.Context, job *taskJob) error {
		err := loopAndStep(ctx, job)
		close(looped)
		<-finish
		return err
	})
	id := enqueue(t, c, kind, task{})
	receive(t, looped)

	var finished atomic.Bool
	rdb := server.Client(t)
	redistest.Fail(rdb, redistest.Always, func(cmd redis.Cmder) bool {
		if redistest.Containing(":steps")(cmd) {
			if !finished.Swap(true) { // the reader has the record, and is about to read the steps
				close(finish)
				reach(t, c, id, worker.Completed)
			}
		}
		return false
	})
	if report := must.Get(progress.Read(t.Context(), clientOf(t, rdb), id)); report.Done != 3 || len(report.Steps) != 2 {
		t.Errorf("the report is %+v", report)
	}
}

func TestJobsThatExpiredAfterTenMinutesDoNotCountAgainstCompletedBytes(t *testing.T) {
	stepwise(t, worker.Config{CompletedBytes: 5000}, func(t *testing.T, env *testutil.Env) {
		loop, plain := worker.Define[task]("short"), worker.Define[task]("plain", worker.AllowDashboardStart())
		loop.Handle(env.Worker, loopOfThree)
		record(env, plain, new([]int))
		first := enqueue(t, env.Client, loop, task{})
		for range 5 {
			enqueueMany(t, env.Client, plain, tasks(4))
			env.Drain()
			env.Advance(11 * time.Minute)
			env.Drain()
		}
		if report, err := progress.Read(t.Context(), env.Client, first); err != nil || len(report.Steps) == 0 {
			t.Errorf("the only job that was kept has lost its report: %v", err)
		}
	})
}
