package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/worker"
)

// A rig is Baton on a server of its own, for the comparisons that have no peer.
type rig struct {
	*trial
	rdb    *redis.Client
	client *worker.Client
}

// onRig makes a measurement with a rig into a contender's.
func onRig(measure func(r rig) (float64, error)) func(*trial) (float64, error) {
	return func(t *trial) (float64, error) {
		rdb, err := t.redis()
		if err != nil {
			return 0, err
		}
		client, err := worker.NewClient(rdb)
		if err != nil {
			return 0, err
		}
		return measure(rig{t, rdb, client})
	}
}

func alone(measure func(r rig) (float64, error)) []contender {
	return []contender{{baton, onRig(measure)}}
}

// work runs a worker until the trial ends.
func (r rig) work(config worker.Config, handle func(*worker.Worker)) {
	config.Logger = errorsOnly
	w := worker.New(r.client, config)
	handle(w)
	ctx, stop := context.WithCancel(r.ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := w.Run(ctx); err != nil {
			errorsOnly.Error("the worker failed", "error", err)
		}
	}()
	r.cleanup(func() {
		stop()
		<-done
	})
}

type bareJob = worker.Job[struct{}]

// timeJob runs one job, and returns how long its handler took.
func (r rig) timeJob(body func(context.Context, *bareJob) error) (took time.Duration, err error) {
	kind := worker.Define[struct{}]("timed", worker.Keep(time.Hour), worker.MaxAttempts(1))
	r.work(worker.Config{}, func(w *worker.Worker) {
		kind.Handle(w, func(ctx context.Context, job *bareJob) error {
			defer func(start time.Time) { took = time.Since(start) }(time.Now())
			return body(ctx, job)
		})
	})
	id, err := kind.Enqueue(r.ctx, r.client, struct{}{})
	if err == nil {
		_, err = r.awaitCompleted(id)
	}
	return took, err
}

func (r rig) awaitCompleted(id string) (*worker.Status, error) {
	status, err := r.client.Wait(r.ctx, id)
	if err == nil && status.State != worker.Completed {
		err = fmt.Errorf("the job is %s: %s", status.State, status.Error)
	}
	return status, err
}

// awaitDrained returns once Redis has no job.
func (r rig) awaitDrained() error {
	return await(r.ctx, "the jobs to drain", 2*time.Millisecond, func() (bool, error) {
		left, err := batonLibrary{r.rdb, r.client}.unfinished(r.ctx)
		return left == 0, err
	})
}

// longestCall returns the most milliseconds for which one command held Redis during work.
func (r rig) longestCall(work func() error) (float64, error) {
	err := errors.Join(
		r.rdb.ConfigSet(r.ctx, "slowlog-log-slower-than", "500").Err(),
		r.rdb.ConfigSet(r.ctx, "slowlog-max-len", "1000000").Err(),
		r.rdb.SlowLogReset(r.ctx).Err(),
	)
	if err = errors.Join(err, work()); err != nil {
		return 0, err
	}
	calls, err := r.rdb.SlowLogGet(r.ctx, -1).Result()
	longest := 500 * time.Microsecond
	for _, call := range calls {
		longest = max(longest, call.Duration)
	}
	return milliseconds(longest), err
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
