package bridge

import (
	"encoding/json"
	"time"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
)

// A Status converts to a worker.Status if S is worker.State, so the compiler holds their fields equal.
type Status[S ~string] struct {
	ID       string
	Kind     string
	Queue    string
	Priority int
	Tenant   string
	Tags     []string
	Parent   string
	State    S
	Result   json.RawMessage

	Enqueued time.Time
	Due      time.Time
	Ended    time.Time

	Attempts      int
	Errors        int
	Interruptions int
	Crashes       int
	Error         string
	FailedUnit    string
}

// StatusOf returns a job's status, with nothing redacted.
func StatusOf[S ~string](stored *queue.Job) Status[S] {
	s := Status[S]{
		ID: stored.ID, Kind: stored.Kind, Queue: stored.Queue, Priority: stored.Priority,
		Tenant: stored.Tenant, Tags: stored.Tags, Parent: stored.Parent, State: S(stored.State),
		Enqueued: job.CreatedAt(stored.ID), Due: stored.Due.Time(), Ended: stored.Ended.Time(),
		Attempts: stored.Attempts, Errors: stored.Errors, Interruptions: stored.Interruptions, Crashes: stored.Crashes,
		Error: stored.Error,
	}
	if stored.Result != "" {
		s.Result = json.RawMessage(stored.Result)
	}
	if stored.Unit != nil {
		s.FailedUnit = stored.Unit.Label
	}
	return s
}
