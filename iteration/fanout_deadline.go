package iteration

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/baton/baton/internal/codec"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/internal/script"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

// Deadline bounds how long a [FanOut] waits for its children, from when it first has to. If some have not ended
// by then, decide says what becomes of them. [progress.Unfinished] lists them for it.
//
// The decision is committed, so later runs follow it. Like a unit, decide may be called again after a crash or
// an error. In any other loop this option is an error.
func Deadline(d time.Duration, decide func(ctx context.Context, overdue Overdue) (Decision, error)) Option {
	return func(s *settings) {
		s.require(s.decide == nil, "Deadline is given twice, and only one can apply")
		s.deadline, s.decide = d, decide
		s.require(decide != nil, "Deadline needs a function that decides")
	}
}

// Overdue is a fan-out at its deadline.
type Overdue struct {
	progress.Joined
	Extensions int // how often it has chosen [WaitOn]
}

// A Decision is [WaitOn], [CancelRest] or [GoOn].
type Decision struct {
	longer          time.Duration
	cancels, leaves bool
}

// WaitOn sets a new deadline, d from now.
func WaitOn(d time.Duration) Decision { return Decision{longer: d} }

// CancelRest starts no more children and cancels those that have not ended. FanOut returns once they have.
// Their own descendants stop soon after.
func CancelRest() Decision { return Decision{cancels: true} }

// GoOn starts no more children and lets FanOut return at once. Those that have not ended carry on, also after
// their parent has completed, and stay counted as unfinished. Pausing or cancelling the parent still reaches them.
func GoOn() Decision { return Decision{leaves: true} }

var errNoDecision = errors.New("the function of Deadline must return CancelRest, GoOn, or WaitOn with a time above zero")

func (f *fanOut) gaveUp() bool { return f.join.Cancels || f.join.Leaves }

// overdue reports whether the deadline has passed. If it has not, the job is woken when it does.
func (f *fanOut) overdue(ctx context.Context) (bool, error) {
	if f.settings.decide == nil {
		return false, nil
	}
	delay := f.settings.deadline
	if f.join.Extensions > 0 {
		delay = f.join.Longer.Duration()
	}
	answer, err := f.step.Await(ctx, queue.Await{Delay: delay})
	return answer.Passed, err
}

// decide asks the handler, and commits its answer.
func (f *fanOut) decide(ctx context.Context, unstarted bool) error {
	joined, err := f.run.Progress().Joined(ctx, &f.step.Step)
	if err != nil {
		return err
	}
	joined.Unfinished, joined.Unstarted = joined.Started-joined.Ended(), unstarted
	decision, err := f.settings.decide(ctx, Overdue{progress.Joined(joined), f.join.Extensions})
	switch {
	case err != nil:
		return fmt.Errorf("deciding at the deadline: %w", run.Safe(err))
	case ctx.Err() != nil:
		return f.run.Check(ctx) // it may have given up quietly
	case decision.longer > 0:
		f.join.Extensions++
		f.join.Longer, f.extended = job.MillisIn(decision.longer), true
	case decision.cancels || decision.leaves:
		f.join.Cancels, f.join.Leaves, f.join.Unstarted = decision.cancels, decision.leaves, unstarted
	default:
		return worker.Permanent(errNoDecision)
	}
	f.step.Result = codec.EncodeOwn(f.join)
	f.step.Advance()
	return f.run.Commits().Flush()
}

// cancelRest waits for the children to end, so that none is still at work when the parent goes on.
func (f *fanOut) cancelRest(ctx context.Context) error {
	for ids, err := range f.run.Progress().Unfinished(ctx, f.step.Name) {
		if err == nil {
			err = f.commitPage(ctx, func(c *run.Commit) { c.CancelChildren(f.step.Name, ids) })
		}
		if err != nil {
			return err
		}
	}
	outstanding, err := f.run.Progress().Outstanding(ctx)
	if err == nil && outstanding > 0 {
		return f.suspend(0)
	}
	return err
}

func (f *fanOut) leaveRest(ctx context.Context) error {
	for {
		ids, err := f.run.Progress().SomeChildren(ctx, script.Slice)
		if err != nil || len(ids) == 0 {
			return err
		}
		if err := f.commitPage(ctx, func(c *run.Commit) { c.LeaveChildren(f.step.Name, ids) }); err != nil {
			return err
		}
	}
}

func (f *fanOut) commitPage(ctx context.Context, fill func(*run.Commit)) error {
	if err := f.run.Commits().Write(fill); err != nil {
		return err
	}
	return f.run.Check(ctx)
}
