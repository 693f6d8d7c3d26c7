package admin

import (
	"context"
	"slices"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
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

// stored returns the action as the table of states has it.
func (action Action) stored() job.Action {
	if action == RunNow {
		return job.Reschedule // with no time, which means now
	}
	return job.Action(action)
}

func offered(stored []job.Action) []Action {
	actions := make([]Action, len(stored))
	for i, action := range stored {
		actions[i] = Action(action)
		if action == RunNow.stored() {
			actions[i] = RunNow
		}
	}
	return actions
}

func (action Action) appliesTo(state worker.State) bool {
	return job.State(state).Allows(action.stored())
}

func (action Action) check() error {
	if all := offered(job.Actions()); !slices.Contains(all, action) {
		return invalid("there is no action %q: the actions are %v", action, all)
	}
	return nil
}

// ActionsFor returns the actions that apply to jobs in a state.
func ActionsFor(state worker.State) []Action { return offered(job.State(state).Rule().Actions) }

// Actions returns the actions that apply to the job as it is.
func (j Job) Actions() []Action {
	if j.Kind == "" {
		return nil // it has no record: it is still in an outbox, or completed and was not kept
	}
	switch j.Requested {
	case Cancel:
		return []Action{Delete}
	case Delete:
		return nil
	}
	list := ActionsFor(j.State)
	if j.Requested == Pause && j.State == worker.Running {
		list[slices.Index(list, Pause)] = Resume
	}
	return slices.DeleteFunc(list, j.refuses)
}

// refuses reports whether an action that the job's state allows does not apply to it.
// Only the script can tell whether another job has taken its unique key.
func (j Job) refuses(action Action) bool {
	if action == Pause && (j.Requested == Cancel || j.Requested == Delete) {
		return true
	}
	stands := map[job.Obstacle]bool{
		job.Damaged: j.Damaged, job.NoUnit: j.FailedUnit == "", job.NoRestart: j.NoRestart,
		job.TenantPaused: j.Held,
	}
	return slices.ContainsFunc(job.Obstacles[action.stored()], func(o job.Obstacle) bool { return stands[o] })
}

// Act applies an action to one job. The error may wrap worker.ErrNotFound or worker.ErrWrongState.
func (a *Admin) Act(ctx context.Context, action Action, id string) error {
	if err := action.check(); err != nil {
		return err
	}
	return a.store.Act(ctx, id, queue.Command{Action: action.stored()})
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
