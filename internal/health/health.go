// Package health is the one place where a fleet is judged. The dashboard, doctor, alerts, the fleet's probe and
// metrics all show what it finds.
//
// [Look] reads a [Fleet] from Redis. Each check is then a function of that and a [Rule], and gives a [Condition] for
// each thing that it finds.
//
// A rule that sets no limit leaves it to the check, which allows for what is by design: a deploy, a pool that starts
// from zero, a limit that is doing its job, a loop with slow units. A rule that sets one is taken at its word.
package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/job"
)

// A Level says how much a condition matters.
type Level string

// The levels.
const (
	Notice  Level = "notice"  // deliberate, or likely to pass by itself: it raises no alert
	Warning Level = "warning" // someone should look
	Problem Level = "problem" // work is not being done until someone acts
)

// Levels are in rising order.
var Levels = []Level{Notice, Warning, Problem}

// Compare orders levels by how much they matter.
func (l Level) Compare(other Level) int { return slices.Index(Levels, l) - slices.Index(Levels, other) }

// The names of conditions.
const (
	Stranded  = "stranded"  // no worker will run it
	Stalled   = "stalled"   // it runs, and gets nowhere
	Held      = "held"      // behind a limit or a rate
	Late      = "late"      // a job has waited too long, or a task has not made its job
	Skipped   = "skipped"   // a task's last job stands in the way of its next
	Failing   = "failing"   // by errors or crashes
	Unwatched = "unwatched" // a monitor, an autoscaler or the scheduler has stopped
	Full      = "full"      // Redis is, or nearly
	Paused    = "paused"    // by an operator
)

// Names are all of those.
var Names = []string{Stranded, Stalled, Held, Late, Skipped, Failing, Unwatched, Full, Paused}

// A Condition is one thing that is the matter. It names no argument and quotes no error, so it holds no secret.
type Condition struct {
	Name    string
	Level   Level
	Subject string // stays the same while it lasts, as "mail in queue default"
	Text    string // carries on from the subject
	Advice  string
	About

	when string // the check that found it
}

// About says where to look. Where a condition counts jobs, they are those of its queue, kind and state.
type About struct {
	Queue, Kind                      string
	State                            job.State
	Job, Task, Tenant, Pool, Monitor string
}

// String is the condition in a sentence.
func (c Condition) String() string {
	if c.Advice == "" {
		return c.Subject + " " + c.Text
	}
	return c.Subject + " " + c.Text + ": " + c.Advice
}

// A Rule narrows a check to a lane, and sets its limits. Zero leaves a limit to the check.
type Rule struct {
	When string
	job.LaneName

	Percent    float64
	LongerThan time.Duration
	AtLeast    int64
	Window     time.Duration
}

// A Check looks for one thing.
type Check struct {
	When   string
	Fields []string // of a rule that it uses, as a file spells them
	find   func(*Fleet, Rule) []Condition
}

// RunTime is the one check that finds nothing unless a rule gives it a limit.
const RunTime = "run_time"

// Checks are all that a rule can ask for.
var Checks = []Check{
	{"failure_rate", []string{"queue", "kind", "percent", "at_least", "window"}, (*Fleet).failureRate},
	{RunTime, []string{"queue", "kind", "longer_than", "window"}, (*Fleet).runTime},
	{"queue_wait", []string{"queue", "kind", "longer_than"}, (*Fleet).queueWait},
	{"dead_jobs", []string{"queue", "kind", "at_least"}, (*Fleet).deadJobs},
	{"no_progress", []string{"queue", "kind", "longer_than"}, (*Fleet).noProgress},
	{"interruptions", []string{"queue", "kind", "at_least"}, (*Fleet).interruptions},
	{"missed_task", []string{"queue", "kind", "longer_than"}, (*Fleet).missedTask},
	{"skipped_task", []string{"queue", "kind", "at_least"}, (*Fleet).skippedTask},
	{"no_worker", []string{"queue", "kind", "longer_than"}, (*Fleet).noWorker},
	{"unwatched", nil, (*Fleet).unwatched},
	{"memory", []string{"percent"}, (*Fleet).memory},
}

// CheckOf returns the check of a name.
func CheckOf(when string) (_ Check, exists bool) {
	i := slices.IndexFunc(Checks, func(c Check) bool { return c.When == when })
	if i < 0 {
		return Check{}, false
	}
	return Checks[i], true
}

// Check returns what a rule finds. It must be one that [Look] was given, or set no window.
func (f *Fleet) Check(r Rule) []Condition {
	check, _ := CheckOf(r.When)
	found := check.find(f, r)
	for i := range found {
		found[i].when = r.When
	}
	return found
}

// Conditions returns what every check finds by itself, what is paused, and the alerts of monitors with stricter
// rules. The worst come first.
func (f *Fleet) Conditions() []Condition {
	found := f.paused()
	for _, check := range Checks {
		if check.When != RunTime {
			found = append(found, f.Check(Rule{When: check.When})...)
		}
	}
	found = f.withAlerts(found)
	slices.SortStableFunc(found, func(a, b Condition) int {
		return cmp.Or(b.Level.Compare(a.Level), slices.Index(Names, a.Name)-slices.Index(Names, b.Name), strings.Compare(a.Subject, b.Subject))
	})
	return found
}

// deployGap is how long nobody may be doing something, as between the old processes of a deploy and the new.
const deployGap = 20 * time.Second

func levelIf(matters bool, level Level) Level {
	if matters {
		return level
	}
	return Notice
}

func ofLane(name string, level Level, lane job.LaneName, format string, args ...any) Condition {
	return Condition{
		Name: name, Level: level, Subject: lane.Kind + " in queue " + lane.Queue, Text: fmt.Sprintf(format, args...),
		About: About{Queue: lane.Queue, Kind: lane.Kind},
	}
}

func ofJob(name string, level Level, j *job.Record, format string, args ...any) Condition {
	return Condition{
		Name: name, Level: level, Subject: fmt.Sprintf("job %s (%s)", j.ID, j.Kind), Text: fmt.Sprintf(format, args...),
		About: About{Queue: j.Queue, Kind: j.Kind, Job: j.ID},
	}
}
