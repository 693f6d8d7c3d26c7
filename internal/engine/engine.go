// Package engine runs a worker's jobs. Package worker is its public face.
//
//	Engine    the handlers, services and settings of one worker
//	instance  one call of Run: an ID in Redis, and the slots that jobs run in
//	session   an instance's dealings with one partition
//	claim     one job that is running
//
// A session has four loops, and each only decides when to call a step that never waits:
//
//	exchangeLoop     prepare, send, receive  reports finished jobs, and claims more
//	heartbeatLoop    heartbeat               renews the lease, and recovers the jobs of dead workers
//	maintenanceLoop  maintain                expires, trims, and relays follow-ups
//	leftoverLoop     sweepLeftovers          removes what ended jobs left outside Redis
//
// An instance whose kinds give way has one more, givingLoop, which takes slots back from long loops.
//
// [Engine.Run] gives each loop a goroutine. A [Stepper] calls the same steps one at a time, for tests.
package engine

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/clock"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/leftover"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/run"
)

// Config is a worker.Config with its defaults filled in. That type says what the fields mean.
type Config struct {
	Concurrency  int
	Queues       map[string]int // if empty, DefaultQueue and those of the kinds
	DefaultQueue string
	StrictQueues bool
	Grace, Lease time.Duration
	LeastRun     time.Duration
	Retention    queue.Retention
	Name         string
	Version      string
	Logger       *slog.Logger
}

// beat is the time between heartbeats, and between the polls that back up lost signals.
func (c *Config) beat() time.Duration { return min(c.Lease/8, time.Second) }

// A Service is a worker.Service, bound to its worker.
type Service struct {
	Run     func(context.Context) error
	Healthy func() error                               // may be nil
	Stepper func(context.Context) (ServiceStep, error) // may be nil
}

// A ServiceStep does the next piece of a service's work that is due, and reports whether there was any.
type ServiceStep = func(context.Context) (worked bool, err error)

// An Engine is one worker. Its owner sets it up before it runs, and changes nothing while it does.
type Engine struct {
	Store    *queue.Store
	Config   Config
	Handlers map[string]*Handler // by kind
	Services []Service
	Mistakes []error // in setting it up, which keep it from starting

	sweeper leftover.Sweeper
	running sync.Mutex
	current atomic.Pointer[instance]
}

// Running reports whether Run, or a Stepper, is at work.
func (e *Engine) Running() bool { return e.current.Load() != nil }

// Run runs jobs until ctx ends or a service fails, and then hands them back within the grace period.
func (e *Engine) Run(ctx context.Context, clock clock.Clock) error {
	return e.withInstance(ctx, e.Config, clock, nil, func(in *instance) error { return in.run(ctx) })
}

// withInstance calls use with a new instance, which is the engine's only one until that returns.
func (e *Engine) withInstance(ctx context.Context, config Config, clock clock.Clock, probe run.Probe, use func(*instance) error) error {
	if !e.running.TryLock() {
		return errors.New("Run was called while the worker was running")
	}
	defer e.running.Unlock()
	if err := errors.Join(e.Mistakes...); err != nil {
		return err
	}
	if len(e.Handlers) == 0 && len(e.Services) == 0 {
		return errors.New("it has no handlers")
	}
	in := newInstance(ctx, e, config, clock, probe)
	e.current.Store(in)
	defer e.current.Store(nil)
	if err := e.Store.Open(ctx); err != nil {
		if ctx.Err() != nil {
			return nil // told to stop before it had started
		}
		return err
	}
	return use(in)
}

// kinds returns every version of every kind.
func (e *Engine) kinds() []*job.Kind {
	var kinds []*job.Kind
	for _, name := range slices.Sorted(maps.Keys(e.Handlers)) {
		kinds = append(kinds, e.Handlers[name].Versions()...)
	}
	return kinds
}

// versions returns those of the kinds that are past their first.
func (e *Engine) versions() map[string]int {
	versions := map[string]int{}
	for name, h := range e.Handlers {
		if h.Kind.Version > 1 {
			versions[name] = h.Kind.Version
		}
	}
	return versions
}

// queues returns the weight of each queue to serve.
func (e *Engine) queues() map[string]int {
	if len(e.Config.Queues) > 0 {
		return e.Config.Queues
	}
	queues := map[string]int{e.Config.DefaultQueue: 1}
	for _, h := range e.Handlers {
		queues[h.Kind.Queue] = 1
	}
	return queues
}
