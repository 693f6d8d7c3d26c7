package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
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
		plainJobs(r), loops(r), handWrittenLoops(r), changingLists(r), exports(r), families(r), finalisers(r),
		concurrencyLimits(r), rateLimits(r), uniqueJobs(r), idempotencyKeys(r), versions(r), schedules(r),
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

// args are the arguments of every kind. They say all that a job does.
type args struct {
	Name    string        `json:"name"` // a child's is its parent's, a slash, and its unit
	Seed    uint32        `json:"seed"`
	Key     string        `json:"key"`
	Units   int           `json:"units"`
	Pace    time.Duration `json:"pace"`   // what a unit takes, on average
	Broken  int           `json:"broken"` // a unit that fails for good, until the round mends it
	Padding string        `json:"padding"`

	NotBefore        int64 `json:"not_before"` // in milliseconds
	ParentGeneration int   `json:"parent_generation"`
}

func newArgs(d dice, name string) args {
	a := args{
		Name: name, Seed: d.Uint32(), Key: pick(d, "a", "b"), Units: d.between(1, 14),
		Pace: pick(d, time.Millisecond, 30*time.Millisecond, 100*time.Millisecond, 200*time.Millisecond),
	}
	if d.oneIn(7) {
		a.Broken = d.between(1, a.Units)
	}
	if d.oneIn(8) {
		a.Padding = strings.Repeat("x", pick(d, 2100, 2100, 9000, 60_000)) // past 2 KiB, arguments take another way
	}
	return a
}

// dice gives the same choices for a purpose in every run of a job.
func (a args) dice(purpose string, unit int) dice {
	return newDice(uint64(a.Seed)<<16+uint64(unit), purpose)
}

func (a args) rejects(unit int) bool { return a.dice("reject", unit).oneIn(9) }

func (a args) slowestUnit() time.Duration { return 2 * a.Pace }

func (a args) tag() string { return fmt.Sprint("tag-", a.Seed%6) }

func (r *round) produce(d dice) {
	f := pickWeighted(d, r.features, func(f feature) int { return f.weight })
	f.produce(d, newDice(d.Uint64(), "").newJob())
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
