package monitor

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/baton/baton/internal/health"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/stats"
)

// A Condition is what a rule looks for.
type Condition string

// The conditions, with the fields of [Rule] that each uses and their defaults.
const (
	// FailureRate is a kind of which over Percent (10) of the runs in the last Window (10 min) failed,
	// given AtLeast (5) failures. With no Window it recovers soon after the failures stop.
	FailureRate Condition = "failure_rate"
	// RunTime is a kind whose 95th percentile over the last Window (10 min), or a job that is running, has
	// taken LongerThan, which has no default.
	RunTime Condition = "run_time"
	// QueueWait is a queue, not paused, in which a job has waited LongerThan (5 min) for a worker, a limit or a
	// rate. With no LongerThan, a wait for a limit or a rate counts only if its line is not moving.
	QueueWait Condition = "queue_wait"
	// DeadJobs is a kind with AtLeast (1) dead jobs.
	DeadJobs Condition = "dead_jobs"
	// NoProgress is a job that ignores its context, or that records progress and has made none for LongerThan. By
	// default that is four times its longest unit so far and at least 15 s, or 15 min until a unit has finished,
	// and a plain step has no limit.
	NoProgress Condition = "no_progress"
	// Interruptions is a job that was interrupted AtLeast (3) times with no progress in between.
	Interruptions Condition = "interruptions"
	// MissedTask is a recurring task that has not made its job LongerThan (20 s) after its time, or no scheduler
	// running for that long.
	MissedTask Condition = "missed_task"
	// SkippedTask is a recurring task that was skipped AtLeast so many times in a row because its last job has not
	// ended. By default that is 10 times, or twice over an hour, unless that job is making progress or waits by design.
	SkippedTask Condition = "skipped_task"
	// NoWorker is a kind whose jobs have had no worker for LongerThan. By default that is 20 s, but no time after a
	// crash, and as long as its autoscaler allows for a pool that has scaled to zero.
	NoWorker Condition = "no_worker"
	// Unwatched is another monitor, or an autoscaler, that has stopped.
	Unwatched Condition = "unwatched"
	// Memory is a Redis that uses over Percent (90) of its maxmemory. At 100 it refuses enqueues.
	Memory Condition = "memory"
)

// A Rule is a condition to be alerted of. A zero number means the condition's default, which allows for what is
// by design. A limit that is set is taken at its word.
type Rule struct {
	Name  string    `json:"name"` // by default the condition's
	When  Condition `json:"when"`
	Queue string    `json:"queue,omitzero"` // if set, only this one is watched
	Kind  string    `json:"kind,omitzero"`  // likewise

	Percent    float64       `json:"percent,omitzero"`
	LongerThan time.Duration `json:"longer_than,omitzero"`
	AtLeast    int64         `json:"at_least,omitzero"`
	Window     time.Duration `json:"window,omitzero"`
}

// DefaultRules returns a rule for every condition but [RunTime], which has no sensible default.
func DefaultRules() (rules []Rule) {
	for _, check := range health.Checks {
		if check.When != health.RunTime {
			rules = append(rules, Rule{When: Condition(check.When)})
		}
	}
	return rules
}

// complete gives the rule a name, and refuses a field that would be ignored.
func (r Rule) complete() (Rule, error) {
	r.Name = cmp.Or(r.Name, string(r.When))
	if err := r.check(); err != nil {
		return r, fmt.Errorf("rule %q: %w", r.Name, err)
	}
	return r, job.CheckName("the name of a rule", r.Name)
}

func (r Rule) check() error {
	check, exists := health.CheckOf(string(r.When))
	if !exists {
		var names []string
		for _, check := range health.Checks {
			names = append(names, check.When)
		}
		return fmt.Errorf("the condition is %q, and must be %s", r.When, english.WordSeries(names, "or"))
	}
	isSet := map[string]bool{
		"queue": r.Queue != "", "kind": r.Kind != "", "percent": r.Percent != 0,
		"longer_than": r.LongerThan != 0, "at_least": r.AtLeast != 0, "window": r.Window != 0,
	}
	for _, field := range slices.Sorted(maps.Keys(isSet)) {
		if isSet[field] && !slices.Contains(check.Fields, field) {
			return fmt.Errorf("%s does not apply to %s", field, r.When)
		}
	}
	switch {
	case r.When == RunTime && r.LongerThan == 0:
		return errors.New("run_time needs longer_than")
	case r.LongerThan < 0 || r.AtLeast < 0 || r.Window < 0 || r.Window > stats.MaxWindow || !(r.Percent >= 0 && r.Percent < 100):
		return errors.New("no number may be negative, percent must be under 100, and window at most 31 days")
	}
	return nil
}

func (r Rule) forHealth() health.Rule {
	return health.Rule{
		When: string(r.When), LaneName: job.LaneName{Queue: r.Queue, Kind: r.Kind},
		Percent: r.Percent, LongerThan: r.LongerThan, AtLeast: r.AtLeast, Window: r.Window,
	}
}
