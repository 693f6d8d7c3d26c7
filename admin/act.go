package admin

import (
	"context"
	"slices"

	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/worker"
)

// An Action is something that an operator does to a job. worker.Client has a method for each, which says
// more. Name the operator with worker.WithActor.
type Action string

// The actions.
const (
	Pause   Action = "pause"
	Resume  Action = "resume"
	RunNow  Action = "run-now" // a job that is scheduled or backing off
	Retry   Action = "retry"   // from its cursor
	Skip    Action = "skip"    // retry without the unit that failed
	Restart Action = "restart" // from the start
	Cancel  Action = "cancel"
	Delete  Action = "delete"
)

// appliesTo mirrors the scripts, which have the last word.
func (action Action) appliesTo(state worker.State) bool {
	switch action {
	case Pause:
		return !state.Ended() && state != worker.Paused
	case Resume:
		return state == worker.Paused
	case RunNow:
		return state == worker.Scheduled || state == worker.Retrying
	case Retry, Skip:
		return state == worker.Dead || state == worker.Retrying
	case Restart:
		return state.Ended() || state == worker.Retrying || state == worker.Paused
	case Cancel:
		return state != worker.Completed && state != worker.Cancelled
	}
	return action == Delete
}

var actions = []Action{Pause, Resume, RunNow, Retry, Skip, Restart, Cancel, Delete}

// ActionsFor returns the actions that apply to jobs in a state.
func ActionsFor(state worker.State) []Action {
	return slices.DeleteFunc(slices.Clone(actions), func(action Action) bool { return !action.appliesTo(state) })
}

// Actions returns the actions that apply to the job as it is.
func (j Job) Actions() []Action {
	list := ActionsFor(j.State)
	if j.Requested == Pause {
		list[0] = Resume
	}
	return slices.DeleteFunc(list, func(action Action) bool { return action == Skip && j.FailedUnit == "" })
}

func (action Action) command() (store.Command, error) {
	switch {
	case action == RunNow:
		return store.Command{Action: store.Reschedule}, nil
	case slices.Contains(actions, action):
		return store.Command{Action: store.Action(action)}, nil
	}
	return store.Command{}, invalid("there is no action %q: the actions are %v", action, actions)
}

// Act applies an action to one job. The error may wrap worker.ErrNotFound or worker.ErrWrongState.
func (a *Admin) Act(ctx context.Context, action Action, id string) error {
	command, err := action.command()
	if err != nil {
		return err
	}
	return a.store.Act(ctx, id, command)
}

// An Outcome counts the jobs of [Admin.ActOnAll].
type Outcome struct {
	Applied int `json:"applied"`
	Refused int `json:"refused"` // they moved on meanwhile, have no unit to skip, or would be duplicates
}

// ActOnAll applies an action, once, to each job that matches a filter and is in a state that allows it.
// It works in slices, between which Redis serves everyone else. After an error, or the end of ctx, the
// outcome says how far it got, and calling it again carries on.
func (a *Admin) ActOnAll(ctx context.Context, action Action, f Filter) (outcome Outcome, err error) {
	command, err := action.command()
	if err != nil {
		return outcome, err
	}
	// In the order of life, so that a job which moves on meanwhile is met in its next state.
	w, err := a.newWalk(ctx, f, slices.DeleteFunc(States(), func(s worker.State) bool { return !action.appliesTo(s) }))
	if err != nil {
		return outcome, err
	}
	if f.State != "" && !action.appliesTo(f.State) {
		return outcome, invalid("%s does not apply to %s jobs", action, f.State)
	}
	seen := map[string]bool{} // a retried job may fail again, and be back further down its list
	for more := true; more; more = w.cursor() != "" {
		jobs, err := w.next(ctx, MaxPage-1)
		if err != nil {
			return outcome, err
		}
		var ids []string
		for _, job := range jobs {
			if !seen[job.ID] && action.appliesTo(job.State) {
				ids, seen[job.ID] = append(ids, job.ID), true
			}
		}
		for _, p := range a.store.Partitions {
			refusals, err := p.Act(ctx, p.Own(ids), command)
			if outcome.count(refusals); err != nil {
				return outcome, err
			}
		}
	}
	return outcome, nil
}

func (o *Outcome) count(refusals []error) {
	for _, refusal := range refusals {
		if refusal == nil {
			o.Applied++
		} else {
			o.Refused++
		}
	}
}
