package scaling

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/internal/codec"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

// A Decision is one answer of a pool's autoscaler.
type Decision struct {
	At       job.Millis `json:"at"`
	From     int        `json:"from"`     // replicas before the decision
	Replicas int        `json:"replicas"` // and after it
	Needed   int        `json:"needed"`   // the estimate, before the bounds and the steady window
	Live     int        `json:"live"`     // workers that were taking jobs
	Waiting  int        `json:"waiting"`  // jobs
	Running  int        `json:"running"`
	Reason   string     `json:"reason"`
	Error    string     `json:"error,omitzero"` // why nothing could be changed

	// NextBy is when another decision is due at the latest. The first release does not say.
	NextBy job.Millis `json:"next_by,omitzero"`
	// ColdStart is how long a job may wait while the pool has no workers, by queue or under "" for any. It is set
	// only for a pool that scales to zero.
	ColdStart map[string]job.Millis `json:"cold_start,omitempty"`
}

// A Pool is what a pool's autoscalers share.
type Pool struct {
	Name   string
	Latest Decision // zero before the first
	Memory string   // opaque

	deciding bool // a controller has the turn
}

// LongestSilence is that of a controller which does not say when it will decide again.
const LongestSilence = 15 * time.Minute

// Stopped reports whether a decision is overdue, with none under way.
func (p Pool) Stopped(now time.Time) bool {
	return !p.deciding && now.After(cmp.Or(p.Latest.NextBy, p.Latest.At+job.MillisIn(LongestSilence)).Time())
}

// Now reads the clock that decisions are dated by.
func (s Store) Now(ctx context.Context) (time.Time, error) { return s.home.Now(ctx) }

func turnOf(pool, token string) script.Turn {
	return script.Turn{Key: "scaling:turn:" + pool, Token: token}
}

// TakeTurn makes token the pool's only actor for a time, unless another is.
func (s Store) TakeTurn(ctx context.Context, pool, token string, length time.Duration) (bool, error) {
	return s.home.TakeTurn(ctx, turnOf(pool, token), length)
}

// Pool reads one pool, which need not exist.
func (s Store) Pool(ctx context.Context, name string) (Pool, error) {
	if err := s.home.Open(ctx); err != nil {
		return Pool{Name: name}, err
	}
	fields, err := script.Texts(s.home.Redis.HMGet(ctx, s.home.Key("scaling:pool:"+name), "latest", "memory"))
	if err != nil {
		return Pool{Name: name}, fmt.Errorf("redis: %w", err)
	}
	if fields[0] == "" {
		return Pool{Name: name}, nil
	}
	latest, err := codec.DecodeEach[Decision](fields[:1], nil)
	return Pool{Name: name, Latest: latest[0], Memory: fields[1]}, err
}

// Pools returns the pools that have decided in the last two days, by name.
func (s Store) Pools(ctx context.Context) ([]Pool, error) {
	names, err := s.home.Redis.ZRange(ctx, s.home.Key("scaling:pools"), 0, -1).Result()
	if err != nil {
		return nil, fmt.Errorf("redis: %w", err)
	}
	slices.Sort(names)
	var pools []Pool
	for _, name := range names {
		pool, err := s.Pool(ctx, name)
		if err != nil {
			return nil, err
		}
		turns, err := s.home.Redis.Exists(ctx, s.home.Key(turnOf(name, "").Key)).Result()
		if err != nil {
			return nil, fmt.Errorf("redis: %w", err)
		}
		pool.deciding = turns > 0
		if pool.Latest.At != 0 {
			pools = append(pools, pool)
		}
	}
	return pools, nil
}

// Forget removes a pool, until it next decides.
func (s Store) Forget(ctx context.Context, pool string) error {
	if err := s.home.Open(ctx); err != nil {
		return err
	}
	pipe := s.home.Redis.Pipeline() // the manual's user may not use MULTI
	pipe.ZRem(ctx, s.home.Key("scaling:pools"), pool)
	pipe.Del(ctx, s.home.Key("scaling:pool:"+pool), s.home.Key("scaling:history:"+pool))
	_, err := pipe.Exec(ctx)
	return err
}

// History returns a pool's decisions, oldest first: every change, and else one a minute.
func (s Store) History(ctx context.Context, pool string) ([]Decision, error) {
	return codec.DecodeEach[Decision](s.home.Redis.LRange(ctx, s.home.Key("scaling:history:"+pool), 0, -1).Result())
}
