package worker_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

var onePerCompany = worker.LimitPer(1, "company")

func wantStates(t *testing.T, env *testutil.Env, ids []string, want ...worker.State) {
	t.Helper()
	var got []worker.State
	for _, id := range ids {
		got = append(got, env.Status(id).State)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("states %v, want %v", got, want)
	}
}

func TestEnqueueRacingAFinishNeverStrandsAWaiter(t *testing.T) {
	c, kind := clientOf(t, redistest.Real(t).Client(t)), worker.Define[task]("task", onePerCompany)
	var running atomic.Int32
	started := make(chan struct{})
	for range 2 {
		// A waiter that only the poll each second would find stalls the test.
		start(t, c, worker.Config{}, kind, func(context.Context, *taskJob) error {
			defer running.Add(-1)
			if running.Add(1) > 1 {
				t.Error("two jobs ran at once")
			}
			started <- struct{}{}
			return nil
		})
	}
	for range 10_000 {
		enqueue(t, c, kind, task{})
		receive(t, started)
	}
}

func TestFreeSlotGoesToTheUrgentWaiterThenInOrder(t *testing.T) {
	env, kind := testutil.New(t, testutil.WithRedis(redistest.Real(t).Client(t))), worker.Define[task]("task", onePerCompany)
	var order []int
	record(env, kind, &order)
	enqueueMany(t, env.Client, kind, tasks(1001))
	enqueue(t, env.Client, kind, task{N: -1}, worker.Priority(1))
	enqueue(t, env.Client, kind, task{N: -2, Company: "other"})
	env.Advance(time.Second)
	env.Drain()
	if !slices.Equal(order[:4], []int{1, -1, -2, 2}) || !slices.IsSorted(order[3:]) || len(order) != 1003 {
		t.Fatalf("%d ran, first %v", len(order), order[:5])
	}
}

func TestGroupSharesALimitAcrossKindsAndQueues(t *testing.T) {
	stepwise(t, worker.Config{}, func(t *testing.T, env *testutil.Env) {
		a := worker.Define[task]("a", onePerCompany, worker.LimitGroup("payroll"))
		b := worker.Define[task]("b", onePerCompany, worker.LimitGroup("payroll"), worker.Queue("other"))
		ids := []string{enqueue(t, env.Client, a, task{}), enqueue(t, env.Client, b, task{}), enqueue(t, env.Client, b, task{Company: "x"})}
		wantStates(t, env, ids, worker.Ready, worker.Blocked, worker.Ready)
		must.OK(t, env.Client.Cancel(t.Context(), ids[0]))
		wantStates(t, env, ids, worker.Cancelled, worker.Ready, worker.Ready)
	})
}

func TestWhoKeepsTheSlotWhileRetrying(t *testing.T) {
	for name, c := range map[string]struct {
		options    []worker.KindOption
		progresses bool
		second     worker.State
	}{
		"no progress":  {nil, false, worker.Completed},
		"progress":     {nil, true, worker.Blocked},
		"strict order": {[]worker.KindOption{worker.StrictOrder()}, false, worker.Blocked},
	} {
		t.Run(name, func(t *testing.T) {
			stepwise(t, worker.Config{}, func(t *testing.T, env *testutil.Env) {
				kind := worker.Define[task]("task", append(c.options, onePerCompany, kept, worker.Backoff(func(int) time.Duration { return time.Hour }))...)
				kind.Handle(env.Worker, func(ctx context.Context, job *taskJob) error {
					if job.Args.N == 2 {
						return nil
					}
					if c.progresses {
						progress.Rows(job, "rows").Done(ctx, 1)
					}
					return errors.Join(job.Boundary(ctx), errors.New("boom"))
				})
				ids := enqueueMany(t, env.Client, kind, tasks(2))
				env.Drain()
				must.OK(t, env.Client.Pause(t.Context(), ids[0]))
				env.Drain()
				wantStates(t, env, ids, worker.Paused, c.second)
			})
		})
	}
}

func TestWaitersFollowALimitChangedInADeploy(t *testing.T) {
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient) {
		deploy := func(options ...worker.KindOption) *testutil.Env {
			env := testutil.New(t, testutil.WithRedis(rdb), testutil.WithConfig(worker.Config{Queues: map[string]int{"elsewhere": 1}}))
			record(env, worker.Define[task]("task", options...), nil)
			env.Drain()
			env.Drain()
			return env
		}
		env := deploy(onePerCompany)
		ids := enqueueMany(t, env.Client, worker.Define[task]("task", onePerCompany), tasks(450))
		wantStates(t, deploy(worker.LimitPer(2, "company")), ids[:3], worker.Ready, worker.Ready, worker.Blocked)
		wantStates(t, deploy(), ids[448:], worker.Ready, worker.Ready)
	})
}

func TestLimitAddedInADeployAppliesToQueuedJobs(t *testing.T) {
	live(t, func(t *testing.T, c *worker.Client) {
		ids := enqueueMany(t, c, worker.Define[task]("task", kept), tasks(20))
		var running atomic.Int32
		start(t, c, worker.Config{}, worker.Define[task]("task", onePerCompany), func(context.Context, *taskJob) error {
			defer running.Add(-1)
			if running.Add(1) > 1 {
				t.Error("two jobs ran at once")
			}
			time.Sleep(time.Millisecond)
			return nil
		})
		for _, id := range ids {
			reach(t, c, id, worker.Completed)
		}
	})
}

// duplicateOf returns the job that stands in the way of an enqueue, or "" if it was stored.
func duplicateOf(t *testing.T, env *testutil.Env, kind *worker.Kind[task], args task, options ...worker.EnqueueOption) string {
	t.Helper()
	id, err := kind.Enqueue(t.Context(), env.Client, args, options...)
	if duplicate, ok := errors.AsType[*worker.DuplicateError](err); ok && duplicate.ID == id {
		return id
	}
	must.OK(t, err)
	return ""
}

func TestDiscardOnConflict(t *testing.T) {
	stepwise(t, worker.Config{}, func(t *testing.T, env *testutil.Env) {
		record(env, worker.Define[task]("other"), nil)
		kind := worker.Define[task]("task", onePerCompany, worker.DiscardOnConflict())
		ids := []string{enqueue(t, env.Client, kind, task{}), enqueue(t, env.Client, kind, task{}, worker.After(time.Minute))}
		if existing := duplicateOf(t, env, kind, task{}); existing != ids[0] {
			t.Fatalf("discarded for %q", existing)
		}
		env.Advance(2 * time.Minute)
		env.Drain()
		wantStates(t, env, ids, worker.Ready, worker.Cancelled)
	})
}

func TestUniqueKeyIsFreeTheMomentItsJobEnds(t *testing.T) {
	stepwise(t, worker.Config{}, func(t *testing.T, env *testutil.Env) {
		kind := worker.Define[task]("task", worker.Unique(worker.UntilEnded, "company"), worker.MaxAttempts(1))
		kind.Handle(env.Worker, func(_ context.Context, job *taskJob) error {
			if duplicateOf(t, env, kind, task{}) != job.ID {
				t.Error("the key was free while its job ran")
			}
			return []error{nil, errors.New("no")}[job.Args.N%2]
		})
		drain := func(context.Context, string) error { env.Drain(); return nil }
		var ids []string
		for i, end := range []func(context.Context, string) error{drain, drain, env.Client.Cancel, env.Client.Delete, env.Client.Pause} {
			ids = append(ids, enqueue(t, env.Client, kind, task{N: i}))
			if existing := duplicateOf(t, env, kind, task{N: 99}); existing != ids[i] {
				t.Fatalf("round %d: the duplicate met %q", i, existing)
			}
			must.OK(t, end(t.Context(), ids[i]))
		}
		wantError(t, env.Client.Retry(t.Context(), ids[1]), "another job has taken its unique key")
		if duplicateOf(t, env, kind, task{}, worker.UniqueKey("own")) != "" || duplicateOf(t, env, kind, task{Company: "x"}, worker.UniqueKey("own")) == "" {
			t.Fatal("UniqueKey did not replace the arguments")
		}
	})
}

func TestUniqueUntilStartedLetsOneMoreQueue(t *testing.T) {
	stepwise(t, worker.Config{}, func(t *testing.T, env *testutil.Env) {
		kind, runs := worker.Define[task]("task", worker.Unique(worker.UntilStarted)), 0
		kind.Handle(env.Worker, func(context.Context, *taskJob) error {
			if runs++; runs == 1 && (duplicateOf(t, env, kind, task{}) != "" || duplicateOf(t, env, kind, task{}) == "") {
				t.Error("exactly one more job should have been let in")
			}
			return nil
		})
		ids := enqueueMany(t, env.Client, kind, []task{{}, {}})
		if env.Drain(); runs != 2 || ids[0] != ids[1] {
			t.Fatalf("%d runs of %v", runs, ids)
		}
	})
}

func TestIdempotencyKeyOutlastsItsJob(t *testing.T) {
	env, kind, key := testutil.New(t), worker.Define[task]("task"), worker.IdempotencyKey("order-7", time.Hour)
	record(env, kind, new([]int))
	id := enqueue(t, env.Client, kind, task{}, key, worker.After(2*time.Hour))
	for _, want := range []string{id, id, id, id, id, ""} { // it runs after 2 hours, and is forgotten after 3
		env.Advance(31 * time.Minute)
		if got := duplicateOf(t, env, kind, task{N: 1}, key); got != want {
			t.Fatalf("the duplicate met %q, want %q", got, want)
		}
		env.Drain()
	}
}

func TestRateLimitIsPerKeyAndSpendsNoAttempt(t *testing.T) {
	stepwise(t, worker.Config{}, func(t *testing.T, env *testutil.Env) {
		var order []int
		kind := worker.Define[task]("task", worker.RatePer(2, time.Minute, "company"), worker.MaxAttempts(1))
		record(env, kind, &order)
		ids := enqueueMany(t, env.Client, kind, append(tasks(5), task{N: 9, Company: "other"}))
		for _, want := range [][]int{{1, 2, 9}, {1, 2, 9}, {1, 2, 9, 3, 4}, {1, 2, 9, 3, 4}} {
			if env.Drain(); !slices.Equal(order, want) {
				t.Fatalf("ran %v, want %v", order, want)
			}
			wantStates(t, env, ids[4:5], worker.Throttled)
			env.Advance(31 * time.Second)
		}
		if env.Drain(); len(order) != 6 {
			t.Fatalf("ran %v", order)
		}
	})
}

func TestRateLimitHoldsAcrossWorkers(t *testing.T) {
	live(t, func(t *testing.T, c *worker.Client) {
		kind := worker.Define[task]("task", worker.RatePer(10, 100*time.Millisecond))
		var left sync.WaitGroup
		left.Add(50)
		began := time.Now()
		enqueueMany(t, c, kind, tasks(50))
		for range 3 {
			start(t, c, worker.Config{}, kind, func(context.Context, *taskJob) error { left.Done(); return nil })
		}
		if left.Wait(); time.Since(began) < 399*time.Millisecond {
			t.Fatalf("50 jobs at 10 in 100 ms took %v", time.Since(began))
		}
	})
}

func TestRetryLeavesTheUniqueKeyWithTheWaitingTwin(t *testing.T) {
	stepwise(t, worker.Config{}, func(t *testing.T, env *testutil.Env) {
		kind := worker.Define[task]("task", worker.Unique(worker.UntilStarted), worker.Backoff(func(int) time.Duration { return time.Hour }))
		kind.Handle(env.Worker, func(context.Context, *taskJob) error { return errors.New("no") })
		first := enqueue(t, env.Client, kind, task{})
		env.Drain()
		twin := enqueue(t, env.Client, kind, task{})
		must.OK(t, env.Client.Retry(t.Context(), first))
		if got := duplicateOf(t, env, kind, task{}); got != twin {
			t.Fatalf("the duplicate met %q, want %q", got, twin)
		}
	})
}

func TestRetryLeavesAnIdempotencyKeyWithItsNewJob(t *testing.T) {
	env, kind, key := testutil.New(t), worker.Define[task]("task", worker.MaxAttempts(1)), worker.IdempotencyKey("order-7", time.Minute)
	kind.Handle(env.Worker, func(context.Context, *taskJob) error { return errors.New("no") })
	first := enqueue(t, env.Client, kind, task{}, key)
	env.Drain()
	env.Advance(time.Hour)
	second := enqueue(t, env.Client, kind, task{}, key, worker.After(24*time.Hour))
	must.OK(t, env.Client.Retry(t.Context(), first))
	env.Drain()
	env.Advance(time.Hour)
	if got := duplicateOf(t, env, kind, task{}, key); got != second {
		t.Fatalf("the duplicate met %q, want %q", got, second)
	}
}
