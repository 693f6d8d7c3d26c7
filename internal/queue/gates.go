package queue

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

// gateSample is how many of a gate's jobs are named.
const gateSample = 10

// A Gate is one key of a concurrency limit that is in use, or of a rate limit that has a line.
type Gate struct {
	Rate             bool
	Owner            string   // a kind or a limit group
	Values           []string // as Kind.gate spelled them
	Held, Waiting    int64
	Holders, Waiters []string // a few of each; the waiters are the first in line
}

// Gates returns a page of the gates, by partition and name, and how many there are. A sorted set finds
// an offset without walking to it.
func (s *Store) Gates(ctx context.Context, offset, limit int64) (gates []Gate, total int64, err error) {
	if err := s.Open(ctx); err != nil {
		return nil, 0, err
	}
	sizes, err := script.Pipelined(ctx, s.Redis, s.Partitions, func(pipe redis.Pipeliner, p *Partition) *redis.IntCmd {
		return pipe.ZCard(ctx, p.Key("gates"))
	})
	for i, size := range sizes {
		from, room := max(offset-total, 0), limit-int64(len(gates))
		total += size.Val()
		if from < size.Val() && room > 0 {
			page, err := s.Partitions[i].gates(ctx, from, room)
			if err != nil {
				return nil, 0, err
			}
			gates = append(gates, page...)
		}
	}
	return gates, total, err
}

func (p *Partition) gates(ctx context.Context, offset, limit int64) ([]Gate, error) {
	names, err := p.Redis.ZRange(ctx, p.Key("gates"), offset, offset+limit-1).Result()
	if err != nil {
		return nil, err
	}
	return p.gatesNamed(ctx, names)
}

// GateOf returns the gate at which a blocked or throttled job waits.
func (s *Store) GateOf(ctx context.Context, j Job) (Gate, error) {
	p, err := s.PartitionOf(j.ID)
	if err != nil {
		return Gate{}, err
	}
	name := j.Gate
	if j.State == job.Throttled {
		name = j.Rate
	}
	gates, err := p.gatesNamed(ctx, []string{name})
	if err != nil {
		return Gate{}, err
	}
	return gates[0], nil
}

// A Line is the jobs that wait for one key of a concurrency limit.
type Line struct {
	job.LaneName // of its first job
	Since        time.Time
	Holders      []Job // a few
}

// maxLines is how many lines each partition gives.
const maxLines = 20

// FirstLines returns the line in which the first blocked job of each lane stands. Others come to the front as
// that one moves.
func (s *Store) FirstLines(ctx context.Context) ([]Line, error) {
	return gather(ctx, s, func(p *Partition) ([]Line, error) { return p.firstLines(ctx) })
}

func (p *Partition) firstLines(ctx context.Context) ([]Line, error) {
	firsts, err := p.firstBlocked(ctx)
	if err != nil || len(firsts) == 0 {
		return nil, err
	}
	names := make([]string, len(firsts))
	for i, first := range firsts {
		names[i] = first.Gate
	}
	gates, err := p.gatesNamed(ctx, names)
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, gate := range gates {
		ids = append(ids, gate.Holders...)
	}
	holders, err := p.manyJobs(ctx, ids, false)
	lines := make([]Line, len(firsts))
	for i, first := range firsts {
		lines[i] = Line{LaneName: first.Name(), Since: readySince(first.ID, first.ReadySince).Time()}
		lines[i].Holders = slices.DeleteFunc(slices.Clone(holders), func(holder Job) bool { return holder.Gate != first.Gate })
	}
	return lines, err
}

func (p *Partition) firstBlocked(ctx context.Context) ([]Job, error) {
	indexes, err := p.indexes(ctx, job.Blocked)
	if err != nil {
		return nil, err
	}
	heads, err := script.Pipelined(ctx, p.Redis, indexes[:min(len(indexes), maxLines)], func(pipe redis.Pipeliner, x index) *redis.StringSliceCmd {
		return pipe.ZRange(ctx, x.key, 0, 0)
	})
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, head := range heads {
		ids = append(ids, head.Val()...)
	}
	jobs, err := p.manyJobs(ctx, ids, false)
	return slices.DeleteFunc(jobs, func(j Job) bool { return j.State != job.Blocked }), err
}

func (p *Partition) gatesNamed(ctx context.Context, names []string) ([]Gate, error) {
	pipe := p.Redis.Pipeline()
	reads := make([]func() Gate, len(names))
	for i, name := range names {
		holders, waiters := p.Key("holders:"+name), p.Key("waiters:"+name)
		held, waiting := pipe.SCard(ctx, holders), pipe.ZCard(ctx, waiters)
		some, first := pipe.SRandMemberN(ctx, holders, gateSample), pipe.ZRange(ctx, waiters, 0, gateSample-1)
		reads[i] = func() Gate {
			sort, rest, _ := strings.Cut(name, "\t") // a damaged record may name no gate
			parts := strings.Split(rest, "\t")
			line := first.Val()
			for i := range line {
				line[i], _, _ = strings.Cut(line[i], "\t") // each is followed by its lane
			}
			return Gate{sort == job.RateGate, parts[0], parts[1:], held.Val(), waiting.Val(), slices.Sorted(slices.Values(some.Val())), line}
		}
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, err
	}
	gates := make([]Gate, len(names))
	for i, read := range reads {
		gates[i] = read()
	}
	return gates, nil
}
