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
	Held    time.Duration // the longest that one has waited for a limit or a rate

	Backlogs []Backlog
}

// A Backlog is some of a lane's jobs whose time has come: those of one state and version in one partition.
type Backlog struct {
	State   job.State
	Version int
	Jobs    int64 // if they are scheduled or retrying, those that are due within the horizon
	Oldest  time.Duration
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
		if w.Takes(lane.LaneName, lane.Version) && !w.Stopping {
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
		c.Lanes[len(c.Lanes)-1].Add(count)
	}
	return c, nil
}

// Add counts more jobs in.
func (l *LaneCount) Add(more LaneCount) {
	l.Version = max(l.Version, more.Version)
	for state, n := range more.Jobs {
		l.Jobs[state] += n
	}
	for _, backlog := range more.Backlogs {
		switch backlog.State {
		case job.Ready:
			l.Oldest = max(l.Oldest, backlog.Oldest)
		case job.Blocked, job.Throttled:
			l.Held = max(l.Held, backlog.Oldest)
		default:
			l.Due += backlog.Jobs
		}
	}
	l.Backlogs = append(l.Backlogs, more.Backlogs...)
}

// Totals says how many jobs [Store.Scan] would visit in each state, which is no figure to show. It reads no job.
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

// count returns a LaneCount for each index.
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
	counts := make([]LaneCount, len(indexes))
	var inLine []index
	var due []int
	limit := now.Add(horizon).UnixMilli()
	for i, x := range indexes {
		counts[i] = LaneCount{LaneName: x.LaneName, Jobs: map[job.State]int64{x.state: sizes[i].Val()}}
		if !x.state.Ended() {
			counts[i].Version = x.version
		}
		if x.state == job.Ready || x.state == job.Blocked || x.state == job.Throttled {
			inLine = append(inLine, x)
		} else if x.state.Rule().Exit == job.WhenDue && x.head <= float64(limit) {
			due = append(due, i)
		}
	}
	dueSizes, err := script.Pipelined(ctx, p.Redis, due, func(pipe redis.Pipeliner, i int) *redis.IntCmd {
		return pipe.ZCount(ctx, indexes[i].key, "-inf", strconv.FormatInt(limit, 10))
	})
	if err != nil {
		return nil, err
	}
	for n, i := range due {
		x := indexes[i]
		counts[i].Backlogs = []Backlog{{x.state, x.version, dueSizes[n].Val(), now.Sub(time.UnixMilli(int64(x.head)))}}
	}
	waits, err := p.waits(ctx, inLine, now)
	for i, x := range indexes {
		if wait, found := waits[x.key]; found {
			counts[i].Backlogs = []Backlog{{x.state, x.version, sizes[i].Val(), wait}}
		}
	}
	return counts, err
}

// waits returns the longest wait in each index, by key. It looks at the first job of each band, since a low
// priority can hide the oldest job far back.
func (p *Partition) waits(ctx context.Context, lines []index, now time.Time) (map[string]time.Duration, error) {
	waits := map[string]time.Duration{}
	for len(lines) > 0 {
		arrivals, err := p.firstArrivals(ctx, lines)
		if err != nil {
			return nil, err
		}
		for i, x := range lines {
			waits[x.key] = max(waits[x.key], now.Sub(arrivals[i].Time()))
		}
		nexts, err := script.Pipelined(ctx, p.Redis, lines, func(pipe redis.Pipeliner, x index) *redis.ZSliceCmd {
			return pipe.ZRangeByScoreWithScores(ctx, x.key, &redis.ZRangeBy{Min: strconv.FormatInt(int64(x.band()+rankBand), 10), Max: "+inf", Count: 1})
		})
		if err != nil {
			return nil, err
		}
		var deeper []index
		for i, x := range lines {
			for _, z := range nexts[i].Val() {
				x.head = z.Score
				deeper = append(deeper, x)
			}
		}
		lines = deeper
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
