package prometheus

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/baton/baton/worker"
)

// NewRunCollector returns baton_run_seconds, a histogram of this process's runs by queue, kind and outcome
// (completed, failed, interrupted or snoozed), and the middleware that fills it.
func NewRunCollector() (prometheus.Collector, worker.Middleware) {
	runs := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "baton_run_seconds", Help: "How long runs took.", Buckets: prometheus.ExponentialBuckets(0.004, 4, 11),
	}, []string{"queue", "kind", "outcome"})
	var lanes labels
	return runs, func(next worker.Handler) worker.Handler {
		return func(ctx context.Context, job *worker.RawJob) error {
			began, outcome := time.Now(), worker.RunFailed // as it stays after a panic
			defer func() {
				label := lanes.of(lane{job.Queue, job.Kind})
				runs.WithLabelValues(label.queue, label.kind, string(outcome)).Observe(time.Since(began).Seconds())
			}()
			err := next(ctx, job)
			outcome, _ = job.Outcome(err)
			return err
		}
	}
}

type lane struct{ queue, kind string }

// labels admits lanes until there are too many.
type labels struct {
	mu    sync.Mutex
	known map[lane]bool
}

func (l *labels) of(name lane) lane {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.known[name] && len(l.known) == maxLanes {
		return lane{other, other}
	}
	if l.known == nil {
		l.known = map[lane]bool{}
	}
	l.known[name] = true
	return name
}
