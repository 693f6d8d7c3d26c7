package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/recurring"
	"github.com/baton/baton/worker"
)

const tickEvery = 3 * time.Second

var tick = define[args]("tick")

// schedules are two recurring tasks: one that must have a job for every time, and one whose jobs never overlap.
func schedules(r *round) feature {
	tasks := []recurring.Task{
		{Key: "all", Missed: recurring.RunAll, Args: args{Name: "all", Key: "all", Pace: time.Millisecond}},
		{Key: "alone", NoOverlap: true, Args: args{Name: "alone", Key: "alone", Pace: 900 * time.Millisecond}},
	}
	for i := range tasks {
		tasks[i].Kind, tasks[i].Schedule = tick.Name(), "*/3 * * * * *"
		r.expect(tasks[i].Args.(args))
	}
	timeOf := func(j *job) time.Time { return must.Get(time.Parse(time.RFC3339, j.payload.headers["recurring-time"])) }
	return feature{
		weight: 1,
		handle: func(p *process, w *worker.Worker) {
			serve(p, w, tick, atOneGo)
			w.Add(recurring.Scheduler{})
		},
		produce: func(d dice, _ args) {
			_ = recurring.Put(context.Background(), r.producer.client, pick(d, tasks...)) // the task may as well not exist
		},
		check: check{
			changed: func(ch *change) {
				j := ch.job
				if !ch.created || j.kind != tick.Name() {
					return
				}
				r.require(limits, !time.Now().Before(timeOf(j)), j, "was made early")
				twins := r.jobsLike(j.args.Key, func(other *job) bool { return other != j && timeOf(other).Equal(timeOf(j)) }, j.kind)
				r.require(exactlyOnce, len(twins) == 0, j, "is for the same time as %s", twins)
				if j.args.Key == "alone" {
					open := r.jobsLike(j.args.Key, func(other *job) bool { return other != j && len(other.endings) == 0 }, j.kind)
					r.require(limits, len(open) == 0, j, "overlaps %s", open)
				}
			},
			calmed: func() {
				for _, task := range tasks {
					if err := recurring.Remove(context.Background(), r.operator.client, task.Key); !errors.Is(err, recurring.ErrNotFound) {
						must.Do(err)
					}
				}
			},
			ended: func() {
				r.mu.Lock()
				defer r.mu.Unlock()
				ticks := r.jobsLike("all", func(*job) bool { return true }, tick.Name())
				slices.SortFunc(ticks, func(a, b *job) int { return timeOf(a).Compare(timeOf(b)) })
				for i := 1; i < len(ticks); i++ {
					gap := timeOf(ticks[i]).Sub(timeOf(ticks[i-1]))
					r.require(runsOnce, gap <= tickEvery, nil, "a task had no job for %v before %v", gap, timeOf(ticks[i]))
				}
			},
		},
	}
}
