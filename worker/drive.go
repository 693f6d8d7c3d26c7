package worker

import (
	"context"
	"errors"
	"time"

	"github.com/baton/baton/internal/queue"
)

// runForTest is Run for package testutil: the same scripts and claims, but one job at a time and with
// no background work, so that a test decides everything that happens.
func (s *shift) runForTest(ctx context.Context) error {
	var steppers []*stepper
	for _, session := range s.sessions {
		if err := session.partition.Publish(ctx, s.kinds(), true); err != nil {
			return err
		}
		steppers = append(steppers, &stepper{session, session.newStream(0), newPlanner(s.queues, s.config.StrictQueues)})
	}
	var err error
	for busy, proceed := true, true; busy && proceed && err == nil; {
		busy = false
		for i := 0; i < len(steppers) && proceed && err == nil; i++ {
			var worked bool
			worked, proceed, err = steppers[i].step(ctx)
			busy = busy || worked
		}
	}
	for _, session := range s.sessions {
		// A crashed job's claim is still there, so this lets the real recovery find it.
		err = errors.Join(err, session.partition.Retire(ctx, s.info.ID, true))
		recovered, recoverErr := session.partition.Recover(ctx)
		s.stats.Recovered(recovered)
		err = errors.Join(err, recoverErr)
	}
	return errors.Join(err, s.stats.Flush(ctx))
}

type stepper struct {
	*session
	stream  *queue.Stream
	planner *planner
}

// step runs at most one job, and does the chores.
func (e *stepper) step(ctx context.Context) (worked, proceed bool, err error) {
	answer, err := e.stream.Exchange(ctx, &queue.Request{Want: 1, Plan: e.planner.plan(1), Suspect: true})
	if err != nil {
		return false, false, err
	}
	if len(answer.Strays) > 0 {
		_, err := e.stream.Exchange(ctx, &queue.Request{Outcomes: answer.Strays})
		return true, true, err
	}
	proceed = true
	e.stats.Started(answer.Jobs, time.Now())
	for _, job := range answer.Jobs {
		c := e.newClaim(job, answer.Claim, time.Now())
		e.held[c] = struct{}{}
		c.execute()
		var crashed bool
		if crashed, proceed = e.hooks.Ended(&c.Run); crashed {
			return true, false, nil
		}
		if _, err := e.stream.Exchange(ctx, &queue.Request{Plain: e.plain, Outcomes: e.outcomes}); err != nil {
			return true, false, err
		}
		e.plain, e.outcomes = nil, nil
	}
	done, err := e.chores(ctx)
	e.sweepLeftovers(ctx)
	return done.worked || answer.More || answer.NextDue == 0, proceed, err
}
