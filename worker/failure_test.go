package worker_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

func TestErrorsBackOffUntilTheJobIsDead(t *testing.T) {
	stepwise(t, worker.Config{}, func(t *testing.T, env *testutil.Env) {
		var attempts []int
		kind := worker.Define[task]("task", worker.MaxAttempts(3), worker.Backoff(func(n int) time.Duration { return time.Duration(n) * time.Hour }))
		kind.Handle(env.Worker, func(_ context.Context, job *taskJob) error {
			attempts = append(attempts, job.Attempt)
			return errors.New("boom")
		})
		id := enqueue(t, env.Client, kind, task{})
		for _, want := range []int{1, 2, 2, 3, 3} {
			if env.Drain(); len(attempts) != want {
				t.Fatalf("attempts %v, want %d", attempts, want)
			}
			env.Advance(time.Hour + time.Second)
		}
		must.OK(t, env.Client.Retry(t.Context(), id))
		env.Drain()
		if s := env.Status(id); s.State != worker.Retrying || s.Errors != 4 || s.Error != "boom" || !slices.Equal(attempts, []int{1, 2, 3, 1}) {
			t.Fatalf("status %+v after %v", s, attempts)
		}
	})
}

func TestBackoffIsCappedAndJittered(t *testing.T) {
	backoff, waits := worker.ExponentialBackoff(time.Second, time.Minute), map[time.Duration]bool{}
	for attempt, most := range map[int]time.Duration{1: time.Second, 3: 4 * time.Second, 7: time.Minute, 100_000: time.Minute} {
		for range 50 {
			wait := backoff(attempt)
			if waits[wait] = true; wait > most || wait < most/2 {
				t.Fatalf("attempt %d waits %v", attempt, wait)
			}
		}
	}
	if len(waits) < 100 {
		t.Fatalf("only %d different waits", len(waits))
	}
}

func TestHowAHandlerEnds(t *testing.T) {
	live(t, func(t *testing.T, c *worker.Client) {
		cases := []struct {
			end      func() error
			state    worker.State
			attempts int
			text     string
		}{
			{func() error { return fmt.Errorf("wrapped: %w", worker.Permanent(errors.New("no"))) }, worker.Dead, 1, "wrapped: no"},
			{func() error { return worker.Snooze(time.Hour) }, worker.Scheduled, 0, ""},
			{func() error { panic("boom") }, worker.Retrying, 1, "failure_test.go"},
			{func() error { runtime.Goexit(); return nil }, worker.Retrying, 1, "Goexit"},
			{func() error { return errors.New(strings.Repeat("\xff\"\n", 1<<20)) }, worker.Retrying, 1, "…"},
		}
		kind := worker.Define[task]("task", worker.Backoff(func(int) time.Duration { return time.Hour }))
		start(t, c, worker.Config{Concurrency: 1}, kind, func(_ context.Context, job *taskJob) error { return cases[job.Args.N].end() })
		for i, want := range cases {
			if s := reach(t, c, enqueue(t, c, kind, task{N: i}), want.state); s.Attempts != want.attempts || !strings.Contains(s.Error, want.text) {
				t.Errorf("case %d: status %+v", i, s)
			}
		}
	})
}

func TestArgumentsThatDoNotDecodeWaitForANewerWorker(t *testing.T) {
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient) {
		type newer struct {
			N string `json:"n"`
		}
		old, next := testutil.New(t, testutil.WithRedis(rdb)), testutil.New(t, testutil.WithRedis(rdb))
		record(old, worker.Define[task]("task"), new([]int))
		kind, got := worker.Define[newer]("task"), ""
		kind.Handle(next.Worker, func(_ context.Context, job *worker.Job[newer]) error { got = job.Args.N; return nil })

		id, err := kind.Enqueue(t.Context(), next.Client, newer{"seven"})
		must.OK(t, err)
		old.Drain()
		if s := old.Status(id); s.State != worker.Retrying || !strings.Contains(s.Error, "decoding the arguments") {
			t.Fatalf("status %+v", s)
		}
		next.Advance(2 * time.Second)
		if next.Drain(); got != "seven" {
			t.Fatalf("got %q", got)
		}
	})
}

func TestDeadJobsAreTrimmedByCountAndAgeAndLogged(t *testing.T) {
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient) {
		var logs logBuffer
		env := testutil.New(t, testutil.WithRedis(rdb), testutil.WithConfig(worker.Config{DeadCount: 3, DeadAge: time.Hour, Logger: logs.logger()}))
		var ids []string
		var kinds []*worker.Kind[task]
		for _, name := range []string{"a", "b"} {
			kinds = append(kinds, worker.Define[task](name, worker.MaxAttempts(1)))
			kinds[len(kinds)-1].Handle(env.Worker, func(context.Context, *taskJob) error { return errors.New("no") })
		}
		for i := range 5 {
			ids = append(ids, enqueue(t, env.Client, kinds[i%2], task{}))
			env.Drain()
			env.Advance(time.Second)
		}
		check := func(gone int) {
			t.Helper()
			for i, id := range ids {
				_, err := env.Client.Status(t.Context(), id)
				logged := strings.Contains(logs.String(), `DeadCount" job=`+id)
				if errors.Is(err, worker.ErrNotFound) != (i < gone) || logged != (i < gone) {
					t.Fatalf("job %d: %v, logged %v", i, err, logged)
				}
			}
		}
		check(2)
		env.Advance(time.Hour)
		env.Drain()
		if check(5); jobKeys(t, rdb) != nil {
			t.Fatalf("left %q", jobKeys(t, rdb))
		}
	})
}

func TestSecretsStayOutOfErrorsAndLogs(t *testing.T) {
	var logs logBuffer
	env := testutil.New(t, testutil.WithConfig(worker.Config{Logger: logs.logger()}))
	after := worker.Define[worker.Ended[task]]("after", worker.MaxAttempts(1))
	after.Handle(env.Worker, func(_ context.Context, job *worker.Job[worker.Ended[task]]) error {
		return errors.New(job.Args.Args.Text)
	})
	kind := worker.Define[task]("task", worker.Secret("text"), worker.MaxAttempts(1), worker.Finally(after))
	kind.Handle(env.Worker, func(_ context.Context, job *taskJob) error { return fmt.Errorf("refused %s (%[1]q)", job.Args.Text) })
	id := enqueue(t, env.Client, kind, task{Text: `hunter"2`})
	env.Drain()
	if text := env.Status(id).Error; text != `refused [secret] ("[secret]")` || strings.Contains(logs.String(), "hunter") {
		t.Fatalf("error %q, logs %s", text, logs.String())
	}
}

func TestFinaliserRunsOnceHoweverTheJobEnds(t *testing.T) {
	stepwise(t, worker.Config{}, func(t *testing.T, env *testutil.Env) {
		var ends []string
		after := worker.Define[worker.Ended[task]]("after")
		after.Handle(env.Worker, func(_ context.Context, job *worker.Job[worker.Ended[task]]) error {
			ends = append(ends, fmt.Sprintf("%d %d %s %s %.10s", job.Args.Args.N, len(job.Args.Args.Text), job.Args.State, job.Args.Result, job.Args.Error))
			return nil
		})
		kind := worker.Define[task]("task", worker.Finally(after))
		kind.Handle(env.Worker, func(ctx context.Context, job *taskJob) error {
			switch job.Args.N {
			case 1:
				return worker.SetResult(job, int64(9007199254740993))
			case 2:
				return worker.Permanent(errors.New("no"))
			}
			return job.Boundary(ctx)
		})
		enqueue(t, env.Client, kind, task{N: 1, Text: strings.Repeat("x", 5000)})
		dead := enqueue(t, env.Client, kind, task{N: 2})
		env.Drain()
		must.OK(t, env.Client.Delete(t.Context(), dead))

		paused := enqueue(t, env.Client, kind, task{N: 3})
		must.OK(t, env.Client.Pause(t.Context(), paused))
		must.OK(t, env.Client.Cancel(t.Context(), paused))
		env.Drain()

		enqueue(t, env.Client, kind, task{N: 4})
		for range 5 {
			env.Crash(testutil.AfterUnit(1))
		}
		env.Drain()
		if want := []string{"1 5000 completed 9007199254740993 ", "2 0 dead null no", "3 0 cancelled null ", "4 0 dead null its worker"}; !slices.Equal(ends, want) {
			t.Fatalf("ends %q", ends)
		}
	})
}

func TestLoopResumesAtAUnitThatCalledGoexit(t *testing.T) {
	c, kind := clientOf(t, redistest.Mini(t)), worker.Define[task]("task", noPause)
	id, exited := enqueue(t, c, kind, task{}), false
	start(t, c, worker.Config{}, kind, func(ctx context.Context, job *taskJob) error {
		tally, err := iteration.Each(ctx, job, "numbers", iteration.Range(1, 5), func(_ context.Context, n int64) error {
			if n == 4 && !exited {
				exited = true
				runtime.Goexit()
			}
			return nil
		})
		return errors.Join(err, worker.SetResult(job, tally.Done))
	})
	if done := string(reach(t, c, id, worker.Completed).Result); done != "5" {
		t.Fatalf("%s of 5 units were counted", done)
	}
}
