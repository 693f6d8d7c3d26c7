package web

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/wording"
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

type alertsPage struct {
	*admin.Alerts
	Verdict verdict
}

func (d *dashboard) alerts(r *request) (any, error) {
	alerts, err := d.admin.Alerts(r.ctx)
	if err != nil {
		return nil, err
	}
	v := verdict{Level: admin.OK, Heading: "No alert is firing", Summary: fmt.Sprintf("Checked %s.", wording.When(alerts.Checked))}
	switch {
	case unwatched(alerts):
		v.Level, v.Heading, v.Summary = admin.Warning, "No monitor is running", fmt.Sprintf("The last check was %s, and what follows is as old.", wording.When(alerts.Checked))
	case len(alerts.Firing) > 0:
		v.Level, v.Heading = admin.Problem, wording.Plural(len(alerts.Firing), "alert")+" firing"
	}
	return alertsPage{alerts, v}, nil
}

func unwatched(alerts *admin.Alerts) bool { return time.Since(alerts.Checked) > recent }

func (v *verdict) judgeAlerts(alerts *admin.Alerts) {
	switch n := len(alerts.Firing); {
	case alerts.Checked.IsZero():
	case unwatched(alerts):
		v.add(admin.Warning, "alerts", "Alerts", "were last checked %s", wording.When(alerts.Checked))
	case n > 0:
		var rules []string
		for _, alert := range alerts.Firing {
			rules = append(rules, alert.Rule)
		}
		v.add(admin.Problem, "alerts", wording.Plural(n, "alert"), "firing: %s", strings.Join(choices(rules), ", "))
	}
}
