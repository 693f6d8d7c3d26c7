package worker

import (
	"context"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/run"
)

// reconcile follows a loss of writes in Redis. It hands back the jobs that Redis believes this worker
// holds and it does not; the heartbeat stops those for which the reverse is true. No exchange may be
// in flight.
func (s *session) reconcile(ctx context.Context) error {
	s.beatNow.ring()
	if err := s.partition.Publish(ctx, s.kinds(), false); err != nil {
		return err
	}
	stored, err := s.partition.Claims(ctx)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	known := map[job.Held]bool{}
	for c := range s.held {
		known[c.Held()] = true
	}
	for _, done := range s.plain {
		known[done.Held] = true
	}
	for _, outcome := range s.outcomes {
		known[outcome.Held] = true
	}
	for _, held := range stored {
		if job.WorkerOf(held.Claim) == s.info.ID && !known[held] && !s.left {
			s.outcomes = append(s.outcomes, job.Outcome{Held: held, Ending: job.EndInterrupted, By: s.info.Name, Error: "Redis lost writes"})
		}
	}
	return nil
}

// persist calls Redis until it answers. It reports false if it gave up first.
func (s *session) persist(ctx context.Context, call func() error, giveUp func() bool) bool {
	for {
		err := call()
		if ctx.Err() != nil {
			return err == nil
		}
		failingSince := s.exchanging.note(err)
		if err == nil {
			return true
		}
		if await(ctx.Done(), nil, run.RetryPause(failingSince)) || giveUp() {
			return false
		}
	}
}
