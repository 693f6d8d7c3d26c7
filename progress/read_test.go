package progress

import (
	"testing"
	"time"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/saved"
)

func TestOnlyAStepThatIsMovingHasARateAndTimeLeft(t *testing.T) {
	now := time.Now()
	in := func(state job.State, heard time.Duration) queue.Job {
		return queue.Job{Record: job.Record{Meta: &job.Meta{State: state, Heard: job.MillisAt(now.Add(-heard))}}}
	}
	running := in(job.Running, 0)
	for name, c := range map[string]struct {
		run    queue.RunningJob
		moving bool
	}{
		"running":                {queue.RunningJob{Job: running}, true},
		"in a unit like others":  {queue.RunningJob{Job: running, Lull: queue.Lull{For: 30_000, Usual: 20_000}}, true},
		"hung":                   {queue.RunningJob{Job: running, Lull: queue.Lull{For: 6000, Usual: 1000}}, false},
		"on a dead worker":       {queue.RunningJob{Job: running, Orphaned: true}, false},
		"with children at work":  {queue.RunningJob{Job: in(job.Waiting, time.Second)}, true},
		"with silent children":   {queue.RunningJob{Job: in(job.Waiting, 50*time.Second)}, false},
		"handed back to a queue": {queue.RunningJob{Job: in(job.Ready, 0)}, false},
		"paused":                 {queue.RunningJob{Job: in(job.Paused, 0)}, false},
		"dead":                   {queue.RunningJob{Job: in(job.Dead, 0)}, false},
	} {
		step := Step{Done: 100, Position: 1, Total: 4, Elapsed: time.Minute, Children: &Joined{}}
		step.estimate(pace{c.run, now}.isMoving(saved.Step{Units: 100, Began: job.MillisAt(now.Add(-time.Minute))}, step))
		if (step.TimeLeft == 3*time.Minute) != c.moving || (step.Rate > 0) != c.moving {
			t.Errorf("a job that is %s has %v left, at %v a second", name, step.TimeLeft, step.Rate)
		}
	}
}
