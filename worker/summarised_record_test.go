package worker_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

// stepsThen is a handler that has committed two steps by the time it calls last.
func stepsThen(last func(ctx context.Context, id string) error) func(context.Context, *taskJob) error {
	return func(ctx context.Context, job *taskJob) error {
		for _, name := range []string{"first", "second"} {
			if _, err := iteration.Step(ctx, job, name, func(context.Context) (int, error) { return 1, nil }); err != nil {
				return err
			}
		}
		return last(ctx, job.ID)
	}
}

func TestACompletedJobReadsTheSameWhoeverWroteItsRecord(t *testing.T) {
	for name, act := range map[string]func(*worker.Client, context.Context, string) error{
		"untouched": func(*worker.Client, context.Context, string) error { return nil },
		"paused":    (*worker.Client).Pause,
		"cancelled": (*worker.Client).Cancel,
		"signalled": func(c *worker.Client, ctx context.Context, id string) error { return c.Signal(ctx, id, "unread", 1) },
	} {
		t.Run(name, func(t *testing.T) {
			stepwise(t, worker.Config{}, func(t *testing.T, env *testutil.Env) {
				kind := worker.Define[task]("task")
				kind.Handle(env.Worker, stepsThen(func(ctx context.Context, id string) error { return act(env.Client, ctx, id) }))
				id := enqueue(t, env.Client, kind, task{}, worker.Tags("listed"))
				env.Drain()
				status, steps := env.Status(id), env.Progress(id).Steps
				if status.State != worker.Completed || status.Kind != "task" || status.Ended.IsZero() || len(steps) != 2 || steps[1].Name != "second" {
					t.Errorf("status %+v, steps %+v", status, steps)
				}
			})
		})
	}
}

func TestAJobThatIsDeletedAsItCompletesStaysDeleted(t *testing.T) {
	stepwise(t, worker.Config{}, func(t *testing.T, env *testutil.Env) {
		kind := worker.Define[task]("task")
		kind.Handle(env.Worker, stepsThen(env.Client.Delete))
		id := enqueue(t, env.Client, kind, task{})
		env.Drain()
		if status, err := env.Client.Status(t.Context(), id); !errors.Is(err, worker.ErrNotFound) {
			t.Errorf("status %+v, error %v", status, err)
		}
	})
}

func TestDeletingASummarisedJobLeavesNothing(t *testing.T) {
	env, kind := onRealRedis(t), worker.Define[task]("task")
	kind.Handle(env.Worker, stepsThen(func(context.Context, string) error { return nil }))
	id := enqueue(t, env.Client, kind, task{}, worker.Tags("listed"))
	env.Drain()
	rdb := bridge.Store(env.Client).Redis
	counted := func() bool { return rdb.HExists(t.Context(), "{baton:0}:meta", "disposable_bytes").Val() }
	if !counted() {
		t.Error("its size is not counted")
	}
	must.OK(t, env.Client.Delete(t.Context(), id))
	env.Drain()
	if left := jobKeys(t, rdb); !slices.Equal(left, []string{"{baton:0}:deleted"}) || counted() {
		t.Errorf("left %q; its size is still counted: %t", left, counted())
	}
}

func TestAFinaliserThatANewerWorkerPublishedFollowsAJobWithASummary(t *testing.T) {
	rdb := redistest.Real(t).Client(t)
	c, old := clientOf(t, rdb), worker.Define[task]("task")
	began, proceed, finalised := make(chan struct{}), make(chan struct{}), make(chan struct{})
	start(t, c, worker.Config{}, old, stepsThen(func(context.Context, string) error {
		close(began)
		<-proceed
		return nil
	}))
	id := enqueue(t, c, old, task{})
	receive(t, began)
	w, finaliser := worker.New(clientOf(t, rdb), worker.Config{Logger: quiet}), worker.Define[worker.Ended[task]]("finaliser")
	worker.Define[task]("task", worker.Finally(finaliser)).Handle(w, succeed)
	finaliser.Handle(w, func(context.Context, *worker.Job[worker.Ended[task]]) error { close(finalised); return nil })
	launch(t, w)
	must.Eventually(t, "it is published", func() bool {
		return strings.Contains(rdb.HGet(t.Context(), "{baton:0}:kinds", "task").Val(), "finaliser")
	})
	close(proceed)
	reach(t, c, id, worker.Completed)
	receive(t, finalised)
}
