package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/clock"
	"github.com/baton/baton/internal/engine"
)

// A Worker runs jobs. Give it handlers and services, then call [Worker.Run].
type Worker struct {
	engineLink
	client     *Client
	middleware []Middleware
}

type engineLink = bridge.Link[*engine.Engine]

// A Service is something that runs in the background of every worker, such as recurring tasks. If it
// has a method Healthy() error, [Worker.Healthy] asks that too.
type Service interface {
	// Run works until ctx ends, which it does when the worker starts to shut down. An error before
	// that shuts the worker down, and [Worker.Run] returns it.
	Run(ctx context.Context, w *Worker) error
}

// A SteppedService is a [Service] that package testutil can run too, with no goroutine and no waiting.
type SteppedService interface {
	Service
	// Stepper stands for the start of Run. It is called with the test's clock at the time when the service
	// was added, and should do no work. Each call of step then does the next piece that is due, and reports
	// whether there was any. Between calls the test runs the jobs that are ready.
	Stepper(ctx context.Context, w *Worker) (step func(context.Context) (worked bool, err error), err error)
}

// New returns a worker. Mistakes in the config are reported by [Worker.Run].
func New(client *Client, config Config) *Worker {
	config = config.withDefaults()
	e := &engine.Engine{Config: config.forEngine(), Handlers: map[string]*engine.Handler{}}
	if client == nil {
		e.Mistakes = append(e.Mistakes, errors.New("the client is nil"))
	} else {
		e.Store = bridge.Store(client)
	}
	e.Mistakes = append(e.Mistakes, config.check())
	return &Worker{engineLink: bridge.To(e), client: client, middleware: config.Middleware}
}

// Add makes w run services beside its jobs. Call it before [Worker.Run].
func (w *Worker) Add(services ...Service) {
	e := bridge.Engine(w)
	if e.Running() {
		panic("worker: Add was called while the worker was running")
	}
	for _, service := range services {
		bound := engine.Service{Run: func(ctx context.Context) error { return service.Run(ctx, w) }}
		if checked, ok := service.(interface{ Healthy() error }); ok {
			bound.Healthy = checked.Healthy
		}
		if stepped, ok := service.(SteppedService); ok {
			bound.Stepper = func(ctx context.Context) (engine.ServiceStep, error) { return stepped.Stepper(ctx, w) }
		}
		e.Services = append(e.Services, bound)
	}
}

// Client returns the worker's client.
func (w *Worker) Client() *Client { return w.client }

// Logger returns the worker's logger.
func (w *Worker) Logger() *slog.Logger { return bridge.Engine(w).Config.Logger }

// Run runs jobs until ctx ends, then hands them back and returns within [Config.Grace]. The end of ctx
// does not cancel handlers: each stops at its next boundary. Pass it signals.Watch(ctx) to stop on SIGTERM.
//
// Run returns an error if it cannot start. After that it outlasts any outage of Redis.
func (w *Worker) Run(ctx context.Context) error {
	if err := bridge.Engine(w).Run(ctx, clock.System{}); err != nil {
		return fmt.Errorf("worker: %w", err)
	}
	return nil
}

// Healthy returns nil while the worker is running, is not shutting down, and holds its lease, and neither
// its exchanges with Redis, its relay nor a [Service] keep failing. It does not call Redis.
func (w *Worker) Healthy() error { return bridge.Engine(w).Healthy() }

// Alive returns an error if only a restart can help: every slot is held by a handler that ignores its
// context. Redis being away is not such a case.
func (w *Worker) Alive() error { return bridge.Engine(w).Alive() }
