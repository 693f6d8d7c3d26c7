package admin

import (
	"context"

	"github.com/baton/baton/internal/health"
	"github.com/baton/baton/worker"
)

// A Condition is one thing that is the matter with a fleet. Alerts, metrics and [Admin.Check] give the same ones.
type Condition struct {
	// Name is stranded, stalled, held, late, skipped, failing, unwatched, full or paused.
	Name    string  `json:"name"`
	Level   Verdict `json:"level"`   // never OK
	Subject string  `json:"subject"` // such as "mail in queue default"
	Text    string  `json:"text"`    // carries on from the subject
	Advice  string  `json:"advice,omitzero"`

	// These say where to look. Where it counts jobs, they are those of its queue, kind and state.
	Queue   string       `json:"queue,omitzero"`
	Kind    string       `json:"kind,omitzero"`
	State   worker.State `json:"state,omitzero"`
	Job     string       `json:"job,omitzero"`
	Task    string       `json:"task,omitzero"` // "*" for all
	Tenant  string       `json:"tenant,omitzero"`
	Pool    string       `json:"pool,omitzero"`
	Monitor string       `json:"monitor,omitzero"`
}

// Health is a fleet's conditions, with the counts and the workers of the same moment.
type Health struct {
	Conditions []Condition `json:"conditions"` // the worst first
	Overview   *Overview   `json:"overview"`
	Recent     Stats       `json:"recent"` // of the last ten minutes, by which failures are judged
	Workers    []Worker    `json:"workers"`
	Orphans    []Run       `json:"orphans"` // the running jobs whose workers are gone
}

// Health works out what is the matter with the fleet.
func (a *Admin) Health(ctx context.Context) (*Health, error) {
	fleet, err := health.Look(ctx, a.client)
	if err != nil {
		return nil, err
	}
	h := &Health{
		Conditions: conditionsOf(fleet),
		Overview:   overviewOf(fleet.Census, fleet.PausedTenants),
		Recent:     Totals{fleet.Totals[health.Window]}.Of(Lane{}),
	}
	h.Workers, h.Orphans, err = a.workersOf(ctx, fleet.Workers, fleet.Running)
	return h, err
}

// Conditions returns those of [Admin.Health], and spares the work of showing each running job.
func (a *Admin) Conditions(ctx context.Context) ([]Condition, error) {
	fleet, err := health.Look(ctx, a.client)
	if err != nil {
		return nil, err
	}
	return conditionsOf(fleet), nil
}

func conditionsOf(fleet *health.Fleet) []Condition {
	conditions := []Condition{}
	for _, c := range fleet.Conditions() {
		conditions = append(conditions, Condition{
			Name: c.Name, Level: Verdict(c.Level), Subject: c.Subject, Text: c.Text, Advice: c.Advice,
			Queue: c.Queue, Kind: c.Kind, State: worker.State(c.State), Job: c.Job, Task: c.Task, Tenant: c.Tenant, Pool: c.Pool, Monitor: c.Monitor,
		})
	}
	return conditions
}
