// Package scaling simulates a day of jobs on a fleet that boots slowly, to
// compare the autoscale controller with other ways to size that fleet.
package scaling

import (
	"math"
	"math/rand/v2"
)

// Time passes in ticks of one second, and all durations are in seconds.
const (
	day         = 24 * 60 * 60
	bootTime    = 30
	slots       = 10 // a replica
	maxReplicas = 100
)

// Workload is a kind of day.
type Workload struct {
	Name string

	// targets holds each queue's waiting-time target. Workers take from the
	// first queue that has a job.
	targets []int
	kinds   []kind
}

type kind struct {
	queue int
	mean  float64

	// busy is the number of slots that steady arrivals keep busy at the day's
	// peak, and night the part of that which remains at midnight.
	busy, night float64

	// bursts is how many bursts come in a day, each with around burstWork
	// seconds of work.
	bursts, burstWork float64
}

// long says whether the kind's jobs outlast a tick, and are followed one by one.
func (k kind) long() bool { return k.mean > 1 }

var (
	wave   = kind{mean: 0.3, busy: 200, night: 0.05}
	bursts = kind{mean: 0.3, busy: 4, night: 1, bursts: 24, burstWork: 15000}
	quick  = kind{mean: 0.05, busy: 30, night: 0.3}
	slow   = kind{mean: 600, busy: 60, night: 0.3, bursts: 6, burstWork: 40 * 600}
)

// Workloads are the days that are simulated.
var Workloads = []Workload{
	{"daily wave", []int{300}, []kind{wave}},
	{"bursts", []int{300}, []kind{bursts}},
	{"50 ms and 10 min jobs", []int{300}, []kind{quick, slow}},
	{"all three", []int{300}, []kind{wave, bursts, quick, slow}},
	{"all three, 120 s target", []int{120}, []kind{wave, bursts, quick, slow}},
	{"urgent wave, patient bursts", []int{60, 900}, []kind{wave, bursts.in(1)}},
}

func (k kind) in(queue int) kind {
	k.queue = queue
	return k
}

// batch is some jobs of one kind and run time, enqueued in the same tick.
type batch struct {
	at, kind   int
	jobs, each float64

	// done is how long a job had run before it was handed back.
	done float64
}

// Day is one draw of a workload's arrivals.
type Day struct {
	Workload
	seed     uint64
	arrivals []batch
}

// Draw makes the day that belongs to a seed.
func (w Workload) Draw(seed uint64) Day {
	r := rand.New(rand.NewPCG(seed, 1))
	d := Day{Workload: w, seed: seed}
	drift := make([]float64, len(w.kinds))
	for now := range day {
		for i, k := range w.kinds {
			// Traffic wanders about the wave by some 10%, over ten minutes or so.
			drift[i] += -drift[i]/600 + r.NormFloat64()*0.1*math.Sqrt(2.0/600)
			height := k.night + (1-k.night)*(1-math.Cos(2*math.Pi*float64(now)/day))/2
			d.enqueue(r, now, i, poisson(r, k.busy*height*math.Exp(drift[i])/k.mean), k.mean)

			if r.Float64() < k.bursts/day {
				// Bursts differ in size, and their jobs are not quite like the usual ones.
				d.enqueue(r, now, i, math.Ceil(logNormal(r, k.burstWork/k.mean, 0.7)), logNormal(r, k.mean, 0.1))
			}
		}
	}
	return d
}

func (d *Day) enqueue(r *rand.Rand, now, kind int, jobs, mean float64) {
	const spread = 0.5 // of one job's run time about the mean
	if d.kinds[kind].long() {
		for range int(jobs) {
			d.arrivals = append(d.arrivals, batch{at: now, kind: kind, jobs: 1, each: logNormal(r, mean, spread)})
		}
	} else if jobs > 0 {
		d.arrivals = append(d.arrivals, batch{at: now, kind: kind, jobs: jobs, each: logNormal(r, mean, spread/math.Sqrt(jobs))})
	}
}

func logNormal(r *rand.Rand, mean, sigma float64) float64 {
	return mean * math.Exp(sigma*r.NormFloat64()-sigma*sigma/2)
}

func poisson(r *rand.Rand, mean float64) float64 {
	if mean > 30 {
		return max(math.Round(mean+math.Sqrt(mean)*r.NormFloat64()), 0)
	}
	var n float64
	for t := r.ExpFloat64(); t < mean; t += r.ExpFloat64() {
		n++
	}
	return n
}
