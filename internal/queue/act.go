package queue

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

// ErrWrongState means that an action does not apply to a job as it is.
var ErrWrongState = errors.New("not possible in this state")

// A Command is an action and, for Reschedule, the new time (zero for now).
type Command struct {
	Action job.Action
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

type actRequest struct {
	script.Sequence
	ID     string
	Action job.Action
	Actor  string
	Due    job.Millis
}

type actReply struct {
	Refusal string // why the action does not apply, if it does not
}

const noSuchJob = "no such job"

var actScript = script.New[actRequest, actReply](Lua, "act.lua")

// Act applies a command to a job.
func (s *Store) Act(ctx context.Context, id string, c Command) error {
	p, err := s.PartitionOf(id)
	if err != nil {
		return err
	}
	refusal, err := p.act(ctx, id, c)
	return answer(string(c.Action), id, refusal, err)
}

// answer returns the error, if any, of a call that was to do something to a job.
func answer(what, id, refusal string, err error) error {
	switch {
	case errors.Is(err, ErrNotFound) || refusal == noSuchJob:
		return notFound(id)
	case err != nil:
		return fmt.Errorf("%s job %s: %w", what, id, err)
	case refusal != "":
		return fmt.Errorf("%s job %s: %w: %s", what, id, ErrWrongState, refusal)
	}
	return nil
}

// outOfReach returns why nothing can be done to the job that was read under an ID from a SQL outbox, or "".
func (j *Job) outOfReach(id string) string {
	switch {
	case j.ID != id: // its twin is another caller's job, which an action on this ID must not reach
		return "it is a duplicate of job " + j.ID
	case j.State == job.Pending:
		return "it is " + string(job.Pending)
	}
	return ""
}

func (p *Partition) act(ctx context.Context, id string, c Command) (refusal string, _ error) {
	if job.IsOutboxID(id) {
		found, err := p.store.Job(ctx, id)
		if err != nil {
			return "", err
		}
		if refusal := found.outOfReach(id); refusal != "" {
			return refusal, nil
		}
	}
	if err := job.CheckDue(c.At); err != nil {
		return "", err
	}
	request := actRequest{Sequence: script.NewSequence(), ID: id, Action: c.Action, Actor: Actor(ctx)}
	if c.At.After(time.Unix(0, 0)) {
		request.Due = job.MillisAt(c.At)
	}
	reply, err := actScript.Run(ctx, p.Partition, request)
	return reply.Refusal, err
}
