package engine

import (
	"context"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/run"
)

// count adds a run to the statistics. One that lost its claim is counted by whoever recovers the job.
func (c *claim) count(o *job.Outcome) {
	stats, record := c.session.instance.stats, &c.run.Job
	if o.Ending != job.EndInterrupted || o.Error != string(run.LeaseLost) {
		stats.Ended(record.Meta, o.Ending, c.ran)
	}
	if o.Ending == job.EndFailed || o.Ending == job.EndDead {
		stats.Failed(record, o.Error, o.Unit)
	}
}

// flushStats follows each heartbeat to the first partition, which keeps the statistics. What it does not
// send stays for the next.
func (s *session) flushStats(ctx context.Context) {
	if s.partition.Index > 0 {
		return
	}
	_, err := s.instance.stats.FlushSome(ctx)
	if err != nil && ctx.Err() == nil {
		s.log.Debug("could not store statistics; they will be sent again", "error", err)
	}
}

// startTimes tells operators and the autoscaler since when each job has run. Redis does not note it, since
// every plain job would pay.
func startTimes(claims []*claim) map[string]job.Millis {
	times := make(map[string]job.Millis, len(claims))
	for _, c := range claims {
		times[c.run.Job.ID] = job.Millis(c.started.UnixMilli())
	}
	return times
}
