package main

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

func init() {
	beside := func(name, work string, target float64, measure func(*trial) (float64, error)) comparison {
		asynq := among([]system{asynqSystem}, drainRate(load{Concurrency: 50}))
		return comparison{
			name: name, work: work + "; asynq's are no-ops", unit: "jobs/s", target: target,
			contenders: append([]contender{{baton, measure}}, asynq...),
		}
	}
	register(
		beside("drain-loop", "jobs with a loop over a range of 10", 3, drainShort(loopOver(iteration.Range(1, 10)))),
		beside("drain-slice", "jobs with a loop over a slice of 10", 0, drainShort(loopOver(iteration.Slice(make([]int, 10))))),
		beside("drain-steps", "jobs with three steps", 1.2, drainShort(threeSteps)),
		beside("drain-import", "jobs that each import 20 rows", 0.75, drainShort(importTwenty)),
		beside("drain-children", "a fan-out of no-op children, to the join", 3, onRig(drainChildren)),
		beside("drain-tagged", "no-op jobs with a tag", 8, func(t *trial) (float64, error) {
			return drainRate(load{Concurrency: 50, Tag: "customer"})(t, batonSystem)
		}),
		comparison{
			name: "kept-memory", work: "what a completed loop job leaves in Redis", unit: "bytes/job", lowerIsBetter: true, limit: 500,
			contenders: alone(keptMemory),
		},
	)
}

var shortJob = worker.Define[jobArgs]("bench.short")

// A shortWork prepares the body of a job.
type shortWork func(*trial) (func(context.Context, worker.AnyJob) error, error)

func loopOver[T, C any](source iteration.Source[T, C]) shortWork {
	return func(*trial) (func(context.Context, worker.AnyJob) error, error) { return eachOf(source, 10), nil }
}

func eachOf[T, C any](source iteration.Source[T, C], want int64) func(context.Context, worker.AnyJob) error {
	return func(ctx context.Context, job worker.AnyJob) error {
		tally, err := iteration.Each(ctx, job, "units", source, func(context.Context, T) error { return nil })
		if err == nil && tally != (iteration.Tally{Done: want}) {
			err = fmt.Errorf("the loop counted %+v", tally)
		}
		return err
	}
}

func threeSteps(*trial) (func(context.Context, worker.AnyJob) error, error) {
	return func(ctx context.Context, job worker.AnyJob) (err error) {
		for _, name := range []string{"reserve", "charge", "confirm"} {
			err = errors.Join(err, iteration.Do(ctx, job, name, func(context.Context) error { return nil }))
		}
		return err
	}, nil
}

func importTwenty(t *trial) (func(context.Context, worker.AnyJob) error, error) {
	file := employeeFile{Rows: 20}
	err := file.write(t)
	return eachOf(iteration.CSV[employee](checkpoint.Dir(file.Dir), employeeFileName), 20), err
}

// A shortLibrary is Baton with jobs that record progress, and so are kept once they have completed.
type shortLibrary struct {
	rig
	body func(context.Context, worker.AnyJob) error
}

func (r rig) short(work shortWork) (goDriver, error) {
	body, err := work(r.trial)
	return goDriver{shortLibrary{r, body}}, err
}

func (s shortLibrary) add(ctx context.Context, _ load, jobs []jobArgs) error {
	_, err := shortJob.EnqueueMany(ctx, s.client, jobs)
	return err
}

func (s shortLibrary) work(ctx context.Context, l load, handle func(jobArgs)) error {
	w := worker.New(s.client, worker.Config{Concurrency: l.Concurrency, Logger: errorsOnly})
	shortJob.Handle(w, func(ctx context.Context, job *worker.Job[jobArgs]) error {
		err := s.body(ctx, job)
		if err == nil {
			handle(job.Args)
		}
		return err
	})
	return w.Run(ctx)
}

func (s shortLibrary) unfinished(ctx context.Context) (int, error) {
	pipe := s.rdb.TxPipeline()
	all, completed := pipe.HLen(ctx, "{baton:0}:jobs"), pipe.ZCard(ctx, "{baton:0}:index:completed\tdefault\tbench.short")
	_, err := pipe.Exec(ctx)
	return int(all.Val() - completed.Val()), err
}

func drainShort(work shortWork) func(*trial) (float64, error) {
	return onRig(func(r rig) (float64, error) {
		d, err := r.short(work)
		if err != nil {
			return 0, err
		}
		return r.rate(func(n int) (time.Duration, error) {
			return enqueueAndDrain(r.ctx, d, load{Jobs: n, Concurrency: 50})
		})
	})
}

func keptMemory(r rig) (float64, error) {
	d, err := r.short(loopOver(iteration.Range(1, 10)))
	if err != nil {
		return 0, err
	}
	drain := func(ctx context.Context, l load) (time.Duration, error) { return enqueueAndDrain(ctx, d, l) }
	// A first drain loads the scripts and opens the connections, which are no part of a job.
	if _, err := drain(r.ctx, load{Jobs: 1000, Concurrency: 50}); err != nil {
		return 0, err
	}
	l := load{Jobs: r.size(25_000), Concurrency: 50}
	bytes, err := meter{r.rdb, "Memory", []string{"used_memory"}}.perJob(r.trial, l, drain)
	if err != nil {
		return 0, err
	}
	ids, err := r.rdb.HKeys(r.ctx, "{baton:0}:jobs").Result()
	if err != nil || len(ids) != 1000+l.Jobs {
		return 0, errors.Join(err, fmt.Errorf("%d jobs are kept", len(ids)))
	}
	report, err := progress.Read(r.ctx, r.client, ids[0])
	if err == nil && (len(report.Steps) != 1 || report.Done != 10) {
		err = fmt.Errorf("a kept job reports %+v", report)
	}
	return bytes, err
}

// drainChildren times a parent from its enqueue until it has completed.
func drainChildren(r rig) (float64, error) {
	var ran atomic.Int64
	r.work(worker.Config{Concurrency: 50}, func(w *worker.Worker) {
		parentJob.Handle(w, fanOutTo)
		childJob.Handle(w, func(context.Context, *worker.Job[int64]) error {
			ran.Add(1)
			return nil
		})
	})
	return r.rate(func(n int) (time.Duration, error) {
		ran.Store(0)
		start := time.Now()
		id, err := parentJob.Enqueue(r.ctx, r.client, int64(n))
		if err != nil {
			return 0, err
		}
		err = r.awaitJoin(id, int64(n))
		if err == nil && ran.Load() != int64(n) {
			err = fmt.Errorf("%d of %d children ran", ran.Load(), n)
		}
		return time.Since(start), err
	})
}
