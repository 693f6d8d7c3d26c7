package worker_test

import (
	"context"
	"flag"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/goleak"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

func TestMain(m *testing.M) {
	// The parallel tests mostly wait, so more of them can run than there are cores. The command line still overrides it.
	must.Do(flag.Set("test.parallel", "6"))
	goleak.VerifyTestMain(m)
}

const patience = 30 * time.Second

type task struct {
	N       int    `json:"n"`
	Company string `json:"company"`
	Text    string `json:"text,omitzero"`
}

type taskJob = worker.Job[task]

var (
	quiet   = slog.New(slog.DiscardHandler)
	kept    = worker.Keep(time.Hour)
	noPause = worker.Backoff(func(int) time.Duration { return 0 })
)

// stepwise runs a test with a worker that it drives, on the embedded Redis and on a real one.
func stepwise(t *testing.T, config worker.Config, test func(t *testing.T, env *testutil.Env)) {
	t.Helper()
	if config.Logger == nil {
		config.Logger = quiet
	}
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient) {
		test(t, testutil.New(t, testutil.WithRedis(rdb), testutil.WithConfig(config)))
	})
}

// stepwiseOnRedis is for a test of hundreds of jobs, on which the embedded Redis's Lua would spend many seconds.
func stepwiseOnRedis(t *testing.T, test func(t *testing.T, env *testutil.Env)) {
	t.Helper()
	test(t, testutil.New(t, testutil.WithRedis(redistest.Real(t).Client(t)), testutil.WithConfig(worker.Config{Logger: quiet})))
}

// live runs a test that starts workers of its own.
func live(t *testing.T, test func(t *testing.T, c *worker.Client)) {
	t.Helper()
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient) { test(t, clientOf(t, rdb)) })
}

func clientOf(t *testing.T, rdb redis.UniversalClient, options ...worker.ClientOption) *worker.Client {
	t.Helper()
	c, err := worker.NewClient(rdb, options...)
	must.OK(t, err)
	return c
}

// start runs a worker with one kind until stop is called or the test ends.
func start(t *testing.T, c *worker.Client, config worker.Config, kind *worker.Kind[task], handle func(context.Context, *taskJob) error) (stop func()) {
	t.Helper()
	if config.Logger == nil {
		config.Logger = quiet
	}
	w := worker.New(c, config)
	kind.Handle(w, handle)
	return launch(t, w)
}

func launch(t *testing.T, w *worker.Worker) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- w.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(stop)
	return stop
}

func enqueue(t *testing.T, c *worker.Client, kind *worker.Kind[task], args task, options ...worker.EnqueueOption) string {
	t.Helper()
	id, err := kind.Enqueue(t.Context(), c, args, options...)
	must.OK(t, err)
	return id
}

// tasks returns tasks numbered from 1 to n.
func tasks(n int) []task {
	list := make([]task, n)
	for i := range list {
		list[i].N = i + 1
	}
	return list
}

func enqueueMany(t *testing.T, c *worker.Client, kind *worker.Kind[task], args []task, options ...worker.EnqueueOption) []string {
	t.Helper()
	ids, err := kind.EnqueueMany(t.Context(), c, args, options...)
	must.OK(t, err)
	return ids
}

// record handles a kind by noting the order of its jobs.
func record(env *testutil.Env, kind *worker.Kind[task], order *[]int) {
	kind.Handle(env.Worker, func(_ context.Context, job *taskJob) error {
		*order = append(*order, job.Args.N)
		return nil
	})
}

func receive[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		t.Fatal("timed out")
	}
	return value
}

func reach(t *testing.T, c *worker.Client, id string, state worker.State) (status *worker.Status) {
	t.Helper()
	must.Eventually(t, "the job is "+string(state), func() bool {
		var err error
		status, err = c.Status(t.Context(), id)
		return err == nil && status.State == state
	})
	return status
}

// untilStopped is a handler's loop of short units that never ends by itself.
func untilStopped(ctx context.Context, job *taskJob) error {
	for {
		if err := job.Boundary(ctx); err != nil {
			return err
		}
		time.Sleep(time.Millisecond)
	}
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func (b *logBuffer) logger() *slog.Logger { return slog.New(slog.NewTextHandler(b, nil)) }

// jobKeys lists the keys that should not outlast the last job.
func jobKeys(t *testing.T, rdb redis.UniversalClient) (keys []string) {
	t.Helper()
	all, err := rdb.Keys(t.Context(), "*").Result()
	must.OK(t, err)
	for _, key := range all {
		_, name, _ := strings.Cut(key, "}:")
		sort, _, _ := strings.Cut(name, ":")
		switch sort {
		case "meta", "kinds", "queues", "stream", "streams", "expiries", "completions", "doomed", "leases", "workers", "inbox", "stats":
		case "outbox":
			if rdb.XLen(t.Context(), key).Val() > 0 {
				keys = append(keys, key)
			}
		default:
			keys = append(keys, key)
		}
	}
	return keys
}
