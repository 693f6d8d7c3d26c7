package scaling

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

// Outcome is what a scaler cost, and how well it served.
type Outcome struct {
	// WorkerHours includes the time that replicas spend booting.
	WorkerHours float64

	// Jobs counts the jobs, and Late those that waited past their target.
	Jobs, Late float64

	Boots int
}

// LateShare is the part of all jobs that were late.
func (o Outcome) LateShare() float64 { return o.Late / o.Jobs }

func (o Outcome) String() string {
	return fmt.Sprintf("%7.1f worker-hours %7.3f%% late %5d boots", o.WorkerHours, 100*o.LateShare(), o.Boots)
}

// A Scaler is called every tick, and returns the number of replicas it wants.
type Scaler func(f *fleet) int

// fleet is the simulated world. Short jobs flow through whatever slots the
// long ones leave free.
type fleet struct {
	Day
	random *rand.Rand
	now    int

	live    int
	booting []int // when each will be live

	queues  [][]batch
	waiting []float64 // by kind
	long    []running
	used    []float64 // by kind: the slots that short jobs used in the last tick

	finished []tally // by kind
	outcome  Outcome
}

type running struct {
	batch
	since int
}

// Run plays each day under a new scaler, and sums the outcomes.
func Run(days []Day, newScaler func() Scaler) Outcome {
	var total Outcome
	for _, d := range days {
		f := &fleet{
			Day: d, random: rand.New(rand.NewPCG(d.seed, 2)), outcome: total,
			live: 4, queues: make([][]batch, len(d.targets)),
			waiting: make([]float64, len(d.kinds)), used: make([]float64, len(d.kinds)), finished: make([]tally, len(d.kinds)),
		}
		// The day goes on until its last job has finished: no work is left unpaid.
		for scale := newScaler(); f.now < day || len(f.long) > 0 || f.backlogged(); f.now++ {
			f.arrive()
			f.work()
			f.resize(min(max(scale(f), 1), maxReplicas))
			f.outcome.WorkerHours += float64(f.replicas()) / 3600
		}
		total = f.outcome
	}
	return total
}

func (f *fleet) replicas() int { return f.live + len(f.booting) }

func (f *fleet) backlogged() bool {
	return slices.ContainsFunc(f.queues, func(q []batch) bool { return len(q) > 0 })
}

func (f *fleet) arrive() {
	for len(f.booting) > 0 && f.booting[0] <= f.now {
		f.booting = f.booting[1:]
		f.live++
	}
	for len(f.arrivals) > 0 && f.arrivals[0].at <= f.now {
		b := f.arrivals[0]
		f.arrivals = f.arrivals[1:]
		q := f.kinds[b.kind].queue
		f.queues[q] = append(f.queues[q], b)
		f.waiting[b.kind] += b.jobs
		f.outcome.Jobs += b.jobs
	}
}

func (f *fleet) work() {
	// Long jobs are kept in the order in which they will end.
	for len(f.long) > 0 && f.long[0].end() <= float64(f.now) {
		f.finished[f.long[0].kind].add(f.now, 1, f.long[0].each)
		f.long = f.long[1:]
	}
	clear(f.used)
	free := float64(f.live*slots - len(f.long))
	for q := range f.queues {
		for len(f.queues[q]) > 0 {
			b := &f.queues[q][0]
			jobs, took := f.start(*b, free)
			free -= took
			f.waiting[b.kind] -= jobs
			if f.now-b.at > f.targets[q] {
				f.outcome.Late += jobs
			}
			b.jobs -= jobs
			if b.jobs > 0 {
				return
			}
			f.queues[q] = f.queues[q][1:]
		}
	}
}

// start runs as much of a batch as fits in the free slots.
func (f *fleet) start(b batch, free float64) (jobs, took float64) {
	if !f.kinds[b.kind].long() {
		jobs = min(b.jobs, max(free, 0)/b.each)
		f.used[b.kind] += jobs * b.each
		f.finished[b.kind].add(f.now, jobs, b.each)
		return jobs, jobs * b.each
	}
	if free < 1 {
		return 0, 0
	}
	job := running{b, f.now}
	i := slices.IndexFunc(f.long, func(other running) bool { return other.end() > job.end() })
	if i < 0 {
		i = len(f.long)
	}
	f.long = slices.Insert(f.long, i, job)
	return 1, 1
}

func (r running) end() float64 { return float64(r.since) + r.each - r.done }

func (f *fleet) resize(n int) {
	for f.replicas() < n {
		f.booting = append(f.booting, f.now+bootTime)
		f.outcome.Boots++
	}
	f.booting = f.booting[:max(n-f.live, 0)]
	if n >= f.live {
		return
	}
	// The long jobs of a stopped replica keep their progress, and go to the
	// front of their queue. Every scaler gets that benefit.
	stopped := 1 - float64(n)/float64(f.live)
	f.live = n
	count := len(f.long)
	f.long = slices.DeleteFunc(f.long, func(r running) bool {
		if f.random.Float64() >= stopped && count <= n*slots {
			return false
		}
		count--
		r.at, r.done = f.now, r.done+float64(f.now-r.since)
		q := f.kinds[r.kind].queue
		f.queues[q] = slices.Insert(f.queues[q], 0, r.batch)
		f.waiting[r.kind]++
		return true
	})
}

// runningShort is how many short jobs of each kind a look at the fleet would
// find. Unless the fleet is saturated, that is a noisy sample of its load.
func (f *fleet) runningShort() []int {
	counts := make([]int, len(f.kinds))
	free := max(f.live*slots-len(f.long), 0)
	for kind, used := range f.used {
		if !f.backlogged() {
			used = poisson(f.random, used)
		}
		counts[kind] = min(int(used+0.5), free)
		free -= counts[kind]
	}
	return counts
}

// tally holds a kind's finished jobs over the last hour, by the minute.
type tally [60]struct {
	minute        int
	jobs, seconds float64
}

func (t *tally) add(now int, jobs, each float64) {
	m := &t[now/60%len(t)]
	if m.minute != now/60 {
		m.minute, m.jobs, m.seconds = now/60, 0, 0
	}
	m.jobs += jobs
	m.seconds += jobs * each
}

// mean is the run time that statistics would report: the last hour's if there
// is enough of it, and else the long-run mean.
func (f *fleet) mean(kind int) float64 {
	var jobs, seconds float64
	for _, m := range &f.finished[kind] {
		if f.now/60-m.minute < 60 {
			jobs, seconds = jobs+m.jobs, seconds+m.seconds
		}
	}
	if jobs < 20 {
		return f.kinds[kind].mean
	}
	return seconds / jobs
}
