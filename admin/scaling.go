package admin

import (
	"context"
	"slices"

	"github.com/baton/baton/autoscale"
	"github.com/baton/baton/internal/scaling"
)

// A Pool is a group of workers that an autoscaler sizes.
type Pool struct {
	Name    string    `json:"name"`
	Stopped bool      `json:"stopped,omitzero"` // its next decision is overdue
	Latest  Scaling   `json:"latest"`
	History []Scaling `json:"history"` // about a day's, oldest first: every change, and else one a minute
}

// A Scaling is one decision of an autoscaler, and how it went.
type Scaling struct {
	autoscale.Decision
	Error string `json:"error,omitzero"` // why nothing could be changed
}

// Pools returns the pools that have had a decision in the last two days, by name.
func (a *Admin) Pools(ctx context.Context) ([]Pool, error) {
	stored, err := scaling.In(a.store.Keyspace).Pools(ctx)
	if err != nil {
		return nil, err
	}
	now, err := scaling.In(a.store.Keyspace).Now(ctx)
	if err != nil {
		return nil, err
	}
	pools := make([]Pool, len(stored))
	for i, pool := range stored {
		history, err := scaling.In(a.store.Keyspace).History(ctx, pool.Name)
		if err != nil {
			return nil, err
		}
		pools[i] = Pool{Name: pool.Name, Stopped: pool.Stopped(now), Latest: scalingOf(pool.Latest)}
		for _, decision := range history {
			pools[i].History = append(pools[i].History, scalingOf(decision))
		}
	}
	return pools, nil
}

// DismissPool forgets a pool whose autoscaler has been retired, with its history. It refuses one that is running.
func (a *Admin) DismissPool(ctx context.Context, name string) error {
	pools, err := a.Pools(ctx)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(pools, func(pool Pool) bool { return pool.Name == name })
	if i < 0 {
		return invalid("there is no pool %q", name)
	}
	if !pools[i].Stopped {
		return invalid("the autoscaler of pool %q is running: stop it first", name)
	}
	return scaling.In(a.store.Keyspace).Forget(ctx, name)
}

func scalingOf(d scaling.Decision) Scaling {
	return Scaling{Error: d.Error, Decision: autoscale.Decision{
		At: d.At.Time(), From: d.From, Replicas: d.Replicas, Needed: d.Needed,
		Live: d.Live, Waiting: d.Waiting, Running: d.Running, Reason: d.Reason,
	}}
}
