package worker_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/script"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

func succeed(context.Context, *taskJob) error { return nil }

func TestConnectUsesTLSAndAnACLUser(t *testing.T) {
	secure, query := redistest.TLS(t)
	server := redistest.Real(t, slices.Concat(secure, redistest.User("baton", "p@ss/word"))...)
	must.OK(t, server.Client(t).Do(t.Context(), "ACL", "SETUSER", "default", "off").Err())
	url := func(password, query string) string {
		return "rediss://baton:" + password + "@" + server.Addr() + "/3?" + query
	}

	c, err := worker.Connect(t.Context(), url("p%40ss%2Fword", query+"&tls_server_name=redis.test"))
	must.OK(t, err)
	defer c.Close()
	kind := worker.Define[task]("secure", kept)
	defer start(t, c, worker.Config{}, kind, succeed)()
	reach(t, c, enqueue(t, c, kind, task{}), worker.Completed)

	for want, url := range map[string]string{
		"WRONGPASS":         url("hunter2", query),
		"unknown authority": url("hunter2", "max_retries=-1&dialer_retries=1"),
		"not other.test":    url("hunter2", query+"&tls_server_name=other.test&max_retries=-1&dialer_retries=1"),
	} {
		if _, err := worker.Connect(t.Context(), url); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q and no password", err, want)
		}
	}
}

func TestWorkerRefusesAPolicyThatEvictsJobs(t *testing.T) {
	rdb := redistest.Real(t, "--maxmemory-policy", "allkeys-lru", "--appendonly", "yes").Client(t)
	c, kind := clientOf(t, rdb), worker.Define[task]("evictable", kept)
	w := worker.New(c, worker.Config{})
	kind.Handle(w, succeed)
	if err := w.Run(t.Context()); err == nil || !strings.Contains(err.Error(), "allkeys-lru") {
		t.Fatalf("got %v", err)
	}
	if servers := bridge.Store(c).Servers(t.Context()); len(servers) != 1 || !servers[0].AppendOnly || servers[0].Addr != rdb.Options().Addr {
		t.Errorf("got %+v", servers)
	}

	must.OK(t, rdb.ConfigSet(t.Context(), "maxmemory-policy", "volatile-lru").Err())
	start(t, c, worker.Config{}, kind, succeed)
	reach(t, c, enqueue(t, c, kind, task{}), worker.Completed)

	for _, unknown := range []string{"optimistic-volatile", "eviction"} {
		wantError(t, script.Server{Policy: unknown}.CheckPolicy(), unknown)
	}
}

func TestWorkerStartsOnAServerThatRefusesInfo(t *testing.T) {
	c, kind := clientOf(t, redistest.Real(t, "--rename-command", "INFO", "").Client(t)), worker.Define[task]("hosted", kept)
	start(t, c, worker.Config{}, kind, succeed)
	reach(t, c, enqueue(t, c, kind, task{}), worker.Completed)
}

func TestClientThatMayReadFromElsewhereIsRefused(t *testing.T) {
	for _, rdb := range []redis.UniversalClient{
		redis.NewClusterClient(&redis.ClusterOptions{RouteRandomly: true}), redis.NewRing(&redis.RingOptions{}),
	} {
		if _, err := worker.NewClient(rdb); err == nil {
			t.Errorf("a %T was accepted", rdb)
		}
		must.OK(t, rdb.Close())
	}
}

func TestFullRedisRefusesEnqueuesWholeAndStillDrains(t *testing.T) {
	rdb := redistest.Real(t).Client(t)
	c := clientOf(t, rdb)
	plain := worker.Define[task]("plain")
	rich := worker.Define[task]("rich", worker.LimitPer(1, "company"), worker.Unique(worker.UntilEnded), worker.Keep(time.Millisecond), noPause)
	enqueueMany(t, c, plain, tasks(200))
	enqueueMany(t, c, rich, tasks(50), worker.After(time.Millisecond))
	must.OK(t, rdb.ConfigSet(t.Context(), "maxmemory", "1").Err())

	before := rdb.Info(t.Context(), "persistence").Val()
	for _, kind := range []*worker.Kind[task]{plain, rich} {
		if _, err := kind.Enqueue(t.Context(), c, task{N: -1}); !errors.Is(err, worker.ErrFull) {
			t.Fatalf("got %v", err)
		}
	}
	if after := rdb.Info(t.Context(), "persistence").Val(); after != before { // it counts every write
		t.Errorf("a refused enqueue wrote something:\n%s\n%s", before, after)
	}

	var done atomic.Int64
	w := worker.New(c, worker.Config{Logger: quiet, Lease: 2 * time.Second})
	plain.Handle(w, func(context.Context, *taskJob) error { done.Add(1); return nil })
	rich.Handle(w, func(ctx context.Context, job *taskJob) error {
		progress.IDs[int](job, "seen").Add(ctx, 1)
		if err := job.Boundary(ctx); err != nil || !job.Resumed {
			return errors.Join(err, errors.New("once"))
		}
		done.Add(1)
		return nil
	})
	launch(t, w)
	must.Eventually(t, "all is done and gone", func() bool { return done.Load() == 250 && len(jobKeys(t, rdb)) == 0 })
}

func TestEnqueuesAndCommitsWaitForReplicas(t *testing.T) {
	primary := redistest.Real(t, "--repl-diskless-sync-delay", "0")
	c := clientOf(t, primary.Client(t), worker.WaitForReplicas(1, 50*time.Millisecond))
	kind := worker.Define[task]("durable", kept)
	if _, err := kind.Enqueue(t.Context(), c, task{}); !errors.Is(err, worker.ErrNotReplicated) {
		t.Fatalf("with no replica: %v", err)
	}

	// That job is on the primary all the same. Its last commit cannot finish until there is a replica.
	started := make(chan string, 1)
	start(t, c, worker.Config{}, kind, func(ctx context.Context, job *taskJob) error {
		if job.Args.N == 0 {
			progress.Rows(job, "rows").Done(ctx, 1)
			started <- job.ID
		}
		return nil
	})
	id := receive(t, started)
	calls := primary.Client(t)
	must.OK(t, calls.ConfigResetStat(t.Context()).Err())
	must.Eventually(t, "the commit has waited several times", func() bool {
		var n int
		_, _ = fmt.Sscanf(calls.InfoMap(t.Context(), "commandstats").Item("Commandstats", "cmdstat_wait"), "calls=%d", &n)
		return n >= 3
	})
	reach(t, c, id, worker.Running)

	host, port, _ := strings.Cut(primary.Addr(), ":")
	replica := redistest.Real(t, "--replicaof", host, port).Client(t)
	reach(t, c, id, worker.Completed)
	id = enqueue(t, clientOf(t, calls, worker.WaitForReplicas(1, 4*time.Second)), kind, task{N: 1})
	if !replica.HExists(t.Context(), "{baton:0}:jobs", id).Val() {
		t.Error("the replica lacks a job that it confirmed")
	}
}

func TestOneCallInFiveFailingLosesNothing(t *testing.T) {
	const jobs = 10_000
	server := redistest.Real(t)
	rdb, watcher := server.Client(t), server.Client(t)
	oneInTen := func(redis.Cmder) bool { return rand.IntN(10) == 0 }
	c := clientOf(t, rdb)
	must.OK(t, bridge.Store(c).Open(t.Context()))
	failures, losses := redistest.Fail(rdb, redistest.Always, oneInTen), redistest.LoseReply(rdb, redistest.Always, oneInTen)

	kind := worker.Define[task]("shaky", worker.LimitPer(5, "company"), worker.MaxAttempts(1))
	list := tasks(jobs)
	for i := range list {
		list[i].Company = fmt.Sprint(i % 20)
	}
	enqueueMany(t, clientOf(t, watcher), kind, list)
	var runs [jobs + 1]atomic.Int32
	start(t, c, worker.Config{Concurrency: 50}, kind, func(_ context.Context, job *taskJob) error {
		runs[job.Args.N].Add(1)
		return nil
	})
	must.Eventually(t, "no job, claim or slot is left", func() bool { return len(jobKeys(t, watcher)) == 0 })
	for n := 1; n <= jobs; n++ {
		if got := runs[n].Load(); got != 1 {
			t.Fatalf("job %d ran %d times", n, got)
		}
	}
	if failures.Hits() == 0 || losses.Hits() == 0 {
		t.Errorf("%d calls failed and %d lost their reply", failures.Hits(), losses.Hits())
	}
}
