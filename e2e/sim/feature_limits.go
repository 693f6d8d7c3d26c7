package main

import (
	"slices"
	"time"

	"github.com/baton/baton/worker"
)

const (
	atOnce  = 2
	perRate = 2
	period  = 1500 * time.Millisecond
)

var (
	limited      = define[args]("limited", worker.LimitPer(atOnce, "key"), worker.LimitGroup("shared"))
	limitedPlain = define[args]("limited plain", worker.LimitPer(atOnce, "key"), worker.LimitGroup("shared"), worker.Queue(otherQueue))
	strict       = define[args]("strict", worker.LimitPer(1, "key"), worker.StrictOrder())
	discarded    = define[args]("discarded", worker.LimitPer(1, "key"), worker.DiscardOnConflict())
	rated        = define[args]("rated", worker.RatePer(perRate, period, "key"))
)

func concurrencyLimits(r *round) feature {
	return feature{
		weight: 8,
		handle: func(p *process, w *worker.Worker) {
			serve(p, w, limited, countUp)
			serve(p, w, limitedPlain, atOneGo)
			serve(p, w, strict, atOneGo)
			serve(p, w, discarded, countUp)
		},
		produce: func(d dice, a args) {
			a.Units = min(a.Units, 6)
			r.enqueue(pick(d, limited, limited, limitedPlain, limitedPlain, strict, discarded), d, a)
		},
		check: check{started: func(x *run) {
			x.requireLimit(atOnce, limited.Name(), limitedPlain.Name())
			x.requireLimit(1, strict.Name())
			x.requireLimit(1, discarded.Name())
		}},
	}
}

// requireLimit counts the jobs that have a right to a slot, if the run is of one of the kinds that share a limit.
func (x *run) requireLimit(limit int, kinds ...string) {
	if slices.Contains(kinds, x.job.kind) && x.trusted() {
		holders := x.jobsLike(x.args.Key, (*job).holdsSlot, kinds...)
		x.require(limits, len(holders) <= limit, x.job, "started, and so %s all hold a slot", holders)
	}
}

// holdsSlot reports whether a job is running, or must not be overtaken since it is half done or strictly ordered.
func (j *job) holdsSlot() bool {
	return j.live() && slices.ContainsFunc(j.claims, func(c *claim) bool {
		sinceEnding := c.run != nil && c.began.After(j.endedAt) && c.generation == j.Generation
		return sinceEnding && (c == j.claim || j.Progressed || j.kind == strict.Name())
	})
}

func rateLimits(r *round) feature {
	return feature{
		weight: 2,
		handle: func(p *process, w *worker.Worker) { serve(p, w, rated, atOneGo) },
		produce: func(d dice, a args) {
			for range d.between(1, 4) {
				burst := d.newJob()
				burst.Key = a.Key
				r.enqueue(rated, d, burst)
			}
		},
		check: check{changed: func(ch *change) {
			if ch.began == nil || ch.job.kind != rated.Name() {
				return
			}
			var starts []*job
			for _, j := range r.jobsLike(ch.job.args.Key, func(*job) bool { return true }, rated.Name()) {
				for _, c := range j.claims {
					if time.Since(c.began) < period-time.Millisecond { // Redis counts whole milliseconds
						starts = append(starts, j)
					}
				}
			}
			r.require(limits, len(starts) <= perRate, ch.job, "is past its rate, among %s", starts)
		}},
	}
}
