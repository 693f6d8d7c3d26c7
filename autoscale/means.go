package autoscale

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/stats"
)

// enoughRuns is how many jobs make the last hour's mean more telling than the last day's.
const enoughRuns = 20

// means finds run times for one decision, and reads no statistics that it does not need.
type means struct {
	Config
	store *queue.Store
	read  map[time.Duration]map[string]*stats.Tally // by window, then kind
}

func (m *means) of(ctx context.Context, kind string, running []time.Duration) (time.Duration, error) {
	if m.RunTimes != nil {
		mean, err := m.RunTimes.Mean(ctx, kind)
		if err != nil {
			return 0, fmt.Errorf("the mean run time of kind %q: %w", kind, err)
		}
		if mean > 0 {
			return mean, nil
		}
	}
	for _, source := range []struct {
		window time.Duration
		least  int64
	}{{time.Hour, enoughRuns}, {24 * time.Hour, 1}} {
		tallies, err := m.tallies(ctx, source.window)
		if err != nil {
			return 0, err
		}
		if t := tallies[kind]; t != nil && t.Run.Count >= source.least {
			return max(t.Run.Mean(), time.Microsecond), nil
		}
	}
	// None has finished, so those that are running take at least as long as they have.
	if len(running) > 0 {
		return max(m.Assume, slices.Sorted(slices.Values(running))[len(running)/2]), nil
	}
	return m.Assume, nil
}

func (m *means) tallies(ctx context.Context, window time.Duration) (map[string]*stats.Tally, error) {
	if tallies, ok := m.read[window]; ok {
		return tallies, nil
	}
	totals, err := stats.In(m.store.Keyspace).Totals(ctx, window)
	if err != nil {
		return nil, err
	}
	tallies := map[string]*stats.Tally{}
	for lane, t := range totals.Lanes {
		if other := tallies[lane.Kind]; other != nil {
			t.Add(other)
		}
		tallies[lane.Kind] = t
	}
	if m.read == nil {
		m.read = map[time.Duration]map[string]*stats.Tally{}
	}
	m.read[window] = tallies
	return tallies, nil
}
