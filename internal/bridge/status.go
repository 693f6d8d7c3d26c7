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

	Awaits  *awaited
	Follows string
	Item    *item
}

// These are worker.Awaited and worker.Item, which are aliases so that a pointer to one converts.
type (
	awaited = struct {
		Signal   string
		Deadline time.Time
		Example  json.RawMessage
		Refused  string
	}
	item = struct {
		Number  int64
		Args    json.RawMessage
		Partial bool
	}
)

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
	if stored.Wait != nil && (stored.State == job.Waiting || stored.State == job.Paused) {
		s.setWait(stored.Meta)
	}
	return s
}

func (s *Status[S]) setWait(m *job.Meta) {
	switch outline := m.Wait.Signal(); {
	case m.Wait.Step == "":
		s.Follows = m.Follows
	case outline != nil:
		s.Awaits = &awaited{m.Wait.Step, m.Wait.Deadline().Time(), outline.Example(), m.Wait.Refused}
	default:
		s.Due = m.Wait.Deadline().Time()
	}
}
