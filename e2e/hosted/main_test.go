// Package hosted holds Baton to the rules of hosted Redis, on real servers that are set up to have them.
package hosted

import (
	"context"
	"log/slog"
	"os"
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

func succeed(context.Context, *taskJob) error { return nil }

func newWorker(c *worker.Client, config worker.Config) *worker.Worker {
	config.Logger = slog.New(slog.DiscardHandler)
	return worker.New(c, config)
}

// start runs a worker until the test ends.
func start(t *testing.T, w *worker.Worker) {
	done := make(chan error)
	go func() { done <- w.Run(t.Context()) }()
	t.Cleanup(func() { must.OK(t, <-done) })
}

func complete(t *testing.T, c *worker.Client, id string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if status, err := c.Wait(ctx, id); err != nil || status.State != worker.Completed || status.Errors > 0 {
		t.Fatalf("got %+v, %v", status, err)
	}
}
