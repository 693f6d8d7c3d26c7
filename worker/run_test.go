package worker_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/signals"
	"github.com/baton/baton/worker"
)

// drainOnce runs n jobs, enqueued by concurrent callers, on two workers, and checks that each ran once.
func drainOnce(t *testing.T, c *worker.Client, rdb redis.UniversalClient, n int) {
	t.Helper()
	kind := worker.Define[task]("task")
	runs := make([]atomic.Int32, n+1)
	var left sync.WaitGroup
	left.Add(n)
	var stops []func()
	for range 2 {
		stops = append(stops, start(t, c, worker.Config{Concurrency: 20}, kind, func(_ context.Context, job *taskJob) error {
			if runs[job.Args.N].Add(1) == 1 {
				left.Done()
			}
			return nil
		}))
	}
	var callers sync.WaitGroup
	for first := range 20 {
		callers.Go(func() {
			for i := first + 1; i <= n; i += 20 {
				if _, err := kind.Enqueue(t.Context(), c, task{N: i}); err != nil {
					t.Error(err)
					left.Done()
				}
			}
		})
	}
	callers.Wait()
	left.Wait()
	for _, stop := range stops {
		stop()
	}
	for i := 1; i <= n; i++ {
		if runs[i].Load() != 1 {
			t.Fatalf("job %d ran %d times", i, runs[i].Load())
		}
	}
	if keys := jobKeys(t, rdb); keys != nil {
		t.Fatalf("plain jobs left %q", keys)
	}
}

func TestEachJobRunsOnceAndLeavesNothing(t *testing.T) {
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient) { drainOnce(t, clientOf(t, rdb), rdb, 1000) })
}

func TestPartitionsShareAWorker(t *testing.T) {
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient) {
		drainOnce(t, clientOf(t, rdb, worker.Partitions(4)), rdb, 400)
	})
}

func TestScriptsThatArriveTwiceActOnce(t *testing.T) {
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient) {
		redistest.Repeat(rdb, redistest.Always, redistest.Scripts)
		drainOnce(t, clientOf(t, rdb), rdb, 400)
	})
}

func TestConcurrencyIsNeverExceeded(t *testing.T) {
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient) {
		c, kind := clientOf(t, rdb, worker.Partitions(3)), worker.Define[task]("task")
		ids := enqueueMany(t, c, kind, tasks(30))
		started, release := make(chan int), make(chan struct{})
		start(t, c, worker.Config{Concurrency: 4}, kind, func(_ context.Context, job *taskJob) error {
			started <- job.Args.N
			<-release
			return nil
		})
		for range 4 {
			receive(t, started)
		}
		claimed := 0
		for _, id := range ids {
			if status, _ := c.Status(t.Context(), id); status.State == worker.Running {
				claimed++
			}
		}
		close(release)
		for range 26 {
			receive(t, started)
		}
		if claimed != 4 {
			t.Fatalf("%d jobs were claimed for 4 slots", claimed)
		}
	})
}

func TestWaitReturnsTheResult(t *testing.T) {
	live(t, func(t *testing.T, c *worker.Client) {
		kind := worker.Define[task]("task")
		start(t, c, worker.Config{}, kind, func(_ context.Context, job *taskJob) error { return worker.SetResult(job, len(job.Args.Text)) })
		for _, size := range []int{3, 1 << 19} {
			status, err := c.Wait(t.Context(), enqueue(t, c, kind, task{Text: strings.Repeat("x", size)}))
			must.OK(t, err)
			if got, err := worker.ResultOf[int](status); err != nil || got != size {
				t.Fatalf("result %d, %v; want %d", got, err, size)
			}
		}
	})
}

func TestScheduledJobNeverStartsEarly(t *testing.T) {
	live(t, func(t *testing.T, c *worker.Client) {
		kind, started := worker.Define[task]("task"), make(chan time.Time, 1)
		start(t, c, worker.Config{}, kind, func(context.Context, *taskJob) error { started <- time.Now(); return nil })
		due := time.Now().Add(150 * time.Millisecond)
		enqueue(t, c, kind, task{}, worker.At(due))
		if at := receive(t, started); at.Before(due) {
			t.Fatalf("started %v early", due.Sub(at))
		}
	})
}

func TestShutdownLetsTheUnitFinishAndCleanUpBeforeAnotherWorkerStarts(t *testing.T) {
	live(t, func(t *testing.T, c *worker.Client) {
		kind := worker.Define[task]("task", worker.MaxAttempts(1), kept)
		var logs logBuffer
		var cleaned atomic.Bool
		running := make(chan struct{})
		stop := start(t, c, worker.Config{Logger: logs.logger()}, kind, func(ctx context.Context, job *taskJob) error {
			close(running)
			err := untilStopped(ctx, job)
			if ctx.Err() != nil || !signals.ShuttingDown(ctx) || !errors.Is(err, worker.ErrInterrupted) {
				t.Errorf("stopped by %v with context error %v", err, ctx.Err())
			}
			time.Sleep(200 * time.Millisecond)
			cleaned.Store(true)
			return err
		})
		id := enqueue(t, c, kind, task{})
		receive(t, running)
		start(t, c, worker.Config{}, kind, func(context.Context, *taskJob) error {
			if !cleaned.Load() {
				t.Error("the job started again before its first run had cleaned up")
			}
			return nil
		})
		stop()
		if s := reach(t, c, id, worker.Completed); s.Interruptions != 1 || s.Errors != 0 || logs.String() != "" {
			t.Fatalf("status %+v, logs %q", s, logs.String())
		}
	})
}

func TestShutdownCancelsAJobWithNoBoundary(t *testing.T) {
	t.Parallel()
	live(t, func(t *testing.T, c *worker.Client) {
		kind := worker.Define[task]("task", worker.MaxAttempts(1))
		running := make(chan struct{})
		stop := start(t, c, worker.Config{Grace: 2 * time.Second}, kind, func(ctx context.Context, _ *taskJob) error {
			close(running)
			<-ctx.Done()
			return nil
		})
		id := enqueue(t, c, kind, task{})
		receive(t, running)
		stop()
		if s := reach(t, c, id, worker.Ready); s.Interruptions != 1 {
			t.Fatalf("status %+v", s)
		}
	})
}

func TestHandlerThatOutlastsTheShutdownIsNotACrash(t *testing.T) {
	t.Parallel()
	live(t, func(t *testing.T, c *worker.Client) {
		kind := worker.Define[task]("task", kept)
		running, release := make(chan struct{}), make(chan struct{})
		defer close(release)
		config := worker.Config{Grace: 2 * time.Second, Lease: time.Second}
		stop := start(t, c, config, kind, func(context.Context, *taskJob) error {
			close(running)
			<-release
			return nil
		})
		id := enqueue(t, c, kind, task{})
		receive(t, running)
		stop()
		reach(t, c, id, worker.Running)
		start(t, c, config, kind, func(context.Context, *taskJob) error { return nil })
		if s := reach(t, c, id, worker.Completed); s.Crashes != 0 || s.Interruptions != 1 {
			t.Fatalf("status %+v", s)
		}
	})
}

func TestJobThatRunsForTwentyLeasesRunsOnce(t *testing.T) {
	t.Parallel()
	rdb := redistest.Real(t).Client(t)
	c, kind := clientOf(t, rdb), worker.Define[task]("task", kept)
	const lease = 700 * time.Millisecond
	var runs atomic.Int32
	for range 2 {
		start(t, c, worker.Config{Lease: lease}, kind, func(ctx context.Context, _ *taskJob) error {
			runs.Add(1)
			select {
			case <-time.After(20 * lease):
			case <-ctx.Done():
			}
			return nil
		})
	}
	if reach(t, c, enqueue(t, c, kind, task{}), worker.Completed); runs.Load() != 1 {
		t.Fatalf("it ran %d times", runs.Load())
	}
}

func TestTimeoutFailsTheAttempt(t *testing.T) {
	live(t, func(t *testing.T, c *worker.Client) {
		kind := worker.Define[task]("task", worker.Timeout(20*time.Millisecond), worker.MaxAttempts(1))
		start(t, c, worker.Config{}, kind, func(ctx context.Context, job *taskJob) error {
			if job.Args.N == 1 {
				<-ctx.Done()
				return ctx.Err()
			}
			_ = untilStopped(ctx, job)
			return nil
		})
		for _, id := range enqueueMany(t, c, kind, tasks(2)) {
			if s := reach(t, c, id, worker.Dead); !strings.Contains(s.Error, "timed out after 20ms") {
				t.Fatalf("error %q", s.Error)
			}
		}
	})
}

func TestHandlerThatIgnoresItsTimeoutIsStuckAndKeepsItsSlot(t *testing.T) {
	t.Parallel()
	live(t, func(t *testing.T, c *worker.Client) {
		kind := worker.Define[task]("task", worker.Timeout(10*time.Millisecond), kept)
		var logs logBuffer
		release := make(chan struct{})
		ids := enqueueMany(t, c, kind, tasks(2))
		start(t, c, worker.Config{Concurrency: 1, Grace: 500 * time.Millisecond, Lease: 2 * time.Second, Logger: logs.logger()}, kind,
			func(context.Context, *taskJob) error { <-release; return nil })
		must.Eventually(t, "it is reported", func() bool { return strings.Contains(logs.String(), "job is stuck") })
		reach(t, c, ids[1], worker.Ready)
		close(release)
		reach(t, c, ids[1], worker.Completed)
	})
}

func TestUnknownKindWaitsWithoutABusyLoop(t *testing.T) {
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient) {
		c, known, unknown := clientOf(t, rdb), worker.Define[task]("known", kept), worker.Define[task]("unknown", kept)
		ids := enqueueMany(t, c, unknown, tasks(100))
		start(t, c, worker.Config{}, known, func(context.Context, *taskJob) error { return nil })
		reach(t, c, enqueue(t, c, known, task{}), worker.Completed)

		var calls atomic.Int64
		redistest.Fail(rdb, 1, func(redis.Cmder) bool { calls.Add(1); return false })
		began := time.Now()
		time.Sleep(300 * time.Millisecond)
		if n := calls.Load(); n > 20+20*int64(time.Since(began).Seconds()) {
			t.Fatalf("%d calls while idle", n)
		}

		start(t, c, worker.Config{}, unknown, func(context.Context, *taskJob) error { return nil })
		for _, id := range ids {
			if s := reach(t, c, id, worker.Completed); s.Errors != 0 {
				t.Fatalf("status %+v", s)
			}
		}
	})
}

func TestRunningJobPausesResumesAndCancels(t *testing.T) {
	live(t, func(t *testing.T, c *worker.Client) {
		kind := worker.Define[task]("task", kept)
		handle := func(ctx context.Context, job *taskJob) error {
			if job.Args.N == 0 {
				return nil
			}
			_ = untilStopped(ctx, job)
			return errors.New("a cancel must not become a retry")
		}
		stop := start(t, c, worker.Config{Concurrency: 1}, kind, handle)
		id := enqueue(t, c, kind, task{N: 1})
		reach(t, c, id, worker.Running)
		must.OK(t, c.Pause(t.Context(), id))
		reach(t, c, id, worker.Paused)

		stop()
		start(t, c, worker.Config{Concurrency: 1}, kind, handle)
		reach(t, c, enqueue(t, c, kind, task{}), worker.Completed)
		reach(t, c, id, worker.Paused)

		must.OK(t, c.Resume(t.Context(), id))
		reach(t, c, id, worker.Running)
		must.OK(t, c.Cancel(t.Context(), id))
		if s := reach(t, c, id, worker.Cancelled); s.Errors != 0 {
			t.Fatalf("status %+v", s)
		}
	})
}

func TestCancelEndsTheContextOfAJobWithNoBoundary(t *testing.T) {
	t.Parallel()
	live(t, func(t *testing.T, c *worker.Client) {
		kind := worker.Define[task]("task")
		start(t, c, worker.Config{Grace: 500 * time.Millisecond, Lease: 2 * time.Second}, kind,
			func(ctx context.Context, _ *taskJob) error { <-ctx.Done(); return ctx.Err() })
		id := enqueue(t, c, kind, task{})
		reach(t, c, id, worker.Running)
		must.OK(t, c.Cancel(t.Context(), id))
		reach(t, c, id, worker.Cancelled)
	})
}

func TestPausedQueueStopsItsLoops(t *testing.T) {
	live(t, func(t *testing.T, c *worker.Client) {
		kind := worker.Define[task]("task", worker.Queue("a{b}c"), kept)
		start(t, c, worker.Config{Concurrency: 1}, kind, func(ctx context.Context, job *taskJob) error {
			if job.Queue == worker.DefaultQueue {
				return nil
			}
			return untilStopped(ctx, job)
		})
		id := enqueue(t, c, kind, task{})
		reach(t, c, id, worker.Running)
		must.OK(t, c.PauseQueue(t.Context(), "a{b}c"))
		reach(t, c, enqueue(t, c, kind, task{}, worker.Queue(worker.DefaultQueue)), worker.Completed)
		reach(t, c, id, worker.Ready)
		must.OK(t, c.ResumeQueue(t.Context(), "a{b}c"))
		reach(t, c, id, worker.Running)
	})
}

func TestLongJobYieldsToOthers(t *testing.T) {
	live(t, func(t *testing.T, c *worker.Client) {
		kind := worker.Define[task]("task", worker.YieldAfter(20*time.Millisecond), worker.MaxAttempts(1), kept)
		ids := enqueueMany(t, c, kind, tasks(2))
		start(t, c, worker.Config{Concurrency: 1}, kind, func(ctx context.Context, job *taskJob) error {
			if job.Args.N == 2 {
				return nil
			}
			return untilStopped(ctx, job)
		})
		reach(t, c, ids[1], worker.Completed)
		if s := reach(t, c, ids[0], worker.Running); s.Errors != 0 {
			t.Fatalf("status %+v", s)
		}
	})
}

type serviceFunc func(context.Context, *worker.Worker) error

func (f serviceFunc) Run(ctx context.Context, w *worker.Worker) error { return f(ctx, w) }

func TestFailingServiceStopsTheWorker(t *testing.T) {
	w := worker.New(clientOf(t, redistest.Mini(t)), worker.Config{Logger: quiet})
	broken := errors.New("broken")
	w.Add(serviceFunc(func(context.Context, *worker.Worker) error { return broken }))
	if err := w.Run(t.Context()); !errors.Is(err, broken) {
		t.Fatalf("Run returned %v", err)
	}
}
