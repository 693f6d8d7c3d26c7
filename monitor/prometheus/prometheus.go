// Package prometheus exposes Baton's metrics to Prometheus.
//
// The only labels are queue, kind, state, outcome, condition and level. Past 500 pairs of queue and kind, the rest are
// labelled "(other)".
package prometheus

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/baton/baton/internal/health"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/stats"
	"github.com/baton/baton/worker"
)

const (
	maxLanes = 500
	other    = "(other)"
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("baton_"+name, help, labels, nil)
}

var (
	jobsDesc       = describe("jobs", "Jobs in a state.", "queue", "kind", "state")
	waitDesc       = describe("oldest_ready_seconds", "The longest that a ready job has waited.", "queue", "kind")
	heldDesc       = describe("oldest_held_seconds", "The longest that a job has waited for a limit or a rate.", "queue", "kind")
	conditionsDesc = describe("conditions", "Things that are the matter with the fleet.", "condition", "level")
	upDesc         = describe("up", "Whether the fleet could be read from Redis.")
	workersDesc    = describe("workers", "Workers that hold a lease.")
	slotsDesc      = describe("worker_slots", "The concurrency of those workers.")
	stuckDesc      = describe("stuck_jobs", "Running jobs that ignore their context.")
	pausedDesc     = describe("paused_queues", "Queues that are paused.")
	crashesDesc    = describe("recent_crashes", "Jobs recovered from dead workers in the last ten minutes.")
	incidentsDesc  = describe("open_incidents", "Incidents that are not closed.")
)

// NewFleetCollector returns gauges of the whole fleet, which each scrape reads from Redis. Every process
// gives the same answers, so register it in one, or take their maximum. If Redis does not answer,
// baton_up is 0 and the others are left out.
func NewFleetCollector(client *worker.Client) prometheus.Collector {
	return fleet{client}
}

type fleet struct{ client *worker.Client }

func (fleet) Describe(descs chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{
		upDesc, conditionsDesc, jobsDesc, waitDesc, heldDesc, workersDesc, slotsDesc, stuckDesc, pausedDesc, crashesDesc, incidentsDesc,
	} {
		descs <- desc
	}
}

func (f fleet) Collect(metrics chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		metrics <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	seen, err := health.Look(ctx, f.client)
	if err != nil {
		gauge(upDesc, 0) // an error would fail the scrape of the application's own metrics too
		return
	}
	gauge(upDesc, 1)
	gaugeConditions(gauge, seen.Conditions())
	gaugeLoad(gauge, seen)
}

type gaugeFunc func(desc *prometheus.Desc, value float64, labels ...string)

// gaugeConditions gives the zeros too, so that a series does not vanish when all is well.
func gaugeConditions(gauge gaugeFunc, conditions []health.Condition) {
	counts := map[[2]string]float64{}
	for _, c := range conditions {
		counts[[2]string{c.Name, string(c.Level)}]++
	}
	for _, name := range health.Names {
		for _, level := range health.Levels {
			gauge(conditionsDesc, counts[[2]string{name, string(level)}], name, string(level))
		}
	}
}

func gaugeLoad(gauge gaugeFunc, f *health.Fleet) {
	for _, lane := range bounded(f.Lanes) {
		gauge(waitDesc, lane.Oldest.Seconds(), lane.Queue, lane.Kind)
		gauge(heldDesc, lane.Held.Seconds(), lane.Queue, lane.Kind)
		for state, n := range lane.Jobs {
			gauge(jobsDesc, float64(n), lane.Queue, lane.Kind, string(state))
		}
	}
	var slots, stuck, crashes float64
	for _, w := range f.Workers {
		slots, stuck = slots+float64(w.Concurrency), stuck+float64(len(w.Stuck))
	}
	for _, tally := range f.Totals[health.Window].Lanes {
		crashes += float64(tally.Crashed)
	}
	gauge(workersDesc, float64(len(f.Workers)))
	gauge(slotsDesc, slots)
	gauge(stuckDesc, stuck)
	gauge(pausedDesc, float64(len(f.Paused)))
	gauge(crashesDesc, crashes)
	gauge(incidentsDesc, float64(len(slices.DeleteFunc(f.Incidents, func(i stats.Incident) bool { return i.Status == "closed" }))))
}

func bounded(lanes []queue.LaneCount) []queue.LaneCount {
	if len(lanes) <= maxLanes {
		return lanes
	}
	rest := queue.LaneCount{LaneName: job.LaneName{Queue: other, Kind: other}, Jobs: map[job.State]int64{}}
	for _, lane := range lanes[maxLanes:] {
		rest.Add(lane)
	}
	return append(slices.Clip(lanes[:maxLanes]), rest)
}
