package health

import (
	"cmp"
	"slices"
	"strings"

	"github.com/baton/baton/internal/alerts"
	"github.com/baton/baton/internal/durations"
	"github.com/baton/baton/internal/job"
)

func (f *Fleet) unwatched(Rule) (found []Condition) {
	watched := slices.ContainsFunc(f.Monitors, func(m alerts.MonitorState) bool { return !m.Stopped(f.Now) })
	for _, m := range f.Monitors {
		if m.Stopped(f.Now) {
			// One that was shut down, as with a pool that has scaled to zero, is no loss while another watches.
			found = append(found, Condition{
				Name: Unwatched, Level: levelIf(!m.SignedOff || !watched, Warning), Subject: "monitor " + m.Name, About: About{Monitor: m.Name},
				Text: "has checked nothing for " + durations.Spell(f.Now.Sub(m.Checked.Time())), Advice: "start it, or dismiss it if it is retired",
			})
		}
	}
	for _, pool := range f.pools {
		c := Condition{Name: Unwatched, Level: Warning, Subject: "the autoscaler of pool " + pool.Name, About: About{Pool: pool.Name}}
		switch {
		case pool.Stopped(f.Now):
			c.Text = "has decided nothing for " + durations.Spell(f.Now.Sub(pool.Latest.At.Time()))
			c.Advice = "start it, or dismiss it if it is retired"
		case pool.Latest.Error != "":
			c.Text = "could not apply its last decision"
			c.Advice = "its log says why"
		default:
			continue
		}
		found = append(found, c)
	}
	return found
}

// withAlerts adds what running monitors have found by rules of their own. An alert takes the place of a notice.
func (f *Fleet) withAlerts(found []Condition) []Condition {
	for _, m := range f.Monitors {
		for _, alert := range m.Firing {
			if !m.Stopped(f.Now) && !alert.Paused && alert.Subject != alerts.Rest {
				found = withAlert(found, m.Name, alert)
			}
		}
	}
	return found
}

func withAlert(found []Condition, monitor string, alert alerts.Alert) []Condition {
	isSame := func(c Condition) bool { // the first release does not name an alert's check
		return c.Subject == alert.Subject && c.when == cmp.Or(alert.When, c.when)
	}
	if slices.ContainsFunc(found, func(c Condition) bool { return isSame(c) && c.Level != Notice }) {
		return found
	}
	i := slices.IndexFunc(found, isSame)
	if i < 0 {
		i = len(found)
		found = append(found, Condition{
			Name: cmp.Or(alert.Condition, Failing), Subject: alert.Subject, Text: strings.TrimPrefix(alert.Message, alert.Subject+" "),
			About: About{Job: alert.Job, Queue: alert.Queue, Monitor: monitor}, when: alert.When,
		})
	}
	found[i].Level = cmp.Or(Level(alert.Level), Warning)
	found[i].Text += " (alert " + alert.Rule + ")"
	return found
}

// HidesBehindPause reports whether the queue or the job of an alert is paused, so that its check can no longer tell.
func (f *Fleet) HidesBehindPause(alert alerts.Alert) bool {
	j, exists := f.jobs[alert.Job]
	if alert.Job != "" && (!exists || j.State.Ended()) {
		return false
	}
	return f.isPaused(alert.Queue) || exists && j.State == job.Paused
}
