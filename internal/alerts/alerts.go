package alerts

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/baton/baton/internal/codec"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

// An Alert is a rule that something has broken, from when it fired until it was resolved.
type Alert struct {
	ID       string    `json:"id"`
	Rule     string    `json:"rule"`
	Subject  string    `json:"subject"`
	Message  string    `json:"message"`
	Job      string    `json:"job,omitzero"`
	Fired    time.Time `json:"fired"`
	Resolved time.Time `json:"resolved,omitzero"`

	When      string `json:"when,omitzero"`
	Condition string `json:"condition,omitzero"`
	Level     string `json:"level,omitzero"`
	Queue     string `json:"queue,omitzero"`
	Paused    bool   `json:"paused,omitzero"`
	Dropped   bool   `json:"dropped,omitzero"`
}

// Rest is the subject of the alert that counts what a rule has no room to name.
const Rest = "the rest"

// A MonitorState is what the processes of one monitor share.
type MonitorState struct {
	Name    string     `json:"name"`
	Checked job.Millis `json:"checked"`
	Firing  []Alert    `json:"firing"`
	// Unsent holds, for each of the monitor's notifiers, the events that it has yet to take.
	Unsent [][]Alert `json:"unsent"`

	Every     job.Millis `json:"every,omitzero"`
	SignedOff bool       `json:"signed_off,omitzero"` // its last process was shut down
}

// SpareTurn is how much longer than the time between checks a turn lasts.
const SpareTurn = 5 * time.Second

// Stopped reports whether the monitor has been silent for longer than another of its processes needs to take over.
func (m MonitorState) Stopped(now time.Time) bool {
	every := cmp.Or(m.Every.Duration(), 30*time.Second) // the first release does not say, and has longer turns
	return (now.Sub(m.Checked.Time())-2*SpareTurn)/2 > every
}

// Now reads the clock that alerts are dated by.
func (s Store) Now(ctx context.Context) (time.Time, error) { return s.home.Now(ctx) }

func turnOf(monitor, token string) script.Turn {
	return script.Turn{Key: "alerts:turn:" + monitor, Token: token}
}

// TakeTurn makes token the monitor's only actor for a time, unless another is.
func (s Store) TakeTurn(ctx context.Context, monitor, token string, length time.Duration) (bool, error) {
	return s.home.TakeTurn(ctx, turnOf(monitor, token), length)
}

// EndTurn lets another take the turn at once.
func (s Store) EndTurn(ctx context.Context, monitor, token string) error {
	return s.home.EndTurn(ctx, turnOf(monitor, token))
}

// Monitors returns the states of those that have run in the last week, by name.
func (s Store) Monitors(ctx context.Context) ([]MonitorState, error) {
	p := s.home
	if err := p.Open(ctx); err != nil {
		return nil, err
	}
	keys, err := s.home.Redis.ZRange(ctx, p.Key("alerts:monitors"), 0, -1).Result()
	if err != nil || len(keys) == 0 {
		return nil, err
	}
	slices.Sort(keys)
	for i, name := range keys {
		keys[i] = p.Key("alerts:state:" + name)
	}
	return codec.DecodeEach[MonitorState](script.InParts(keys, func(part []string) ([]string, error) { return script.Present(p.Redis.MGet(ctx, part...)) }))
}

// History returns the last 200 events, latest first.
func (s Store) History(ctx context.Context) ([]Alert, error) {
	return codec.DecodeEach[Alert](s.home.Redis.LRange(ctx, s.home.Key("alerts:history"), 0, -1).Result())
}
