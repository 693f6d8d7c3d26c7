package queue

import (
	"context"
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
	sizes, err := script.Pipelined(ctx, p.Redis, indexes, func(pipe redis.Pipeliner, x index) *redis.IntCmd { return pipe.ZCard(ctx, x.key) })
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
		for _, x := range ready {
			since, err := p.firstArrival(ctx, x)
			if err != nil {
				return nil, err
			}
			waits = append(waits, LaneCount{LaneName: x.LaneName, Oldest: now.Sub(since.Time())})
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

// firstArrival returns when the job at an index's head became ready. Where tenants take turns that may be a newcomer,
// so it takes the earliest of the next hundred.
func (p *Partition) firstArrival(ctx context.Context, x index) (job.Millis, error) {
	first := job.Millis(x.head - x.band())
	if first < firstTurn {
		return first, nil
	}
	ids, err := p.Redis.ZRangeArgs(ctx, redis.ZRangeArgs{Key: x.key, ByScore: true, Start: int64(x.head), Stop: "+inf", Count: 100}).Result()
	if err != nil {
		return 0, err
	}
	jobs, err := p.Jobs(ctx, ids, false)
	for _, j := range jobs {
		first = min(first, readySince(j.ID, j.ReadySince))
	}
	return first, err
}
