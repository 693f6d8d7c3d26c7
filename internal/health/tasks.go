package health

import (
	"cmp"
	"fmt"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/baton/baton/internal/alerts"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/recurring"
)

const (
	manySkips = 10
	// longSkipping is for a task that comes too seldom to wait for so many.
	longSkipping = time.Hour
)

func ofTask(name string, level Level, task recurring.Status, format string, args ...any) Condition {
	return Condition{Name: name, Level: level, Subject: alerts.TaskSubject(task.Key), Text: fmt.Sprintf(format, args...), About: About{Task: task.Key}}
}

// coversTask goes by the queue that a task names. One that names none goes to its kind's, which only the kind knows.
func (r Rule) coversTask(task recurring.Status) bool {
	return r.Covers(job.LaneName{Queue: task.Queue, Kind: task.Kind})
}

// IsMissed reports whether a task is too long past its time.
func IsMissed(task recurring.Status, r Rule) bool {
	return task.Overdue > cmp.Or(r.LongerThan, deployGap)
}

func (f *Fleet) missedTask(r Rule) (found []Condition) {
	for _, task := range f.tasks {
		if r.coversTask(task) && IsMissed(task, r) {
			c := ofTask(Late, Problem, task, "was due at %s and has not run", task.Next.Format(time.RFC3339))
			if task.Error != "" {
				c.Advice = "it cannot make its job, and baton recurring says why"
			}
			found = append(found, c)
		}
	}
	unattended := f.Now.Sub(f.unattendedSince)
	if f.activeTasks > 0 && r.LaneName == (job.LaneName{}) && unattended > cmp.Or(r.LongerThan, deployGap) {
		found = append(found, Condition{
			Name: Unwatched, Level: Warning, Subject: "the scheduler", About: About{Task: allTasks},
			Text:   "is not running, so " + english.Plural(int(f.activeTasks), "recurring task", "") + " will make no job",
			Advice: "start a worker that has a recurring.Scheduler",
		})
	}
	return found
}

// allTasks is the Task of a condition that is about every one.
const allTasks = "*"

// skippedTask leaves out a task whose last job has ended: it was skipped for a twin, or will make the next.
func (f *Fleet) skippedTask(r Rule) (found []Condition) {
	for _, task := range f.tasks {
		last, exists := f.jobs[task.LastJob]
		skips := task.SkippedInARow
		if skips == 0 || !exists || last.State.Ended() || !r.coversTask(task) {
			continue
		}
		matters := skips >= r.AtLeast
		if r.AtLeast == 0 {
			matters = (skips >= manySkips || skips > 1 && f.Now.Sub(task.Last) > longSkipping) && !f.isLongByDesign(last)
		}
		c := ofTask(Skipped, levelIf(matters, Warning), task, "has been skipped %s in a row", english.Plural(int(skips), "time", ""))
		c.Job = last.ID
		c.Advice = fmt.Sprintf("its job %s has not ended, and %s", last.ID, doing(last))
		found = append(found, c)
	}
	return found
}

// isLongByDesign reports whether a job is making progress, or was meant to stop where it has.
func (f *Fleet) isLongByDesign(j queue.Job) bool {
	if j.State == job.Running {
		run, _ := f.running(j.ID)
		return j.Progressed && !run.Lull.Plain && !f.isStalled(j.ID)
	}
	return j.State == job.Waiting || j.State == job.Paused || j.State == job.Scheduled || f.isPaused(j.Queue)
}
