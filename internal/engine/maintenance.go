package engine

import (
	"context"
	"errors"
	"time"

	"github.com/baton/baton/internal/queue"
)

// leftoverPatience is how long a worker has to remove a leftover before another tries.
const leftoverPatience = 5 * time.Minute

// maintenanceLoop works when this worker has left follow-ups, or it is its turn. Any worker finds what
// failed at the next turn, but this one keeps trying, so that it learns when it is healthy again.
func (s *session) maintenanceLoop(ctx context.Context) {
	for {
		pause := time.Hour
		if s.maintenanceFailures.ongoing() {
			pause = s.instance.config.beat()
		}
		s.instance.await(s.wakeMaintenance, ctx.Done(), pause)
		done, err := s.maintain(ctx)
		if ctx.Err() != nil {
			return
		}
		if err != nil || !done.skipped { // a relay that was skipped does not show that it works again
			s.maintenanceFailures.note(err)
		}
	}
}

type maintained struct {
	worked  bool
	skipped bool // the relay left out a partition that failed lately
}

// maintain sweeps and relays until there is nothing left.
func (s *session) maintain(ctx context.Context) (done maintained, err error) {
	for ctx.Err() == nil {
		swept, sweepErr := s.partition.Sweep(ctx, s.instance.config.Retention)
		s.logRemovals(swept)
		relayed, relayErr := s.partition.Relay(ctx)
		morePins, pinsErr := s.partition.ReviewPins(ctx)
		if err := errors.Join(sweepErr, relayErr, pinsErr); err != nil {
			return done, err
		}
		done.skipped = relayed.Skipped
		if !swept.More && !relayed.More && !morePins {
			break
		}
		done.worked = true
	}
	return done, nil
}

func (s *session) logRemovals(swept queue.Swept) {
	for _, job := range swept.Dead {
		s.log.Warn("removed a dead job, past DeadAge or DeadCount", "job", job.ID, "kind", job.Kind, "queue", job.Queue, "error", job.Detail)
	}
	// A busy fleet removes completed jobs all the time, so those are logged once a minute.
	s.disposed += swept.Completed
	if s.disposed > 0 && s.instance.since(s.disposalLogged) > time.Minute {
		s.log.Info("removed the oldest completed jobs, past CompletedBytes", "jobs", s.disposed, "partition", s.partition.Index)
		s.disposed = 0
		s.disposalLogged = s.instance.clock.Now()
	}
}

// leftoverLoop is apart from the rest of maintenance, which a slow object store must not hold up.
func (s *session) leftoverLoop(ctx context.Context) {
	for ctx.Err() == nil {
		s.instance.await(s.wakeLeftovers, ctx.Done(), time.Hour)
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
			err := s.sweepLeftover(ctx, leftover)
			if err != nil && ctx.Err() == nil {
				s.log.Warn("could not remove what an ended job left; it will be tried again", "leftover", leftover, "error", err)
			}
		}
	}
}

func (s *session) sweepLeftover(ctx context.Context, leftover string) error {
	sweeping, cancel := context.WithTimeout(ctx, leftoverPatience)
	defer cancel()
	if err := s.host.Sweeper.Sweep(sweeping, leftover); err != nil {
		return err
	}
	return s.partition.Swept(ctx, leftover)
}
