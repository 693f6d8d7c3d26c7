package admin

import (
	"context"
	"time"

	"github.com/baton/baton/internal/store"
)

// A Pool is a group of workers that an autoscaler sizes.
type Pool struct {
	Name    string    `json:"name"`
	Latest  Scaling   `json:"latest"`
	History []Scaling `json:"history"` // about a day's, oldest first: every change, and else one a minute
}

// A Scaling is one decision of an autoscaler, with the fields of an autoscale.Decision.
type Scaling struct {
	At       time.Time `json:"at"`
	From     int       `json:"from"`
	Replicas int       `json:"replicas"`
	Needed   int       `json:"needed"`
	Live     int       `json:"live"`
	Waiting  int       `json:"waiting"`
	Running  int       `json:"running"`
	Reason   string    `json:"reason"`
	Error    string    `json:"error,omitzero"` // why nothing could be changed
}

// Pools returns the pools that have had a decision in the last two days, by name.
func (a *Admin) Pools(ctx context.Context) ([]Pool, error) {
	stored, err := a.store.ScalingPools(ctx)
	if err != nil {
		return nil, err
	}
	pools := make([]Pool, len(stored))
	for i, pool := range stored {
		history, err := a.store.ScalingHistory(ctx, pool.Name)
		if err != nil {
			return nil, err
		}
		pools[i] = Pool{Name: pool.Name, Latest: scalingOf(pool.Latest)}
		for _, decision := range history {
			pools[i].History = append(pools[i].History, scalingOf(decision))
		}
	}
	return pools, nil
}

func scalingOf(d store.ScalingDecision) Scaling {
	return Scaling{d.At.Time(), d.From, d.Replicas, d.Needed, d.Live, d.Waiting, d.Running, d.Reason, d.Error}
}
