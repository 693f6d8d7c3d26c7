package admin

import (
	"context"
	"time"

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
	monitors, err := a.store.Monitors(ctx)
	if err != nil {
		return nil, err
	}
	alerts := &Alerts{Firing: []monitor.Alert{}, History: []monitor.Alert{}}
	for _, m := range monitors {
		if checked := m.Checked.Time(); checked.After(alerts.Checked) {
			alerts.Checked = checked
		}
		for _, alert := range m.Firing {
			alerts.Firing = append(alerts.Firing, monitor.Alert(alert))
		}
	}
	history, err := a.store.AlertHistory(ctx)
	for _, alert := range history {
		alerts.History = append(alerts.History, monitor.Alert(alert))
	}
	return alerts, err
}
