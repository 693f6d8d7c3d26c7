package worker_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

var (
	extremeInts      = []int{math.MinInt, -1, 0, 1, math.MaxInt32 - 1, math.MaxInt32, 1e15, math.MaxInt}
	extremeDurations = []time.Duration{math.MinInt64, -1, 0, 1, time.Hour, math.MaxInt64 / 2, math.MaxInt64}
)

// listEverything requires every view of the fleet to work.
func listEverything(t *testing.T, c *worker.Client) []admin.Job {
	t.Helper()
	a := admin.New(c)
	_, err := a.Overview(t.Context())
	must.OK(t, err)
	_, _, err = a.Limits(t.Context(), 0, admin.MaxPage)
	must.OK(t, err)
	page, err := a.Jobs(t.Context(), admin.Filter{}, "", admin.MaxPage)
	must.OK(t, err)
	return page.Jobs
}

func TestEveryOptionAtItsExtremesIsRefusedOrWorks(t *testing.T) {
	var kindOptions []worker.KindOption
	var enqueueOptions []worker.EnqueueOption
	for _, n := range extremeInts {
		kindOptions = append(kindOptions, worker.LimitPer(n), worker.MaxAttempts(n), worker.Priority(n), worker.Unique(worker.Until(n)))
		enqueueOptions = append(enqueueOptions, worker.Priority(n), worker.At(time.Unix(int64(n), 0)), worker.At(time.UnixMilli(int64(n))))
		for _, d := range extremeDurations {
			kindOptions = append(kindOptions, worker.RatePer(n, d))
		}
	}
	for _, d := range extremeDurations {
		kindOptions = append(kindOptions, worker.Keep(d), worker.YieldAfter(d), worker.Timeout(d))
		enqueueOptions = append(enqueueOptions, worker.Keep(d), worker.After(d), worker.IdempotencyKey(d.String(), d))
	}
	onPartitions(t, func(t *testing.T, env *testutil.Env) {
		var ids []string
		plain := worker.Define[task]("plain")
		plain.Handle(env.Worker, succeed)
		for i, option := range kindOptions {
			var kind *worker.Kind[task]
			if definitionError(func() { kind = worker.Define[task](fmt.Sprint("kind", i), worker.Unique(worker.UntilEnded), option) }) == nil {
				kind.Handle(env.Worker, succeed)
				ids = append(ids, enqueue(t, env.Client, kind, task{}, worker.Tags("rewritten by scripts")))
			}
		}
		for _, option := range enqueueOptions {
			if id, err := plain.Enqueue(t.Context(), env.Client, task{}, option); err == nil {
				ids = append(ids, id)
			}
		}
		slow := worker.Define[task]("slow", worker.Backoff(worker.ExponentialBackoff(math.MaxInt64, math.MaxInt64)))
		slow.Handle(env.Worker, func(_ context.Context, job *taskJob) error {
			if job.Args.N == 0 {
				return worker.Snooze(math.MaxInt64)
			}
			return errors.New("later")
		})
		waiting := enqueueMany(t, env.Client, slow, []task{{N: 0}, {N: 1}})
		listEverything(t, env.Client)
		env.Drain()
		listEverything(t, env.Client)
		for _, id := range ids {
			if s := env.Status(id); s.State != worker.Completed && (s.State != worker.Scheduled || !s.Due.After(time.Now())) {
				t.Errorf("got %+v", s)
			}
		}
		for _, id := range waiting {
			if s := env.Status(id); s.Due.Year() < time.Now().Year()+50 {
				t.Errorf("got %+v", s)
			}
		}
	})
}

func TestMaxIntIsNoLimit(t *testing.T) {
	onPartitions(t, func(t *testing.T, env *testutil.Env) {
		kind := worker.Define[task]("task", worker.LimitPer(math.MaxInt, "text"), worker.RatePer(math.MaxInt, time.Hour))
		kind.Handle(env.Worker, fanOut(kind, 0))
		id := enqueue(t, env.Client, kind, task{N: 20})
		if env.Drain(); env.Status(id).State != worker.Completed {
			t.Fatalf("got %+v", env.Status(id))
		}
	})
}

func TestALimitThatTheFirstReleaseGarbledStillOpens(t *testing.T) {
	rdb := redistest.Real(t).Client(t)
	env, kind := release(t, rdb), worker.Define[task]("task", worker.LimitPer(7))
	kind.Handle(env.Worker, succeed)
	id := enqueue(t, env.Client, kind, task{})
	rdb.HSet(t.Context(), "{baton:0}:jobs", id, strings.Replace(rdb.HGet(t.Context(), "{baton:0}:jobs", id).Val(), `"limit":7`, `"limit":9.2233720368548e+18`, 1))
	if env.Drain(); env.Status(id).State != worker.Completed {
		t.Fatalf("got %+v", env.Status(id))
	}
}

func TestAConfigAtItsExtremesIsRefusedOrWorks(t *testing.T) {
	c := clientOf(t, redistest.Real(t).Client(t), worker.Partitions(12))
	kind := worker.Define[task]("task", worker.MaxAttempts(1))
	w := worker.New(c, worker.Config{Lease: math.MaxInt64})
	kind.Handle(w, succeed)
	wantError(t, w.Run(t.Context()), "Config.Lease")

	began, cancelled := make(chan struct{}), make(chan bool, 1)
	stop := start(t, c, worker.Config{
		Concurrency: math.MaxInt, Grace: math.MaxInt64, DeadAge: math.MaxInt64, DeadCount: math.MaxInt, CompletedBytes: math.MaxInt64,
		Lease: 24 * time.Hour, Queues: map[string]int{worker.DefaultQueue: math.MaxInt, "other": math.MaxInt},
	}, kind, func(ctx context.Context, job *taskJob) error {
		if job.Args.N < 0 {
			close(began)
			err := untilStopped(ctx, job)
			cancelled <- await(ctx.Done(), 100*time.Millisecond)
			return err
		}
		return errors.New("no")
	})
	ids := enqueueMany(t, c, kind, tasks(1200))
	for _, id := range ids {
		reach(t, c, id, worker.Dead)
	}
	enqueue(t, c, kind, task{N: -1})
	receive(t, began)
	if stop(); receive(t, cancelled) {
		t.Error("an endless grace period ended")
	}
	for _, p := range bridge.Store(c).Partitions {
		if swept, err := p.Sweep(t.Context(), queue.Retention{DeadAge: math.MaxInt64, DeadCount: math.MaxInt, CompletedBytes: math.MaxInt64}); err != nil || swept.Dead != nil {
			t.Errorf("swept %+v, %v", swept, err)
		}
	}
}

func await(done <-chan struct{}, limit time.Duration) bool {
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}

// damage spoils a record in one of the ways that a bug, a disk or a person does.
func damage(random *rand.Rand, record string) string {
	fields, payload, _ := strings.Cut(record, "\n")
	switch random.IntN(6) {
	case 0:
		return fields[:random.IntN(len(fields))] + "\n" + payload
	case 1:
		return []string{"", "\n", "null\n\n{}", "[1]\n\n{}", "\xff\x00", "{}\n\n{}"}[random.IntN(6)]
	case 2:
		return fields
	case 3:
		return strings.Replace(record, `"k":"`, `"k":7,"x":"`, 1)
	}
	bad := []string{`"p":"high"`, `"tags":5`, `"tags":[{}]`, `"runs":1.5`, `"s":"asleep"`, `"rules":{"limit":"x"}`, `"unit":3`, `"gen":[]`, `"parent":true`}
	return fields[:len(fields)-1] + "," + bad[random.IntN(len(bad))] + "}\n" + payload
}

func TestADamagedRecordIsSetAsideAndStopsNoOtherJob(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient) {
		seeds := uint64(20)
		if strings.HasSuffix(t.Name(), "miniredis") {
			seeds = 2
		}
		for seed := range seeds {
			random := rand.New(rand.NewPCG(seed, 0))
			must.OK(t, rdb.FlushAll(t.Context()).Err())
			env := release(t, rdb)
			kinds := []*worker.Kind[task]{
				worker.Define[task]("plain"), worker.Define[task]("limited", worker.LimitPer(1)),
				worker.Define[task]("rated", worker.RatePer(100, time.Minute)), worker.Define[task]("unique", worker.Unique(worker.UntilEnded)),
			}
			var ran []int
			for _, kind := range kinds {
				record(env, kind, &ran)
			}
			var whole, damaged []string
			for n := range 24 {
				option := []worker.EnqueueOption{worker.After(0), worker.After(time.Minute), worker.Tags("tag"), kept}[random.IntN(4)]
				whole = append(whole, enqueue(t, env.Client, kinds[random.IntN(len(kinds))], task{N: n}, option))
			}
			random.Shuffle(len(whole), func(i, j int) { whole[i], whole[j] = whole[j], whole[i] })
			damaged, whole = whole[:6], whole[6:]
			for _, id := range damaged {
				rdb.HSet(t.Context(), "{baton:0}:jobs", id, damage(random, rdb.HGet(t.Context(), "{baton:0}:jobs", id).Val()))
			}
			if random.IntN(2) == 0 {
				listEverything(t, env.Client)
			}
			for range 2 {
				env.Drain()
				env.Advance(time.Minute)
			}
			env.Drain()

			dead := map[string]bool{}
			for _, job := range listEverything(t, env.Client) {
				dead[job.ID] = job.State == worker.Dead && strings.Contains(job.Error, "damaged")
			}
			for _, id := range damaged {
				if !dead[id] {
					t.Fatalf("seed %d: damaged job %s is not listed as dead: %+v", seed, id, env.Status(id))
				}
				wantError(t, env.Client.Retry(t.Context(), id), "damaged")
				must.OK(t, env.Client.Delete(t.Context(), id))
			}
			if len(ran) != len(whole) {
				t.Fatalf("seed %d: %d of %d whole jobs ran, and the keys are %q", seed, len(ran), len(whole), jobKeys(t, rdb))
			}
		}
	})
}

type brittleError struct{ cause error }

func (e *brittleError) Error() string { return e.cause.Error() }

func TestNeitherAnErrorNorABackoffThatPanicsKillsTheWorker(t *testing.T) {
	env := release(t, redistest.Mini(t))
	kind := worker.Define[task]("task", worker.Backoff(func(int) time.Duration { panic("backoff") }))
	kind.Handle(env.Worker, func(_ context.Context, job *taskJob) error {
		return []*brittleError{nil, {}}[job.Args.N]
	})
	ids := enqueueMany(t, env.Client, kind, []task{{N: 0}, {N: 1}})
	env.Drain()
	for i, want := range []string{"*worker_test.brittleError panics", "panics"} {
		if s := env.Status(ids[i]); s.State != worker.Retrying || !strings.Contains(s.Error, want) {
			t.Errorf("got %+v", s)
		}
	}
}

func TestTheWrongPartitionsAreRefusedEvenIfTheFirstCheckFails(t *testing.T) {
	rdb := redistest.Real(t).Client(t)
	kind := worker.Define[task]("task")
	enqueue(t, clientOf(t, rdb), kind, task{})
	wrong := clientOf(t, rdb, worker.Partitions(12))
	redistest.Fail(rdb, 1, redistest.Scripts)
	for range 20 {
		if id, err := kind.Enqueue(t.Context(), wrong, task{}); err == nil {
			t.Fatalf("job %s went where no worker looks", id)
		}
	}
}

func TestAPartitionThatIsDownDoesNotHoldBackSuspects(t *testing.T) {
	t.Parallel()
	rdb := redistest.Real(t).Client(t)
	c, kind := clientOf(t, rdb, worker.Partitions(2)), worker.Define[task]("task", worker.LimitPer(1, "n"))
	var id string
	for n := 0; !strings.HasSuffix(id, "01"); n++ {
		id = enqueue(t, c, kind, task{N: n}, worker.After(time.Hour))
	}
	jobs := rdb.Keys(t.Context(), "{baton:1*}:jobs").Val()[0]
	rdb.HSet(t.Context(), jobs, id, `{"streak":2,`+rdb.HGet(t.Context(), jobs, id).Val()[1:])
	isExchange := redistest.Containing("\ttask\t")
	down := redistest.Fail(rdb, redistest.Always, func(cmd redis.Cmder) bool { return isExchange(cmd) && redistest.Containing("{baton:0}")(cmd) })
	second := redistest.Fail(rdb, redistest.Always, func(cmd redis.Cmder) bool {
		return redistest.Containing("{baton:1")(cmd) && redistest.Containing(`"k":"task"`)(cmd)
	})
	start(t, c, worker.Config{Grace: time.Second}, kind, succeed)
	must.Eventually(t, "the first partition's exchange is stuck", func() bool { return down.Hits() > 0 })
	second.Clear()
	must.OK(t, c.Reschedule(t.Context(), id, time.Time{}))
	reach(t, c, id, worker.Completed)
}

func TestSettingsThatCannotWorkTogetherAreRefused(t *testing.T) {
	rdb := redistest.Mini(t)
	_, err := worker.NewClient(rdb, worker.WaitForReplicas(1, math.MaxInt64))
	wantError(t, err, "read_timeout")
	w := worker.New(clientOf(t, rdb), worker.Config{})
	for n := range 2 {
		worker.Define[task](fmt.Sprint("kind", n), worker.LimitPer(n+1), worker.LimitGroup("group")).Handle(w, succeed)
	}
	wantError(t, w.Run(t.Context()), "the same limit")
}
