package monitor

import (
	"fmt"
	"net/http"

	"github.com/baton/baton/worker"
)

// Liveness answers 200 unless only a restart can help the worker, and then 503. Redis being away is not
// such a case: see [worker.Worker.Alive].
func Liveness(w *worker.Worker) http.Handler { return probe(w.Alive) }

// Readiness answers 200 while the worker is running, holds its lease and is not shutting down, and
// otherwise 503.
func Readiness(w *worker.Worker) http.Handler { return probe(w.Healthy) }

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
