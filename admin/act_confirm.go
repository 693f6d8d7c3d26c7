package admin

import (
	"context"
	"fmt"
	"slices"

	"github.com/baton/baton/internal/selection"
	"github.com/baton/baton/worker"
)

// ErrExpired is wrapped by the error for a [Selection] that is no longer stored. One lasts 15 minutes from
// its last use. Of those with over a thousand jobs, only the latest ten wait to be confirmed.
var ErrExpired = errExpired

var errExpired = selection.ErrExpired

// A Selection is the jobs that an action would apply to, as they were at one time. Show it to someone, and
// pass its ID to [Admin.Confirm] if they agree.
type Selection struct {
	ID     string // empty if there are no jobs
	Jobs   int
	Sample []Job // the first few

	// Descendants match too, but are not among Jobs, since pausing or restarting an ancestor sees to them.
	Descendants int
	// Refused match too, but do not offer the action (see [Job.Actions]), or are children that a restart has replaced.
	Refused int
}

// Select finds each job that matches a filter and is in a state that allows an action, and changes none.
// It reads every job that may match, and works while Redis is full.
func (a *Admin) Select(ctx context.Context, action Action, f Filter) (Selection, error) {
	m, err := a.newMatcher(ctx, f)
	if err != nil {
		return Selection{}, err
	}
	c, err := newChooser(m, action)
	if err != nil {
		return Selection{}, err
	}
	if f.State != "" && !action.appliesTo(f.State) {
		return Selection{}, invalid("%s does not apply to %s jobs", action, f.State)
	}
	if err := c.considerAll(ctx); err != nil {
		return Selection{}, err
	}
	return c.finish(ctx)
}

// SelectJob selects one job, which is then the sample. The error may wrap worker.ErrNotFound or
// worker.ErrWrongState.
func (a *Admin) SelectJob(ctx context.Context, action Action, id string) (Selection, error) {
	m, err := a.newMatcher(ctx, Filter{})
	if err != nil {
		return Selection{}, err
	}
	c, err := newChooser(m, action)
	if err != nil {
		return Selection{}, err
	}
	stored, err := a.store.Job(ctx, id)
	if err != nil {
		return Selection{}, err
	}
	job, err := m.summary(ctx, stored, false)
	if err != nil {
		return Selection{}, err
	}
	if offered := job.Actions(); !slices.Contains(offered, action) {
		return Selection{}, fmt.Errorf("%s job %s: %w: it is %s, and allows %v", action, id, worker.ErrWrongState, job.State, offered)
	}
	if err := c.choose(ctx, &stored, job, 0); err != nil {
		return Selection{}, err
	}
	return c.finish(ctx)
}

// Confirm applies an action to the jobs of the selection that was made for it, and to no others. It leaves
// a job alone that has since ended, been restarted, run again after it had ended or, for [Skip], got past
// the unit that was shown.
//
// It may be called any number of times, at once and from any process: the action applies once, and each
// call returns the whole outcome. It works in slices, between which Redis serves everyone else. After an
// error, or the end of ctx, the outcome says how far it got, and calling it again carries on.
func (a *Admin) Confirm(ctx context.Context, action Action, selectionID string) (Outcome, error) {
	if err := action.check(); err != nil {
		return Outcome{}, err
	}
	totals, err := selection.Confirm(ctx, a.store, action.stored(), selectionID)
	return Outcome(totals), err
}
