package worker

import (
	"fmt"
	"maps"
	"time"

	"github.com/baton/baton/internal/engine"
	"github.com/baton/baton/internal/job"
)

// A KindOption configures [Define].
type KindOption interface{ define(*definition) error }

// An EnqueueOption configures one enqueue.
type EnqueueOption interface{ enqueue(*job.EnqueueOptions) }

// An Option sets a kind's default in [Define], or overrides it in one enqueue.
type Option interface {
	KindOption
	EnqueueOption
}

type (
	kindOption    func(*definition) error
	enqueueOption func(*job.EnqueueOptions)
	option        struct {
		kindOption
		enqueueOption
	}
)

func (o kindOption) define(d *definition) error       { return o(d) }
func (o enqueueOption) enqueue(e *job.EnqueueOptions) { o(e) }

func positive[N int | int64 | time.Duration](what string, n N) error {
	if n <= 0 {
		return fmt.Errorf("%s is %v: it must be above zero", what, n)
	}
	return nil
}

// Queue chooses the queue. The default is [DefaultQueue].
func Queue(name string) Option {
	return option{
		func(d *definition) error {
			d.data.Queue = name
			return nil
		},
		func(e *job.EnqueueOptions) { e.Queue = name },
	}
}

// Priority orders jobs within their queue, from 99 (first) to -99. The default is 0, and equal
// priorities go in order of arrival.
func Priority(priority int) Option {
	return option{
		func(d *definition) error {
			d.data.Priority = priority
			return nil
		},
		func(e *job.EnqueueOptions) { e.Priority = &priority },
	}
}

// Keep sets how long a job can still be read after it has completed. By default one with progress or a
// result is kept for 7 days, within [Config.CompletedBytes]. Of any other, [Client.Status] knows for ten
// minutes only that it completed.
func Keep(d time.Duration) Option {
	return option{
		func(def *definition) error {
			def.data.Keep = job.MillisIn(d)
			return positive("Keep", d)
		},
		func(e *job.EnqueueOptions) { e.Keep = d },
	}
}

// MaxAttempts sets how many errors in a row, with no progress between them, make a job dead. The
// default is 25, which the default backoff spreads over about ten hours.
func MaxAttempts(n int) KindOption {
	return kindOption(func(d *definition) error {
		d.policy.MaxAttempts = n
		return positive("MaxAttempts", n)
	})
}

// Backoff sets the wait after a failed attempt, the first of which is 1. The default is
// ExponentialBackoff(time.Second, time.Hour).
func Backoff(wait func(attempt int) time.Duration) KindOption {
	return kindOption(func(d *definition) error {
		d.policy.Backoff = wait
		if wait == nil {
			return fmt.Errorf("the function given to Backoff is nil")
		}
		return nil
	})
}

// ExponentialBackoff doubles from first up to limit. Each wait is cut by a random part of up to half,
// so that jobs which failed together do not return together.
func ExponentialBackoff(first, limit time.Duration) func(attempt int) time.Duration {
	return engine.ExponentialBackoff(first, limit)
}

// Timeout cancels the handler's context when one run has lasted this long, which fails the attempt.
// By default there is no limit. To share a worker fairly, see [YieldAfter].
func Timeout(d time.Duration) KindOption {
	return kindOption(func(def *definition) error {
		def.policy.Timeout = d
		return positive("Timeout", d)
	})
}

// YieldAfter sends a job to the back of its queue at the first end of a unit after this long. It spends
// no attempt, and resumes where it was.
func YieldAfter(d time.Duration) KindOption {
	return kindOption(func(def *definition) error {
		def.policy.YieldAfter = d
		return positive("YieldAfter", d)
	})
}

// NoRestart refuses [Client.Restart], for work that must never run twice. It also refuses it for a job
// that has started one of this kind as a descendant. A job can still be retried from its cursor.
func NoRestart() KindOption {
	return kindOption(func(d *definition) error {
		d.data.NoRestart = true
		return nil
	})
}

// Secret marks argument fields whose values must not appear in a page, a listing, a log or an alert.
// They are still stored in Redis.
func Secret(fields ...string) KindOption {
	return kindOption(func(d *definition) error {
		d.data.Secret = append(d.data.Secret, fields...)
		return nil
	})
}

// At schedules the job for a time. It never starts earlier by Redis's clock.
func At(t time.Time) EnqueueOption {
	return enqueueOption(func(e *job.EnqueueOptions) { e.At, e.Delay = t, 0 })
}

// After schedules the job for a while from now.
func After(d time.Duration) EnqueueOption {
	return enqueueOption(func(e *job.EnqueueOptions) { e.At, e.Delay = time.Time{}, d })
}

// Header gives the job a header, which [RawJob.Header] reads. All together may take 16 KiB.
func Header(name, value string) EnqueueOption {
	return enqueueOption(func(e *job.EnqueueOptions) {
		headers := map[string]string{}
		maps.Copy(headers, e.Headers)
		headers[name] = value
		e.Headers = headers
	})
}

// Tags lets operators list the job under up to 16 names, such as its customer's.
func Tags(tags ...string) EnqueueOption {
	return enqueueOption(func(e *job.EnqueueOptions) { e.Tags = append(e.Tags, tags...) })
}

// IdempotencyKey makes the enqueue a [DuplicateError] if a job of this kind was enqueued with the same
// key, and has not ended or did so less than remember ago.
func IdempotencyKey(key string, remember time.Duration) EnqueueOption {
	return enqueueOption(func(e *job.EnqueueOptions) { e.Once, e.OnceFor = key, remember })
}
