package autoscale

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/baton/baton/internal/scaling"
)

// Pool returns the name of the controller's pool.
func (c *Controller) Pool() string { return c.config.Pool }

// Desired returns the pool's latest decision, whichever controller made it. If
// Redis cannot be reached or the decision is stale, that is an error, so that
// a platform keeps the replicas that it has.
func (c *Controller) Desired(ctx context.Context) (Decision, error) {
	d, err := c.latest(ctx)
	if err != nil {
		return Decision{}, fmt.Errorf("autoscale: pool %q: %w", c.config.Pool, err)
	}
	return d, nil
}

func (c *Controller) latest(ctx context.Context) (Decision, error) {
	pool, err := scaling.In(c.store.Keyspace).Pool(ctx, c.config.Pool)
	if err != nil {
		return Decision{}, err
	}
	now, err := scaling.In(c.store.Keyspace).Now(ctx)
	d := pool.Latest
	switch age := now.Sub(d.At.Time()); {
	case err != nil:
		return Decision{}, err
	case d.At == 0:
		return Decision{}, errors.New("no controller has decided yet")
	case age > c.staleAfter():
		return Decision{}, fmt.Errorf("no controller has decided for %v: see its log", age.Round(time.Second))
	case d.Error != "":
		return Decision{}, errors.New("the last decision could not be applied: see the controller's log")
	}
	if err := c.checkName(pool, now); err != nil {
		return Decision{}, err
	}
	return Decision{
		At: d.At.Time(), From: d.From, Replicas: d.Replicas, Needed: d.Needed,
		Live: d.Live, Waiting: d.Waiting, Running: d.Running, Reason: d.Reason,
	}, nil
}

// ServeHTTP answers with [Controller.Desired] as JSON, for KEDA's metrics-api
// scaler to read at "replicas". An error is a 503 with no such field.
func (c *Controller) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	d, err := c.Desired(r.Context())
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	if err != nil {
		w.WriteHeader(http.StatusServiceUnavailable)
		_ = json.NewEncoder(w).Encode(map[string]string{"error": err.Error()})
		return
	}
	_ = json.NewEncoder(w).Encode(d) // fails only if the caller has gone
}
