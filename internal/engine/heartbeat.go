package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/internal/script"
)

func (s *session) heartbeatLoop(ctx context.Context) {
	in := s.instance
	retry := script.Retry{MaxPause: in.config.beat(), Wake: s.wakeHeartbeat}
	for {
		err := retry.Do(ctx, func() error { return s.heartbeat(ctx) })
		if err != nil {
			return // ctx has ended
		}
		s.flushStats(ctx)
		in.await(s.wakeHeartbeat, ctx.Done(), in.config.beat())
	}
}

// heartbeat renews the lease, and learns what is asked of this worker's jobs in case a signal was lost.
func (s *session) heartbeat(ctx context.Context) error {
	in := s.instance
	claims := s.claims()
	s.clearSuspects(claims)
	info := in.info
	info.Stopping = in.stopping.Load()
	info.Stuck = s.checkOverdue(claims)
	info.Began = startTimes(claims)
	info.Lulls = lulls(claims, in.clock.Now())
	if s == in.sessions[0] {
		in.countHoldings(&info)
	}

	sent := in.clock.Now()
	var beat queue.Beat
	err := s.withLease(ctx, func() (err error) {
		beat, err = s.partition.Heartbeat(ctx, &info, in.config.Lease)
		return err
	})
	s.mu.Lock()
	s.beatErr = err
	s.mu.Unlock()
	if err != nil {
		return err
	}
	s.renewedAt(sent)
	s.fleetSize.Store(beat.Workers)
	s.host.Summarises.Store(!beat.Older)
	if beat.Maintain {
		s.wakeMaintenance.send()
		s.wakeLeftovers.send()
	}
	s.pauseQueues(beat.PausedQueues)
	if err := s.passOnRequests(ctx, claims); err != nil {
		return err
	}
	if beat.Audit {
		return s.recoverOrphans(ctx)
	}
	return nil
}

func (s *session) pauseQueues(queues []string) {
	if len(queues) == 0 {
		return
	}
	for _, c := range s.claims() {
		if slices.Contains(queues, c.run.Job.Queue) {
			c.run.Stop.Hold(run.QueueHold)
		}
	}
}

func (s *session) passOnRequests(ctx context.Context, claims []*claim) error {
	held := make([]job.Held, len(claims))
	for i, c := range claims {
		held[i] = c.held()
	}
	requests, err := s.partition.Requests(ctx, held)
	for i, request := range requests {
		claims[i].run.Stop.Obey(request) // one that has finished meanwhile reads as lost, and no longer cares
	}
	return err
}

// renewedAt notes that a call sent at a time has renewed the lease, and puts off the fence.
func (s *session) renewedAt(sent time.Time) {
	in := s.instance
	s.mu.Lock()
	defer s.mu.Unlock()
	if sent.Before(s.renewed) {
		return
	}
	s.renewed = sent
	safeFor := in.config.Lease*15/16 - in.since(sent)
	if s.fence == nil {
		s.fence = in.clock.AfterFunc(safeFor, s.abandonClaims)
	} else {
		s.fence.Reset(safeFor)
	}
}

func (s *session) abandonClaims() {
	claims := s.claims()
	for _, c := range claims {
		c.run.Stop.Abandon()
	}
	if len(claims) > 0 {
		s.log.Error("could not renew the lease; cancelled the running jobs", "partition", s.partition.Index, "jobs", len(claims))
	}
}

// checkOverdue cancels the contexts of cancelled jobs that reach no boundary, and returns the jobs that
// ignore their contexts. A stuck job keeps its slot, since a goroutine cannot be killed.
func (s *session) checkOverdue(claims []*claim) (stuck []string) {
	now, grace := s.instance.clock.Now(), s.instance.config.Grace
	for _, c := range claims {
		if c.run.Stop.Requested() == run.Cancel {
			c.cancelSeen = cmp.Or(c.cancelSeen, now)
			if now.Sub(c.cancelSeen) >= grace {
				c.run.Stop.Abort(run.Cancel)
			}
		}
		timeout := c.handler.Policy.Timeout
		timedOut := timeout > 0 && now.Sub(c.started) > timeout
		if !timedOut && c.ctx.Err() == nil {
			continue
		}
		c.overdueSeen = cmp.Or(c.overdueSeen, now)
		if now.Sub(c.overdueSeen) < grace {
			continue
		}
		stuck = append(stuck, c.run.Job.ID)
		logged := c.stuck.Swap(true)
		if !logged {
			c.logger().Error("job is stuck: its context has ended and its handler has not returned", "running_for", now.Sub(c.started))
		}
	}
	return stuck
}

// lulls returns how long each loop or step has gone with no boundary.
func lulls(claims []*claim, now time.Time) map[string]queue.Lull {
	found := map[string]queue.Lull{}
	for _, c := range claims {
		lull := c.run.TakePulse(now)
		if lull != (queue.Lull{}) {
			found[c.run.Job.ID] = lull
		}
	}
	return found
}

// clearSuspects lets another suspect start once the running one has made progress.
func (s *session) clearSuspects(claims []*claim) {
	for _, c := range claims {
		if c.run.Job.Suspect() && c.run.MadeProgress() {
			s.instance.slots.put(0, c.clearSuspicion())
		}
	}
}

// recoverOrphans takes back the jobs of workers that have no lease.
func (s *session) recoverOrphans(ctx context.Context) error {
	recovered, err := s.partition.Recover(ctx)
	s.instance.stats.Recovered(recovered)
	for _, job := range recovered {
		s.log.Warn("recovered a job from a worker that is gone", "job", job.ID, "kind", job.Kind, "queue", job.Queue, "outcome", job.Detail)
	}
	return err
}

// retire takes the worker off the list. It gives up the lease only if Redis has every outcome.
func (s *session) retire(ctx context.Context) error {
	s.mu.Lock()
	if s.fence != nil {
		s.fence.Stop()
	}
	left := s.left
	s.mu.Unlock()
	return s.withLease(ctx, func() error { return s.partition.Retire(ctx, s.instance.info.ID, !left && s.idle()) })
}

// withLease makes a call that changes the lease, once no other is in flight.
func (s *session) withLease(ctx context.Context, call func() error) error {
	select {
	case s.leaseCall <- struct{}{}:
		defer func() { <-s.leaseCall }()
		return call()
	case <-ctx.Done():
		return ctx.Err()
	}
}
