package autoscale

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"time"
)

// DefaultWithin is the waiting-time target of a queue that is given none.
const DefaultWithin = 300 * time.Second

const (
	// forever stands in for any longer time, so that sums of times do not overflow.
	forever = 50 * 365 * 24 * time.Hour
	// mostReplicas is the most that is ever asked for, and what platforms hold their counts in.
	mostReplicas = math.MaxInt32
)

// Config describes a pool of identical workers and how to scale it. The zero
// value scales one pool for all queues, between 1 and 100 replicas.
type Config struct {
	// Pool names the pool. Controllers with the same name share their memory
	// and take turns. The default is "default".
	Pool string

	// Queues maps each queue that the pool serves to the longest that a job
	// should wait in it. The default is every queue, at Within.
	Queues map[string]time.Duration

	// Within is the target of every queue if Queues is empty. The default is [DefaultWithin].
	Within time.Duration

	// Min and Max bound the number of replicas. They default to 1 and 100.
	// A Max of [math.MaxInt] means no limit.
	Min, Max int

	// ScaleToZero makes the default of Min 0. The controller must then run
	// somewhere other than in the workers.
	ScaleToZero bool

	// Slots is how many jobs one replica runs at once. The default is what the
	// pool's workers report, or last reported.
	Slots int

	// Boot is the time from asking for a replica to its first job. Too low a
	// value makes jobs late in a burst; too high a one starts more replicas
	// than the burst needs. The default is 30 s.
	Boot time.Duration

	// Window is how long the need must stay low before replicas are removed.
	// A longer one means fewer boots and more idle time. The default is 30 s.
	Window time.Duration

	// Interval is the time between two decisions of [Controller.Run]. The
	// default is 5 s.
	Interval time.Duration

	// RunTimes, if set, is asked for mean run times ahead of Baton's own statistics.
	RunTimes RunTimes

	// Assume is the run time of a kind that has never been seen to finish. The
	// default is 1 s.
	Assume time.Duration

	// DryRun decides and logs, but neither calls the target nor writes to Redis.
	DryRun bool

	// Logger receives changes and errors. The default is [slog.Default].
	Logger *slog.Logger
}

// RunTimes is an outside source of run times, such as an APM.
type RunTimes interface {
	// Mean returns the mean run time of a kind of job, or 0 if it is not known.
	// It is called for every decision, so a slow source should keep a cache.
	Mean(ctx context.Context, kind string) (time.Duration, error)
}

// RunTimesFunc makes a function a [RunTimes].
type RunTimesFunc func(ctx context.Context, kind string) (time.Duration, error)

// Mean calls f.
func (f RunTimesFunc) Mean(ctx context.Context, kind string) (time.Duration, error) {
	return f(ctx, kind)
}

func (c Config) withDefaults() Config {
	if !c.ScaleToZero {
		c.Min = cmp.Or(c.Min, 1)
	}
	c.Max = cmp.Or(c.Max, 100)
	c.Pool = cmp.Or(c.Pool, "default")
	c.Within = cmp.Or(c.Within, DefaultWithin)
	c.Boot = min(cmp.Or(c.Boot, 30*time.Second), forever)
	c.Window = min(cmp.Or(c.Window, 30*time.Second), forever)
	c.Interval = min(cmp.Or(c.Interval, 5*time.Second), forever)
	c.Assume = cmp.Or(c.Assume, time.Second)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	return c
}

func (c Config) validate() error {
	switch {
	case min(c.Min, c.Max, c.Slots) < 0:
		return fmt.Errorf("the minimum (%d), maximum (%d) and slots (%d) cannot be negative", c.Min, c.Max, c.Slots)
	case c.Min > c.Max:
		return fmt.Errorf("the minimum of %d replicas is above the maximum of %d: lower one or raise the other", c.Min, c.Max)
	case c.Min > mostReplicas:
		return fmt.Errorf("the minimum of %d replicas is more than a platform can run: lower it", c.Min)
	case min(c.Within, c.Boot, c.Window, c.Interval, c.Assume) < 0:
		return errors.New("the target, boot time, window, interval and assumed run time cannot be negative")
	}
	for name, within := range c.Queues {
		if within <= 0 {
			return fmt.Errorf("queue %q has a target of %v: give the longest that its jobs should wait, such as 30s", name, within)
		}
	}
	return nil
}
