package alerts

import (
	"context"
	"time"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

type recordRequest struct {
	Events    [][]byte
	Retention job.Millis
	Forget    string
}

var recordScript = script.New[recordRequest, script.None](Lua, "record.lua")

// Record adds events to the history, whoever has the turn.
func (s Store) Record(ctx context.Context, events []Alert) error { return s.record(ctx, events, "") }

// Forget removes a monitor, until it next runs. Its alerts go to the history as dropped.
func (s Store) Forget(ctx context.Context, m MonitorState, now time.Time) error {
	var events []Alert
	for _, alert := range m.Firing {
		alert.Resolved, alert.Dropped = now, true
		events = append(events, alert)
	}
	return s.record(ctx, events, m.Name)
}

func (s Store) record(ctx context.Context, events []Alert, forget string) error {
	_, err := recordScript.Run(ctx, s.home, recordRequest{encode(events), job.MillisIn(retention), forget})
	return err
}
