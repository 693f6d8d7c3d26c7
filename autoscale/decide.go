package autoscale

import (
	"fmt"
	"slices"
	"time"
)

// These were tuned with the simulation in bench/scaling.
const (
	// aim is the part of each target that the controller plans to use. The rest
	// absorbs the time between decisions, and jobs that are slower than their mean.
	aim = 0.85

	// keepUp is the share of the slots for new arrivals that is reserved. The rest is added only once
	// a backlog forms, so that no replica stands idle.
	keepUp = 0.7

	// keepAhead replaces keepUp for a queue that is served ahead of another. It would take any slots
	// that it lacked from the other queue, so it gets its full share.
	keepAhead = 1.05
)

// Decision is one answer of the controller.
type Decision struct {
	At time.Time `json:"at"`

	// From is the number of replicas before the decision, and Replicas after it.
	From     int `json:"from"`
	Replicas int `json:"replicas"`

	// Needed is the estimate, before the bounds and the steady window.
	Needed int `json:"needed"`

	// Live counts the replicas that were taking jobs. Waiting and Running count jobs.
	Live    int `json:"live"`
	Waiting int `json:"waiting"`
	Running int `json:"running"`

	// Reason explains the decision in one line.
	Reason string `json:"reason"`
}

// String returns a line such as "2 -> 8: 7500 waiting ...".
func (d Decision) String() string {
	return fmt.Sprintf("%d -> %d: %s", d.From, d.Replicas, d.Reason)
}

// Decide is the whole policy of a [Controller], as a pure function: it serves
// to replay or simulate a load. Pass the zero Memory at first, and afterwards
// the one last returned. The boot time comes from c, and arrival rates are
// worked out from how the demand changes.
func (c Config) Decide(m Memory, now time.Time, d Demand) (Decision, Memory) {
	c = c.withDefaults()
	past := m.state
	if len(past.Peaks) == 0 {
		// Nothing is known of the last window, so assume it needed what is there.
		past.Replicas = d.Live
		past.Peaks = []peak{{Replicas: d.Live}}
	}
	next := state{Applied: past.Applied, Slots: d.Slots, Flows: make(map[string]flow, len(d.Queues))}
	for _, q := range d.Queues {
		next.Flows[q.Name] = past.Flows[q.Name].observe(now, sum(q))
	}
	need := Estimate(c.plan(d, next.Flows))

	// Replicas that are busy stay, so a backlog is never slowed as it nears its deadline. But jobs on
	// a replica that was already told to stop are no reason to ask for it back.
	wanted := need.Replicas
	if wanted <= d.Live {
		wanted = max(need.lasting, min(wanted, past.Replicas))
	}
	next.Peaks = past.Peaks.observe(now, need.keep).since(now.Add(-c.Window))
	held := min(next.Peaks[0].Replicas, past.Replicas)
	next.Replicas = min(max(wanted, held, c.Min), c.Max)

	reason := need.Reason
	switch {
	case max(wanted, held) > c.Max:
		reason += fmt.Sprintf("; the maximum is %d", c.Max)
	case max(wanted, held) < c.Min:
		reason += fmt.Sprintf("; the minimum is %d", c.Min)
	case held > wanted:
		reason += fmt.Sprintf("; keeping %d until the need has stayed lower for %v", held, c.Window)
	case wanted < need.Replicas:
		reason += fmt.Sprintf("; %d still stopping", d.Live-wanted)
	case wanted > d.Live && wanted == past.Replicas:
		reason += fmt.Sprintf("; %d still booting", wanted-d.Live)
	}
	total := sum(d.Queues...)
	return Decision{
		At: now, From: past.Replicas, Replicas: next.Replicas, Needed: need.Replicas,
		Live: d.Live, Waiting: total.waiting, Running: total.running, Reason: reason,
	}, Memory{next}
}

// plan adds to a demand what the controller knows, and its margins.
func (c Config) plan(d Demand, flows map[string]flow) Demand {
	var oldest time.Duration
	for _, q := range d.Queues {
		oldest = max(oldest, q.Oldest)
	}
	d.Boot, d.Queues = c.Boot, slices.Clone(d.Queues)
	for i := range d.Queues {
		q := &d.Queues[i]
		q.Within = time.Duration(aim * float64(q.Within))
		q.Arriving = keepUp * flows[q.Name].arriving()
		if q.Oldest < oldest {
			q.Arriving = keepAhead * flows[q.Name].arriving()
		}
	}
	return d
}
