package worker

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/baton/baton/internal/codec"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
)

// State is where a job is in its life. It is a string, and its method Ended reports whether it is
// [Completed], [Dead] or [Cancelled].
type State = job.State

// The states of a job.
const (
	Pending   = job.Pending   // enqueued in a SQL transaction, and not yet relayed to Redis
	Scheduled = job.Scheduled // not yet due, or snoozed
	Retrying  = job.Retrying  // backing off after an error
	Blocked   = job.Blocked   // waiting for its concurrency limit
	Throttled = job.Throttled // waiting for its rate limit
	Ready     = job.Ready     // waiting for a worker
	Running   = job.Running
	Waiting   = job.Waiting // for its children
	Paused    = job.Paused
	Dead      = job.Dead // out of attempts; it keeps its progress, and can be retried
	Completed = job.Completed
	Cancelled = job.Cancelled
)

// ErrNotFound means that a job does not exist, or no longer does: see [Keep].
var ErrNotFound = queue.ErrNotFound

// A Status is what is known of a job at one moment.
type Status struct {
	ID       string          `json:"id"`
	Kind     string          `json:"kind"`
	Queue    string          `json:"queue"`
	Priority int             `json:"priority"`
	Tags     []string        `json:"tags,omitempty"`
	Parent   string          `json:"parent,omitzero"`
	State    State           `json:"state"`
	Result   json.RawMessage `json:"result,omitzero"`

	Enqueued time.Time `json:"enqueued"`
	Due      time.Time `json:"due,omitzero"` // while scheduled or retrying
	Ended    time.Time `json:"ended,omitzero"`

	Attempts      int    `json:"attempts"` // errors since the job last made progress
	Errors        int    `json:"errors"`
	Interruptions int    `json:"interruptions"`
	Crashes       int    `json:"crashes"`
	Error         string `json:"error,omitzero"`       // the last one
	FailedUnit    string `json:"failed_unit,omitzero"` // what [Client.SkipUnit] would skip
}

// Status reads a job. It leaves the arguments out, so that it can be shown to whoever awaits the job.
//
// A job that completed and was not kept (see [Keep]) is [Completed] for 10 minutes, or until a million more
// have completed. Its status has only its ID and the time of its enqueue, as has that of a [Pending] job.
// If an enqueue in a SQL transaction turned out to be a duplicate, its ID gives the status of the twin, with the twin's ID.
func (c *Client) Status(ctx context.Context, id string) (*Status, error) {
	j, err := queue.Of(c).Job(ctx, id)
	if err != nil {
		return nil, err
	}
	s := &Status{
		ID: j.ID, Kind: j.Kind, Queue: j.Queue, Priority: j.Priority, Tags: j.Tags, Parent: j.Parent, State: j.State,
		Enqueued: job.CreatedAt(j.ID), Due: j.Due.Time(), Ended: j.Ended.Time(),
		Attempts: j.Attempts, Errors: j.Errors, Interruptions: j.Interruptions, Crashes: j.Crashes, Error: j.Error,
	}
	if j.Result != "" {
		s.Result = json.RawMessage(j.Result)
	}
	if j.Unit != nil {
		s.FailedUnit = j.Unit.Label
	}
	return s, nil
}

// Wait returns a job's status once it is completed, dead or cancelled.
func (c *Client) Wait(ctx context.Context, id string) (*Status, error) {
	for began := time.Now(); ; {
		status, err := c.Status(ctx, id)
		if err != nil || status.State.Ended() {
			return status, err
		}
		select {
		case <-time.After(min(time.Millisecond+time.Since(began)/10, 250*time.Millisecond)):
		case <-ctx.Done():
			return status, ctx.Err()
		}
	}
}

// ResultOf decodes what a completed job gave to [SetResult].
func ResultOf[R any](status *Status) (result R, err error) {
	if status.Result == nil {
		return result, fmt.Errorf("job %s is %s and has no result", status.ID, status.State)
	}
	err = codec.Unmarshal(string(status.Result), &result)
	return result, err
}
