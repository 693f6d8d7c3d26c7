package worker_test

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/worker"
)

// claimWatch notes the most jobs that one exchange has claimed.
type claimWatch struct{ most atomic.Int64 }

func watchedClient(t *testing.T) (*worker.Client, *redis.Client, *claimWatch) {
	rdb, watch := redistest.Real(t).Client(t), new(claimWatch)
	rdb.AddHook(watch)
	return clientOf(t, rdb), rdb, watch
}

func (*claimWatch) DialHook(next redis.DialHook) redis.DialHook { return next }

func (*claimWatch) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (w *claimWatch) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		err := next(ctx, cmd)
		w.note(int64(len(claimedBy(cmd))))
		return err
	}
}

// claimedBy returns the IDs in the reply to an exchange, and none for any other command.
func claimedBy(cmd redis.Cmder) []string {
	if call, ok := cmd.(*redis.Cmd); ok {
		if reply, _ := call.Val().([]any); len(reply) == 7 {
			ids, _ := reply[5].(string)
			return strings.Fields(ids)
		}
	}
	return nil
}

func (w *claimWatch) note(claimed int64) {
	for most := w.most.Load(); claimed > most && !w.most.CompareAndSwap(most, claimed); {
		most = w.most.Load()
	}
}

func drained(t *testing.T, rdb *redis.Client) {
	t.Helper()
	must.Eventually(t, "no job is left", func() bool { return rdb.HLen(t.Context(), "{baton:0}:jobs").Val() == 0 })
}

func TestBriefJobsAreClaimedAheadAndKeepTheirOrder(t *testing.T) {
	t.Parallel()
	c, rdb, watch := watchedClient(t)
	kind := worker.Define[task]("task")
	enqueueMany(t, c, kind, tasks(3000))
	var order []int // with one slot it needs no lock, which the race detector checks
	stop := start(t, c, worker.Config{Concurrency: 1}, kind, func(_ context.Context, job *taskJob) error {
		if job.Args.N%1000 == 0 { // those behind it are handed back
			time.Sleep(30 * time.Millisecond)
		}
		order = append(order, job.Args.N)
		return nil
	})
	drained(t, rdb)
	stop()
	if len(order) != 3000 || !slices.IsSorted(order) || watch.most.Load() < 10 {
		t.Fatalf("%d runs, sorted: %v, with at most %d claimed at once", len(order), slices.IsSorted(order), watch.most.Load())
	}
}

func TestJobsClaimedAheadGoBackWhenLongOnesFillTheSlots(t *testing.T) {
	t.Parallel()
	c, rdb, watch := watchedClient(t)
	kind := worker.Define[task]("task")
	enqueueMany(t, c, kind, tasks(3000))
	var runs, stuck atomic.Int64
	release := make(chan struct{})
	defer close(release)
	start(t, c, worker.Config{Concurrency: 2}, kind, func(context.Context, *taskJob) error {
		if runs.Add(1) > 2000 {
			stuck.Add(1)
			<-release
		}
		return nil
	})
	must.Eventually(t, "the worker holds only what it runs", func() bool {
		return stuck.Load() == 2 && rdb.HLen(t.Context(), "{baton:0}:running").Val() == 2
	})
	if watch.most.Load() <= 2 {
		t.Fatal("nothing was claimed ahead")
	}

	start(t, c, worker.Config{}, kind, func(_ context.Context, job *taskJob) error {
		runs.Add(1)
		if job.Attempt != 1 || job.Resumed {
			t.Errorf("job %d was charged for being handed back", job.Args.N)
		}
		return nil
	})
	must.Eventually(t, "another worker has run the rest", func() bool { return rdb.HLen(t.Context(), "{baton:0}:jobs").Val() == 2 })
	if runs.Load() != 3000 || stuck.Load() != 2 {
		t.Fatalf("%d runs, %d of them stuck", runs.Load(), stuck.Load())
	}
}

func TestStopsAmongBriefJobsRepeatNone(t *testing.T) {
	t.Parallel()
	c, rdb, _ := watchedClient(t)
	kind := worker.Define[task]("task")
	enqueueMany(t, c, kind, tasks(6000))
	var runs atomic.Int64
	var seen sync.Map
	for until := int64(1000); until <= 6000; until += 1000 {
		stop := start(t, c, worker.Config{Concurrency: 4}, kind, func(_ context.Context, job *taskJob) error {
			if _, again := seen.LoadOrStore(job.ID, true); again {
				t.Errorf("job %d ran again", job.Args.N)
			}
			runs.Add(1)
			return nil
		})
		must.Eventually(t, "more jobs have run", func() bool { return runs.Load() >= until })
		stop()
		if held := must.Get(rdb.HLen(t.Context(), "{baton:0}:running").Result()); held != 0 {
			t.Fatalf("a worker that has stopped holds %d jobs", held)
		}
	}
	drained(t, rdb)
}

func TestNothingIsClaimedAheadWhileAJobThatMustStartAtOnceIsReady(t *testing.T) {
	for name, option := range map[string]worker.KindOption{
		"limit": worker.LimitPer(5), "rate": worker.RatePer(5, time.Second), "tenant": worker.Tenant("company"),
		"unique until started": worker.Unique(worker.UntilStarted),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, rdb, watch := watchedClient(t)
			brief, prompt := worker.Define[task]("brief"), worker.Define[task]("prompt", option)
			enqueue(t, c, prompt, task{Company: "acme"}, worker.Priority(-1))
			enqueueMany(t, c, brief, tasks(1000))
			w := worker.New(c, worker.Config{Concurrency: 8, Logger: quiet})
			brief.Handle(w, func(context.Context, *taskJob) error { return nil })
			prompt.Handle(w, func(context.Context, *taskJob) error { return nil })
			launch(t, w)
			drained(t, rdb)
			if most := watch.most.Load(); most != 8 {
				t.Fatalf("a worker with 8 slots claimed %d jobs at once", most)
			}
		})
	}
}

func TestLargeArgumentsAmongBriefJobsArriveWhole(t *testing.T) {
	t.Parallel()
	c, rdb, _ := watchedClient(t)
	kind, list := worker.Define[task]("task"), tasks(3000)
	for i := 499; i < len(list); i += 500 {
		list[i].Text = strings.Repeat("x", 5000)
	}
	enqueueMany(t, c, kind, list)
	start(t, c, worker.Config{Concurrency: 4}, kind, func(_ context.Context, job *taskJob) error {
		if job.Args != list[job.Args.N-1] || job.Attempt != 1 {
			t.Errorf("job %d has %d bytes in attempt %d", job.Args.N, len(job.Args.Text), job.Attempt)
		}
		return nil
	})
	drained(t, rdb)
}

func TestNoLongJobTakesASlotFromAMoreUrgentOneThatWasClaimedAhead(t *testing.T) {
	for name, ranks := range map[string][2]worker.EnqueueOption{
		"priorities":    {worker.Priority(1), worker.Priority(0)},
		"strict queues": {worker.Queue("urgent"), worker.Queue("lax")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const slots, brief = 16, 3000
			c, _, _ := watchedClient(t)
			kind := worker.Define[task]("task")
			enqueueMany(t, c, kind, tasks(brief+slots), ranks[0])
			enqueueMany(t, c, kind, make([]task, 1000), ranks[1])
			long, release := make(chan int, 1000+slots), make(chan struct{})
			defer close(release)
			config := worker.Config{
				Concurrency: slots, StrictQueues: true, Queues: map[string]int{"urgent": 3, worker.DefaultQueue: 2, "lax": 1},
			}
			start(t, c, config, kind, func(_ context.Context, job *taskJob) error {
				if job.Args.N == 0 || job.Args.N > brief {
					long <- job.Args.N
					<-release
				}
				return nil
			})
			for range slots {
				if receive(t, long) == 0 {
					t.Fatal("a job has a slot while a more urgent one waits")
				}
			}
		})
	}
}

func TestBriefJobsKeepTheirOrderAfterOneThatDoesNotReturn(t *testing.T) {
	for name, leave := range map[string]func(){"panic": func() { panic("broken") }, "Goexit": runtime.Goexit} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, _, _ := watchedClient(t)
			kind := worker.Define[task]("task", worker.MaxAttempts(1))
			enqueueMany(t, c, kind, tasks(2000))
			order := make(chan int, 2000)
			start(t, c, worker.Config{Concurrency: 1}, kind, func(_ context.Context, job *taskJob) error {
				order <- job.Args.N
				if job.Args.N%200 == 0 {
					leave()
				}
				return nil
			})
			for want := 1; want <= 2000; want++ {
				if got := receive(t, order); got != want {
					t.Fatalf("job %d ran before job %d", got, want)
				}
			}
		})
	}
}

func TestChildrenWithIdempotencyKeysAreNotClaimedAhead(t *testing.T) {
	t.Parallel()
	c, _, watch := watchedClient(t)
	parent, child := worker.Define[task]("parent"), worker.Define[task]("child")
	w := worker.New(c, worker.Config{Concurrency: 8, Logger: quiet})
	parent.Handle(w, func(ctx context.Context, job *taskJob) error {
		_, err := iteration.FanOut(ctx, job, "children", iteration.Range(1, 1000), func(_ context.Context, n int64) (worker.Child, error) {
			return child.Child(task{}, worker.IdempotencyKey(fmt.Sprint(n), time.Hour)), nil
		})
		return err
	})
	child.Handle(w, func(context.Context, *taskJob) error { return nil })
	id := enqueue(t, c, parent, task{})
	launch(t, w)
	reach(t, c, id, worker.Completed)
	if most := watch.most.Load(); most > 8 { // its claim would keep the key from a child that replaces it
		t.Fatalf("a worker with 8 slots claimed %d jobs at once", most)
	}
}

// slowReplies delays what one partition answers, once it is told to.
type slowReplies struct {
	claimWatch
	slow  atomic.Bool
	large atomic.Int64 // claims of more than ten jobs, since then
	calls atomic.Int64 // claims of any, since then
}

func (h *slowReplies) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		err := next(ctx, cmd)
		claimed := claimedBy(cmd)
		if h.slow.Load() && len(claimed) > 0 && strings.HasSuffix(claimed[0], "01") {
			h.calls.Add(1)
			if len(claimed) > 10 {
				h.large.Add(1)
			}
			time.Sleep(250 * time.Millisecond)
		}
		return err
	}
}

func TestASlowPartitionDoesNotKeepClaimingAheadWhatItHandsBack(t *testing.T) {
	t.Parallel()
	rdb, hook := redistest.Real(t).Client(t), new(slowReplies)
	rdb.AddHook(hook)
	c, kind := clientOf(t, rdb, worker.Partitions(2)), worker.Define[task]("task")
	for range 100 {
		enqueueMany(t, c, kind, tasks(100))
	}
	var brief atomic.Int64
	start(t, c, worker.Config{Concurrency: 2}, kind, func(_ context.Context, job *taskJob) error {
		if strings.HasSuffix(job.ID, "01") {
			hook.slow.CompareAndSwap(false, brief.Add(1) >= 1000)
			return nil
		}
		if hook.slow.Load() {
			time.Sleep(100 * time.Millisecond) // so that the slots are taken when the slow reply comes
		}
		return worker.Snooze(0) // so that the other partition never runs out
	})
	must.Eventually(t, "the slow partition has claimed again and again", func() bool { return hook.calls.Load() >= 10 })
	if large := hook.large.Load(); large > 6 {
		t.Fatalf("it claimed ahead %d times in 10", large)
	}
}
