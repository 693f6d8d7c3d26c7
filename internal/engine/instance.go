package engine

import (
	"context"
	"errors"
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/clock"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/internal/script"
	"github.com/baton/baton/internal/stats"
	"github.com/baton/baton/signals"
)

// An instance is one call of Run: an ID in Redis, a session with each partition, and the slots that they share.
type instance struct {
	engine *Engine
	config Config
	clock  clock.Clock
	info   queue.WorkerInfo
	queues map[string]int
	jobCtx context.Context // outlives the signal to stop

	sessions []*session
	slots    slots
	cores    int
	stats    *stats.Recorder
	stopping atomic.Bool
	promises atomic.Int64 // of slots, so far
}

func newInstance(ctx context.Context, e *Engine, config Config, clock clock.Clock, probe run.Probe) *instance {
	in := &instance{
		engine: e, config: config, clock: clock, queues: e.queues(), jobCtx: signals.Detach(ctx),
		slots: slots{free: config.Concurrency}, cores: runtime.GOMAXPROCS(0), stats: stats.In(e.Store.Keyspace).NewRecorder(),
	}
	in.info = queue.WorkerInfo{
		ID: script.NewToken(), Name: config.Name, Version: config.Version,
		Started: job.MillisAt(clock.Now()), Concurrency: config.Concurrency,
		Queues: slices.Sorted(maps.Keys(in.queues)), Kinds: slices.Sorted(maps.Keys(e.Handlers)), Versions: e.versions(),
	}
	for _, p := range e.Store.Partitions {
		in.sessions = append(in.sessions, newSession(in, p, probe))
	}
	return in
}

func (in *instance) run(ctx context.Context) error {
	if err := in.checkEviction(ctx); err != nil {
		return err
	}

	// The sessions outlive ctx, since they hand the jobs back.
	sessionCtx, endSessions := context.WithCancel(in.jobCtx)
	defer endSessions()
	var exchanges, others sync.WaitGroup
	for _, s := range in.sessions {
		exchanges.Go(func() { s.exchangeLoop(sessionCtx) })
		others.Go(func() { s.heartbeatLoop(sessionCtx) })
		others.Go(func() { s.maintenanceLoop(sessionCtx) })
		others.Go(func() { s.leftoverLoop(sessionCtx) })
		others.Go(func() { s.partition.Listen(sessionCtx, s) })
	}
	if in.engine.givesWay() {
		others.Go(func() { in.givingLoop(sessionCtx) })
	}
	serviceCtx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	for _, service := range in.engine.Services {
		others.Go(func() {
			if err := service.Run(serviceCtx); err != nil {
				fail(serviceError{err})
			}
		})
	}

	<-serviceCtx.Done()
	in.handBackJobs(whenDone(&exchanges), signals.Forced(ctx))
	endSessions()
	in.signOff(whenDone(&others))
	if failed, ok := errors.AsType[serviceError](context.Cause(serviceCtx)); ok {
		return failed.error
	}
	return nil
}

type serviceError struct{ error }

// checkEviction refuses a Redis that may evict jobs. It accepts one that does not answer, or refuses INFO.
func (in *instance) checkEviction(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	for _, server := range in.engine.Store.Servers(ctx) {
		if err := server.CheckPolicy(); err != nil {
			return err
		}
	}
	return nil
}

// handBackJobs asks jobs to stop, then cancels their contexts, then leaves them. It takes at most 15/16 of
// the grace period, even if a handler or a read from Redis never returns.
func (in *instance) handBackJobs(handedBack, forced <-chan struct{}) {
	grace := in.config.Grace
	in.stopping.Store(true)
	for _, c := range in.claims() {
		c.run.Stop.Request(run.Shutdown)
	}
	for _, s := range in.sessions {
		s.wakeExchange.send()
		s.wakeHeartbeat.send()
	}
	if in.await(handedBack, forced, grace*3/4) {
		return
	}

	for _, c := range in.claims() {
		c.run.Stop.Abort(run.Shutdown)
	}
	patience := grace / 8
	select {
	case <-forced:
		patience = min(patience, 250*time.Millisecond)
	default:
	}
	if in.await(handedBack, nil, patience) {
		return
	}

	for _, s := range in.sessions {
		s.leaveClaims()
	}
	in.await(handedBack, nil, patience/2)
}

// signOff takes the worker off the list, in the last sixteenth of the grace period.
func (in *instance) signOff(loopsEnded <-chan struct{}) {
	grace := in.config.Grace
	ctx, cancel := context.WithTimeout(in.jobCtx, grace/16)
	defer cancel()
	var calls sync.WaitGroup
	for _, s := range in.sessions {
		calls.Go(func() {
			if err := s.retire(ctx); err != nil {
				s.log.Warn("could not sign off; the lease will lapse by itself", "partition", s.partition.Index, "error", err)
			}
		})
	}
	calls.Go(func() {
		if err := in.stats.Flush(ctx); err != nil {
			in.config.Logger.Warn("could not store the last statistics", "error", err)
		}
	})
	in.await(whenDone(&calls), ctx.Done(), grace)
	in.await(loopsEnded, ctx.Done(), grace)
}

func (in *instance) claims() []*claim {
	var all []*claim
	for _, s := range in.sessions {
		all = append(all, s.claims()...)
	}
	return all
}
