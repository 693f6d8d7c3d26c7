package autoscale

import (
	"slices"
	"time"
)

// Memory is what [Config.Decide] carries from one decision to the next.
type Memory struct{ state state }

// state is kept in Redis as JSON. Its size does not depend on the backlog.
type state struct {
	Replicas int             `json:"replicas"`
	Slots    int             `json:"slots"`
	Peaks    peaks           `json:"peaks"`
	Flows    map[string]flow `json:"flows"`

	// Applied is when a target was last called.
	Applied time.Time `json:"applied,omitzero"`
}

// peaks holds each past need that is higher than all later ones. So the first is the highest, and the
// last is the latest.
type peaks []peak

type peak struct {
	Replicas int `json:"replicas"`

	// Until is when a lower need was first seen, and zero before that. A need
	// holds through a gap between decisions, so that no gap passes for a quiet spell.
	Until time.Time `json:"until,omitzero"`
}

func (p peaks) observe(now time.Time, replicas int) peaks {
	next := make(peaks, 0, len(p)+1)
	for _, old := range p {
		if old.Replicas <= replicas {
			break
		}
		if old.Until.IsZero() {
			old.Until = now
		}
		next = append(next, old)
	}
	return append(next, peak{Replicas: replicas})
}

// since returns the peaks that still held after t. The latest always does.
func (p peaks) since(t time.Time) peaks {
	return p[slices.IndexFunc(p, func(p peak) bool { return p.Until.IsZero() || p.Until.After(t) }):]
}

// flowPeriod is the time over which arrivals are averaged.
const flowPeriod = time.Minute

// flow measures the work arriving in a queue. What arrived was either done or
// is still there, so its rate is the slots in use plus the backlog's growth.
type flow struct {
	// The period being measured: its start, the backlog then in seconds of
	// work, and the sum and number of the counts of running jobs since.
	Start   time.Time `json:"start"`
	Backlog float64   `json:"backlog"`
	Running int       `json:"running"`
	Counts  int       `json:"counts"`

	// Rates are those of the last two whole periods.
	Rates [2]float64 `json:"rates"`
}

func (f flow) observe(now time.Time, l load) flow {
	if f.Start.IsZero() {
		return flow{Start: now, Backlog: l.seconds}
	}
	f.Running += l.running
	f.Counts++
	elapsed := now.Sub(f.Start)
	if elapsed < flowPeriod {
		return f
	}
	rate := float64(f.Running)/float64(f.Counts) + (l.seconds-f.Backlog)/elapsed.Seconds()
	return flow{Start: now, Backlog: l.seconds, Rates: [2]float64{f.Rates[1], max(rate, 0)}}
}

// arriving is the rate that has lasted. A batch enqueued at once shows in one
// period only: it is a backlog, and no sign of more to come.
func (f flow) arriving() float64 { return min(f.Rates[0], f.Rates[1]) }
