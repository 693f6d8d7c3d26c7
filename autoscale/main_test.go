package autoscale_test

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/goleak"

	"github.com/baton/baton/autoscale"
	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type task struct{ Company string }

var plain = worker.Define[task]("plain", worker.Queue("work"))

// fleet is a Redis, and a target that notes what it is given.
type fleet struct {
	t      *testing.T
	client *worker.Client
	store  *queue.Store
	scaled []int
}

func each(t *testing.T, test func(*testing.T, *fleet)) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient) {
		client, err := worker.NewClient(rdb)
		must.OK(t, err)
		test(t, &fleet{t: t, client: client, store: bridge.Store(client)})
	})
}

func (f *fleet) Scale(_ context.Context, replicas int) error {
	f.scaled = append(f.scaled, replicas)
	return nil
}

// config makes 1,000 jobs need 45 replicas: 10,000 s of work, in the 225 s
// that the margin and a boot leave of the target.
func (f *fleet) config() autoscale.Config {
	return autoscale.Config{Slots: 1, Assume: 10 * time.Second}
}

func (f *fleet) controller(config autoscale.Config) *autoscale.Controller {
	c, err := autoscale.New(f.client, f, config)
	must.OK(f.t, err)
	return c
}

// expect decides once with a new controller, as cron would.
func (f *fleet) expect(config autoscale.Config, replicas int, reason string) autoscale.Decision {
	f.t.Helper()
	d, err := f.controller(config).Once(f.t.Context())
	if err != nil || d.Replicas != replicas || !strings.Contains(d.Reason, reason) {
		f.t.Fatalf("got %v (%v), want %d and %q", d, err, replicas, reason)
	}
	return d
}

func (f *fleet) enqueue(kind *worker.Kind[task], n int, options ...worker.EnqueueOption) {
	_, err := kind.EnqueueMany(f.t.Context(), f.client, make([]task, n), options...)
	must.OK(f.t, err)
}

// occupy starts a worker whose jobs run until the test ends. Each sends to started.
func (f *fleet) occupy(kind *worker.Kind[task], slots int, started chan<- struct{}) {
	ctx := f.t.Context()
	w := worker.New(f.client, worker.Config{Concurrency: slots, Lease: time.Hour, Logger: slog.New(slog.DiscardHandler)})
	kind.Handle(w, func(context.Context, *worker.Job[task]) error {
		started <- struct{}{}
		<-ctx.Done()
		return nil
	})
	done := make(chan error)
	go func() { done <- w.Run(ctx) }()
	f.t.Cleanup(func() { must.OK(f.t, <-done) })
}

// publish leaves a kind's definition behind, as a worker that has since stopped would.
func (f *fleet) publish(kind *worker.Kind[task]) {
	env := testutil.New(f.t, testutil.WithRedis(f.store.Redis))
	kind.Handle(env.Worker, func(context.Context, *worker.Job[task]) error { return nil })
	env.Drain()
	f.store.Advance(48 * time.Hour) // past its lease
}
