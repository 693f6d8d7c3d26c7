package admin_test

import (
	"context"
	"log/slog"
	"testing"

	"github.com/redis/go-redis/v9"
	"go.uber.org/goleak"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type task struct {
	N    int    `json:"n"`
	Text string `json:"text,omitzero"`
}

var quiet = worker.Config{Logger: slog.New(slog.DiscardHandler), Name: "w1", Version: "v7"}

type fleet struct {
	*testutil.Env
	*admin.Admin
	t      *testing.T
	client *worker.Client
}

// each runs a test over three partitions, on the embedded Redis and on a real one.
func each(t *testing.T, test func(*testing.T, fleet)) {
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient) { test(t, newFleet(t, rdb, worker.Partitions(3))) })
}

func newFleet(t *testing.T, rdb redis.UniversalClient, options ...worker.ClientOption) fleet {
	env := testutil.New(t, testutil.WithRedis(rdb), testutil.WithConfig(quiet, options...))
	return fleet{env, admin.New(env.Client), t, env.Client}
}

func (f fleet) add(kind *worker.Kind[task], n int, options ...worker.EnqueueOption) []string {
	tasks := make([]task, n)
	for i := range tasks {
		tasks[i].N = i
	}
	return must.Get(kind.EnqueueMany(f.t.Context(), f.client, tasks, options...))
}

func (f fleet) handle(kind *worker.Kind[task], err error) {
	kind.Handle(f.Worker, func(context.Context, *worker.Job[task]) error { return err })
}

// list reads every page.
func (f fleet) list(filter admin.Filter, limit int) (ids []string) {
	for cursor := ""; ; {
		page := must.Get(f.Jobs(f.t.Context(), filter, cursor, limit))
		for _, job := range page.Jobs {
			ids = append(ids, job.ID)
		}
		cursor = page.Next
		if cursor == "" {
			return ids
		}
	}
}
