package worker

import (
	"context"
	"slices"
	"time"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/run"
)

func (s *session) heartbeatLoop(ctx context.Context) {
	var failingSince time.Time
	for ctx.Err() == nil {
		pause := s.config.beat()
		if err := s.heartbeat(ctx); err == nil {
			failingSince = time.Time{}
			s.flushStats(ctx)
		} else {
			if failingSince.IsZero() {
				failingSince = time.Now()
			}
			pause = min(pause, run.RetryPause(failingSince))
		}
		await(s.beatNow, ctx.Done(), pause)
	}
}

// heartbeat renews the lease, and learns what is asked of this worker's jobs in case a signal was lost.
func (s *session) heartbeat(ctx context.Context) error {
	claims := s.claims()
	s.clearSuspects(claims)
	info := s.info
	info.Stopping, info.Stuck, info.Began = s.stopping.Load(), s.watch(claims), began(claims)

	sent := time.Now()
	s.beating.Lock()
	beat, err := s.partition.Heartbeat(ctx, &info, s.config.Lease)
	s.beating.Unlock()
	s.mu.Lock()
	s.beatErr = err
	s.mu.Unlock()
	if err != nil {
		return err
	}
	s.renew(sent)
	s.fleetSize.Store(beat.Workers)
	if beat.Maintain {
		s.choresNow.ring()
		s.leftoversNow.ring()
	}
	if err := s.passOnRequests(ctx, claims, beat.PausedQueues); err != nil || !beat.Audit {
		return err
	}
	return s.recoverOrphans(ctx)
}

func (s *session) passOnRequests(ctx context.Context, claims []*claim, pausedQueues []string) error {
	held := make([]job.Held, len(claims))
	for i, c := range claims {
		held[i] = c.Held()
	}
	if len(pausedQueues) > 0 {
		for _, c := range s.claims() {
			if slices.Contains(pausedQueues, c.Queue) {
				c.Stop(run.Pause)
			}
		}
	}
	requests, err := s.partition.Requests(ctx, held)
	for i, request := range requests {
		claims[i].Obey(request) // one that has finished meanwhile reads as lost, and no longer cares
	}
	return err
}

// renew notes that a call sent at a time has renewed the lease.
func (s *session) renew(sent time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.hooks != nil || sent.Before(s.renewed) {
		return
	}
	s.renewed = sent
	safe := time.Until(sent.Add(s.config.Lease * 15 / 16))
	if s.fence == nil {
		s.fence = time.AfterFunc(safe, s.abandonClaims)
	} else {
		s.fence.Reset(safe)
	}
}

func (s *session) abandonClaims() {
	claims := s.claims()
	for _, c := range claims {
		c.Abandon()
	}
	if len(claims) > 0 {
		s.config.Logger.Error("could not renew the lease; cancelled the running jobs", "partition", s.partition.Index, "jobs", len(claims))
	}
}

// watch cancels the contexts of cancelled jobs that reach no boundary, and returns the jobs that ignore
// their contexts. A stuck job keeps its slot, since a goroutine cannot be killed.
func (s *session) watch(claims []*claim) (stuck []string) {
	now := time.Now()
	lasted := func(since *time.Time) bool {
		if since.IsZero() {
			*since = now
		}
		return now.Sub(*since) >= s.config.Grace
	}
	for _, c := range claims {
		if c.Requested() == run.Cancel && lasted(&c.cancelSeen) {
			c.Abort(run.Cancel)
		}
		timedOut := c.handler.timeout > 0 && now.Sub(c.started) > c.handler.timeout
		if (timedOut || c.ctx.Err() != nil) && lasted(&c.overdueSeen) {
			if stuck = append(stuck, c.ID); !c.stuck.Swap(true) {
				c.logger().Error("job is stuck: its context has ended and its handler has not returned", "running_for", now.Sub(c.started))
			}
		}
	}
	return stuck
}

// clearSuspects lets another suspect start once the running one has made progress.
func (s *session) clearSuspects(claims []*claim) {
	for _, c := range claims {
		if c.Suspect() && c.MadeProgress() && !c.cleared.Swap(true) {
			s.slots.put(0, true)
		}
	}
}

func (s *session) recoverOrphans(ctx context.Context) error {
	recovered, err := s.partition.Recover(ctx)
	s.stats.Recovered(recovered)
	for _, job := range recovered {
		s.config.Logger.Warn("recovered a job from a worker that is gone", "job", job.ID, "kind", job.Kind, "queue", job.Queue, "outcome", job.Detail)
	}
	return err
}

// retire takes the worker off the list. It gives up the lease only if Redis has every outcome.
func (s *session) retire(ctx context.Context) {
	s.mu.Lock()
	if s.fence != nil {
		s.fence.Stop()
	}
	left := s.left
	s.mu.Unlock()
	s.beating.Lock()
	defer s.beating.Unlock()
	if err := s.partition.Retire(ctx, s.info.ID, !left && s.settled()); err != nil {
		s.config.Logger.Warn("could not sign off; the lease will lapse by itself", "partition", s.partition.Index, "error", err)
	}
}
