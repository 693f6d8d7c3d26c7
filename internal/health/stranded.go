package health

import (
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
)

// stranded is the jobs of a lane that need a worker and have none.
type stranded struct {
	jobs    map[job.State]int64
	version int // the lowest among them
	oldest  time.Duration
}

func (s *stranded) add(b queue.Backlog) {
	if len(s.jobs) == 0 || b.Version < s.version {
		s.version = b.Version
	}
	s.jobs[b.State] += b.Jobs
	s.oldest = max(s.oldest, b.Oldest)
}

func (f *Fleet) noWorker(r Rule) (found []Condition) {
	backlogs := f.backlogsOutsideIndexes()
	for _, lane := range f.activeLanes(r) {
		s := stranded{jobs: map[job.State]int64{}}
		for _, b := range slices.Concat(lane.Backlogs, backlogs[lane.LaneName]) {
			if f.needsWorker(lane.LaneName, b) && !Served(f.Workers, lane.LaneName, b.Version) {
				s.add(b)
			}
		}
		if len(s.jobs) == 0 {
			continue
		}
		c := ofLane(Stranded, levelIf(f.isStranded(lane.LaneName, s, r), Problem), lane.LaneName, "has no worker, with %s", s)
		c.Advice = f.adviseWorker(lane.LaneName, s.version)
		for state := range s.jobs {
			if len(s.jobs) == 1 && s.jobs[state] == lane.Jobs[state] {
				c.State = state
			}
		}
		found = append(found, c)
	}
	return found
}

// backlogsOutsideIndexes returns the jobs whose workers have died, and those whose deadlines have passed.
func (f *Fleet) backlogsOutsideIndexes() map[job.LaneName][]queue.Backlog {
	backlogs := map[job.LaneName][]queue.Backlog{}
	add := func(j queue.Job, waited time.Duration) {
		backlogs[j.Name()] = append(backlogs[j.Name()], queue.Backlog{State: j.State, Version: j.Version, Jobs: 1, Oldest: waited})
	}
	for _, j := range f.Running {
		if j.Orphaned {
			add(j.Job, j.Lapsed)
		}
	}
	for _, j := range f.overslept {
		add(j, f.Now.Sub(j.Wait.Due.Time()))
	}
	return backlogs
}

// needsWorker leaves out jobs that wait for another job, and those for which an autoscaler starts none yet.
func (f *Fleet) needsWorker(lane job.LaneName, b queue.Backlog) bool {
	return b.State != job.Blocked && (b.State != job.Throttled || f.coldStart(lane.Queue) == 0)
}

// Served reports whether a worker that is not stopping takes a lane's jobs of a version.
func Served(workers []queue.WorkerInfo, lane job.LaneName, version int) bool {
	return slices.ContainsFunc(workers, func(w queue.WorkerInfo) bool { return !w.Stopping && w.Takes(lane, version) })
}

// isStranded reports whether jobs have been without a worker for too long. No deploy leaves a crash behind, so
// after one it does not wait for them to grow old.
func (f *Fleet) isStranded(lane job.LaneName, s stranded, r Rule) bool {
	unserved := f.Now.Sub(f.lastServed(lane, s.version))
	if r.LongerThan > 0 {
		return min(s.oldest, unserved) > r.LongerThan
	}
	recent := f.Totals[lately].Lanes[lane]
	if s.jobs[job.Running] > 0 || recent != nil && recent.Crashed > 0 {
		return unserved > deployGap
	}
	return min(s.oldest, unserved) > max(deployGap, f.coldStart(lane.Queue))
}

// lastServed returns when a worker of these jobs last stopped in good order, or the zero time.
func (f *Fleet) lastServed(lane job.LaneName, version int) (last time.Time) {
	if slices.ContainsFunc(f.Workers, func(w queue.WorkerInfo) bool { return w.Takes(lane, version) }) {
		return f.Now // it is still stopping
	}
	for _, d := range f.departures {
		if d.Takes(lane, version) && d.At.After(last) {
			last = d.At
		}
	}
	return last
}

// coldStart is how long a job may wait for a pool that has scaled to zero. It is zero if the queue has no such pool.
func (f *Fleet) coldStart(name string) (longest time.Duration) {
	for _, pool := range f.pools {
		if d := pool.Latest; min(d.Live, d.Replicas) == 0 && d.Error == "" && !pool.Stopped(f.Now) {
			longest = max(longest, d.ColdStart[name].Duration(), d.ColdStart[""].Duration())
		}
	}
	return longest
}

func (f *Fleet) adviseWorker(lane job.LaneName, version int) string {
	switch {
	case Served(f.Workers, lane, 1):
		return fmt.Sprintf("no worker handles %s at version %d, so deploy one that does", lane.Kind, version)
	case f.coldStart(lane.Queue) > 0:
		return "its autoscaler should start one"
	}
	return fmt.Sprintf("no worker handles %s there, so start one that does", lane.Kind)
}

func (s stranded) String() string {
	words := map[job.State]string{
		job.Scheduled: "due", job.Retrying: "due for a retry", job.Throttled: "behind its rate", job.Ready: "ready",
		job.Running: "left running by one that is gone", job.Waiting: "past a deadline",
	}
	var parts []string
	for _, state := range job.States() {
		if n := s.jobs[state]; n > 0 {
			parts = append(parts, humanize.Comma(n)+" "+words[state])
		}
	}
	return english.WordSeries(parts, "and")
}
