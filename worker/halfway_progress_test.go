package worker_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

// spoilKey makes any script fail where it uses one of the first partition's keys, until it is mended.
func spoilKey(t *testing.T, rdb redis.UniversalClient, name string) (mend func()) {
	must.OK(t, rdb.Set(t.Context(), "{baton:0}:"+name, "of the wrong type", 0).Err())
	return func() { must.OK(t, rdb.Del(t.Context(), "{baton:0}:"+name).Err()) }
}

func sawWrongType(t *testing.T, rdb redis.UniversalClient) func() bool {
	return func() bool { return strings.Contains(rdb.Info(t.Context(), "errorstats").Val(), "WRONGTYPE") }
}

func TestAFailedScriptAsksForARepairThoughItsReplyIsLost(t *testing.T) {
	rdb := redistest.Real(t).Client(t)
	c, kind := clientOf(t, rdb), worker.Define[task]("task")
	mend := spoilKey(t, rdb, "index:ready\tdefault\ttask")
	redistest.LoseReply(rdb, 1, redistest.Containing("ready\tdefault\ttask"))
	if _, err := kind.Enqueue(t.Context(), c, task{}); !errors.Is(err, redistest.ErrInjected) {
		t.Fatalf("the enqueue gave %v", err)
	}
	mend()
	ids := must.Get(rdb.HKeys(t.Context(), "{baton:0}:jobs").Result()) // it has a record, and is in no list
	start(t, c, worker.Config{Logger: quiet}, kind, succeed)
	reach(t, c, ids[0], worker.Completed)
}

func TestTheRepeatOfAFailedEnqueueIsNoSuccess(t *testing.T) {
	rdb := redistest.Real(t).Client(t)
	c, kind := clientOf(t, rdb), worker.Define[task]("task")
	spoilKey(t, rdb, "tag:spoilt")
	redistest.Repeat(rdb, 1, redistest.Containing("spoilt"))
	if id, err := kind.Enqueue(t.Context(), c, task{}, worker.Tags("spoilt")); err == nil {
		t.Errorf("the enqueue returned nil, and Redis has no job %s", id)
	}
}

func TestAJobDoesNotResumeFromHalfACommit(t *testing.T) {
	rdb := redistest.Real(t).Client(t)
	c, kind := clientOf(t, rdb), worker.Define[task]("task")
	id := enqueue(t, c, kind, task{N: 3})
	mend := spoilKey(t, rdb, "job:"+id+":0:children")
	config := worker.Config{Logger: quiet, Grace: 100 * time.Millisecond, Lease: 500 * time.Millisecond}
	stop := start(t, c, config, kind, fanOut(kind, 0))
	must.Eventually(t, "a commit fails", sawWrongType(t, rdb))
	stop()
	mend()

	start(t, c, config, kind, fanOut(kind, 0))
	if status := reach(t, c, id, worker.Dead); !strings.Contains(status.Error, "restart it") {
		t.Errorf("it died of %q", status.Error)
	}
	must.OK(t, c.Restart(t.Context(), id))
	reach(t, c, id, worker.Completed)
}

func TestACommitThatFailsAndIsSentAgainStartsEachChildOnce(t *testing.T) {
	t.Parallel()
	rdb := redistest.Real(t).Client(t)
	c, parent, child := clientOf(t, rdb, worker.Partitions(12)), worker.Define[task]("parent"), worker.Define[task]("child")
	id := enqueue(t, c, parent, task{N: 200})
	outbox := must.Get(bridge.Store(c).PartitionOf(id)).Key("outbox:07") // some children come before the first for there
	must.OK(t, rdb.Set(t.Context(), outbox, "of the wrong type", 0).Err())
	var runs atomic.Int32
	w := worker.New(c, worker.Config{Logger: quiet})
	parent.Handle(w, fanOut(child, 0))
	child.Handle(w, func(context.Context, *taskJob) error { runs.Add(1); return nil })
	launch(t, w)
	must.Eventually(t, "a commit fails", sawWrongType(t, rdb))
	must.OK(t, rdb.Del(t.Context(), outbox).Err())
	if reach(t, c, id, worker.Completed); runs.Load() != 200 {
		t.Errorf("200 children ran %d times", runs.Load())
	}
	// A second message starts a child again only if it comes late, so look for one.
	seen := map[any]bool{}
	for _, key := range must.Get(rdb.Keys(t.Context(), strings.TrimSuffix(outbox, "07")+"*").Result()) {
		for _, entry := range must.Get(rdb.XRange(t.Context(), key, "-", "+").Result()) {
			if seen[entry.Values["message"]] {
				t.Fatalf("it posted twice %s", entry.Values["message"])
			}
			seen[entry.Values["message"]] = true
		}
	}
}

func TestARestartThatFailsKeepsTheProgress(t *testing.T) {
	rdb := redistest.Real(t).Client(t)
	env, kind := testutil.New(t, testutil.WithRedis(rdb)), worker.Define[task]("task", worker.Unique(worker.UntilEnded))
	var ran []int64
	kind.Handle(env.Worker, func(ctx context.Context, job *taskJob) error {
		_, err := iteration.Each(ctx, job, "units", iteration.Range(1, 3), func(_ context.Context, n int64) error {
			ran = append(ran, n)
			return nil
		})
		return err
	})
	id := enqueue(t, env.Client, kind, task{})
	env.Interrupt(testutil.AfterUnit(2))
	must.OK(t, env.Client.Pause(t.Context(), id))
	mend := spoilKey(t, rdb, "unique")
	if env.Client.Restart(t.Context(), id) == nil {
		t.Fatal("the restart did not fail")
	}
	mend()
	env.Drain()
	must.OK(t, env.Client.Resume(t.Context(), id))
	env.Drain()
	if env.Expect(id, worker.Completed, 3, 0); !slices.Equal(ran, []int64{1, 2, 3}) {
		t.Errorf("it ran %v", ran)
	}
}

func TestAFanOutWhoseCountsDoNotAddUpDoesNotComplete(t *testing.T) {
	rdb := redistest.Real(t).Client(t)
	env := testutil.New(t, testutil.WithRedis(rdb), testutil.WithConfig(worker.Config{Logger: quiet}))
	parent, child := worker.Define[task]("parent"), worker.Define[task]("child")
	parent.Handle(env.Worker, func(ctx context.Context, job *taskJob) error {
		_ = fanOut(child, 0)(ctx, job)
		return nil
	})
	child.Handle(env.Worker, succeed)
	id := enqueue(t, env.Client, parent, task{N: 2})
	must.OK(t, rdb.HSet(t.Context(), "{baton:0}:job:"+id+":0:joined:children", "completed", 1).Err()) // counted twice
	env.Drain()
	if status := env.Status(id); status.State != worker.Dead || !strings.Contains(status.Error, "counted the end of 3") {
		t.Errorf("it is %s: %s", status.State, status.Error)
	}
}

func TestARescheduleThatFailsHalfwayIsRepaired(t *testing.T) {
	rdb, ctx := redistest.Real(t).Client(t), t.Context()
	c, kind := clientOf(t, rdb), worker.Define[task]("task")
	id := must.Get(kind.Enqueue(ctx, c, task{}, worker.After(24*time.Hour)))
	const index = "index:scheduled\tdefault\ttask"
	must.OK(t, rdb.Rename(ctx, "{baton:0}:"+index, "aside").Err())
	spoilKey(t, rdb, index)
	if err := c.Reschedule(ctx, id, time.Now()); err == nil {
		t.Fatal("the script did not fail")
	}
	must.OK(t, rdb.Rename(ctx, "aside", "{baton:0}:"+index).Err()) // the record has the new time, and the list the old
	start(t, c, worker.Config{Logger: quiet}, kind, succeed)
	reach(t, c, id, worker.Completed)
}
