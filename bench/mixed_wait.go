package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/baton/baton/worker"
)

func init() {
	register(comparison{
		name: "mixed-wait", work: "the longest that no-op jobs wait behind long ones while another worker is idle", unit: "ms", lowerIsBetter: true, limit: 20,
		contenders: alone(mixedWait),
	})
}

// mixedWait has two workers of two slots run bursts of no-ops with two long jobs among them. So two slots are
// always there for the no-ops, and any gap between starts is a wait that another worker could have saved.
func mixedWait(r rig) (float64, error) {
	const burst, long = 2000, 60 * time.Millisecond
	kind, starts := worker.Define[time.Duration]("mixed"), make(chan time.Time, burst)
	for range 2 {
		r.work(worker.Config{Concurrency: 2}, func(w *worker.Worker) {
			kind.Handle(w, func(_ context.Context, job *worker.Job[time.Duration]) error {
				starts <- time.Now()
				time.Sleep(job.Args)
				return nil
			})
		})
	}
	var gaps []time.Duration
	for range r.size(100) {
		lengths, at := make([]time.Duration, burst), burst-2-rand.N(200)
		lengths[at], lengths[at+1] = long, long
		if _, err := kind.EnqueueMany(r.ctx, r.client, lengths); err != nil {
			return 0, err
		}
		if err := r.awaitDrained(); err != nil {
			return 0, err
		}
		var gap time.Duration
		last := <-starts
		for range burst - 1 {
			next := <-starts
			gap, last = max(gap, next.Sub(last)), next
		}
		gaps = append(gaps, gap)
	}
	slices.Sort(gaps)
	r.note = fmt.Sprint("in the median burst, ", gaps[len(gaps)/2].Round(100*time.Microsecond))
	return milliseconds(gaps[len(gaps)-1]), nil
}
