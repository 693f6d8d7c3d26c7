package worker

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/codec"
	"github.com/baton/baton/internal/job"
)

// State is where a job is in its life.
type State string

// The states of a job.
const (
	Pending   State = "pending"   // enqueued in a SQL transaction, and not yet relayed to Redis
	Scheduled State = "scheduled" // not yet due, snoozed, or sleeping
	Retrying  State = "retrying"  // backing off after an error
	Blocked   State = "blocked"   // waiting for its concurrency limit
	Throttled State = "throttled" // waiting for its rate limit
	Ready     State = "ready"     // waiting for a worker
	Running   State = "running"
	Waiting   State = "waiting" // for its children, a signal, or a debounced twin to end
	Paused    State = "paused"
	Dead      State = "dead" // out of attempts; it keeps its progress, and can be retried
	Completed State = "completed"
	Cancelled State = "cancelled"
)

// Ended reports whether s is [Completed], [Dead] or [Cancelled].
func (s State) Ended() bool { return job.State(s).Ended() }

// A Status is what is known of a job at one moment.
type Status struct {
	ID       string          `json:"id"`
	Kind     string          `json:"kind"`
	Queue    string          `json:"queue"`
	Priority int             `json:"priority"`
	Tenant   string          `json:"tenant,omitzero"`
	Tags     []string        `json:"tags,omitempty"`
	Parent   string          `json:"parent,omitzero"`
	State    State           `json:"state"`
	Result   json.RawMessage `json:"result,omitzero"`

	Enqueued time.Time `json:"enqueued"`
	Due      time.Time `json:"due,omitzero"` // while scheduled or retrying; while waiting for children, the deadline
	Ended    time.Time `json:"ended,omitzero"`

	Attempts      int    `json:"attempts"` // errors since the job last made progress
	Errors        int    `json:"errors"`
	Interruptions int    `json:"interruptions"`
	Crashes       int    `json:"crashes"`
	Error         string `json:"error,omitzero"`       // the last one
	FailedUnit    string `json:"failed_unit,omitzero"` // what [Client.SkipUnit] would skip

	Awaits  *Awaited `json:"awaits,omitzero"`  // while it waits for a signal, even if paused
	Follows string   `json:"follows,omitzero"` // the twin whose end it waits for: see [Debounce]
	Item    *Item    `json:"item,omitzero"`    // only in the lists of its parent's children
}

// Status reads a job. It leaves the arguments out, so that it can be shown to whoever awaits the job.
//
// A job that completed and was not kept (see [Keep]) is [Completed] for 10 minutes, or until a million more
// have completed. Its status has only its ID and the time of its enqueue, as has that of a [Pending] job.
// If an enqueue in a SQL transaction turned out to be a duplicate, its ID gives the status of the twin, with the twin's ID.
func (c *Client) Status(ctx context.Context, id string) (*Status, error) {
	stored, err := bridge.Store(c).Job(ctx, id)
	if err != nil {
		return nil, err
	}
	return new(Status(bridge.StatusOf[State](&stored))), nil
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
