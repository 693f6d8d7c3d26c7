package admin

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/stats"
)

// Stats sum up the runs that started or ended in a stretch of time. They lag by a heartbeat or a few, and
// a worker that is killed takes what it had not yet sent with it.
type Stats struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`

	Completed   int64 `json:"completed"`
	Failed      int64 `json:"failed"` // runs that ended in an error, whether or not the job then died
	Dead        int64 `json:"dead"`   // of errors or of crashes
	Interrupted int64 `json:"interrupted"`
	Crashed     int64 `json:"crashed"`

	Wait Timing `json:"wait"` // from ready to started, for each run
	Run  Timing `json:"run"`  // for each completed job, the sum of its runs
}

// Throughput is the jobs completed a second.
func (s Stats) Throughput() float64 { return float64(s.Completed) / max(s.To.Sub(s.From).Seconds(), 1) }

// FailureRate is the share of failures among the runs that failed or completed, from 0 to 1.
func (s Stats) FailureRate() float64 {
	return float64(s.Failed) / float64(max(s.Failed+s.Completed, 1))
}

// A Timing describes some durations. The mean is exact, and the percentiles are within an eighth.
type Timing struct {
	Count int64         `json:"count"`
	Mean  time.Duration `json:"mean"`
	P50   time.Duration `json:"p50"`
	P95   time.Duration `json:"p95"`
	P99   time.Duration `json:"p99"`
}

func statsOf(t *stats.Tally, from, to time.Time) Stats {
	timing := func(h *stats.Histogram) Timing {
		return Timing{h.Count, h.Mean(), h.Quantile(0.5), h.Quantile(0.95), h.Quantile(0.99)}
	}
	return Stats{from, to, t.Completed, t.Failed, t.Dead, t.Interrupted, t.Crashed, timing(&t.Wait), timing(&t.Run)}
}

// A Lane is a kind in a queue. An empty name stands for all of them.
type Lane struct {
	Queue string `json:"queue"`
	Kind  string `json:"kind"`
}

// Totals are the statistics of every lane over one stretch of time.
type Totals struct{ totals stats.Totals }

// Totals adds up the last window, of at most 31 days. Its start is rounded down to the minute, or to the
// hour if the window is over six hours long.
func (a *Admin) Totals(ctx context.Context, window time.Duration) (Totals, error) {
	totals, err := stats.In(a.store.Keyspace).Totals(ctx, window)
	return Totals{totals}, err
}

// Lanes returns those that had any runs, by queue and kind.
func (t Totals) Lanes() []Lane {
	var lanes []Lane
	for _, name := range slices.SortedFunc(maps.Keys(t.totals.Lanes), job.LaneName.Compare) {
		lanes = append(lanes, Lane(name))
	}
	return lanes
}

// Of returns the statistics of a lane, a queue, a kind or, for the zero Lane, the fleet.
func (t Totals) Of(lane Lane) Stats {
	var sum stats.Tally
	for name, tally := range t.totals.Lanes {
		if job.LaneName(lane).Covers(name) {
			sum.Add(tally)
		}
	}
	return statsOf(&sum, t.totals.From, t.totals.To)
}

// Series returns the last window in steps, oldest first, for a chart. The last step is still under way.
// Steps of a minute or ten reach back a day, and steps of an hour or a day 31 days.
func (a *Admin) Series(ctx context.Context, lane Lane, window, step time.Duration) ([]Stats, error) {
	periods, err := stats.In(a.store.Keyspace).Series(ctx, job.LaneName(lane), window, step)
	if err != nil {
		return nil, err
	}
	series := make([]Stats, len(periods))
	for i := range periods {
		series[i] = statsOf(&periods[i].Tally, periods[i].From, periods[i].To)
	}
	return series, nil
}
