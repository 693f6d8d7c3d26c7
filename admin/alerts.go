package admin

import (
	"context"
	"slices"
	"time"

	"github.com/baton/baton/internal/alerts"
	"github.com/baton/baton/monitor"
)

// Alerts is what the monitors have found.
type Alerts struct {
	Checked  time.Time       `json:"checked,omitzero"` // when a monitor last looked
	Monitors []Monitor       `json:"monitors"`         // those that have run in the last week, by name
	Firing   []monitor.Alert `json:"firing"`           // of those that are running
	History  []monitor.Alert `json:"history"`          // the last 200 firings and recoveries, latest first
}

// A Monitor is the processes that run a monitor.Monitor of one name.
type Monitor struct {
	Name    string          `json:"name"`
	Checked time.Time       `json:"checked"`
	Stopped bool            `json:"stopped,omitzero"`
	Firing  []monitor.Alert `json:"firing"` // as of its last check
}

// Alerts returns what the monitors of package monitor have found.
func (a *Admin) Alerts(ctx context.Context) (*Alerts, error) {
	states, now, err := a.monitors(ctx)
	if err != nil {
		return nil, err
	}
	list := &Alerts{Monitors: []Monitor{}, Firing: []monitor.Alert{}}
	for _, state := range states {
		m := Monitor{state.Name, state.Checked.Time(), state.Stopped(now), publicAlerts(state.Firing)}
		list.Monitors = append(list.Monitors, m)
		if m.Checked.After(list.Checked) {
			list.Checked = m.Checked
		}
		if !m.Stopped {
			list.Firing = append(list.Firing, m.Firing...)
		}
	}
	history, err := alerts.In(a.store.Keyspace).History(ctx)
	list.History = publicAlerts(history)
	return list, err
}

// DismissMonitor forgets a monitor that has been retired, and drops its alerts. It refuses one that is running.
func (a *Admin) DismissMonitor(ctx context.Context, name string) error {
	states, now, err := a.monitors(ctx)
	i := slices.IndexFunc(states, func(state alerts.MonitorState) bool { return state.Name == name })
	switch {
	case err != nil:
		return err
	case i < 0:
		return invalid("there is no monitor %q", name)
	case !states[i].Stopped(now):
		return invalid("monitor %q is running: stop it first", name)
	}
	return alerts.In(a.store.Keyspace).Forget(ctx, states[i], now)
}

func (a *Admin) monitors(ctx context.Context) (_ []alerts.MonitorState, now time.Time, err error) {
	store := alerts.In(a.store.Keyspace)
	if now, err = store.Now(ctx); err != nil {
		return nil, now, err
	}
	states, err := store.Monitors(ctx)
	return states, now, err
}

func publicAlerts(stored []alerts.Alert) []monitor.Alert {
	list := make([]monitor.Alert, len(stored))
	for i, alert := range stored {
		list[i] = monitor.Alert(alert)
	}
	return list
}
