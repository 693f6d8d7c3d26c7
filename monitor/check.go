package monitor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/alerts"
	"github.com/baton/baton/internal/health"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
	"github.com/baton/baton/recurring"
)

// maxSubjects bounds the alerts that one rule has firing. One more counts the rest.
const maxSubjects = 20

// check looks at the fleet, and stores the alerts that are firing with the events that are to be told.
func (w *watcher) check(ctx context.Context) (state alerts.MonitorState, saved bool, err error) {
	rules := make([]health.Rule, len(w.Rules))
	for i, rule := range w.Rules {
		rules[i] = rule.forHealth()
	}
	fleet, err := health.Look(ctx, w.client, rules...)
	if err != nil {
		return state, false, err
	}
	before := w.stateIn(fleet.Monitors)
	var firing []alerts.Alert
	for _, rule := range w.Rules {
		earlier := slices.DeleteFunc(slices.Clone(before.Firing), func(a alerts.Alert) bool { return a.Rule != rule.Name })
		ofRule, err := w.checkRule(ctx, fleet, rule, earlier)
		if err != nil {
			return state, false, err
		}
		firing = append(firing, ofRule...)
	}
	events := w.changes(before.Firing, firing, fleet.Now)
	state = alerts.MonitorState{
		Name: w.Name, Checked: job.MillisAt(fleet.Now), Every: job.MillisIn(w.Every), Firing: firing, Unsent: w.queued(before.Unsent, events),
	}
	saved, err = w.store.Save(ctx, state, w.token, events)
	return state, saved, err
}

func (w *watcher) checkRule(ctx context.Context, fleet *health.Fleet, rule Rule, earlier []alerts.Alert) ([]alerts.Alert, error) {
	found := slices.DeleteFunc(fleet.Check(rule.forHealth()), func(c health.Condition) bool {
		return c.Level == health.Notice || c.Monitor == w.Name // which is running again
	})
	// In the first round, this process's worker may not have published its kinds yet.
	if len(found) == 0 && (w.rounds > 1 || len(earlier) > 0) {
		var err error
		if found, err = fleet.Misnamed(ctx, w.client, rule.Name, rule.forHealth()); err != nil {
			return nil, err
		}
	}
	firing := alertsFor(rule, found, earlier, fleet.Now)
	for _, alert := range earlier {
		if rule.When == DeadJobs || indexOf(firing, alert) >= 0 { // no pause hides a dead job
			continue
		}
		paused, err := w.isPaused(ctx, fleet, alert)
		if err != nil {
			return nil, err
		}
		if paused {
			alert.Paused = true
			firing = append(firing, alert)
		}
	}
	return firing, nil
}

// isPaused reports whether an alert's subject is. Its rule then finds nothing, but that is no recovery.
func (w *watcher) isPaused(ctx context.Context, fleet *health.Fleet, alert alerts.Alert) (bool, error) {
	key, isTask := alerts.TaskOf(alert.Subject)
	if !isTask {
		return fleet.HidesBehindPause(alert), nil
	}
	task, err := recurring.Get(ctx, w.client, key)
	if errors.Is(err, recurring.ErrNotFound) {
		return false, nil
	}
	return task.Paused || fleet.HidesBehindPause(alert), err
}

// alertsFor turns what a rule has found into alerts. One that was already firing keeps its alert, and
// comes first, so that new ones cannot push it past maxSubjects. Of those, the worst are named.
func alertsFor(rule Rule, found []health.Condition, earlier []alerts.Alert, now time.Time) (list []alerts.Alert) {
	known := map[string]alerts.Alert{}
	for _, alert := range earlier {
		known[alert.Subject] = alert
	}
	slices.SortFunc(found, func(a, b health.Condition) int {
		return cmp.Or(strings.Compare(known[b.Subject].ID, known[a.Subject].ID), b.Level.Compare(a.Level), strings.Compare(a.Subject, b.Subject))
	})
	if rest := found[min(len(found), maxSubjects):]; len(rest) > 0 {
		found[maxSubjects] = health.Condition{Name: rest[0].Name, Level: rest[0].Level, Subject: alerts.Rest, Text: fmt.Sprintf("are %d more", len(rest))}
		found = found[:maxSubjects+1]
	}
	for _, c := range found {
		alert, wasFiring := known[c.Subject]
		if !wasFiring {
			alert = alerts.Alert{ID: script.NewToken(), Rule: rule.Name, Subject: c.Subject, Fired: now}
		}
		alert.When = string(rule.When)
		alert.Message, alert.Condition, alert.Job, alert.Queue, alert.Paused = c.String(), c.Name, c.Job, c.Queue, false
		if c.Level.Compare(health.Level(alert.Level)) > 0 { // it never falls, or it could be told again and again
			alert.Level = string(c.Level)
		}
		list = append(list, alert)
	}
	return list
}

func (w *watcher) changes(before, after []alerts.Alert, now time.Time) (events []alerts.Alert) {
	for _, alert := range before {
		if indexOf(after, alert) < 0 {
			alert.Resolved, alert.Paused = now, false
			alert.Dropped = !slices.ContainsFunc(w.Rules, func(r Rule) bool { return r.Name == alert.Rule })
			events = append(events, alert)
		}
	}
	for _, alert := range after {
		if i := indexOf(before, alert); i < 0 || before[i].Level != "" && before[i].Level != alert.Level {
			events = append(events, alert)
		}
	}
	return events
}

func indexOf(list []alerts.Alert, alert alerts.Alert) int {
	return slices.IndexFunc(list, func(other alerts.Alert) bool { return other.ID == alert.ID })
}
