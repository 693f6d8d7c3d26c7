package web

import (
	"slices"

	"github.com/baton/baton/admin"
)

var statuses = []admin.IncidentStatus{admin.Open, admin.InProgress, admin.Closed}

func statusName(s admin.IncidentStatus) string {
	return map[admin.IncidentStatus]string{admin.Open: "Open", admin.InProgress: "In progress", admin.Closed: "Closed"}[s]
}

type incidentsPage struct {
	Incidents []admin.Incident
	Statuses  []admin.IncidentStatus
	Counts    map[admin.IncidentStatus]int
	Pager     pager
}

func (d *dashboard) incidents(r *request) (any, error) {
	offset, err := r.offset()
	if err != nil {
		return nil, err
	}
	chosen := admin.IncidentStatus(r.Param("status"))
	if chosen != "" && !slices.Contains(statuses, chosen) {
		return nil, badRequest("There is no status %.40q: the statuses are %v.", chosen, statuses)
	}
	all, err := d.admin.Incidents(r.ctx)
	p := incidentsPage{Statuses: statuses, Counts: map[admin.IncidentStatus]int{}}
	for _, incident := range all {
		if kind := r.Param("kind"); kind != "" && kind != incident.Kind {
			continue
		}
		p.Counts[incident.Status]++
		if incident.Status == chosen || chosen == "" && incident.Status != admin.Closed {
			p.Incidents = append(p.Incidents, incident)
		}
	}
	p.Incidents, p.Pager = pageOf(r, p.Incidents, offset)
	return p, err
}
