package monitor

import (
	"cmp"
	"fmt"
	"time"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/stats"
)

// A Condition is what a rule looks for.
type Condition string

// The conditions, with the fields of [Rule] that each uses and their defaults.
const (
	// FailureRate is a kind of which over Percent (10) of the runs in the last Window (10 min) failed,
	// given AtLeast (5) failures.
	FailureRate Condition = "failure_rate"
	// RunTime is a kind whose 95th percentile over the last Window (10 min), or a job that is running, has
	// taken LongerThan, which has no default.
	RunTime Condition = "run_time"
	// QueueWait is a queue, not paused, in which a ready job has waited LongerThan (5 min).
	QueueWait Condition = "queue_wait"
	// DeadJobs is a kind with AtLeast (1) dead jobs.
	DeadJobs Condition = "dead_jobs"
	// NoProgress is a running job that records progress, and has made none for LongerThan (15 min).
	NoProgress Condition = "no_progress"
	// Interruptions is a job that was interrupted AtLeast (3) times with no progress in between.
	Interruptions Condition = "interruptions"
	// MissedTask is a recurring task that has not made its job LongerThan (1 min) after its time.
	MissedTask Condition = "missed_task"
	// NoWorker is a kind whose ready jobs have waited LongerThan (1 min) in a queue where no worker takes them.
	NoWorker Condition = "no_worker"
	// Memory is a Redis that uses over Percent (90) of its maxmemory. At 100 it refuses enqueues.
	Memory Condition = "memory"
)

// A Rule is a condition to be alerted of. A zero number means the condition's default.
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
func DefaultRules() []Rule {
	return []Rule{
		{When: FailureRate}, {When: QueueWait}, {When: DeadJobs}, {When: NoProgress},
		{When: Interruptions}, {When: MissedTask}, {When: NoWorker}, {When: Memory},
	}
}

type condition struct {
	defaults Rule
	check    func(*survey, Rule) ([]breach, error)
}

const required = -1

var conditions = map[Condition]condition{
	FailureRate:   {Rule{Percent: 10, Window: 10 * time.Minute, AtLeast: 5}, (*survey).failureRate},
	RunTime:       {Rule{LongerThan: required, Window: 10 * time.Minute}, (*survey).runTime},
	QueueWait:     {Rule{LongerThan: 5 * time.Minute}, (*survey).queueWait},
	DeadJobs:      {Rule{AtLeast: 1}, (*survey).deadJobs},
	NoProgress:    {Rule{LongerThan: 15 * time.Minute}, (*survey).noProgress},
	Interruptions: {Rule{AtLeast: 3}, (*survey).interruptions},
	MissedTask:    {Rule{LongerThan: time.Minute}, (*survey).missedTask},
	NoWorker:      {Rule{LongerThan: time.Minute}, (*survey).noWorker},
	Memory:        {Rule{Percent: 90}, (*survey).memory},
}

// complete fills in the defaults, and refuses a field that would be ignored.
func (r Rule) complete() (Rule, error) {
	r.Name = cmp.Or(r.Name, string(r.When))
	c, known := conditions[r.When]
	d := c.defaults
	var fault string
	switch {
	case !known:
		fault = fmt.Sprintf("the condition is %q, and must be failure_rate, run_time, queue_wait, dead_jobs, no_progress, interruptions, missed_task, no_worker or memory", r.When)
	case r.Percent != 0 && d.Percent == 0:
		fault = "percent does not apply to " + string(r.When)
	case r.LongerThan != 0 && d.LongerThan == 0:
		fault = "longer_than does not apply to " + string(r.When)
	case r.Window != 0 && d.Window == 0:
		fault = "window does not apply to " + string(r.When)
	case r.AtLeast != 0 && d.AtLeast == 0:
		fault = "at_least does not apply to " + string(r.When)
	case r.When == Memory && r.Queue+r.Kind != "":
		fault = "queue and kind do not apply to memory"
	case r.LongerThan == 0 && d.LongerThan == required:
		fault = string(r.When) + " needs longer_than"
	case r.LongerThan < 0 || r.AtLeast < 0 || r.Window < 0 || r.Window > stats.MaxWindow || !(r.Percent >= 0 && r.Percent < 100):
		fault = "no number may be negative, percent must be under 100, and window at most 31 days"
	}
	if fault != "" {
		return r, fmt.Errorf("rule %q: %s", r.Name, fault)
	}
	r.Percent, r.LongerThan = cmp.Or(r.Percent, d.Percent), cmp.Or(r.LongerThan, d.LongerThan)
	r.AtLeast, r.Window = cmp.Or(r.AtLeast, d.AtLeast), cmp.Or(r.Window, d.Window)
	return r, job.CheckName("the name of a rule", r.Name)
}

func (r Rule) covers(lane job.LaneName) bool {
	return job.LaneName{Queue: r.Queue, Kind: r.Kind}.Covers(lane)
}
