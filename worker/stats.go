package worker

import (
	"context"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/run"
)

// count adds a run to the statistics. One that lost its claim is counted by whoever recovers the job.
func (c *claim) count(o *job.Outcome) {
	if o.Ending != job.EndInterrupted || o.Error != string(run.LeaseLost) {
		c.session.stats.Ended(c.Meta, o.Ending, c.ran)
	}
	if o.Ending == job.EndFailed || o.Ending == job.EndDead {
		c.session.stats.Failed(c.Kind, c.ID, o.Error, o.Unit)
	}
}

// flushStats follows each heartbeat to the first partition, which keeps the statistics. What it does not
// send stays for the next.
func (s *session) flushStats(ctx context.Context) {
	if s.partition.Index > 0 {
		return
	}
	if _, err := s.stats.FlushSome(ctx); err != nil && ctx.Err() == nil {
		s.config.Logger.Debug("could not store statistics; they will be sent again", "error", err)
	}
}

func (s *shift) flushLastStats(ctx context.Context) {
	if err := s.stats.Flush(ctx); err != nil {
		s.config.Logger.Warn("could not store the last statistics", "error", err)
	}
}

// began tells operators and the autoscaler since when each job has run. Redis does not note it, since
// every plain job would pay.
func began(claims []*claim) map[string]job.Millis {
	times := make(map[string]job.Millis, len(claims))
	for _, c := range claims {
		times[c.ID] = job.Millis(c.started.UnixMilli())
	}
	return times
}
