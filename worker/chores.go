package worker

import (
	"context"
	"errors"
	"time"

	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/internal/store"
)

// leftoverPatience is how long a worker has to remove a leftover before another tries.
const leftoverPatience = 5 * time.Minute

// choreLoop works when this worker has left follow-ups, or it is its turn. What fails is found again at
// the next turn, by any worker. This one keeps trying, so that it learns when it is healthy again.
func (s *session) choreLoop(ctx context.Context) {
	for pause := time.Hour; await(s.choresNow, ctx.Done(), pause) || ctx.Err() == nil; {
		if _, err := s.chores(ctx); ctx.Err() == nil {
			s.relaying.note(err)
		}
		if pause = time.Hour; s.relaying.failing() {
			pause = s.config.beat()
		}
	}
}

// chores sweeps and relays until there is nothing left, and reports whether there was anything.
func (s *session) chores(ctx context.Context) (worked bool, err error) {
	for more := true; more && ctx.Err() == nil; worked = worked || more {
		swept, sweepErr := s.partition.Sweep(ctx, s.config.retention())
		s.logRemovals(swept)
		relaying, relayErr := s.partition.Relay(ctx)
		reviewing, reviewErr := s.partition.ReviewPins(ctx)
		if err = errors.Join(sweepErr, relayErr, reviewErr); err != nil {
			return worked, err
		}
		more = swept.More || relaying || reviewing
	}
	return worked, nil
}

func (s *session) logRemovals(swept store.Swept) {
	for _, job := range swept.Dead {
		s.config.Logger.Warn("removed a dead job, past DeadAge or DeadCount", "job", job.ID, "kind", job.Kind, "queue", job.Queue, "error", job.Detail)
	}
	// A busy fleet does this all the time.
	s.disposed += swept.Completed
	if s.disposed > 0 && time.Since(s.disposalLogged) > time.Minute {
		s.config.Logger.Info("removed the oldest completed jobs, past CompletedBytes", "jobs", s.disposed, "partition", s.partition.Index)
		s.disposed, s.disposalLogged = 0, time.Now()
	}
}

// sweepLeftoversLoop is apart from the other chores, which a slow object store must not hold up.
func (s *session) sweepLeftoversLoop(ctx context.Context) {
	for await(s.leftoversNow, ctx.Done(), time.Hour) || ctx.Err() == nil {
		s.sweepLeftovers(ctx)
	}
}

func (s *session) sweepLeftovers(ctx context.Context) {
	for ctx.Err() == nil {
		leftovers, _ := s.partition.Leftovers(ctx, leftoverPatience) // the heartbeat reports an outage
		if len(leftovers) == 0 {
			return
		}
		for _, leftover := range leftovers {
			sweepCtx, cancel := context.WithTimeout(ctx, leftoverPatience)
			err := run.Sweep(sweepCtx, leftover)
			cancel()
			if err == nil {
				err = s.partition.Swept(ctx, leftover)
			}
			if err != nil && ctx.Err() == nil {
				s.config.Logger.Warn("could not remove what an ended job left; it will be tried again", "leftover", leftover, "error", err)
			}
		}
	}
}
