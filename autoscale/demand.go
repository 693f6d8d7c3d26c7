package autoscale

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/scaling"
)

// ErrUnknownQueue means that Config.Queues names a queue that no job, worker or kind has used.
var ErrUnknownQueue = errors.New("unknown queue")

// assumedSlots is a worker's default concurrency, for a pool none of whose workers has been seen.
const assumedSlots = 10

// A survey is one look at Redis. Its cost grows with the number of kinds and
// slots, and not with the backlog.
type survey struct {
	Config
	queue.Census
	now   time.Time
	kinds []*job.Kind
	means *means

	partitions int
}

func (c *Controller) survey(ctx context.Context) (s survey, err error) {
	s = survey{Config: c.config, means: &means{Config: c.config, store: c.store}, partitions: len(c.store.Partitions)}
	if s.now, err = scaling.In(c.store.Keyspace).Now(ctx); err != nil {
		return s, err
	}
	if s.Census, err = c.store.Census(ctx, s.Boot+s.Interval); err != nil {
		return s, err
	}
	if err := s.countDeadlines(ctx, c.store); err != nil {
		return s, err
	}
	s.kinds, err = c.store.Kinds(ctx)
	return s, err
}

// countDeadlines takes a waiting job whose deadline is near for one that comes due. Otherwise a pool with no
// workers would sleep through it.
func (s survey) countDeadlines(ctx context.Context, store *queue.Store) error {
	overdue, err := store.Overdue(ctx, s.now.Add(s.Boot+s.Interval))
	for _, j := range overdue {
		if i := slices.IndexFunc(s.Lanes, func(lane queue.LaneCount) bool { return lane.LaneName == j.Name() }); i >= 0 {
			s.Lanes[i].Due++
		}
	}
	return err
}

// targets returns the pool's queues. Those that it remembers are known to
// exist, although an idle queue with no workers leaves no other trace.
func (s survey) targets(past state) (map[string]time.Duration, error) {
	known := map[string]time.Duration{}
	for _, lane := range s.Lanes {
		known[lane.Queue] = s.Within
	}
	for _, kind := range s.kinds {
		known[kind.Queue] = s.Within
	}
	for _, w := range s.Workers {
		for _, queue := range w.Queues {
			known[queue] = s.Within
		}
	}
	if len(s.Queues) == 0 {
		return known, nil
	}
	for _, name := range slices.Sorted(maps.Keys(s.Queues)) {
		if _, remembered := past.Flows[name]; !remembered && known[name] == 0 {
			return nil, fmt.Errorf("%w %q: Redis knows of %q; check the name, or start a worker that serves it",
				ErrUnknownQueue, name, slices.Sorted(maps.Keys(known)))
		}
	}
	return s.Queues, nil
}

// demand also counts the jobs that it leaves out because no worker would take them.
func (s survey) demand(ctx context.Context, past state) (d Demand, unhandled int64, err error) {
	targets, err := s.targets(past)
	if err != nil {
		return d, 0, err
	}
	live := slices.DeleteFunc(slices.Clone(s.Workers), func(w queue.WorkerInfo) bool {
		return w.Stopping || !slices.ContainsFunc(w.Queues, func(queue string) bool { return targets[queue] > 0 })
	})
	var slots int
	for _, w := range live {
		slots += min(w.Concurrency, math.MaxInt/len(live))
	}
	d.Live, d.Slots = len(live), cmp.Or(s.Slots, slots/max(len(live), 1), past.Slots, assumedSlots)

	kinds := s.runningJobs()
	for _, name := range slices.Sorted(maps.Keys(targets)) {
		q := Queue{Name: name, Within: targets[name]}
		for _, lane := range s.Lanes {
			if lane.Queue != name {
				continue
			}
			k := kinds[lane.LaneName]
			if slices.Contains(s.Paused, name) {
				k.Waiting = 0
			} else {
				taken := takenBy(live, lane)
				unhandled += lane.Jobs[job.Ready] - taken.Jobs[job.Ready]
				waiting, oldest := s.startable(taken, q.Within)
				k.Waiting, q.Oldest = k.Waiting+waiting, max(q.Oldest, oldest)
			}
			if k.Waiting+len(k.Running) == 0 {
				continue
			}
			if k.Mean, err = s.means.of(ctx, lane.Kind, k.Running); err != nil {
				return d, 0, err
			}
			q.Kinds = append(q.Kinds, k)
		}
		d.Queues = append(d.Queues, q)
	}
	return d, unhandled, nil
}

// takenBy leaves out of a lane's counts the jobs that none of a pool's workers would take, since more of the same
// would not either. A pool with no workers may take any.
func takenBy(workers []queue.WorkerInfo, lane queue.LaneCount) queue.LaneCount {
	if len(workers) == 0 {
		return lane
	}
	if !handles(workers, lane.LaneName, 1) {
		return queue.LaneCount{LaneName: lane.LaneName}
	}
	lane.Jobs, lane.Oldest = maps.Clone(lane.Jobs), 0
	for _, b := range lane.Backlogs {
		switch served := handles(workers, lane.LaneName, b.Version); {
		case served && b.State == job.Ready:
			lane.Oldest = max(lane.Oldest, b.Oldest)
		case served:
		case b.State == job.Scheduled || b.State == job.Retrying:
			lane.Due -= b.Jobs
		default:
			lane.Jobs[b.State] -= b.Jobs
		}
	}
	return lane
}

func handles(workers []queue.WorkerInfo, lane job.LaneName, version int) bool {
	return slices.ContainsFunc(workers, func(w queue.WorkerInfo) bool { return w.Takes(lane, version) })
}

// runningJobs counts a job on a stopping worker as waiting, which it is about to be.
func (s survey) runningJobs() map[job.LaneName]Kind {
	stopping := map[string]bool{}
	for _, w := range s.Workers {
		stopping[w.ID] = w.Stopping
	}
	kinds := map[job.LaneName]Kind{}
	for _, job := range s.Running {
		k := kinds[job.Name()]
		switch {
		case stopping[job.Worker()]:
			k.Waiting++
		case job.Began.IsZero():
			k.Running = append(k.Running, job.Ran.Duration())
		default:
			k.Running = append(k.Running, job.Ran.Duration()+max(s.now.Sub(job.Began), 0))
		}
		kinds[job.Name()] = k
	}
	return kinds
}

// startable returns how many of a lane's jobs more slots would start, and how
// long the oldest has waited for one.
func (s survey) startable(lane queue.LaneCount, within time.Duration) (int, time.Duration) {
	ready, due := int(lane.Jobs[job.Ready]), int(lane.Due)
	i := slices.IndexFunc(s.kinds, func(k *job.Kind) bool { return k.Kind == lane.Kind })
	if i < 0 || s.kinds[i].Limit == 0 && s.kinds[i].Rate == 0 {
		return ready + due, lane.Oldest
	}
	// The counts include jobs that the limit or the rate will hold back, since a limit is checked only
	// when a job comes due, and a rate only when it is claimed.
	kind := s.kinds[i]
	if kind.Limit > 0 && len(kind.LimitBy) == 0 {
		due = min(due, max(int(kind.Limit)-ready-int(lane.Jobs[job.Running]), 0))
	}
	waiting := ready + due
	if kind.Rate > 0 && len(kind.RateBy) == 0 {
		// The published rate may be one partition's share.
		periods := 1 + math.Floor(float64(within.Milliseconds())/float64(kind.Per))
		waiting = int(min(float64(waiting), float64(kind.Rate)*float64(s.partitions)*periods))
	}
	if lane.Jobs[job.Throttled] > 0 {
		waiting = max(waiting, 1) // only a worker can let them through, so the pool cannot be empty
	}
	// Report no wait: time spent behind a limit or a rate does not mean that slots are short.
	return waiting, 0
}
