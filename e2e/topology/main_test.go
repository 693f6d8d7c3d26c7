// Package topology tests Baton on Sentinel groups, on clusters, and on real servers that are set up to have the
// rules of hosted Redis.
package topology

import (
	"context"
	"log/slog"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9/logging"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/worker"
)

func TestMain(m *testing.M) {
	logging.Disable()
	os.Exit(m.Run())
}

type task struct {
	N   int    `json:"n"`
	Key string `json:"key"`
}

type taskJob = worker.Job[task]

var kept = worker.Keep(time.Hour)

func succeed(context.Context, *taskJob) error { return nil }

func connect(t *testing.T, url string, options ...worker.ClientOption) *worker.Client {
	t.Helper()
	c, err := worker.Connect(t.Context(), url, options...)
	must.OK(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func newWorker(c *worker.Client, config worker.Config) *worker.Worker {
	config.Logger = slog.New(slog.DiscardHandler)
	return worker.New(c, config)
}

// start launches a worker with the usual configuration.
func start(t *testing.T, c *worker.Client, handlers func(*worker.Worker)) (w *worker.Worker, stop func()) {
	w = newWorker(c, worker.Config{Concurrency: 20, Grace: 2 * time.Second})
	handlers(w)
	return w, launch(t, w)
}

// launch runs a worker until stop is called or the test ends.
func launch(t *testing.T, w *worker.Worker) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- w.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			t.Errorf("the worker did not start: %v", err)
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

func reach(t *testing.T, c *worker.Client, id string, state worker.State) {
	t.Helper()
	must.Eventually(t, "job "+id+" is "+string(state), func() bool {
		status, err := c.Status(t.Context(), id)
		return err == nil && status.State == state
	})
}

// complete waits for a job that must have no errors.
func complete(t *testing.T, c *worker.Client, id string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if status, err := c.Wait(ctx, id); err != nil || status.State != worker.Completed || status.Errors > 0 {
		t.Fatalf("got %+v, %v", status, err)
	}
}
