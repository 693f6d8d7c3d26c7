package run

import (
	"context"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
)

// These are reasons for which no loop stops.
const (
	awaitingSignal = Reason("waiting for a signal")
	sleeping       = Reason("sleeping")
)

// Await asks Redis whether the step's wait is over, and waits out trouble with it.
func (s *Step) Await(ctx context.Context, a queue.Await) (answer queue.Awaited, err error) {
	r := s.run
	a.Step = s.Name
	err = patiently.Do(ctx, func() (err error) {
		answer, err = r.Host.Partition.Await(ctx, job.Held{ID: r.Job.ID, Claim: r.Claim}, a)
		return err
	})
	if answer.Lost {
		r.Stop.Abandon()
		return answer, r.Stop.deliver()
	}
	return answer, err
}

// Suspend is [Step.Await] for a signal or a sleep. If the wait is not over, it stops the run.
func (s *Step) Suspend(ctx context.Context, a queue.Await) (queue.Awaited, error) {
	a.Frees = s.run.Kind.FreesLimit
	answer, err := s.Await(ctx, a)
	if err != nil || answer.Passed || answer.Signal != "" {
		return answer, err
	}
	reason := awaitingSignal
	if a.Sleeps {
		reason = sleeping
	}
	return answer, s.run.Stop.Suspend(&Interruption{Reason: reason, Awaits: job.NoChildren})
}
