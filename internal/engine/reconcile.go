package engine

import (
	"context"

	"github.com/baton/baton/internal/job"
)

// reconcile follows a loss of writes in Redis. It hands back the jobs that Redis believes this worker
// holds and it does not; the heartbeat stops those for which the reverse is true. No exchange may be
// in flight.
func (s *session) reconcile(ctx context.Context) error {
	s.wakeHeartbeat.send()
	if err := s.partition.Publish(ctx, s.instance.engine.kinds(), false); err != nil {
		return err
	}
	stored, err := s.partition.Claims(ctx)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handBackStandbys()
	known := map[job.Held]bool{}
	for c := range s.held {
		known[c.held()] = true
	}
	for _, done := range s.plain {
		known[done.Held] = true
	}
	for _, outcome := range s.outcomes {
		known[outcome.Held] = true
	}
	for _, held := range stored {
		if job.WorkerOf(held.Claim) == s.instance.info.ID && !known[held] && !s.left {
			s.outcomes = append(s.outcomes, job.Outcome{Held: held, Ending: job.EndInterrupted, By: s.instance.info.Name, Error: "Redis lost writes"})
		}
	}
	return nil
}
