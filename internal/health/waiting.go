package health

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/baton/baton/internal/durations"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
)

const (
	longWait = 5 * time.Minute
	// shortHold is a wait for a limit that is not worth a notice.
	shortHold = 10 * time.Second
)

func (f *Fleet) queueWait(r Rule) (found []Condition) {
	limit := cmp.Or(r.LongerThan, longWait)
	oldest := map[string]time.Duration{}
	for _, lane := range f.activeLanes(r) {
		oldest[lane.Queue] = max(oldest[lane.Queue], lane.Oldest)
		if lane.Held > min(limit, shortHold) {
			found = append(found, f.held(lane, r))
		}
	}
	for name, wait := range oldest {
		if wait > limit {
			found = append(found, Condition{
				Name: Late, Level: Warning, Subject: "queue " + name, About: About{Queue: name, State: job.Ready},
				Text: fmt.Sprintf("has a job that has waited %s, over the limit of %s", durations.Spell(wait), durations.Spell(limit)),
			})
		}
	}
	return found
}

// held is only a notice while the line moves, however long it is: that is what a limit is for.
func (f *Fleet) held(lane queue.LaneCount, r Rule) Condition {
	blocked, throttled := lane.Jobs[job.Blocked], lane.Jobs[job.Throttled]
	state, gate := job.Blocked, "limit"
	switch {
	case blocked == 0:
		state, gate = job.Throttled, "rate"
	case throttled > 0:
		state, gate = "", "limit or rate"
	}
	c := ofLane(Held, Notice, lane.LaneName, "has %s behind its %s, the first for %s", jobs(blocked+throttled), gate, durations.Spell(lane.Held))
	c.State = state
	matters := false
	for _, line := range f.lines {
		if line.LaneName != lane.LaneName || matters || len(line.Holders) == 0 || slices.ContainsFunc(line.Holders, f.isWorking) {
			continue
		}
		holder := line.Holders[0]
		c.Advice = fmt.Sprintf("job %s has the key, and %s", holder.ID, doing(holder))
		matters = holder.State == job.Running || f.Now.Sub(line.Since) > longWait
		if holder.State == job.Running {
			c.Advice = fmt.Sprintf("job %s has the key, and has stalled", holder.ID)
		}
	}
	if r.LongerThan > 0 {
		matters = lane.Held > r.LongerThan
	}
	c.Level = levelIf(matters, Warning)
	return c
}

// isWorking reports whether a job will get on with no help. One that has no worker counts, since it is stranded.
func (f *Fleet) isWorking(j queue.Job) bool {
	switch j.State {
	case job.Running:
		return !f.isStalled(j.ID)
	case job.Waiting:
		return j.Awaits != job.NoChildren
	}
	return j.State == job.Ready || j.State == job.Throttled
}

// doing says what a job is doing, as in "awaits the signal “confirm”".
func doing(j queue.Job) string {
	switch {
	case j.State == job.Waiting && j.Wait.Signal() != nil:
		return fmt.Sprintf("awaits the signal “%s”", j.Wait.Step)
	case j.State == job.Waiting && j.Awaits != job.NoChildren:
		return "awaits its children"
	case j.State == job.Scheduled && j.Wait != nil && j.Wait.Sleeps:
		return "sleeps"
	}
	return "is " + string(j.State)
}

func (f *Fleet) paused() (found []Condition) {
	for _, name := range f.Paused {
		var ready int64
		for _, lane := range f.Lanes {
			if lane.Queue == name {
				ready += lane.Jobs[job.Ready]
			}
		}
		found = append(found, Condition{
			Name: Paused, Level: Notice, Subject: "queue " + name, Text: "is paused, with " + jobs(ready) + " ready", About: About{Queue: name},
		})
	}
	for _, name := range f.PausedTenants {
		found = append(found, Condition{
			Name: Paused, Level: Notice, Subject: "tenant " + name, Text: "is paused, and its jobs are held", About: About{Tenant: name},
		})
	}
	return found
}

func jobs(n int64) string { return english.Plural(int(n), "job", "") }
