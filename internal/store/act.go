package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// An Action is something that an operator does to a job. lua/lib/actions.lua says in which states.
type Action string

// The actions.
const (
	Pause      Action = "pause"
	Resume     Action = "resume"
	Cancel     Action = "cancel"
	Delete     Action = "delete"
	Retry      Action = "retry"
	Restart    Action = "restart"
	Skip       Action = "skip"
	Reschedule Action = "reschedule"
)

// ErrWrongState means that an action does not apply to a job as it is.
var ErrWrongState = errors.New("not possible in this state")

var (
	actScript        = link("act")
	pauseQueueScript = link("pause_queue")
)

// A Command is an action and, for Reschedule, the new time (zero for now).
type Command struct {
	Action Action
	At     time.Time
}

type actorKey struct{}

// WithActor names who takes the actions made with ctx.
func WithActor(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, actorKey{}, name)
}

// Actor returns what WithActor named, or "".
func Actor(ctx context.Context) string {
	name, _ := ctx.Value(actorKey{}).(string)
	return name
}

// Act applies a command to one job.
func (s *Store) Act(ctx context.Context, id string, c Command) error {
	p, err := s.PartitionOf(id)
	if err != nil {
		return err
	}
	if isFromOutbox(id) {
		// Its twin is another caller's job, which an action on this ID must not reach.
		switch job, err := s.Job(ctx, id); {
		case err != nil:
			return err
		case job.ID != id:
			return refusal(c.Action, id, "a duplicate of job "+job.ID)
		case job.State == Pending:
			return refusal(c.Action, id, string(Pending))
		}
	}
	refusals, err := p.Act(ctx, []string{id}, c)
	if err != nil {
		return fmt.Errorf("%s job %s: %w", c.Action, id, err)
	}
	return refusals[0]
}

// Act applies a command to jobs, in slices. It returns for each nil, or why the command did not apply.
func (p *Partition) Act(ctx context.Context, ids []string, c Command) ([]error, error) {
	if c.At.Unix() > lastSecond {
		return nil, errTooFarAhead
	}
	var due Millis
	if c.At.After(time.Unix(0, 0)) {
		due = MillisAt(c.At)
	}
	var refusals []error
	for len(refusals) < len(ids) { // the script may stop short of a chunk's end
		chunk := ids[len(refusals):min(len(refusals)+100, len(ids))]
		args := appendAll([]any{NewStreamID(), string(c.Action), Actor(ctx), int64(due)}, chunk)
		answer, err := p.run(ctx, actScript, args...).Text()
		if err != nil {
			return refusals, err
		}
		for i, why := range strings.Split(answer, "\n") {
			refusals = append(refusals, refusal(c.Action, chunk[i], why))
		}
	}
	return refusals, nil
}

func refusal(action Action, id, why string) error {
	switch why {
	case "":
		return nil
	case "missing":
		return notFound(id)
	case "no unit":
		why = "its failure names no unit"
	case "duplicate":
		why = "another job has taken its unique key"
	case "no restart":
		why = "its kind, or that of one of its children, must never run twice"
	case "damaged":
		why = "its record is damaged"
	case "not kept":
		why = "it is completed, and was not kept"
	default:
		why = "it is " + why
	}
	return fmt.Errorf("%s job %s: %w: %s", action, id, ErrWrongState, why)
}

// PauseQueue stops or restarts claims from a queue.
func (s *Store) PauseQueue(ctx context.Context, queue string, paused bool) error {
	if err := CheckName("queue", queue); err != nil {
		return err
	}
	var errs []error
	for _, p := range s.Partitions {
		errs = append(errs, p.run(ctx, pauseQueueScript, queue, paused).Err())
	}
	return errors.Join(errs...)
}
