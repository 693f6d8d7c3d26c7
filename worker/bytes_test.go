package worker_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/worker"
)

var megabyte = strings.Repeat("x", 1_000_000)

func statistic(t *testing.T, rdb redis.UniversalClient, name string) int {
	_, rest, _ := strings.Cut(rdb.Info(t.Context(), "everything").Val(), name)
	n, _ := strconv.Atoi(rest[:strings.IndexAny(rest, ",\r")])
	return n
}

func TestTheRelayReadsLittleMoreThanItDelivers(t *testing.T) {
	rdb := redistest.Real(t).Client(t)
	env := release(t, rdb)
	parent, child := worker.Define[task]("parent"), worker.Define[task]("child", worker.Queue("unserved"))
	parent.Handle(env.Worker, fanOut(child, 0))
	enqueue(t, env.Client, parent, task{N: 20, Text: megabyte})
	env.Drain()
	if sent := statistic(t, rdb, "total_net_output_bytes:"); sent > 30e6 || rdb.HLen(t.Context(), "{baton:0}:jobs").Val() != 21 {
		t.Errorf("Redis sent %d bytes for 20 MB of children", sent)
	}
}

func TestABusyOutboxIsTrimmed(t *testing.T) {
	rdb := redistest.Real(t).Client(t)
	env := release(t, rdb)
	parent, child := worker.Define[task]("parent"), worker.Define[task]("child", worker.Queue("unserved"))
	parent.Handle(env.Worker, func(ctx context.Context, job *taskJob) error {
		_, err := iteration.FanOut(ctx, job, "children", iteration.Range(1, 1000), func(context.Context, int64) (worker.Child, error) {
			return child.Child(task{}, worker.Tags("relayed")), nil
		})
		for range 8 {
			if _, err := bridge.Store(env.Client).Partitions[0].Relay(ctx); err != nil {
				return err
			}
		}
		if left := rdb.XLen(ctx, "{baton:0}:outbox:00").Val(); left < 1 || left > 300 {
			t.Errorf("%d messages are left after most were delivered", left)
		}
		return err
	})
	enqueue(t, env.Client, parent, task{})
	env.Drain()
}

func TestLargeJobsWithFinalisersEndAFewAtATime(t *testing.T) {
	const jobs = 12
	rdb := redistest.Real(t).Client(t)
	c := clientOf(t, rdb)
	p, kind := bridge.Store(c).Partitions[0], worker.Define[task]("task", worker.Finally(worker.Define[worker.Ended[task]]("after")))
	cancelAll := func() error {
		_, err := admin.New(c).ActOnAll(t.Context(), admin.Cancel, admin.Filter{Kind: "task"})
		return err
	}
	for name, end := range map[string]func() error{
		"cancelled": cancelAll,
		"recovered": func() error {
			stream := p.NewStream("gone", time.Hour, []*job.Kind{{Lane: job.Lane{Kind: "task"}}})
			_, err := stream.Exchange(t.Context(), &queue.Request{Quick: true, Want: jobs, Plan: []queue.Turn{{Queue: worker.DefaultQueue, Quota: jobs}}})
			must.OK(t, err)
			must.OK(t, cancelAll())
			_, err = p.Recover(t.Context())
			return err
		},
	} {
		var ids []string
		for range jobs {
			ids = append(ids, enqueue(t, c, kind, task{Text: megabyte}))
		}
		before := statistic(t, rdb, "cmdstat_evalsha:calls=")
		must.OK(t, end())
		if scripts := statistic(t, rdb, "cmdstat_evalsha:calls=") - before; scripts < jobs/2 {
			t.Errorf("%d jobs of 1 MB were %s in %d scripts", jobs, name, scripts)
		}
		for _, id := range ids {
			reach(t, c, id, worker.Cancelled)
			reach(t, c, id+"-1", worker.Ready)
		}
	}
}

func TestTheNamesOfEmptiedQueuesGo(t *testing.T) {
	rdb := redistest.Real(t).Client(t)
	c, kind := clientOf(t, rdb), worker.Define[task]("task")
	for i := range 50 {
		must.OK(t, c.Delete(t.Context(), enqueue(t, c, kind, task{}, worker.Queue(fmt.Sprint("queue", i)))))
	}
	if names := rdb.SMembers(t.Context(), "{baton:0}:queues").Val(); len(names) > 0 {
		t.Errorf("left %q", names)
	}
}
