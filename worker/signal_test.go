package worker_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

func TestNothingIsLeftOfASignalHoweverItsJobEnds(t *testing.T) {
	stepwise(t, worker.Config{}, func(t *testing.T, env *testutil.Env) {
		kind := worker.Define[task]("waits")
		kind.Handle(env.Worker, func(ctx context.Context, job *taskJob) (err error) {
			switch job.Args.N {
			case 1: // a plain job, which is sent one while it runs
				env.Signal(job.ID, "unread", 1)
			case 2: // and one that was sent one before
			default:
				_, err = iteration.Await[int](ctx, job, "go", 365*24*time.Hour)
			}
			return err
		})
		ids := enqueueMany(t, env.Client, kind, tasks(6))
		env.Signal(ids[1], "unread", 1)
		env.Drain()
		for _, id := range ids[2:] {
			env.Signal(id, "unread", 1)
		}
		env.Signal(ids[2], "go", 1)
		must.OK(t, env.Client.Cancel(t.Context(), ids[3]))
		must.OK(t, env.Client.Delete(t.Context(), ids[4]))
		must.OK(t, env.Client.Pause(t.Context(), ids[5]))
		must.OK(t, env.Client.Restart(t.Context(), ids[5]))
		must.OK(t, env.Client.Cancel(t.Context(), ids[5]))
		for range 2 {
			env.Drain()
			env.Advance(8 * 24 * time.Hour)
		}
		env.Drain()
		if left := jobKeys(t, bridge.Store(env.Client).Redis); left != nil {
			t.Fatalf("left %q", left)
		}
	})
}

func TestOneSlotServesWaitsAndBurstsOnACluster(t *testing.T) {
	t.Parallel()
	c := clientOf(t, redistest.RealCluster(t, false).Client(t))
	kind := worker.Define[task]("waits", worker.Debounce(time.Millisecond, time.Second, "company"))
	start(t, c, worker.Config{Concurrency: 1}, kind, func(ctx context.Context, job *taskJob) error {
		if _, err := iteration.Await[int](ctx, job, "never", 10*time.Millisecond); !errors.Is(err, iteration.ErrDeadline) {
			return err
		}
		if err := iteration.Sleep(ctx, job, "nap", 10*time.Millisecond); err != nil {
			return err
		}
		n, err := iteration.Await[int](ctx, job, "go", time.Hour)
		if err != nil {
			return err
		}
		return worker.SetResult(job, n+job.Args.N)
	})
	want := map[string]int{}
	for _, company := range []string{"acme", "globex", "initech", "umbrella"} {
		first := enqueue(t, c, kind, task{N: 1, Company: company})
		reach(t, c, first, worker.Waiting)
		ids := enqueueMany(t, c, kind, []task{{N: 2, Company: company}, {N: 3, Company: company}})
		want[first], want[ids[0]] = 11, 13
	}
	for id := range want {
		must.OK(t, c.Signal(t.Context(), id, "go", 10))
	}
	for id, sum := range want {
		if got := must.Get(worker.ResultOf[int](reach(t, c, id, worker.Completed))); got != sum {
			t.Errorf("got %d, want %d", got, sum)
		}
	}
}

func TestASleeperThatFreedItsLimitKeyGoesAheadOfUnstartedJobs(t *testing.T) {
	stepwise(t, worker.Config{}, func(t *testing.T, env *testutil.Env) {
		kind := worker.Define[task]("task", onePerCompany, worker.ReleaseLimitWhileWaiting())
		var order []int
		kind.Handle(env.Worker, func(ctx context.Context, job *taskJob) error {
			if job.Args.N == 0 {
				if err := iteration.Sleep(ctx, job, "nap", time.Minute); err != nil {
					return err
				}
			}
			order = append(order, job.Args.N)
			return nil
		})
		enqueue(t, env.Client, kind, task{})
		env.Drain()
		enqueueMany(t, env.Client, kind, tasks(3))
		env.Advance(time.Hour)
		env.Drain()
		if !slices.Equal(order, []int{1, 0, 2, 3}) {
			t.Errorf("the order was %v", order)
		}
	})
}
