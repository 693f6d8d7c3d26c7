package scaling

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/baton/baton/autoscale"
)

// MostLate is the part of all jobs that may wait past their target.
const MostLate = 0.001

// every makes a scaler that decides once in a period.
func every(period int, decide Scaler) Scaler {
	return func(f *fleet) int {
		if f.now%period != 0 {
			return f.replicas()
		}
		return decide(f)
	}
}

// Controller is Baton's own decision code, in its default configuration.
func Controller() Scaler {
	var memory autoscale.Memory
	return every(5, func(f *fleet) int {
		var d autoscale.Decision
		d, memory = autoscale.Config{}.Decide(memory, time.Unix(int64(f.now), 0), f.demand())
		return d.Replicas
	})
}

// demand shows the controller only what it could read from Redis.
func (f *fleet) demand() autoscale.Demand {
	d := autoscale.Demand{Slots: slots, Live: f.live}
	for i, target := range f.targets {
		q := autoscale.Queue{Name: strconv.Itoa(i), Within: seconds(target)}
		if len(f.queues[i]) > 0 {
			q.Oldest = seconds(f.now - f.queues[i][0].at)
		}
		d.Queues = append(d.Queues, q)
	}
	for i, short := range f.runningShort() {
		k := autoscale.Kind{Waiting: int(f.waiting[i] + 0.5), Mean: seconds(f.mean(i))}
		k.Running = slices.Repeat([]time.Duration{k.Mean / 2}, short)
		for _, job := range f.long {
			if job.kind == i {
				k.Running = append(k.Running, seconds(f.now-job.since))
			}
		}
		q := &d.Queues[f.kinds[i].queue]
		q.Kinds = append(q.Kinds, k)
	}
	return d
}

func seconds[N int | float64](n N) time.Duration {
	return time.Duration(float64(n) * float64(time.Second))
}

// PlainRule applies jobs × mean run time ÷ target every five minutes.
func PlainRule() Scaler {
	return every(300, func(f *fleet) int {
		var need float64
		for i, k := range f.kinds {
			need += f.waiting[i] * f.mean(i) / float64(f.targets[k.queue])
		}
		return int(math.Ceil(need / slots))
	})
}

// HPA is a Kubernetes Horizontal Pod Autoscaler on the length of the queues,
// with no limit on how fast it scales.
type HPA struct {
	JobsPerReplica float64
	CountRunning   bool
	MinReplicas    int
	Window         int // for scaling down, in seconds
}

func (h HPA) String() string {
	metric := "waiting"
	if h.CountRunning {
		metric = "waiting or running"
	}
	return fmt.Sprintf("%.4g jobs %s a replica, at least %d, %d s window", h.JobsPerReplica, metric, h.MinReplicas, h.Window)
}

// Scaler starts the HPA.
func (h HPA) Scaler() Scaler {
	const period, tolerance = 15, 0.1
	answers := make([]int, h.Window/period+1)
	return every(period, func(f *fleet) int {
		var metric float64
		for _, jobs := range f.waiting {
			metric += jobs
		}
		if h.CountRunning {
			metric += float64(len(f.long))
			for _, jobs := range f.runningShort() {
				metric += float64(jobs)
			}
		}
		current, answer := f.replicas(), metric/h.JobsPerReplica
		if math.Abs(answer/float64(current)-1) <= tolerance {
			answer = float64(current)
		}
		wanted := int(math.Ceil(answer))
		answers[f.now/period%len(answers)] = wanted
		return max(wanted, min(slices.Max(answers), current), h.MinReplicas)
	})
}

// TuneHPA finds the cheapest HPA that keeps these very days
// within [MostLate]. It reports false if there is none.
func TuneHPA(days []Day) (best HPA, outcome Outcome, ok bool) {
	for _, window := range []int{0, 60, 300} {
		for _, countRunning := range []bool{false, true} {
			for _, least := range []int{1, 2, 3, 5, 10} {
				// More jobs a replica is cheaper and later: close in on the edge.
				low, high := 1.0, 65536.0
				for high/low > 1.03 {
					h := HPA{math.Sqrt(low * high), countRunning, least, window}
					o := Run(days, h.Scaler)
					if o.LateShare() > MostLate {
						high = h.JobsPerReplica
						continue
					}
					low = h.JobsPerReplica
					if !ok || o.WorkerHours < outcome.WorkerHours {
						best, outcome, ok = h, o, true
					}
				}
			}
		}
	}
	return best, outcome, ok
}

// LeastHours is the cost of the days' work on replicas that never boot or idle.
func LeastHours(days []Day) float64 {
	var work float64
	for _, d := range days {
		for _, b := range d.arrivals {
			work += b.jobs * b.each
		}
	}
	return work / slots / 3600
}
