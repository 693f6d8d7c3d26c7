package store

import (
	"context"
	"fmt"
	"slices"
	"time"
)

const (
	// MaxScalingHistory is how many decisions a pool keeps: about a day's.
	MaxScalingHistory = 2000
	// scalingRetention is how long a pool outlives its last decision.
	scalingRetention = 48 * time.Hour
)

// A ScalingDecision is one answer of a pool's autoscaler.
type ScalingDecision struct {
	At       Millis `json:"at"`
	From     int    `json:"from"`     // replicas before the decision
	Replicas int    `json:"replicas"` // and after it
	Needed   int    `json:"needed"`   // the estimate, before the bounds and the steady window
	Live     int    `json:"live"`     // workers that were taking jobs
	Waiting  int    `json:"waiting"`  // jobs
	Running  int    `json:"running"`
	Reason   string `json:"reason"`
	Error    string `json:"error,omitzero"` // why nothing could be changed
}

// A ScalingPool is what a pool's autoscalers share.
type ScalingPool struct {
	Name   string
	Latest ScalingDecision // zero before the first
	Memory string          // opaque
}

var scalingEndScript = link("scaling_end")

// scaling holds every pool.
func (s *Store) scaling() *Partition { return s.Partitions[0] }

// ScalingTime reads the clock that decisions are dated by.
func (s *Store) ScalingTime(ctx context.Context) (time.Time, error) { return s.scaling().Now(ctx) }

// TakeScalingTurn makes token the pool's only actor for a time, unless another is.
func (s *Store) TakeScalingTurn(ctx context.Context, pool, token string, length time.Duration) (bool, error) {
	return s.scaling().takeTurn(ctx, "scaling:turn:"+pool, token, length)
}

// EndScalingTurn stores the pool, and adds its latest decision to the history if that is notable or the
// history has none from the last minute. With no decision it only ends the turn. A turn that has lapsed
// stores nothing.
func (s *Store) EndScalingTurn(ctx context.Context, pool ScalingPool, token string, notable bool) error {
	args := []any{pool.Name, token}
	if pool.Latest.At != 0 {
		args = append(args, encode(pool.Latest), pool.Memory, notable, MaxScalingHistory, int64(MillisIn(scalingRetention)))
	}
	return s.scaling().run(ctx, scalingEndScript, args...).Err()
}

// ScalingPool reads one pool, which need not exist.
func (s *Store) ScalingPool(ctx context.Context, name string) (ScalingPool, error) {
	fields, err := s.Redis.HMGet(ctx, s.scaling().key("scaling:pool:"+name), "latest", "memory").Result()
	if err != nil {
		return ScalingPool{Name: name}, fmt.Errorf("redis: %w", err)
	}
	if fields[0] == nil {
		return ScalingPool{Name: name}, nil
	}
	latest, err := decodeEach[ScalingDecision]([]string{reply(fields).text(0)}, nil)
	return ScalingPool{name, latest[0], reply(fields).text(1)}, err
}

// ScalingPools returns the pools that have decided in the last two days, by name.
func (s *Store) ScalingPools(ctx context.Context) ([]ScalingPool, error) {
	names, err := s.Redis.ZRange(ctx, s.scaling().key("scaling:pools"), 0, -1).Result()
	if err != nil {
		return nil, fmt.Errorf("redis: %w", err)
	}
	slices.Sort(names)
	var pools []ScalingPool
	for _, name := range names {
		pool, err := s.ScalingPool(ctx, name)
		if err != nil {
			return nil, err
		}
		if pool.Latest.At != 0 {
			pools = append(pools, pool)
		}
	}
	return pools, nil
}

// ScalingHistory returns a pool's decisions, oldest first: every change, and else one a minute.
func (s *Store) ScalingHistory(ctx context.Context, pool string) ([]ScalingDecision, error) {
	return decodeEach[ScalingDecision](s.Redis.LRange(ctx, s.scaling().key("scaling:history:"+pool), 0, -1).Result())
}
