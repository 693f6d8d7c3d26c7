package progress

import (
	"context"
	"time"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/saved"
)

// A step has stopped moving after a silence of silenceFactor times its usual one, and at least leastSilence.
const (
	silenceFactor = 4
	leastSilence  = 5 * time.Second
)

// A pace is what shows whether a job's progress still says anything about its future.
type pace struct {
	run queue.RunningJob
	now time.Time // set only if the job may be waiting for children
}

func paceOf(ctx context.Context, store *queue.Store, j queue.Job) (p pace, err error) {
	p.run.Job = j
	if j.State == job.Running && j.Stored {
		p.run, err = store.Running(ctx, j)
	} else if j.State == job.Waiting {
		p.now, err = store.First().Now(ctx)
	}
	return p, err
}

func (p pace) isMoving(record saved.Step, step Step) bool {
	switch {
	case p.run.State == job.Running && !p.run.Orphaned:
		usual := max(p.run.Lull.Usual.Duration(), step.Elapsed/time.Duration(max(record.Units, 1)))
		return isBrief(p.run.Lull.For.Duration(), usual)
	case p.run.State == job.Waiting && step.Children != nil:
		heard := max(p.run.Heard, p.run.Advanced).Time()
		return isBrief(p.now.Sub(heard), heard.Sub(record.Began.Time())/time.Duration(max(step.Done, 1)))
	}
	return false
}

func isBrief(silence, usual time.Duration) bool {
	return silence <= leastSilence || silence/silenceFactor <= usual
}
