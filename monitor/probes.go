package monitor

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/health"
	"github.com/baton/baton/worker"
)

// Liveness answers 200 unless only a restart can help the worker, and then 503. Redis being away is not
// such a case: see [worker.Worker.Alive].
func Liveness(w *worker.Worker) http.Handler { return probe(w.Alive) }

// Readiness answers 200 while the worker is running, holds its lease and is not shutting down, and
// otherwise 503.
func Readiness(w *worker.Worker) http.Handler { return probe(w.Healthy) }

// Fleet answers 503 while the fleet has a problem or Redis does not answer, and otherwise 200. It is for an
// uptime check. Never make it a worker's probe: a restart would not help, and every worker would fail at once.
func Fleet(client *worker.Client) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		probe(func() error { return problems(r.Context(), client) })(w, r)
	})
}

// problems gives only the names of conditions, since a probe is seldom behind a password.
func problems(ctx context.Context, client *worker.Client) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	fleet, err := health.Look(ctx, client)
	if err != nil {
		return errors.New("Redis does not answer") //nolint:staticcheck // a name
	}
	var names []string
	for _, c := range fleet.Conditions() {
		if c.Level == health.Problem {
			names = append(names, c.Name)
		}
	}
	if names == nil {
		return nil
	}
	return errors.New(strings.Join(slices.Compact(names), ", "))
}

func probe(check func() error) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		if err := check(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	}
}
