package web

import (
	"errors"
	"slices"

	"github.com/baton/baton/admin"
)

type incidentPage struct {
	admin.Incident
	Jobs      []admin.Job // the samples that are still kept
	Statuses  []admin.IncidentStatus
	Assignees []string // to suggest
	Typed     string   // in the assignee's field
	Problem   string   // with that
}

func (d *dashboard) incident(r *request) (any, error) { return d.readIncident(r) }

func (d *dashboard) readIncident(r *request) (incidentPage, error) {
	all, err := d.admin.Incidents(r.ctx)
	if err != nil {
		return incidentPage{}, err
	}
	i := slices.IndexFunc(all, func(incident admin.Incident) bool { return incident.ID == r.Param("id") })
	if i < 0 {
		return incidentPage{}, admin.ErrNoIncident
	}
	names := []string{r.User}
	for _, incident := range all {
		names = append(names, incident.Assignee)
	}
	p := incidentPage{Incident: all[i], Statuses: statuses, Assignees: choices(names), Typed: all[i].Assignee}
	p.Jobs, err = d.admin.Samples(r.ctx, p.Incident)
	return p, err
}

// Gone counts the samples that are no longer kept.
func (p incidentPage) Gone() int { return len(p.Samples) - len(p.Jobs) }

// actOnIncident changes one field at a time, so that nobody undoes a colleague's change to the other.
func (d *dashboard) actOnIncident(r *request) (outcome, error) {
	switch {
	case r.action() != save:
		return outcome{}, badRequest("An incident takes only a status or an assignee.")
	case r.http.PostForm.Has("assignee"):
		return d.assign(r)
	}
	return outcome{}, d.admin.SetIncidentStatus(r.ctx, r.Param("id"), admin.IncidentStatus(r.field("status")))
}

func (d *dashboard) assign(r *request) (outcome, error) {
	refusal := d.admin.AssignIncident(r.ctx, r.Param("id"), r.field("assignee"))
	if !errors.Is(refusal, admin.ErrInvalid) {
		return outcome{}, refusal
	}
	p, err := d.readIncident(r)
	p.Typed, p.Problem = r.field("assignee"), r.faultOf(refusal).Message
	return outcome{mend: &mending{"incident", r.Title, p}}, err
}
