package iteration_test

import (
	"context"
	"log/slog"
	"testing"

	"github.com/redis/go-redis/v9"
	"go.uber.org/goleak"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type (
	none    struct{}
	bareJob = worker.Job[none]
)

// onEach runs a test on the embedded Redis and on a real one.
func onEach(t *testing.T, test func(t *testing.T, env *testutil.Env)) {
	t.Helper()
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient) {
		test(t, testutil.New(t, testutil.WithRedis(rdb), testutil.WithConfig(worker.Config{Logger: slog.New(slog.DiscardHandler)})))
	})
}

// handle gives the worker a kind with no arguments, and returns a function that enqueues one.
func handle(env *testutil.Env, body func(context.Context, *bareJob) error, options ...worker.KindOption) func() (string, error) {
	kind := worker.Define[none]("test", options...)
	kind.Handle(env.Worker, body)
	return func() (string, error) { return kind.Enqueue(context.Background(), env.Client, none{}) }
}

// submit handles and enqueues one job.
func submit(t *testing.T, env *testutil.Env, body func(context.Context, *bareJob) error, options ...worker.KindOption) string {
	t.Helper()
	id, err := handle(env, body, options...)()
	must.OK(t, err)
	return id
}

// upTo returns 1 to n.
func upTo(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i + 1
	}
	return numbers
}
