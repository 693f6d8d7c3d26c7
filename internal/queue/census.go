package queue

import (
	"context"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

// A LaneCount is the jobs of one kind in one queue.
type LaneCount struct {
	job.LaneName
	Version int // the newest among the jobs that have not ended
	Jobs    map[job.State]int64
	Due     int64         // scheduled and retrying jobs that come due within the horizon
	Oldest  time.Duration // the longest that a ready job has waited
}

// A Census counts a fleet's jobs.
type Census struct {
	Lanes   []LaneCount // those with jobs, by queue and kind
	Running []RunningJob
	Workers []WorkerInfo
	Paused  []string // queues
}

// Serving counts the workers that take all of a lane's jobs, and are not stopping.
func (c Census) Serving(lane LaneCount) (workers int) {
	for _, w := range c.Workers {
		_, handles := slices.BinarySearch(w.Kinds, lane.Kind)
		if handles && max(w.Versions[lane.Kind], 1) >= lane.Version && !w.Stopping && slices.Contains(w.Queues, lane.Queue) {
			workers++
		}
	}
	return workers
}

// Census counts every job. Its cost grows with the lanes and the running jobs, not with the backlog. A job that
// moves meanwhile may be counted in both its states, or in neither.
func (s *Store) Census(ctx context.Context, horizon time.Duration) (c Census, err error) {
	counts, err := gather(ctx, s, func(p *Partition) ([]LaneCount, error) { return p.count(ctx, horizon) })
	if err != nil {
		return Census{}, err
	}
	if c.Workers, c.Running, err = s.Workers(ctx); err != nil {
		return Census{}, err
	}
	if c.Paused, err = s.PausedQueues(ctx); err != nil {
		return Census{}, err
	}
	for _, j := range c.Running {
		counts = append(counts, LaneCount{LaneName: j.Name(), Jobs: map[job.State]int64{job.Running: 1}})
	}
	slices.SortFunc(counts, func(a, b LaneCount) int { return a.Compare(b.LaneName) })
	for _, count := range counts {
		if len(c.Lanes) == 0 || c.Lanes[len(c.Lanes)-1].LaneName != count.LaneName {
			c.Lanes = append(c.Lanes, LaneCount{LaneName: count.LaneName, Jobs: map[job.State]int64{}})
		}
		lane := &c.Lanes[len(c.Lanes)-1]
		lane.Due, lane.Oldest = lane.Due+count.Due, max(lane.Oldest, count.Oldest)
		lane.Version = max(lane.Version, count.Version)
		for state, n := range count.Jobs {
			lane.Jobs[state] += n
		}
	}
	return c, nil
}

// Totals counts the jobs in each state. Unlike a census, it reads no job.
func (s *Store) Totals(ctx context.Context) (map[job.State]int64, error) {
	parts, err := gather(ctx, s, func(p *Partition) ([]map[job.State]int64, error) {
		totals, err := p.totals(ctx)
		return []map[job.State]int64{totals}, err
	})
	totals := map[job.State]int64{}
	for _, part := range parts {
		for state, n := range part {
			totals[state] += n
		}
	}
	return totals, err
}

func (p *Partition) totals(ctx context.Context) (map[job.State]int64, error) {
	indexes, err := p.indexes(ctx, "")
	if err != nil {
		return nil, err
	}
	running, err := p.Redis.HLen(ctx, p.Key("running")).Result()
	if err != nil {
		return nil, err
	}
	totals := map[job.State]int64{job.Running: running}
	sizes, err := p.sizes(ctx, indexes)
	for i, size := range sizes {
		totals[indexes[i].state] += size.Val()
	}
	return totals, err
}

func (p *Partition) sizes(ctx context.Context, indexes []index) ([]*redis.IntCmd, error) {
	return script.Pipelined(ctx, p.Redis, indexes, func(pipe redis.Pipeliner, x index) *redis.IntCmd { return pipe.ZCard(ctx, x.key) })
}

// count returns a LaneCount for each index, and more for each fact about it.
func (p *Partition) count(ctx context.Context, horizon time.Duration) ([]LaneCount, error) {
	now, err := p.Now(ctx)
	if err != nil {
		return nil, err
	}
	indexes, err := p.indexes(ctx, "")
	if err != nil {
		return nil, err
	}
	sizes, err := p.sizes(ctx, indexes)
	if err != nil {
		return nil, err
	}
	var counts []LaneCount
	var ready, due []index
	limit := now.Add(horizon).UnixMilli()
	for i, x := range indexes {
		counts = append(counts, LaneCount{LaneName: x.LaneName, Jobs: map[job.State]int64{x.state: sizes[i].Val()}})
		if !x.state.Ended() {
			counts[i].Version = x.version
		}
		if x.state == job.Ready {
			ready = append(ready, x)
		} else if x.state.Rule().Exit == job.WhenDue && x.head <= float64(limit) {
			due = append(due, x)
		}
	}
	sizes, err = script.Pipelined(ctx, p.Redis, due, func(pipe redis.Pipeliner, x index) *redis.IntCmd {
		return pipe.ZCount(ctx, x.key, "-inf", strconv.FormatInt(limit, 10))
	})
	if err != nil {
		return nil, err
	}
	for i, x := range due {
		counts = append(counts, LaneCount{LaneName: x.LaneName, Due: sizes[i].Val()})
	}
	waits, err := p.waits(ctx, ready, now)
	return append(counts, waits...), err
}

// waits looks at the first job of each band, since a low priority can hide the oldest job far back.
func (p *Partition) waits(ctx context.Context, ready []index, now time.Time) (waits []LaneCount, err error) {
	for len(ready) > 0 {
		arrivals, err := p.firstArrivals(ctx, ready)
		if err != nil {
			return nil, err
		}
		for i, x := range ready {
			waits = append(waits, LaneCount{LaneName: x.LaneName, Oldest: now.Sub(arrivals[i].Time())})
		}
		nexts, err := script.Pipelined(ctx, p.Redis, ready, func(pipe redis.Pipeliner, x index) *redis.ZSliceCmd {
			return pipe.ZRangeByScoreWithScores(ctx, x.key, &redis.ZRangeBy{Min: strconv.FormatInt(int64(x.band()+rankBand), 10), Max: "+inf", Count: 1})
		})
		if err != nil {
			return nil, err
		}
		var deeper []index
		for i, x := range ready {
			for _, z := range nexts[i].Val() {
				x.head = z.Score
				deeper = append(deeper, x)
			}
		}
		ready = deeper
	}
	return waits, nil
}

func (x index) band() float64 { return math.Floor(x.head/rankBand) * rankBand }

// arrivalSample is about how many jobs firstArrivals reads, however many lanes there are.
const arrivalSample = 300

// firstArrivals returns when the job at each index's head became ready. Where tenants take turns that may be a
// newcomer, so it takes the earliest of the next few.
func (p *Partition) firstArrivals(ctx context.Context, ready []index) ([]job.Millis, error) {
	arrivals := make([]job.Millis, len(ready))
	var fair []int
	for i, x := range ready {
		arrivals[i] = job.Millis(x.head - x.band())
		if arrivals[i] >= firstTurn {
			fair = append(fair, i)
		}
	}
	heads, err := script.Pipelined(ctx, p.Redis, fair, func(pipe redis.Pipeliner, i int) *redis.StringSliceCmd {
		count := int64(min(max(arrivalSample/len(fair), 2), 100))
		return pipe.ZRangeArgs(ctx, redis.ZRangeArgs{Key: ready[i].key, ByScore: true, Start: int64(ready[i].head), Stop: "+inf", Count: count})
	})
	if err != nil {
		return nil, err
	}
	indexOf := map[string]int{}
	for n, head := range heads {
		for _, id := range head.Val() {
			indexOf[id] = fair[n]
		}
	}
	jobs, err := p.manyJobs(ctx, slices.Collect(maps.Keys(indexOf)), false)
	for _, j := range jobs {
		i := indexOf[j.ID]
		arrivals[i] = min(arrivals[i], readySince(j.ID, j.ReadySince))
	}
	return arrivals, err
}
