package worker_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

func realEnv(t *testing.T) *testutil.Env {
	return testutil.New(t, testutil.WithRedis(redistest.Real(t).Client(t)), testutil.WithConfig(worker.Config{Logger: quiet}))
}

func wantEarly(t *testing.T, ran starts, company string, most int) {
	t.Helper()
	if at := strings.Index(ran.companies(), company); at < 0 || at > most {
		t.Errorf("%q started at place %d of %d", company, at, len(ran))
	}
}

func TestTurnsHoldWhereAnotherKindOfTheQueueIsServedFaster(t *testing.T) {
	t.Parallel()
	c := realClient(t)
	report, mail := worker.Define[task]("report", byCompany), worker.Define[task]("mail", byCompany, kept)
	start(t, c, worker.Config{}, mail, func(context.Context, *taskJob) error { return nil })
	enqueueMany(t, c, report, tasksOf("a", 500))
	reach(t, c, enqueue(t, c, mail, task{Company: "a"}), worker.Completed)
	reach(t, c, enqueue(t, c, mail, task{Company: "b"}), worker.Completed)
	enqueue(t, c, report, task{Company: "b"})
	w := watchLoops(t)
	var ran starts
	start(t, c, worker.Config{Concurrency: 1}, report, func(_ context.Context, j *taskJob) error {
		w.with(func() { ran = append(ran, j.Args) })
		return nil
	})
	w.await("all ran", func() bool { return len(ran) == 501 })
	wantEarly(t, ran, "b", 5)
}

func TestSlotOfASharedLimitDoesNotWaitBehindItsTenantsBacklog(t *testing.T) {
	t.Parallel()
	env := realEnv(t)
	bulk, limited := worker.Define[task]("bulk", byCompany), worker.Define[task]("limited", byCompany, worker.LimitPer(1))
	var ran starts
	ran.of(env, bulk, limited)
	enqueueMany(t, env.Client, bulk, tasksOf("a", 500))
	enqueue(t, env.Client, limited, task{Company: "a"})
	enqueue(t, env.Client, limited, task{Company: "b"})
	env.Drain()
	wantEarly(t, ran, "b", 5)
}

func TestJobsThatARateReleasesTakeTurns(t *testing.T) {
	t.Parallel()
	env := realEnv(t)
	kind := worker.Define[task]("task", byCompany, worker.RatePer(200, time.Hour, "company"))
	var ran starts
	kind.Handle(env.Worker, func(ctx context.Context, j *taskJob) (err error) {
		ran = append(ran, j.Args)
		if len(ran) == 205 {
			_, err = kind.Enqueue(ctx, env.Client, task{Company: "b"})
		}
		return err
	})
	enqueueMany(t, env.Client, kind, tasksOf("a", 400))
	env.Drain()
	env.Advance(61 * time.Minute)
	env.Drain()
	wantEarly(t, ran[205:], "b", 5)
}

func TestWokenJobsTakeTurns(t *testing.T) {
	t.Parallel()
	env := realEnv(t)
	kind := worker.Define[task]("task", byCompany)
	var ran starts
	kind.Handle(env.Worker, func(ctx context.Context, j *taskJob) error {
		if j.Args.Company == "a" {
			if _, err := iteration.Await[bool](ctx, j, "go", time.Hour); err != nil {
				return err
			}
		}
		ran = append(ran, j.Args)
		return nil
	})
	ids := enqueueMany(t, env.Client, kind, tasksOf("a", 200))
	env.Drain()
	enqueue(t, env.Client, kind, task{Company: "b"})
	for _, id := range ids {
		must.OK(t, env.Client.Signal(t.Context(), id, "go", true))
	}
	env.Drain()
	wantEarly(t, ran, "b", 5)
}

func TestChildrenKeepTheirOrderOverTheirTenantsPause(t *testing.T) {
	t.Parallel()
	env := realEnv(t)
	parent, child := worker.Define[task]("parent", byCompany), worker.Define[task]("child")
	var ran starts
	child.Handle(env.Worker, func(ctx context.Context, j *taskJob) error {
		ran = append(ran, j.Args)
		if len(ran) == 1 {
			return env.Client.PauseTenant(ctx, "a")
		}
		return nil
	})
	parent.Handle(env.Worker, func(ctx context.Context, j *taskJob) error {
		_, err := iteration.FanOut(ctx, j, "c", iteration.Slice(tasksOf("a", 300)), func(_ context.Context, a task) (worker.Child, error) { return child.Child(a), nil })
		return err
	})
	enqueue(t, env.Client, parent, task{Company: "a"})
	env.Drain()
	must.OK(t, env.Client.ResumeTenant(t.Context(), "a"))
	env.Drain()
	ran.wantShare(t, "a", 300, 300)
	ran.wantOwnOrder(t)
}

func TestJobEnqueuedDuringItsTenantsResumeKeepsItsPlace(t *testing.T) {
	t.Parallel()
	c, kind, w := realClient(t), worker.Define[task]("task", byCompany), watchLoops(t)
	must.OK(t, c.PauseTenant(t.Context(), "a"))
	ids := enqueueMany(t, c, kind, tasksOf("a", 5000))
	done := make(chan error)
	go func() { done <- c.ResumeTenant(t.Context(), "a") }()
	reach(t, c, ids[0], worker.Ready)
	enqueue(t, c, kind, task{Company: "a", N: 5001})
	must.OK(t, <-done)
	var ran starts
	start(t, c, worker.Config{Concurrency: 1}, kind, func(_ context.Context, j *taskJob) error {
		w.with(func() { ran = append(ran, j.Args) })
		return nil
	})
	w.await("all ran", func() bool { return len(ran) == 5001 })
	ran.wantOwnOrder(t)
}
