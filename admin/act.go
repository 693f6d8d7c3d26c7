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
	if j.Kind == "" {
		return nil // it has no record: it is still in an outbox, or completed and was not kept
	}
	list := ActionsFor(j.State)
	if j.Requested == Pause {
		list[0] = Resume
	}
	return slices.DeleteFunc(list, j.refuses)
}

// refuses reports whether an action that the job's state allows does not apply to it.
func (j Job) refuses(action Action) bool {
	switch action {
	case Retry:
		return j.Damaged
	case Skip:
		return j.Damaged || j.FailedUnit == ""
	case Restart:
		return j.Damaged || j.NoRestart
	}
	return false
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

// An Outcome counts the jobs of [Admin.ActOnAll] or [Admin.Confirm].
type Outcome struct {
	Applied int `json:"applied"`
	// Refused jobs changed meanwhile, would be duplicates, or do not offer the action: see [Job.Actions].
	Refused int `json:"refused"`
}

// ActOnAll applies an action, once, to each job that matches a filter and is in a state that allows it.
// It is [Admin.Select] and [Admin.Confirm] with no question between them. After an error, or the end of
// ctx, the outcome says how far it got, and calling it again takes the jobs that match then.
func (a *Admin) ActOnAll(ctx context.Context, action Action, f Filter) (Outcome, error) {
	selection, err := a.Select(ctx, action, f)
	if err != nil || selection.Jobs == 0 {
		return Outcome{Refused: selection.Refused}, err
	}
	return a.Confirm(ctx, action, selection.ID)
}
