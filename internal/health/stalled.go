package health

import (
	"cmp"
	"maps"
	"time"

	"github.com/baton/baton/internal/durations"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
)

const (
	// A unit has hung once it has taken hangFactor times as long as any before it, and at least shortestHang.
	hangFactor   = 4
	shortestHang = 15 * time.Second
	// longIdle is for a job whose pace is not known.
	longIdle = 15 * time.Minute

	manyInterruptions = 3
)

// Stall judges one running job. One that records no progress cannot stall, nor by default can a plain step, since
// nothing says how long they should take.
func Stall(j queue.RunningJob, now time.Time, r Rule) (_ Condition, stalled bool) {
	if j.Stuck {
		c := ofJob(Stalled, Problem, &j.Record, "is stuck: it was told to stop, and has not")
		c.Advice = "it holds a slot until you restart " + j.WorkerName
		return c, true
	}
	if j.Orphaned || j.Began.IsZero() {
		return Condition{}, false
	}
	lull := j.Lull.For.Duration()
	idle := lull
	if j.Stored && j.Lull.Repeats == 0 { // a loop that starts again may be long in passing its last run
		idle = max(idle, min(now.Sub(j.Began), now.Sub(j.Advanced.Time())))
	}
	switch hang := max(hangFactor*j.Lull.Usual.Duration(), shortestHang); {
	case r.LongerThan > 0:
		stalled = idle > r.LongerThan
	case j.Lull.Usual > 0:
		stalled = lull > hang || idle > max(hang, longIdle)
	case j.Lull.Earlier > 0:
		stalled = lull > max(2*j.Lull.Earlier.Duration(), shortestHang) || idle > longIdle
	default:
		stalled = idle > longIdle && !j.Lull.Plain
	}
	level := Warning
	if idle > longIdle {
		level = Problem
	}
	c := ofJob(Stalled, level, &j.Record, "has made no progress for %s", durations.Spell(idle))
	if lull > 0 && !j.Lull.Plain {
		c.Advice = "a unit has hung on " + j.WorkerName
	}
	return c, stalled
}

func (f *Fleet) noProgress(r Rule) (found []Condition) {
	for _, j := range f.Running {
		if c, stalled := Stall(j, f.Now, r); stalled && r.Covers(j.Name()) {
			found = append(found, c)
		}
	}
	return found
}

func (f *Fleet) isStalled(id string) bool {
	j, running := f.running(id)
	if !running {
		return false
	}
	_, stalled := Stall(j, f.Now, Rule{})
	return stalled
}

// interruptions also follows the jobs that have an alert, which would otherwise recover between their runs.
func (f *Fleet) interruptions(r Rule) (found []Condition) {
	jobs := map[string]queue.Job{}
	maps.Copy(jobs, f.jobs)
	for _, j := range f.Running {
		jobs[j.ID] = j.Job
	}
	for _, j := range jobs {
		if r.Covers(j.Name()) && !j.State.Ended() && int64(j.Stalls) >= cmp.Or(r.AtLeast, manyInterruptions) {
			c := ofJob(Stalled, levelIf(j.State != job.Paused, Warning), &j.Record, "was interrupted %d times with no progress", j.Stalls)
			c.Advice = "its unit may be longer than the time between deploys"
			found = append(found, c)
		}
	}
	return found
}

func (f *Fleet) runTime(r Rule) (found []Condition) {
	slowest := map[job.LaneName]time.Duration{}
	for lane, tally := range f.Totals[cmp.Or(r.Window, Window)].Lanes {
		slowest[lane] = tally.Run.Quantile(0.95)
	}
	for _, j := range f.Running {
		if !j.Began.IsZero() {
			slowest[j.Name()] = max(slowest[j.Name()], j.Ran.Duration()+f.Now.Sub(j.Began))
		}
	}
	for lane, took := range slowest {
		if r.Covers(lane) && took > r.LongerThan {
			found = append(found, ofLane(Late, Warning, lane, "is taking %s to run, over the limit of %s", durations.Spell(took), durations.Spell(r.LongerThan)))
		}
	}
	return found
}
