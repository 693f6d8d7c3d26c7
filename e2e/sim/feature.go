package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/baton/baton/worker"
)

// A feature is a part of the workload: its kinds, how their jobs arrive, and what must hold of them. A new one
// takes a file like feature_unique.go, and a line in features.
type feature struct {
	weight  int                            // how often it is produced
	handle  func(*process, *worker.Worker) // gives a worker its handlers
	produce func(dice, args)               // enqueues something; it may change the arguments first
	check
}

func features(r *round) []feature {
	return []feature{
		plainJobs(r), bursts(r), loops(r), handWrittenLoops(r), changingLists(r), exports(r), families(r), finalisers(r),
		concurrencyLimits(r), rateLimits(r), uniqueJobs(r), idempotencyKeys(r), versions(r), schedules(r),
		signalsAndSleeps(r), joinsWithDeadlines(r), debouncedJobs(r),
		tenants(r),
		erasures(r),
	}
}

const (
	maxAttempts = 4
	loopName    = "units"
	otherQueue  = "other"
)

var queues = []string{worker.DefaultQueue, otherQueue}

// define declares a kind that soon retries, and soon gives up.
func define[A any](name string, options ...worker.KindOption) *worker.Kind[A] {
	backoff := func(attempt int) time.Duration { return time.Duration(attempt) * 150 * time.Millisecond }
	return worker.Define[A](name, append(options, worker.MaxAttempts(maxAttempts), worker.Backoff(backoff))...)
}

func (r *round) produce(d dice) {
	f := pickWeighted(d, r.features, func(f feature) int { return f.weight })
	f.produce(d, d.newJob())
}

func (d dice) newJob() args { return newArgs(d, fmt.Sprintf("%06x", d.Uint32()>>8)) }

// anyOptions draws the options that suit every job.
func anyOptions(d dice, a *args) (options []worker.EnqueueOption) {
	if d.oneIn(6) {
		due := time.Now().Add(pick(d, 1+d.upTo(time.Second), 1+d.upTo(time.Second), time.Hour))
		options, a.NotBefore = append(options, worker.At(due)), due.UnixMilli()
	}
	if d.oneIn(4) {
		options = append(options, worker.Priority(d.between(-2, 2)))
	}
	if d.oneIn(3) {
		options = append(options, worker.Tags(a.tag()))
	}
	if d.oneIn(6) {
		options = append(options, worker.Keep(time.Hour))
	}
	return options
}

// enqueue enqueues a job, and returns the one that stood in its way, if one did.
func (r *round) enqueue(kind *worker.Kind[args], d dice, a args, options ...worker.EnqueueOption) (twin *job) {
	options = append(options, anyOptions(d, &a)...)
	r.locked(func() { r.expect(a) })
	id, err := kind.Enqueue(context.Background(), r.producer.client, a, options...)
	return r.accept(id, a, err)
}

// expect notes the arguments that a handler must get. It needs the lock.
func (m *model) expect(a args) {
	a.NotBefore, a.ParentGeneration = 0, 0 // a child's differ from one run of its parent to the next
	m.enqueued[a.Name] = a
}

// accept checks the answer to an enqueue.
func (r *round) accept(id string, a args, err error) (twin *job) {
	r.mu.Lock()
	defer r.mu.Unlock()
	j := r.byID[id]
	known := j != nil && j.kind != ""
	if _, duplicate := errors.AsType[*worker.DuplicateError](err); duplicate {
		r.count(workload, "enqueues refused as duplicates")
		r.require(runsOnce, known && j.args.Name != a.Name, j, "stood in the way of %s, as job %s", a.Name, id)
		return j
	}
	if err == nil {
		r.require(runsOnce, known && j.args.Name == a.Name, j, "the enqueue of %s returned nil, and Redis never had job %s", a.Name, id)
	}
	return nil
}
