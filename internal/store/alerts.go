package store

import (
	"context"
	"slices"
	"time"
)

// alertRetention is how long alerts outlive their monitor.
const alertRetention = 7 * day

var alertsScript = link("alerts")

// An Alert is a rule that something has broken, from when it fired until it was resolved.
type Alert struct {
	ID       string    `json:"id"`
	Rule     string    `json:"rule"`
	Subject  string    `json:"subject"`
	Message  string    `json:"message"`
	Job      string    `json:"job,omitzero"`
	Fired    time.Time `json:"fired"`
	Resolved time.Time `json:"resolved,omitzero"`
}

// A MonitorState is what the processes of one monitor share.
type MonitorState struct {
	Name    string  `json:"name"`
	Checked Millis  `json:"checked"`
	Firing  []Alert `json:"firing"`
	// Unsent holds, for each of the monitor's notifiers, the events that it has yet to take.
	Unsent [][]Alert `json:"unsent"`
}

// AlertTime reads the clock that alerts are dated by.
func (s *Store) AlertTime(ctx context.Context) (time.Time, error) { return s.statsPartition().Now(ctx) }

// TakeMonitorTurn makes token the monitor's only actor for a time, unless another is.
func (s *Store) TakeMonitorTurn(ctx context.Context, name, token string, length time.Duration) (bool, error) {
	return s.statsPartition().takeTurn(ctx, "alerts:turn:"+name, token, length)
}

// EndMonitorTurn lets another take the turn at once.
func (s *Store) EndMonitorTurn(ctx context.Context, name, token string) error {
	return s.statsPartition().run(ctx, alertsScript, name, token, "").Err()
}

// SaveMonitor stores a state and adds events to the history, if token still has the turn.
func (s *Store) SaveMonitor(ctx context.Context, state MonitorState, token string, events []Alert) (saved bool, err error) {
	args := []any{state.Name, token, encode(state), alertRetention.Milliseconds()}
	for _, event := range events {
		args = append(args, encode(event))
	}
	return s.statsPartition().run(ctx, alertsScript, args...).Bool()
}

// Monitors returns the states of those that have run in the last week, by name.
func (s *Store) Monitors(ctx context.Context) ([]MonitorState, error) {
	p := s.statsPartition()
	keys, err := s.Redis.ZRange(ctx, p.key("alerts:monitors"), 0, -1).Result()
	if err != nil || len(keys) == 0 {
		return nil, err
	}
	slices.Sort(keys)
	for i, name := range keys {
		keys[i] = p.key("alerts:state:" + name)
	}
	texts, err := s.Redis.MGet(ctx, keys...).Result()
	return decodeEach[MonitorState](slices.DeleteFunc(reply(texts).texts(), func(text string) bool { return text == "" }), err)
}

// AlertHistory returns the last 200 events, latest first.
func (s *Store) AlertHistory(ctx context.Context) ([]Alert, error) {
	return decodeEach[Alert](s.Redis.LRange(ctx, s.statsPartition().key("alerts:history"), 0, -1).Result())
}
