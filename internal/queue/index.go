package queue

import (
	"context"
	"fmt"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

// An index is a sorted set of jobs that is not empty.
type index struct {
	job.LaneName
	version int
	state   job.State
	key     string
	head    float64
}

// indexes lists those of a state, or with none of every state.
func (p *Partition) indexes(ctx context.Context, state job.State) ([]index, error) {
	var heads []string
	for _, rule := range job.Lifecycle {
		if rule.Spelled() && (state == "" || state == rule.State) {
			heads = job.Union(heads, []string{string(rule.Exit)})
		}
	}
	if state == "" || state == job.Ready {
		queues, err := p.Redis.SMembers(ctx, p.Key("queues")).Result()
		if err != nil {
			return nil, fmt.Errorf("redis: %w", err)
		}
		for _, queue := range queues {
			heads = append(heads, string(job.ByClaim)+":"+queue)
		}
	}
	lists, err := script.Pipelined(ctx, p.Redis, heads, func(pipe redis.Pipeliner, name string) *redis.ZSliceCmd {
		return pipe.ZRangeWithScores(ctx, p.Key("heads:"+name), 0, -1)
	})
	var found []index
	for _, list := range lists {
		for _, z := range list.Val() {
			name, _ := z.Member.(string)
			if parts := strings.Split(name, "\t"); len(parts) >= 3 && (state == "" || state == job.State(parts[0])) {
				kind, version := job.SplitKind(parts[2])
				found = append(found, index{job.LaneName{Queue: parts[1], Kind: kind}, version, job.State(parts[0]), p.Key("index:" + name), z.Score})
			}
		}
	}
	return found, err
}
