package worker

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"os"
	"runtime/debug"
	"slices"
	"time"

	"github.com/baton/baton/internal/engine"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
)

// Config configures a [Worker]. The zero value is ready to use.
type Config struct {
	// Concurrency is how many jobs run at once. The default is 10.
	Concurrency int

	// Queues gives the queues to serve and their weights: while both have jobs, a queue of weight 3 gets
	// three times the starts of one of weight 1. By default the worker serves the queues that its kinds
	// were defined with, and [DefaultQueue], equally.
	Queues map[string]int

	// StrictQueues serves a queue only while all heavier ones are empty, which can starve it.
	StrictQueues bool

	// Grace is how long Run takes at most once its context has ended. Jobs have three quarters of it to
	// reach a boundary, and then their contexts are cancelled. Keep it under the platform's wait between
	// SIGTERM and SIGKILL. The default, 8 s, fits Docker and Cloud Run.
	Grace time.Duration

	// Lease is how long after a worker's last heartbeat its jobs are given to others. A shorter one
	// recovers from a crash sooner; a longer one lets handlers run through a longer loss of Redis, since
	// a worker cancels them just before its lease can lapse. The default is 8 s.
	Lease time.Duration

	// LeastRun is how long a loop runs before it can be asked to give its slot to another job: see [GivesWay].
	// One that is slow to resume gets five times as long as that took. The default is 10 s.
	LeastRun time.Duration

	// DeadAge and DeadCount bound the dead jobs that are kept. The oldest go first, and each is logged.
	// Where workers disagree, the tightest wins. The defaults are 90 days and 250,000.
	DeadAge   time.Duration
	DeadCount int

	// CompletedBytes bounds the memory in Redis of completed jobs that have progress but no result, no row
	// errors and no [Keep]. Past it the oldest go before their 7 days are up, which is logged. Where workers
	// disagree, the tightest wins. The default is 64 MiB, which holds some 130,000 jobs with one short loop.
	CompletedBytes int64

	// Middleware wraps every handler. The first is outermost.
	Middleware []Middleware

	// Name and Version identify the worker to operators. The defaults are the host name with the process
	// ID, and the program's version from its build information.
	Name    string
	Version string

	// Logger receives failures and recoveries. The default is slog.Default.
	Logger *slog.Logger
}

func (c Config) withDefaults() Config {
	c.Concurrency = min(cmp.Or(c.Concurrency, 10), math.MaxInt32/2)
	c.Queues = maps.Clone(c.Queues)
	c.Grace = min(cmp.Or(c.Grace, 8*time.Second), math.MaxInt64/4)
	c.Lease = cmp.Or(c.Lease, 8*time.Second)
	c.LeastRun = cmp.Or(c.LeastRun, 10*time.Second)
	c.DeadAge = cmp.Or(c.DeadAge, 90*24*time.Hour)
	c.DeadCount = cmp.Or(c.DeadCount, 250_000)
	c.CompletedBytes = cmp.Or(c.CompletedBytes, 64<<20)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	host, _ := os.Hostname() // the process ID alone will do
	c.Name = cmp.Or(c.Name, fmt.Sprintf("%s:%d", host, os.Getpid()))
	if build, ok := debug.ReadBuildInfo(); ok {
		c.Version = cmp.Or(c.Version, build.Main.Version)
	}
	return c
}

func (c Config) check() error {
	errs := []error{
		positive("Config.Concurrency", c.Concurrency), positive("Config.Grace", c.Grace), positive("Config.LeastRun", c.LeastRun),
		positive("Config.DeadAge", c.DeadAge), positive("Config.DeadCount", c.DeadCount), positive("Config.CompletedBytes", c.CompletedBytes),
	}
	if c.Lease < 100*time.Millisecond || c.Lease > 24*time.Hour {
		errs = append(errs, fmt.Errorf("Config.Lease is %v: it must be from 100ms to 24h", c.Lease))
	}
	for _, queue := range slices.Sorted(maps.Keys(c.Queues)) {
		errs = append(errs, job.CheckName("a name in Config.Queues", queue), positive(fmt.Sprintf("Config.Queues[%q]", queue), c.Queues[queue]))
	}
	if weights := slices.Sorted(maps.Values(c.Queues)); c.StrictQueues && (len(weights) == 0 || len(slices.Compact(weights)) < len(c.Queues)) {
		errs = append(errs, errors.New("Config.StrictQueues needs Config.Queues, with a different weight for each"))
	}
	if slices.ContainsFunc(c.Middleware, func(m Middleware) bool { return m == nil }) {
		errs = append(errs, errors.New("Config.Middleware has a nil entry"))
	}
	return errors.Join(errs...)
}

func (c Config) forEngine() engine.Config {
	return engine.Config{
		Concurrency: c.Concurrency, Queues: c.Queues, DefaultQueue: DefaultQueue, StrictQueues: c.StrictQueues,
		Grace: c.Grace, Lease: c.Lease, LeastRun: c.LeastRun, Name: c.Name, Version: c.Version, Logger: c.Logger,
		Retention: queue.Retention{DeadAge: c.DeadAge, DeadCount: c.DeadCount, CompletedBytes: c.CompletedBytes},
	}
}
