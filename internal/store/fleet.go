package store

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"
)

// The reads of a whole fleet are pipelines of small commands rather than scripts, so that workers get
// their turns in between. A job that moves meanwhile may be counted in both its states, or in neither.

// pipelined sends one command for each item, in one round trip.
func pipelined[T any, C redis.Cmder](ctx context.Context, s *Store, items []T, queue func(redis.Pipeliner, T) C) ([]C, error) {
	pipe, cmds := s.Redis.Pipeline(), make([]C, len(items))
	for i, item := range items {
		cmds[i] = queue(pipe, item)
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, fmt.Errorf("redis: %w", err)
	}
	return cmds, nil
}

// gather reads all partitions at once. It fails if one does, since a part would pass for the whole.
func gather[T any](ctx context.Context, s *Store, read func(*Partition) ([]T, error)) ([]T, error) {
	parts := make([][]T, len(s.Partitions))
	var group errgroup.Group
	for i, p := range s.Partitions {
		group.Go(func() (err error) {
			if err = p.open(ctx); err == nil {
				parts[i], err = read(p)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.Concat(parts...), nil
}

// An index is a sorted set of jobs that is not empty.
type index struct {
	LaneName
	version int
	state   State
	key     string
	head    float64
}

// indexes lists those of a state, or with none of every state.
func (p *Partition) indexes(ctx context.Context, state State) ([]index, error) {
	heads := []string{"due", "expiring", "dead", "parked"}
	if state == "" || state == Ready {
		queues, err := p.store.Redis.SMembers(ctx, p.key("queues")).Result()
		if err != nil {
			return nil, fmt.Errorf("redis: %w", err)
		}
		for _, queue := range queues {
			heads = append(heads, "ready:"+queue)
		}
	}
	lists, err := pipelined(ctx, p.store, heads, func(pipe redis.Pipeliner, name string) *redis.ZSliceCmd {
		return pipe.ZRangeWithScores(ctx, p.key("heads:"+name), 0, -1)
	})
	var found []index
	for _, list := range lists {
		for _, z := range list.Val() {
			name, _ := z.Member.(string)
			if parts := strings.Split(name, "\t"); len(parts) >= 3 && (state == "" || state == State(parts[0])) {
				kind, version := SplitKind(parts[2])
				found = append(found, index{LaneName{parts[1], kind}, version, State(parts[0]), p.key("index:" + name), z.Score})
			}
		}
	}
	return found, err
}

// A LaneCount is the jobs of one kind in one queue.
type LaneCount struct {
	LaneName
	Version int // the newest among the jobs that have not ended
	Jobs    map[State]int64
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

// Census counts every job. Its cost grows with the lanes and the running jobs, not with the backlog.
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
	for _, job := range c.Running {
		counts = append(counts, LaneCount{LaneName: job.Name(), Jobs: map[State]int64{Running: 1}})
	}
	slices.SortFunc(counts, func(a, b LaneCount) int { return a.Compare(b.LaneName) })
	for _, count := range counts {
		if len(c.Lanes) == 0 || c.Lanes[len(c.Lanes)-1].LaneName != count.LaneName {
			c.Lanes = append(c.Lanes, LaneCount{LaneName: count.LaneName, Jobs: map[State]int64{}})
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

// Compare orders lanes by queue, then kind.
func (l LaneName) Compare(other LaneName) int {
	return cmp.Or(cmp.Compare(l.Queue, other.Queue), cmp.Compare(l.Kind, other.Kind))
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
	sizes, err := pipelined(ctx, p.store, indexes, func(pipe redis.Pipeliner, x index) *redis.IntCmd { return pipe.ZCard(ctx, x.key) })
	if err != nil {
		return nil, err
	}
	var counts []LaneCount
	var ready, due []index
	limit := now.Add(horizon).UnixMilli()
	for i, x := range indexes {
		counts = append(counts, LaneCount{LaneName: x.LaneName, Jobs: map[State]int64{x.state: sizes[i].Val()}})
		if !x.state.Ended() {
			counts[i].Version = x.version
		}
		if x.state == Ready {
			ready = append(ready, x)
		} else if (x.state == Scheduled || x.state == Retrying) && x.head <= float64(limit) {
			due = append(due, x)
		}
	}
	sizes, err = pipelined(ctx, p.store, due, func(pipe redis.Pipeliner, x index) *redis.IntCmd {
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

// rankBand is the span of the ready scores that differ only in arrival: see rank in prelude.lua.
const rankBand = 5e12

// waits looks at the first job of each band, since a low priority can hide the oldest job far back.
func (p *Partition) waits(ctx context.Context, ready []index, now time.Time) (waits []LaneCount, err error) {
	for len(ready) > 0 {
		nexts, err := pipelined(ctx, p.store, ready, func(pipe redis.Pipeliner, x index) *redis.ZSliceCmd {
			band := math.Floor(x.head/rankBand) * rankBand
			waits = append(waits, LaneCount{LaneName: x.LaneName, Oldest: now.Sub(Millis(x.head - band).Time())})
			return pipe.ZRangeByScoreWithScores(ctx, x.key, &redis.ZRangeBy{Min: strconv.FormatInt(int64(band+rankBand), 10), Max: "+inf", Count: 1})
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

// PausedQueues returns the names of the paused queues, sorted.
func (s *Store) PausedQueues(ctx context.Context) ([]string, error) {
	queues, err := gather(ctx, s, func(p *Partition) ([]string, error) {
		return s.Redis.SMembers(ctx, p.key("queues:paused")).Result()
	})
	slices.Sort(queues)
	return slices.Compact(queues), err
}
