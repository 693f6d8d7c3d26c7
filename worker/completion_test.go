package worker_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/alerts"
	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

func wantGone(t *testing.T, c *worker.Client, id string) {
	t.Helper()
	if status, err := c.Status(t.Context(), id); !errors.Is(err, worker.ErrNotFound) {
		t.Errorf("got %+v and %v, want no such job", status, err)
	}
}

func TestAJobThatWasNotKeptIsCompletedForTenMinutes(t *testing.T) {
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient) {
		env, kind := release(t, rdb), worker.Define[task]("task")
		kind.Handle(env.Worker, succeed)
		lost, deleted := enqueue(t, env.Client, kind, task{}), enqueue(t, env.Client, kind, task{})
		must.OK(t, rdb.HDel(t.Context(), "{baton:0}:jobs", lost).Err())
		ids := []string{
			enqueue(t, env.Client, kind, task{}), enqueue(t, env.Client, kind, task{}, worker.Tags("acme")),
			enqueue(t, env.Client, kind, task{}, worker.Keep(time.Second)),
		}
		env.Drain()
		must.OK(t, env.Client.Delete(t.Context(), deleted))
		for range 9 {
			env.Advance(time.Minute)
			env.Drain()
			for _, id := range ids {
				if status, err := env.Client.Wait(t.Context(), id); err != nil || status.State != worker.Completed || status.ID != id {
					t.Fatalf("got %+v and %v", status, err)
				}
			}
		}
		if err := env.Client.Restart(t.Context(), ids[0]); !errors.Is(err, worker.ErrWrongState) {
			t.Errorf("Restart returned %v", err)
		}
		for _, id := range []string{lost, deleted, job.NewID(0)} {
			wantGone(t, env.Client, id)
		}
		env.Advance(4 * time.Minute)
		env.Drain()
		for _, id := range ids {
			wantGone(t, env.Client, id)
		}
	})
}

func TestOnlyTheLastMillionCompletionsAreRemembered(t *testing.T) {
	rdb := redistest.Real(t).Client(t)
	env, kind := release(t, rdb), worker.Define[task]("task")
	kind.Handle(env.Worker, succeed)
	others := redis.NewScript(`
		local set = redis.call('ZRANGE', KEYS[1], -1, -1)[1]
		for i = 1, 100000 do redis.call('SADD', set, i) end
		return 0`)
	id := enqueue(t, env.Client, kind, task{})
	for range 11 {
		env.Advance(time.Second)
		if env.Drain(); env.Status(id).State != worker.Completed {
			t.Fatal("forgotten too soon")
		}
		must.OK(t, others.Run(t.Context(), rdb, []string{"{baton:0}:completions"}).Err())
	}
	env.Drain()
	wantGone(t, env.Client, id)
}

func TestCompletedJobsWithNothingToTellAreBoundedInBytes(t *testing.T) {
	log := new(logBuffer)
	stepwise(t, worker.Config{CompletedBytes: 5000, Logger: log.logger()}, func(t *testing.T, env *testutil.Env) {
		kind := worker.Define[task]("loop")
		kind.Handle(env.Worker, func(ctx context.Context, job *taskJob) error {
			_, err := iteration.Each(ctx, job, "rows", iteration.Range(1, 2), func(context.Context, int64) error {
				if job.Args.Text == "row error" {
					return iteration.Reject(errors.New("no"))
				}
				return nil
			})
			if err == nil && job.Args.Text == "result" {
				return worker.SetResult(job, 1)
			}
			return err
		})
		precious := []string{
			enqueue(t, env.Client, kind, task{Text: "row error"}), enqueue(t, env.Client, kind, task{Text: "result"}), enqueue(t, env.Client, kind, task{}, kept),
		}
		ids := enqueueMany(t, env.Client, kind, tasks(30))
		env.Drain()
		reports := 0
		for _, id := range ids {
			if env.Status(id).State != worker.Completed {
				t.Fatalf("job %s is no longer known to have completed", id)
			}
			reports += len(env.Progress(id).Steps)
		}
		if len(env.Progress(ids[0]).Steps) > 0 || len(env.Progress(ids[29]).Steps) == 0 || reports < 7 || reports > 12 {
			t.Errorf("%d reports are kept, want the last ten or so", reports)
		}
		for _, id := range precious {
			if len(env.Progress(id).Steps) == 0 {
				t.Errorf("the report of %s went early", id)
			}
		}
		if !strings.Contains(log.String(), "past CompletedBytes") {
			t.Errorf("logged %q", log)
		}
	})
}

func TestEvictingEveryKeyWithATTLBreaksNoPromise(t *testing.T) {
	rdb := redistest.Real(t).Client(t)
	env := release(t, rdb)
	evict := func() {
		for _, key := range rdb.Keys(t.Context(), "*").Val() {
			if rdb.PTTL(t.Context(), key).Val() > 0 {
				rdb.Del(t.Context(), key)
			}
		}
	}
	once, rated := worker.Define[task]("once"), worker.Define[task]("rated", worker.RatePer(1, time.Hour))
	var ran []int
	record(env, once, &ran)
	record(env, rated, &ran)
	first := enqueue(t, env.Client, once, task{N: 1}, worker.IdempotencyKey("k", time.Hour))
	enqueue(t, env.Client, rated, task{N: 2})
	ours, err := alerts.In(bridge.Store(env.Client).Keyspace).TakeTurn(t.Context(), "m", "ours", time.Minute)
	must.OK(t, err)
	env.Drain()
	streams := len(rdb.Keys(t.Context(), "*:stream:*").Val())
	evict()

	again, _ := once.Enqueue(t.Context(), env.Client, task{N: 3}, worker.IdempotencyKey("k", time.Hour))
	theirs, err := alerts.In(bridge.Store(env.Client).Keyspace).TakeTurn(t.Context(), "m", "theirs", time.Minute)
	must.OK(t, err)
	if left := len(rdb.Keys(t.Context(), "*:stream:*").Val()); again != first || !ours || theirs || left != streams {
		t.Errorf("the key led to %s, not %s; the turn was taken %v and %v; %d of %d repeat guards are left", again, first, ours, theirs, left, streams)
	}
	enqueue(t, env.Client, rated, task{N: 4})
	if env.Drain(); len(ran) != 2 {
		t.Errorf("ran %v", ran)
	}
	env.Advance(2 * time.Hour)
	enqueue(t, env.Client, once, task{N: 5}, worker.IdempotencyKey("k", time.Hour))
	if env.Drain(); len(ran) != 4 {
		t.Errorf("later ran %v", ran)
	}
}

func TestAnIdempotencyKeyGivesOneJobWhereverItsJobsWouldGo(t *testing.T) {
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient) {
		env := testutil.New(t, testutil.WithRedis(rdb), testutil.WithConfig(worker.Config{Logger: quiet}, worker.Partitions(12)))
		kind, parent := worker.Define[task]("task", worker.LimitPer(1, "company")), worker.Define[task]("parent")
		var ran []int
		record(env, kind, &ran)
		parent.Handle(env.Worker, func(ctx context.Context, job *taskJob) error {
			_, err := iteration.FanOut(ctx, job, "children", iteration.Range(1, 6), func(_ context.Context, n int64) (worker.Child, error) {
				return kind.Child(task{N: 100, Company: fmt.Sprint(n)}, worker.IdempotencyKey("child", time.Hour)), nil
			})
			return err
		})
		race := func(key int) {
			ids := make([]string, 6)
			var rivals sync.WaitGroup
			for i := range ids {
				rivals.Go(func() {
					var err error
					ids[i], err = kind.Enqueue(t.Context(), env.Client, task{N: key, Company: fmt.Sprint(i)}, worker.IdempotencyKey(fmt.Sprint(key), time.Millisecond))
					if _, duplicate := errors.AsType[*worker.DuplicateError](err); err != nil && !duplicate {
						t.Error(err)
					}
				})
			}
			rivals.Wait()
			for _, id := range ids {
				if id != ids[0] || env.Status(id).State.Ended() {
					t.Fatalf("one key gave %v", ids)
				}
			}
		}
		for key := range 5 {
			race(key)
		}
		if env.Drain(); len(ran) != 5 {
			t.Fatalf("ran %v", ran)
		}
		must.Eventually(t, "the keys are forgotten", func() bool { return len(rdb.Keys(t.Context(), "*}:once:*").Val()) == 0 })
		env.Advance(time.Second)
		race(0)

		enqueue(t, env.Client, parent, task{})
		if env.Drain(); len(ran) != 7 {
			t.Fatalf("with children, ran %v", ran)
		}
		env.Advance(2 * time.Hour)
		must.Eventually(t, "only the children's key is pinned", func() bool {
			env.Drain()
			return len(rdb.Keys(t.Context(), "*:pins").Val()) <= 1
		})
	})
}
