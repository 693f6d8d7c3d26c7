package iteration_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

type part struct {
	N       int    `json:"n"`
	Company string `json:"company"`
}

func fanOutOf(n int, child *worker.Kind[part], joined *[]progress.Joined, options ...iteration.Option) func(context.Context, *bareJob) error {
	return func(ctx context.Context, job *bareJob) error {
		counts, err := iteration.FanOut(ctx, job, "parts", iteration.Slice(upTo(n)),
			func(_ context.Context, n int) (worker.Child, error) { return child.Child(part{N: n}), nil }, options...)
		if err == nil {
			*joined = append(*joined, counts)
		}
		return err
	}
}

func TestFanOutStartsEachChildOnceAndJoinsOnce(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		var ran []int
		var joined []progress.Joined
		child := worker.Define[part]("part")
		child.Handle(env.Worker, func(ctx context.Context, job *worker.Job[part]) error {
			ran = append(ran, job.Args.N)
			if job.Args.N == 2 {
				return worker.Permanent(errors.New("no"))
			}
			progress.Rows(job, "rows").Done(ctx, 10)
			return worker.SetResult(job, job.Args.N*100)
		})
		id := submit(t, env, fanOutOf(6, child, &joined))
		env.Interrupt(testutil.AfterUnit(2))
		env.Crash(testutil.AfterUnit(2))
		env.Drain()

		env.Expect(id, worker.Completed, 50, 0)
		if want := (progress.Joined{Started: 6, Completed: 5, Dead: 1}); !slices.Equal(ran, upTo(6)) || !slices.Equal(joined, []progress.Joined{want}) {
			t.Fatalf("ran %v and joined %+v", ran, joined)
		}
		page, err := progress.Children(t.Context(), env.Client, id, "parts", 1, 2)
		must.OK(t, err)
		if result, _ := worker.ResultOf[int](page[1]); len(page) != 2 || page[0].Error != "no" || result != 300 {
			t.Fatalf("children %+v and %+v", page[0], page[1])
		}
	})
}

func TestFanOutCapsItsOutstandingChildren(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		var joined []progress.Joined
		child, most := worker.Define[part]("part"), 0
		child.Handle(env.Worker, func(context.Context, *worker.Job[part]) error {
			most = max(most, len(testutil.Enqueued(env, child)))
			return nil
		})
		submit(t, env, fanOutOf(10, child, &joined, iteration.MaxOutstanding(3)))
		env.Drain()
		if most != 3 || joined[0].Completed != 10 {
			t.Fatalf("up to %d outstanding, and joined %+v", most, joined)
		}
	})
}

func TestPauseResumeAndCancelCascade(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		child := worker.Define[part]("unhandled")
		id := submit(t, env, fanOutOf(3, child, new([]progress.Joined)))
		env.Drain()
		children := testutil.Enqueued(env, child)
		for _, step := range []struct {
			act           func(context.Context, string) error
			parent, child worker.State
		}{
			{env.Client.Pause, worker.Paused, worker.Paused},
			{env.Client.Resume, worker.Waiting, worker.Ready},
			{env.Client.Cancel, worker.Cancelled, worker.Cancelled},
		} {
			must.OK(t, step.act(t.Context(), id))
			env.Drain()
			env.Expect(id, step.parent, 0, 0)
			for i := range 3 {
				env.Expect(children[i].ID, step.child, 0, 0)
			}
		}
	})
}

func TestChildBehindItsParentsLimitIsAnError(t *testing.T) {
	env := testutil.New(t)
	child := worker.Define[part]("part", worker.LimitPer(1), worker.LimitGroup("ledger"))
	id := submit(t, env, fanOutOf(1, child, nil), worker.LimitPer(1), worker.LimitGroup("ledger"))
	env.Drain()
	wantError(t, env, id, worker.Dead, "would wait for ever")
}

func TestChildWhoseCountDipsBelowZeroStillJoins(t *testing.T) {
	env, child := testutil.New(t), worker.Define[part]("part")
	child.Handle(env.Worker, func(ctx context.Context, job *worker.Job[part]) error {
		progress.Rows(job, "rows").Done(ctx, -1)
		return nil
	})
	id := submit(t, env, fanOutOf(1, child, new([]progress.Joined)))
	env.Drain()
	env.Expect(id, worker.Completed, 0, 0)
}
