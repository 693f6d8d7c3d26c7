package web

import (
	"fmt"
	"net/url"
	"slices"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/health"
)

// maxReasons is how many the overview has room for. The page of alerts lists every condition.
const maxReasons = 5

// A verdict answers one of the overview's two questions.
type verdict struct {
	Level   admin.Verdict
	Heading string
	Summary string
	Reasons []reason // the worst first

	More     int // reasons left out
	MoreLink string
}

type reason struct {
	Level         admin.Verdict
	Subject, Text string
	Advice        string
	Link          string
	Condition     string // its name, if it is one
}

func (v *verdict) add(level admin.Verdict, to, subject, format string, args ...any) {
	v.Reasons = append(v.Reasons, reason{Level: level, Subject: subject, Text: fmt.Sprintf(format, args...), Link: to})
}

// settle takes the level of the worst reason, and the heading for that level.
func (v *verdict) settle(headings map[admin.Verdict]string) {
	order := []admin.Verdict{admin.Problem, admin.Warning, admin.Notice, admin.OK}
	slices.SortStableFunc(v.Reasons, func(a, b reason) int { return slices.Index(order, a.Level) - slices.Index(order, b.Level) })
	v.Level = admin.OK
	if len(v.Reasons) > 0 {
		v.Level = v.Reasons[0].Level
	}
	v.Heading = headings[v.Level]
}

// shorten leaves the rest of the reasons to another page.
func (v *verdict) shorten(most int, rest string) {
	if len(v.Reasons) > most {
		v.More, v.MoreLink = len(v.Reasons)-most, rest
		v.Reasons = v.Reasons[:most]
	}
}

// verdictOn words a fleet's conditions. It judges nothing itself.
func verdictOn(conditions []admin.Condition) (v verdict) {
	for _, c := range conditions {
		v.Reasons = append(v.Reasons, reason{Level: c.Level, Subject: c.Subject, Text: c.Text, Advice: c.Advice, Link: linkOf(c), Condition: c.Name})
	}
	v.settle(map[admin.Verdict]string{
		admin.OK: "Jobs are healthy", admin.Notice: "Nothing urgent", admin.Warning: "Some jobs need a look", admin.Problem: "Jobs need attention now",
	})
	return v
}

func linkOf(c admin.Condition) string {
	switch {
	case c.Job != "":
		return link("job", "id", c.Job)
	case c.Task != "":
		return "recurring"
	case c.Tenant != "":
		return link("tenant", "name", c.Tenant)
	case c.Pool != "":
		return "scaling"
	case c.Monitor != "":
		return "alerts#monitor-" + url.PathEscape(c.Monitor)
	case c.Kind != "" && c.State != "":
		return link("jobs", "state", c.State, "queue", c.Queue, "kind", c.Kind)
	case c.Name == health.Failing:
		return link("incidents", "kind", c.Kind)
	case c.Queue != "":
		return link("queue", "name", c.Queue, "kind", c.Kind)
	}
	return "workers#checks"
}
