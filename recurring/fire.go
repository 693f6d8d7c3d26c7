package recurring

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/tasks"
	"github.com/baton/baton/worker"
)

// A Tick is one time of one task.
type Tick struct {
	Key  string
	Time time.Time // when the job was meant to start, at the offset of the task's zone
}

const (
	keyHeader  = "recurring-key"
	timeHeader = "recurring-time"
)

// TickOf returns the tick that a job was made for, or false if no recurring task made it.
func TickOf(job worker.AnyJob) (Tick, bool) {
	headers := bridge.Run(job).Job.Headers()
	at, err := time.Parse(time.RFC3339, headers[timeHeader])
	return Tick{headers[keyHeader], at}, err == nil
}

const (
	// maxLateness is when a time counts as missed even though schedulers were running, as on a full Redis.
	maxLateness = 5 * time.Minute
	// markerLife is how long a tick's idempotency key lasts after its job has ended. It stops a second
	// job if the task's partition fails over and fires the tick again.
	markerLife = 5 * time.Minute
)

func (r *runner) fire(ctx context.Context, due tasks.Due) error {
	type versionOf struct {
		kind    string
		version int
	}
	kinds := map[versionOf]*job.Kind{} // nil for one that no worker has published
	firings := make([]tasks.Firing, len(due.Tasks))
	for i, stored := range due.Tasks {
		task, schedule, fault := decode(stored)
		name := versionOf{task.Kind, task.version}
		if _, known := kinds[name]; !known {
			kind, err := r.store.KindOfTask(ctx, task.Kind, task.version)
			if err != nil && !errors.Is(err, queue.ErrUnknownKind) {
				return err
			}
			kinds[name] = kind
		}
		if fault == nil {
			firings[i], fault = r.plan(task, schedule, kinds[name], stored, due)
		}
		if fault != nil {
			firings[i] = r.postpone(stored, fault, due.Now)
		}
		firings[i].Key, firings[i].Revision = stored.Key, stored.Revision
	}
	return tasks.In(r.store.Keyspace).Fire(ctx, firings)
}

// plan makes the jobs that a task owes, or as many as one script should.
func (r *runner) plan(task Task, schedule *Schedule, kind *job.Kind, stored tasks.Task, due tasks.Due) (tasks.Firing, error) {
	through := stored.Through.Time()
	missedUntil := time.UnixMilli(max(due.Watched.UnixMilli(), int64(stored.Failed), due.Now.Add(-maxLateness).UnixMilli()))
	var f tasks.Firing
	for _, at := range task.owed(schedule, through, missedUntil, due.Now) {
		spec, err := r.spec(task, kind, at, stored.Last != 0)
		if err != nil {
			return f, err
		}
		f.Add(at, spec)
		if f.Full() {
			f.Through, f.Next = job.MillisAt(at), job.MillisAt(schedule.Next(at))
			return f, nil
		}
	}
	if first := schedule.Next(through); !first.After(missedUntil) {
		r.log.Info("a recurring task missed its time", "task", task.Key, "since", first, "policy", cmp.Or(task.Missed, RunLatest))
	}
	f.Through = max(stored.Through, job.MillisAt(due.Now))
	f.Next = job.MillisAt(schedule.Next(f.Through.Time()))
	return f, nil
}

// owed returns the times after through, and up to now, that get a job. The policy chooses among those
// up to missedUntil. The rest are only late.
func (t Task) owed(s *Schedule, through, missedUntil, now time.Time) []time.Time {
	var times []time.Time
	switch t.Missed {
	case RunNone:
	case RunAll:
		times = s.latest(cmp.Or(t.MaxMissed, defaultMaxMissed), through, missedUntil)
	default:
		times = s.latest(1, through, missedUntil)
	}
	if missedUntil.After(through) {
		through = missedUntil
	}
	return append(times, s.between(through, now)...)
}

func (r *runner) spec(task Task, kind *job.Kind, at time.Time, hasFired bool) (job.Spec, error) {
	kind, args, err := r.arguments(task, kind, hasFired)
	if err != nil {
		return job.Spec{}, err
	}
	o := task.options(at)
	if o.Once == "" && len(r.store.Partitions) > 1 { // a failover could undo the firing in the task's partition, but not the job in its own
		o.Once, o.OnceFor = fmt.Sprintf("recurring\t%s\t%d", task.Key, at.Unix()), markerLife
	}
	spec, err := kind.SpecFromJSON(args, o)
	r.store.Place(&spec)
	return spec, err
}

// options returns those of the task's job for a time.
func (t Task) options(at time.Time) job.EnqueueOptions {
	o := job.EnqueueOptions{Queue: t.Queue, Headers: map[string]string{keyHeader: t.Key, timeHeader: at.Format(time.RFC3339)}}
	if t.NoOverlap { // an idempotency key is held until its job ends
		o.Once, o.OnceFor = "recurring\t"+t.Key, time.Millisecond
	}
	return o
}

// arguments returns those of a task's job, and the version of its kind that they suit.
func (r *runner) arguments(task Task, kind *job.Kind, hasFired bool) (*job.Kind, []byte, error) {
	if kind == nil {
		return nil, nil, fmt.Errorf("kind %q: %w", task.Kind, queue.ErrUnknownKind)
	}
	args := []byte(task.Args.(json.RawMessage))
	err := kind.CheckJSON(args)
	handlerJudges := !errors.Is(err, job.ErrUnknownField) && (task.version > 0 || hasFired) // they suited it once
	if err != nil && !handlerJudges {
		return nil, nil, err
	}
	if !kind.HasKeys() {
		return kind, args, nil
	}
	// A job's keys decide where it is stored, so they cannot wait for its worker to upgrade it.
	kind, args, err = r.engine.UpgradeArgs(kind, args)
	if err == nil && kind.CheckFields(kind.KeyFields()) != nil {
		err = fmt.Errorf("its args are of version %d, which lacks the fields of the kind's keys: "+
			"update them, or add a Scheduler to a worker that handles the kind", kind.Version)
	}
	return kind, args, err
}

// postpone keeps the times of a task that cannot make its job, since a deploy may be about to mend that.
// The longer it has been failing, the longer it waits.
func (r *runner) postpone(stored tasks.Task, fault error, now time.Time) tasks.Firing {
	wait := time.Second
	if stored.Error != "" {
		wait = min(2*max(stored.Next-stored.Failed, 500).Duration(), time.Minute)
	}
	if stored.Error != fault.Error() {
		r.log.Error("a recurring task cannot make its job", "task", stored.Key, "error", fault)
	}
	return tasks.Firing{Through: stored.Through, Next: job.MillisAt(now.Add(wait)), Error: fault.Error()}
}
