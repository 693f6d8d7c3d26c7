package worker

import (
	"context"
	"errors"
	"time"

	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/run"
)

// leftoverPatience is how long a worker has to remove a leftover before another tries.
const leftoverPatience = 5 * time.Minute

// choreLoop works when this worker has left follow-ups, or it is its turn. What fails is found again at
// the next turn, by any worker. This one keeps trying, so that it learns when it is healthy again.
func (s *session) choreLoop(ctx context.Context) {
	for pause := time.Hour; await(s.choresNow, ctx.Done(), pause) || ctx.Err() == nil; {
		done, err := s.chores(ctx)
		if ctx.Err() == nil && (err != nil || !done.skipped) { // what was not tried has not been mended
			s.relaying.note(err)
		}
		pause = time.Hour
		if s.relaying.failing() {
			pause = s.config.beat()
		}
	}
}

type choresDone struct{ worked, skipped bool }

// chores sweeps and relays until there is nothing left.
func (s *session) chores(ctx context.Context) (done choresDone, err error) {
	for more := true; more && ctx.Err() == nil; {
		swept, sweepErr := s.partition.Sweep(ctx, s.config.retention())
		s.logRemovals(swept)
		relayed, relayErr := s.partition.Relay(ctx)
		reviewing, reviewErr := s.partition.ReviewPins(ctx)
		if err = errors.Join(sweepErr, relayErr, reviewErr); err != nil {
			return done, err
		}
		more = swept.More || relayed.More || reviewing
		done = choresDone{worked: done.worked || more, skipped: relayed.Skipped}
	}
	return done, nil
}

func (s *session) logRemovals(swept queue.Swept) {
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
