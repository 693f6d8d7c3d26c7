package monitor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/internal/alerts"
	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/stats"
	"github.com/baton/baton/recurring"
	"github.com/baton/baton/worker"
)

// A breach is one thing that breaks a rule. It names no argument and quotes no error, so it holds no secret.
type breach struct{ subject, message, job string }

// A survey is one look at the fleet, which all rules share.
type survey struct {
	ctx    context.Context
	client *worker.Client
	now    time.Time
	census queue.Census
	// watched are the jobs that have an alert firing and are not running at the moment.
	watched []queue.Job
}

func newSurvey(ctx context.Context, client *worker.Client, firing []alerts.Alert) (*survey, error) {
	s, fleet := &survey{ctx: ctx, client: client}, bridge.Store(client)
	var err error
	if s.now, err = alerts.In(fleet.Keyspace).Now(ctx); err != nil {
		return nil, err
	}
	if s.census, err = fleet.Census(ctx, 0); err != nil {
		return nil, err
	}
	for _, alert := range firing {
		if alert.Job == "" {
			continue
		}
		if j, err := fleet.Job(ctx, alert.Job); err == nil && j.State != job.Running {
			s.watched = append(s.watched, j)
		} else if err != nil && !errors.Is(err, queue.ErrNotFound) {
			return nil, err
		}
	}
	return s, nil
}

func laneSubject(lane job.LaneName) string { return lane.Kind + " in queue " + lane.Queue }

func jobBreach(job *job.Record, format string, args ...any) breach {
	subject := fmt.Sprintf("job %s (%s)", job.ID, job.Kind)
	return breach{subject, subject + " " + fmt.Sprintf(format, args...), job.ID}
}

func breachOf(subject, format string, args ...any) breach {
	return breach{subject: subject, message: subject + " " + fmt.Sprintf(format, args...)}
}

func brief(d time.Duration) time.Duration {
	if d < time.Second {
		return d.Round(time.Millisecond)
	}
	return d.Round(time.Second)
}

func (s *survey) failureRate(r Rule) (found []breach, err error) {
	totals, err := stats.In(bridge.Store(s.client).Keyspace).Totals(s.ctx, r.Window)
	for lane, t := range totals.Lanes {
		runs := t.Failed + t.Completed
		if r.covers(lane) && t.Failed >= r.AtLeast && 100*float64(t.Failed) > r.Percent*float64(runs) {
			found = append(found, breachOf(laneSubject(lane), "failed in %d of %d runs over the last %v", t.Failed, runs, r.Window))
		}
	}
	return found, err
}

func (s *survey) runTime(r Rule) (found []breach, err error) {
	totals, err := stats.In(bridge.Store(s.client).Keyspace).Totals(s.ctx, r.Window)
	slowest := map[job.LaneName]time.Duration{}
	for lane, t := range totals.Lanes {
		slowest[lane] = t.Run.Quantile(0.95)
	}
	for _, job := range s.census.Running {
		if !job.Began.IsZero() {
			slowest[job.Name()] = max(slowest[job.Name()], job.Ran.Duration()+s.now.Sub(job.Began))
		}
	}
	for lane, took := range slowest {
		if r.covers(lane) && took > r.LongerThan {
			found = append(found, breachOf(laneSubject(lane), "is taking %v to run, over the limit of %v", brief(took), r.LongerThan))
		}
	}
	return found, err
}

// waiting returns the lanes in which a job has been kept waiting too long, and not on purpose.
func (s *survey) waiting(r Rule) []queue.LaneCount {
	return slices.DeleteFunc(slices.Clone(s.census.Lanes), func(lane queue.LaneCount) bool {
		return !r.covers(lane.LaneName) || lane.Oldest <= r.LongerThan || slices.Contains(s.census.Paused, lane.Queue)
	})
}

func (s *survey) queueWait(r Rule) (found []breach, _ error) {
	oldest := map[string]time.Duration{}
	for _, lane := range s.waiting(r) {
		oldest[lane.Queue] = max(oldest[lane.Queue], lane.Oldest)
	}
	for queue, wait := range oldest {
		found = append(found, breachOf("queue "+queue, "has a job that has waited %v, over the limit of %v", brief(wait), r.LongerThan))
	}
	return found, nil
}

func (s *survey) noWorker(r Rule) (found []breach, _ error) {
	for _, lane := range s.waiting(r) {
		if s.census.Serving(lane) == 0 {
			found = append(found, breachOf(laneSubject(lane.LaneName), "has no worker, with %d ready", lane.Jobs[job.Ready]))
		}
	}
	return found, nil
}

func (s *survey) memory(r Rule) (found []breach, _ error) {
	for _, server := range bridge.Store(s.client).Servers(s.ctx) {
		if used := 100 * float64(server.UsedMemory) / float64(server.MaxMemory); server.MaxMemory > 0 && used > r.Percent {
			found = append(found, breachOf("Redis at "+server.Addr, "uses %.0f%% of its maxmemory, and refuses enqueues when that is full", used))
		}
	}
	return found, nil
}

func (s *survey) deadJobs(r Rule) (found []breach, _ error) {
	for _, lane := range s.census.Lanes {
		if dead := lane.Jobs[job.Dead]; r.covers(lane.LaneName) && dead >= r.AtLeast {
			found = append(found, breachOf(laneSubject(lane.LaneName), "has %d dead", dead))
		}
	}
	return found, nil
}

func (s *survey) noProgress(r Rule) (found []breach, _ error) {
	for _, job := range s.census.Running {
		idle := min(s.now.Sub(job.Began), s.now.Sub(job.Advanced.Time()))
		if r.covers(job.Name()) && job.Stored && !job.Began.IsZero() && idle > r.LongerThan {
			found = append(found, jobBreach(&job.Record, "has made no progress for %v", brief(idle)))
		}
	}
	return found, nil
}

func (s *survey) interruptions(r Rule) (found []breach, _ error) {
	jobs := slices.Clone(s.watched)
	for _, job := range s.census.Running {
		jobs = append(jobs, job.Job)
	}
	for _, job := range jobs {
		if r.covers(job.Name()) && !job.State.Ended() && int64(job.Stalls) >= r.AtLeast {
			found = append(found, jobBreach(&job.Record, "was interrupted %d times with no progress: its unit may be longer than the time between deploys", job.Stalls))
		}
	}
	return found, nil
}

func (s *survey) missedTask(r Rule) (found []breach, err error) {
	for after, more := "", true; more; more = after != "" {
		page, err := recurring.List(s.ctx, s.client, after, 1000)
		if err != nil {
			return nil, err
		}
		for _, task := range page.Tasks {
			// A task that names no queue goes to its kind's, which only the kind knows.
			if (r.Kind == "" || r.Kind == task.Kind) && (r.Queue == "" || r.Queue == task.Queue) && task.Overdue > r.LongerThan {
				found = append(found, breachOf(alerts.TaskSubject(task.Key), "was due at %s and has not run", task.Next.Format(time.RFC3339)))
			}
		}
		after = page.After
	}
	return found, nil
}
