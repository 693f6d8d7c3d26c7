package autoscale

import (
	"fmt"
	"math"
	"time"

	"github.com/dustin/go-humanize/english"
)

// Demand is the work that faces a pool of workers at one moment.
type Demand struct {
	Queues []Queue

	// Slots is how many jobs one replica runs at once. Less than 1 counts as 1.
	Slots int

	// Live is how many replicas are taking jobs now.
	Live int

	// Boot is how long any other replica needs before it takes its first job.
	Boot time.Duration
}

// Queue is the work in one queue.
type Queue struct {
	Name string

	// Within is the longest that a job should wait. Zero or less means not at all.
	Within time.Duration

	// Oldest is how long the longest-waiting job has waited.
	Oldest time.Duration

	// Arriving is the number of slots that new jobs keep busy: jobs a second
	// times their mean run time in seconds.
	Arriving float64

	Kinds []Kind
}

// Kind is the work of one kind of job in one queue.
type Kind struct {
	// Waiting counts the jobs that want nothing but a slot, now or by the time
	// a replica could boot. Paused, blocked and rate-limited jobs are not among them.
	Waiting int

	// Running holds how long each running job has run so far.
	Running []time.Duration

	// Mean is the mean run time of one job.
	Mean time.Duration
}

// Need is the answer of [Estimate].
type Need struct {
	Replicas int

	// Reason explains Replicas in one line.
	Reason string

	// lasting is what Replicas would be without the rule that every running job has a slot.
	lasting int

	// keep is the number of replicas that should stay for a Window from now, even if the need falls.
	keep int
}

// Estimate says how many replicas start every job within its queue's target.
//
// Its base is jobs × mean run time ÷ target, summed over kinds, in which no job
// counts for more than one slot and a running job counts for the time it has
// left. A queue needs the larger of that and the slots its arrivals keep busy,
// rather than their sum, because a new job waits behind the old ones. The
// answer never has fewer slots than there are jobs running.
func Estimate(d Demand) Need {
	perReplica := max(d.Slots, 1)
	var slots, slotsAfterBoot, arriving float64
	total := sum(d.Queues...)
	for _, q := range d.Queues {
		slots += q.slots(q.Within)
		// A target that no boot can meet must not ask for the whole data centre.
		slotsAfterBoot += q.slots(max(max(q.Within, 0)-max(d.Boot, 0), q.Within/4))
		arriving += q.Arriving
	}
	// The share of the work that live replicas cannot do falls to new ones,
	// which have less time for it.
	if live := float64(max(d.Live, 0)) * float64(perReplica); slots > live {
		slots = live + (1-live/slots)*slotsAfterBoot
	}

	lasting := roundUp(slots / float64(perReplica))
	slots = max(slots, float64(total.running))

	// Keep the replicas that the same work would need if they had to boot. The number of running jobs
	// counts only when nothing waits and it is far above what arrivals explain: under a backlog it
	// merely reflects the size of the fleet, and near the arrival rate its peaks are noise.
	keep := slotsAfterBoot
	if total.waiting == 0 && float64(total.running-perReplica) > 3*arriving {
		keep = max(keep, slots)
	}
	return Need{
		Replicas: roundUp(slots / float64(perReplica)),
		Reason:   fmt.Sprintf("%s: %s needed, at %d a replica", total.describe(arriving), english.Plural(roundUp(slots), "slot", ""), perReplica),
		lasting:  lasting,
		keep:     roundUp(keep / float64(perReplica)),
	}
}

// slots is how many slots start all of the queue's waiting jobs in the time given.
func (q Queue) slots(within time.Duration) float64 {
	target, within := max(q.Within, time.Nanosecond), max(within, time.Nanosecond)
	// A job already late shows that the queue moves slower than its means say.
	// The correction is steep, because by then there is little time to make it.
	slowness := min(math.Pow(max(q.Oldest.Seconds()/target.Seconds(), 1), 4), 4)
	share := func(seconds float64) float64 { return min(max(seconds, 0)/within.Seconds(), 1) }

	var slots float64
	for _, k := range q.Kinds {
		slots += float64(max(k.Waiting, 0)) * share(k.Mean.Seconds()*slowness)
		for _, elapsed := range k.Running {
			slots += share(timeLeft(k.Mean, elapsed).Seconds() * slowness)
		}
	}
	return max(slots, q.Arriving)
}

// timeLeft guesses how much longer a job will run. One that is near its mean,
// or past it, is not about to end: long jobs tend to go on.
func timeLeft(mean, elapsed time.Duration) time.Duration {
	return max(mean-elapsed, elapsed/2)
}

// roundUp forgives the error of floating point, so that 75.00000000000001 is 75.
func roundUp(x float64) int {
	return int(min(math.Ceil(x*(1-1e-12)), mostReplicas))
}

// load sums up the jobs of some queues.
type load struct {
	waiting, running int
	seconds          float64 // of work in the waiting jobs
}

func sum(queues ...Queue) (l load) {
	for _, q := range queues {
		for _, k := range q.Kinds {
			l.waiting += k.Waiting
			l.running += len(k.Running)
			l.seconds += float64(k.Waiting) * k.Mean.Seconds()
		}
	}
	return l
}

func (l load) describe(arriving float64) string {
	waiting := "0 waiting"
	if l.waiting > 0 {
		waiting = fmt.Sprintf("%d waiting (%.1f s of work)", l.waiting, l.seconds)
	}
	if arriving < 0.05 {
		return fmt.Sprintf("%s and %d running", waiting, l.running)
	}
	return fmt.Sprintf("%s, %d running and %.1f slots kept for arrivals", waiting, l.running, arriving)
}
