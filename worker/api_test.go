package worker_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

func TestBadJobsAreRefusedAtEnqueue(t *testing.T) {
	env, kind := testutil.New(t), worker.Define[task]("task")
	_, err := kind.EnqueueMany(t.Context(), env.Client, []task{{}, {Text: strings.Repeat("x", 1<<20)}})
	wantError(t, err, "job 2 of 2", "the limit is 1 MiB")
	_, err = worker.Define[float64]("number").Enqueue(t.Context(), env.Client, math.NaN())
	wantError(t, err, "enqueue number", "finite")
	for want, option := range map[string]worker.EnqueueOption{
		"priority is 100":   worker.Priority(100),
		"control character": worker.Queue("a\tb"),
		"tag is empty":      worker.Tags(""),
		"the headers are":   worker.Header("big", strings.Repeat("x", 1<<15)),
		"is not unique":     worker.UniqueKey("k"),
		"remembered":        worker.IdempotencyKey("k", 0),
	} {
		_, err = kind.Enqueue(t.Context(), env.Client, task{}, option)
		wantError(t, err, want)
	}
	if jobs := testutil.Enqueued(env, kind); len(jobs) > 0 {
		t.Fatalf("stored %+v", jobs)
	}
}

func TestBadDefinitionsPanicWithTheCause(t *testing.T) {
	for want, option := range map[string]worker.KindOption{
		`no field "Company": their fields are ["n" "company" "text"]`: worker.LimitPer(1, "Company"),
		"MaxAttempts is 0": worker.MaxAttempts(0),
		"need LimitPer":    worker.StrictOrder(),
		"queue is empty":   worker.Queue(""),
		"takes Ended[int]": worker.Finally(worker.Define[worker.Ended[int]]("after")),
	} {
		func() {
			defer func() { wantError(t, fmt.Errorf("%v", recover()), want) }()
			worker.Define[task]("task", option)
		}()
	}
}

func TestConfigErrorsNameTheField(t *testing.T) {
	config := worker.Config{Concurrency: -1, Lease: time.Millisecond, Queues: map[string]int{"a": 0, "b": 0}, StrictQueues: true}
	wantError(t, worker.New(clientOf(t, redistest.Mini(t)), config).Run(t.Context()),
		"Config.Concurrency", "Config.Lease", `Config.Queues["a"]`, "Config.StrictQueues")
}

func TestUnreachableRedisIsAClearError(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must.OK(t, err)
	must.OK(t, listener.Close())
	_, err = worker.Connect(t.Context(), "redis://user:hunter2@"+listener.Addr().String()+"?max_retries=-1")
	if wantError(t, err, listener.Addr().String()); strings.Contains(err.Error(), "hunter2") {
		t.Fatal(err)
	}
}

func TestUnknownFormatIsRefused(t *testing.T) {
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient) {
		must.OK(t, rdb.HSet(t.Context(), "{baton:0}:meta", "format", 99).Err())
		env, kind := testutil.New(t, testutil.WithRedis(rdb)), worker.Define[task]("task")
		record(env, kind, nil)
		_, err := kind.Enqueue(t.Context(), env.Client, task{})
		wantError(t, err, "stored in format 99")
		wantError(t, env.Worker.Run(t.Context()), "stored in format 99")
	})
}

func TestPrefixesDoNotSeeEachOther(t *testing.T) {
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient) {
		var ran []int
		env, kind := testutil.New(t, testutil.WithRedis(rdb), testutil.WithConfig(worker.Config{}, worker.Prefix("mine"))), worker.Define[task]("task")
		record(env, kind, &ran)
		enqueue(t, env.Client, kind, task{N: 1})
		enqueue(t, clientOf(t, rdb), kind, task{N: 2})
		if env.Drain(); !slices.Equal(ran, []int{1}) {
			t.Fatalf("ran %v", ran)
		}
	})
}

func TestMiddlewareWrapsInOrderAndSeesHeaders(t *testing.T) {
	var log []string
	note := func(header string) worker.Middleware {
		return func(next worker.Handler) worker.Handler {
			return func(ctx context.Context, job *worker.RawJob) error {
				log = append(log, job.Header(header))
				return next(ctx, job)
			}
		}
	}
	env := testutil.New(t, testutil.WithConfig(worker.Config{Middleware: []worker.Middleware{note("kind"), note("tenant")}},
		worker.OnEnqueue(func(_ context.Context, kind string, headers map[string]string) { headers["kind"] = kind })))
	kind := worker.Define[task]("task")
	record(env, kind, new([]int))
	enqueue(t, env.Client, kind, task{}, worker.Header("tenant", "a\nb"))
	if env.Drain(); !slices.Equal(log, []string{"task", "a\nb"}) {
		t.Fatalf("saw %q", log)
	}
}

func TestEnqueueByNameFollowsThePublishedKind(t *testing.T) {
	stepwise(t, worker.Config{}, func(t *testing.T, env *testutil.Env) {
		kind := worker.Define[task]("task", worker.Queue("imports"), worker.Unique(worker.UntilEnded))
		record(env, kind, new([]int))
		_, err := env.Client.Enqueue(t.Context(), "task", []byte(`{}`))
		wantError(t, err, "no worker has published")
		env.Drain()

		id, err := env.Client.Enqueue(t.Context(), "task", []byte("{\n \"company\": \"acme\", \"n\": 0}"))
		must.OK(t, err)
		if again, _ := kind.Enqueue(t.Context(), env.Client, task{Company: "acme"}); again != id || env.Status(id).Queue != "imports" {
			t.Fatalf("the same arguments made %s and %s", id, again)
		}
		for args, want := range map[string]string{
			`{"firm":1}`: `no field "firm"`, `{`: "not JSON", `[]`: "must be an object", `{"company":"a","n":"1"}`: `"n": it holds text`,
			`{"company":"acme"}`: `"n": it is missing`, `{"company":null,"n":1}`: `"company": it holds a null`, "{\"company\":\"\xe9\",\"n\":1}": "not UTF-8",
		} {
			_, err = env.Client.Enqueue(t.Context(), "task", []byte(args))
			wantError(t, err, want)
		}
	})
}

func TestActionsSayWhyTheyDoNotApply(t *testing.T) {
	stepwise(t, worker.Config{}, func(t *testing.T, env *testutil.Env) {
		id := enqueue(t, env.Client, worker.Define[task]("task"), task{})
		if err := env.Client.Resume(t.Context(), id); !errors.Is(err, worker.ErrWrongState) || !strings.Contains(err.Error(), "it is ready") {
			t.Errorf("Resume returned %v", err)
		}
		must.OK(t, env.Client.Delete(t.Context(), id))
		for _, id := range []string{id, "", "nonsense", id[:22] + "57"} {
			if err := env.Client.Pause(t.Context(), id); !errors.Is(err, worker.ErrNotFound) {
				t.Errorf("Pause(%q) returned %v", id, err)
			}
		}
	})
}
