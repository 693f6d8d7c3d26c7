package admin

import (
	"context"
	"time"

	"github.com/baton/baton/internal/alerts"
	"github.com/baton/baton/monitor"
)

// Alerts is what the monitors have found.
type Alerts struct {
	// Checked is when a monitor last looked. If that is zero or long ago, none is running, and Firing is
	// as old.
	Checked time.Time       `json:"checked,omitzero"`
	Firing  []monitor.Alert `json:"firing"`
	History []monitor.Alert `json:"history"` // the last 200 firings and recoveries, latest first
}

// Alerts returns what the monitors of package monitor have found.
func (a *Admin) Alerts(ctx context.Context) (*Alerts, error) {
	monitors, err := alerts.In(a.store.Keyspace).Monitors(ctx)
	if err != nil {
		return nil, err
	}
	list := &Alerts{Firing: []monitor.Alert{}, History: []monitor.Alert{}}
	for _, m := range monitors {
		if checked := m.Checked.Time(); checked.After(list.Checked) {
			list.Checked = checked
		}
		for _, alert := range m.Firing {
			list.Firing = append(list.Firing, monitor.Alert(alert))
		}
	}
	history, err := alerts.In(a.store.Keyspace).History(ctx)
	for _, alert := range history {
		list.History = append(list.History, monitor.Alert(alert))
	}
	return list, err
}
