// Package prometheus exposes Baton's metrics to Prometheus.
//
// The only labels are queue, kind, state and outcome. Past 500 pairs of queue and kind, the rest are
// labelled "(other)".
package prometheus

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/baton/baton/internal/bridge"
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
	jobsDesc      = describe("jobs", "Jobs in a state.", "queue", "kind", "state")
	waitDesc      = describe("oldest_ready_seconds", "The longest that a ready job has waited.", "queue", "kind")
	workersDesc   = describe("workers", "Workers that hold a lease.")
	slotsDesc     = describe("worker_slots", "The concurrency of those workers.")
	stuckDesc     = describe("stuck_jobs", "Running jobs that ignore their context.")
	pausedDesc    = describe("paused_queues", "Queues that are paused.")
	crashesDesc   = describe("recent_crashes", "Jobs recovered from dead workers in the last ten minutes.")
	incidentsDesc = describe("open_incidents", "Incidents that are not closed.")
)

// NewFleetCollector returns gauges of the whole fleet, which each scrape reads from Redis. Every process
// gives the same answers, so register it in one, or take their maximum. If Redis does not answer, the
// scrape fails.
func NewFleetCollector(client *worker.Client) prometheus.Collector {
	return fleet{bridge.Store(client)}
}

type fleet struct{ store *queue.Store }

func (fleet) Describe(descs chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{jobsDesc, waitDesc, workersDesc, slotsDesc, stuckDesc, pausedDesc, crashesDesc, incidentsDesc} {
		descs <- desc
	}
}

func (f fleet) Collect(metrics chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	err := f.read(ctx, func(desc *prometheus.Desc, value float64, labels ...string) {
		metrics <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	})
	if err != nil {
		metrics <- prometheus.NewInvalidMetric(jobsDesc, err)
	}
}

func (f fleet) read(ctx context.Context, gauge func(*prometheus.Desc, float64, ...string)) error {
	census, err := f.store.Census(ctx, 0)
	if err != nil {
		return err
	}
	totals, err := stats.In(f.store.Keyspace).Totals(ctx, 10*time.Minute)
	if err != nil {
		return err
	}
	incidents, err := stats.In(f.store.Keyspace).Incidents(ctx)
	if err != nil {
		return err
	}
	for _, lane := range bounded(census.Lanes) {
		gauge(waitDesc, lane.Oldest.Seconds(), lane.Queue, lane.Kind)
		for state, n := range lane.Jobs {
			gauge(jobsDesc, float64(n), lane.Queue, lane.Kind, string(state))
		}
	}
	var slots, stuck, crashes float64
	for _, w := range census.Workers {
		slots, stuck = slots+float64(w.Concurrency), stuck+float64(len(w.Stuck))
	}
	for _, tally := range totals.Lanes {
		crashes += float64(tally.Crashed)
	}
	gauge(workersDesc, float64(len(census.Workers)))
	gauge(slotsDesc, slots)
	gauge(stuckDesc, stuck)
	gauge(pausedDesc, float64(len(census.Paused)))
	gauge(crashesDesc, crashes)
	gauge(incidentsDesc, float64(len(slices.DeleteFunc(incidents, func(i stats.Incident) bool { return i.Status == "closed" }))))
	return nil
}

func bounded(lanes []queue.LaneCount) []queue.LaneCount {
	if len(lanes) <= maxLanes {
		return lanes
	}
	rest := queue.LaneCount{LaneName: job.LaneName{Queue: other, Kind: other}, Jobs: map[job.State]int64{}}
	for _, lane := range lanes[maxLanes:] {
		rest.Oldest = max(rest.Oldest, lane.Oldest)
		for state, n := range lane.Jobs {
			rest.Jobs[state] += n
		}
	}
	return append(lanes[:maxLanes], rest)
}
