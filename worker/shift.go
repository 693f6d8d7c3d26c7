package worker

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/internal/script"
	"github.com/baton/baton/internal/stats"
	"github.com/baton/baton/signals"
)

// A shift is one call of Run: an identity in Redis, a session with each partition, and their slots.
type shift struct {
	*Worker
	info     queue.WorkerInfo
	queues   map[string]int
	jobCtx   context.Context // outlives the signal
	hooks    *run.Hooks
	sessions []*session
	slots    slots
	stats    *stats.Recorder
	stopping atomic.Bool
}

func newShift(ctx context.Context, w *Worker) *shift {
	s := &shift{Worker: w, queues: w.queues(), jobCtx: signals.Detach(ctx), hooks: run.HooksIn(ctx)}
	s.stats = stats.In(queue.Of(w.client).Keyspace).NewRecorder()
	s.slots.free = w.config.Concurrency
	s.info = queue.WorkerInfo{
		ID: script.NewToken(), Name: w.config.Name, Version: w.config.Version,
		Started: job.MillisAt(time.Now()), Concurrency: w.config.Concurrency,
		Queues: slices.Sorted(maps.Keys(s.queues)), Kinds: slices.Sorted(maps.Keys(w.handlers)), Versions: w.versions(),
	}
	for _, p := range queue.Of(w.client).Partitions {
		s.sessions = append(s.sessions, newSession(s, p))
	}
	return s
}

func (s *shift) run(ctx context.Context) error {
	if err := queue.Of(s.client).Open(ctx); err != nil {
		if ctx.Err() != nil {
			return nil // told to stop before it had started
		}
		return err
	}
	if s.hooks != nil {
		return s.runForTest(ctx)
	}
	if err := s.checkEviction(ctx); err != nil {
		return err
	}

	// The sessions outlive ctx, since they hand the jobs back.
	sessionCtx, endSessions := context.WithCancel(s.jobCtx)
	defer endSessions()
	var exchanges, others sync.WaitGroup
	for _, session := range s.sessions {
		exchanges.Go(func() { session.exchangeLoop(sessionCtx) })
		others.Go(func() { session.heartbeatLoop(sessionCtx) })
		others.Go(func() { session.choreLoop(sessionCtx) })
		others.Go(func() { session.sweepLeftoversLoop(sessionCtx) })
		others.Go(func() { session.partition.Listen(sessionCtx, session) })
	}
	serviceCtx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	for _, service := range s.services {
		others.Go(func() {
			if err := service.Run(serviceCtx, s.Worker); err != nil {
				fail(serviceError{err})
			}
		})
	}

	<-serviceCtx.Done()
	s.shutDown(signals.Forced(ctx), whenDone(&exchanges), func() <-chan struct{} {
		endSessions()
		return whenDone(&others)
	})
	if failed, ok := errors.AsType[serviceError](context.Cause(serviceCtx)); ok {
		return failed.error
	}
	return nil
}

// checkEviction passes a server that does not answer, or refuses INFO.
func (s *shift) checkEviction(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	for _, server := range queue.Of(s.client).Servers(ctx) {
		if err := server.CheckPolicy(); err != nil {
			return err
		}
	}
	return nil
}

type serviceError struct{ error }

// shutDown asks jobs to stop, then insists, then leaves them, and is done within the grace period even
// if a handler or a read from Redis never returns.
func (s *shift) shutDown(forced, handedBack <-chan struct{}, endSessions func() <-chan struct{}) {
	grace := s.config.Grace
	s.stopping.Store(true)
	s.eachClaim(func(c *claim) { c.Stop(run.Shutdown) })
	for _, session := range s.sessions {
		session.wake.ring()
		session.beatNow.ring()
	}
	if !await(handedBack, forced, grace*3/4) {
		s.eachClaim(func(c *claim) { c.Abort(run.Shutdown) })
		patience := grace / 8
		select {
		case <-forced:
			patience = min(patience, 250*time.Millisecond)
		default:
		}
		if !await(handedBack, nil, patience) {
			for _, session := range s.sessions {
				session.leaveClaims()
			}
			await(handedBack, nil, patience/2)
		}
	}

	ctx, cancel := context.WithTimeout(s.jobCtx, grace/16)
	defer cancel()
	var retiring sync.WaitGroup
	ended := endSessions()
	for _, session := range s.sessions {
		retiring.Go(func() { session.retire(ctx) })
	}
	retiring.Go(func() { s.flushLastStats(ctx) })
	await(whenDone(&retiring), ctx.Done(), grace)
	await(ended, ctx.Done(), grace)
}

func (s *shift) eachClaim(f func(*claim)) {
	for _, session := range s.sessions {
		for _, c := range session.claims() {
			f(c)
		}
	}
}

func whenDone(group *sync.WaitGroup) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		group.Wait()
		close(done)
	}()
	return done
}

// await reports whether done was closed before quit was, and within the limit.
func await(done, quit <-chan struct{}, limit time.Duration) bool {
	select {
	case <-done:
		return true
	case <-quit:
	case <-time.After(limit):
	}
	return false
}
