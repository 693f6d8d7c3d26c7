package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/stats"
	"github.com/baton/baton/worker"
)

// ErrNoIncident means that there is no incident with an ID.
var ErrNoIncident = errors.New("no such incident")

// An IncidentStatus says how far an incident has been dealt with.
type IncidentStatus string

// The statuses.
const (
	Open       IncidentStatus = "open"
	InProgress IncidentStatus = "in-progress"
	Closed     IncidentStatus = "closed" // it opens again if the failure recurs
)

// An Incident is the errors or crashes of one kind that have one cause.
type Incident struct {
	ID    string `json:"id"`
	Kind  string `json:"kind"`
	Cause string `json:"cause"` // the error's first line, without the values that vary
	Error string `json:"error"` // that line as it last was

	Count   int64     `json:"count"`
	First   time.Time `json:"first"`
	Last    time.Time `json:"last"`
	Samples []string  `json:"samples"` // the IDs of up to five jobs, latest first, which may have gone since

	Status   IncidentStatus `json:"status"`
	Assignee string         `json:"assignee,omitzero"`
	Reopened int            `json:"reopened"` // times
}

// Incidents returns those in any of the statuses, or with none given all, the latest failure first. The
// thousand latest are kept, for up to a month.
func (a *Admin) Incidents(ctx context.Context, statuses ...IncidentStatus) ([]Incident, error) {
	for _, status := range statuses {
		if err := status.check(); err != nil {
			return nil, err
		}
	}
	stored, err := stats.In(a.store.Keyspace).Incidents(ctx)
	incidents := []Incident{}
	for _, i := range stored {
		if status := IncidentStatus(i.Status); len(statuses) == 0 || slices.Contains(statuses, status) {
			incidents = append(incidents, Incident{i.ID, i.Kind, i.Cause, i.Error, i.Count, i.First.Time(), i.Last.Time(), i.Samples, status, i.Assignee, i.Reopened})
		}
	}
	return incidents, err
}

// Samples returns those of an incident's sample jobs that are still known, each as [Admin.Status] would.
func (a *Admin) Samples(ctx context.Context, incident Incident) ([]Job, error) {
	v, err := a.newViewer(ctx)
	if err != nil {
		return nil, err
	}
	jobs := []Job{}
	for _, id := range incident.Samples {
		stored, err := a.store.Job(ctx, id)
		if err == nil {
			jobs = append(jobs, v.whole(stored))
		} else if !errors.Is(err, worker.ErrNotFound) {
			return nil, err
		}
	}
	return jobs, nil
}

func (s IncidentStatus) check() error {
	if s != Open && s != InProgress && s != Closed {
		return invalid("the status is %q, and must be %s, %s or %s", s, Open, InProgress, Closed)
	}
	return nil
}

// SetIncidentStatus changes an incident's status.
func (a *Admin) SetIncidentStatus(ctx context.Context, id string, status IncidentStatus) error {
	if err := status.check(); err != nil {
		return err
	}
	return a.editIncident(ctx, id, "status", string(status))
}

// AssignIncident names who is dealing with an incident. An empty name is nobody.
func (a *Admin) AssignIncident(ctx context.Context, id, assignee string) error {
	assignee = strings.TrimSpace(assignee)
	if assignee != "" {
		if err := job.CheckName("the assignee", assignee); err != nil {
			return invalid("%v", err)
		}
	}
	return a.editIncident(ctx, id, "assignee", assignee)
}

func (a *Admin) editIncident(ctx context.Context, id, field, value string) error {
	found, err := stats.In(a.store.Keyspace).EditIncident(ctx, id, field, value)
	if err == nil && !found {
		err = fmt.Errorf("incident %q: %w", id, ErrNoIncident)
	}
	return err
}
