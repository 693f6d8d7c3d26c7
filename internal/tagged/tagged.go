// Package tagged finds and counts the jobs of one tag, such as a tenant's, by state.
//
// Redis lists jobs by tag and by state, and not by both, which would cost every change of state a write. So
// this package reads whichever list is short, and bounds what it cannot read.
package tagged

import (
	"context"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/script"
)

// How much one call reads. An ID costs about a tenth of a record.
const (
	MaxRecords = 1000
	MaxIDs     = 5000
)

// A Set is the jobs that have a tag.
type Set struct {
	Store *queue.Store
	Tag   string
}

func (s Set) key(p *queue.Partition) string { return p.Key("tag:" + s.Tag) }

// Size counts the jobs, exactly.
func (s Set) Size(ctx context.Context) (size int64, _ error) {
	if err := s.Store.Open(ctx); err != nil {
		return 0, err
	}
	sizes, err := script.Pipelined(ctx, s.Store.Redis, s.Store.Partitions, func(pipe redis.Pipeliner, p *queue.Partition) *redis.IntCmd {
		return pipe.ZCard(ctx, s.key(p))
	})
	for _, part := range sizes {
		size += part.Val()
	}
	return size, err
}

// In returns the IDs of those in a state, newest first. It reads the ID of every job in that state.
func (s Set) In(ctx context.Context, state job.State) (found []string, _ error) {
	err := s.Store.Scan(ctx, queue.List{State: state}, func(ids []string) error {
		members, err := s.among(ctx, ids)
		found = append(found, members...)
		return err
	})
	slices.Sort(found)
	slices.Reverse(found)
	return slices.Compact(found), err
}

func (s Set) among(ctx context.Context, ids []string) (members []string, _ error) {
	for _, p := range s.Store.Partitions {
		own := p.Own(ids)
		if len(own) == 0 {
			continue
		}
		args := []any{"ZMSCORE", s.key(p)} // the client's own method gives 0 for a missing member, and that is every member's score
		for _, id := range own {
			args = append(args, id)
		}
		scores, err := s.Store.Redis.Do(ctx, args...).Slice()
		if err != nil {
			return nil, err
		}
		for i, score := range scores {
			if score != nil {
				members = append(members, own[i])
			}
		}
	}
	return members, nil
}
