package main

import (
	"context"
	"errors"
	"time"

	"github.com/baton/baton/iteration"
	"github.com/baton/baton/worker"
)

// A run is one call of a handler.
type run struct {
	*process
	raw   *worker.RawJob
	ctx   context.Context
	args  args
	job   *job
	claim *claim
	life  *life

	parallel, exports bool
	careless          bool // its handler drops its error
	unitFailed        bool
	advanced          bool // it has finished a unit that none had

	// These say how it ended.
	over, succeeded, failed, permanent, cancelled bool
}

var errBroken = errors.New("the unit is broken")

// serve gives a worker a handler for a kind, and tells the model of each run.
func serve(p *process, w *worker.Worker, kind *worker.Kind[args], body func(context.Context, *run) error) {
	kind.Handle(w, func(ctx context.Context, job *worker.Job[args]) error {
		return p.runHandler(ctx, job.RawJob, job.Args, body)
	})
}

func (p *process) runHandler(ctx context.Context, raw *worker.RawJob, a args, body func(context.Context, *run) error) error {
	x := &run{process: p, raw: raw, ctx: ctx, args: a}
	if !x.begin() {
		return errInjected
	}
	err := errBroken // if it panics
	defer func() { x.end(err) }()
	err = body(ctx, x)
	if x.careless {
		return nil
	}
	return err
}

func (x *run) begin() bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.dead {
		return false
	}
	x.job = x.byID[x.raw.ID]
	if x.job != nil {
		for _, c := range x.job.claims {
			if c.process == x.process {
				x.claim = c
			}
		}
	}
	if x.claim == nil {
		x.violate(fenced, x.name+" runs job "+x.raw.ID+", which it never claimed")
		return false
	}
	x.note(x.job, "%s runs it", x.name)
	x.require(fenced, x.claim.run == nil, x.job, "runs twice under one claim")
	x.claim.run, x.life = x, x.job.life(x.claim.generation)
	x.handlers++
	x.count(workload, "runs of "+x.job.kind)
	if len(x.args.Padding) > 0 {
		x.count(workload, "runs with large arguments")
	}
	want := x.enqueued[x.args.Name]
	want.NotBefore, want.ParentGeneration = x.job.args.NotBefore, x.job.args.ParentGeneration
	x.require(noGuessing, x.args == want && x.args.Name == x.job.args.Name, x.job, "got other arguments than were enqueued")
	for _, c := range x.checks {
		if c.started != nil {
			c.started(x)
		}
	}
	return true
}

func (x *run) end(err error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.handlers--
	x.over, x.cancelled = true, x.ctx.Err() != nil
	x.succeeded = err == nil
	x.failed = err != nil && !errors.Is(err, worker.ErrInterrupted) && !errors.Is(err, errSnooze)
	x.life.done = x.life.done || err == nil
	if !x.dead {
		x.note(x.job, "%s's handler returns %.90v", x.name, err)
	}
}

// active reports whether the handler is running, and has not been told to stop.
func (x *run) active() bool { return !x.over && !x.dead && x.ctx.Err() == nil }

// trusted reports whether the run still holds its job, so that what it has read from Redis is its own.
func (x *run) trusted() bool { return x.active() && x.job.claim == x.claim }

// work is one unit. It takes time, and may fail, panic or be rejected.
func (x *run) work(ctx context.Context, unit int) error {
	if !x.awake() {
		return errInjected
	}
	x.locked(func() {
		for _, c := range x.checks {
			if c.unit != nil {
				c.unit(x, unit)
			}
		}
	})
	select {
	case <-time.After(x.args.dice("pace", unit).upTo(x.args.slowestUnit())):
	case <-ctx.Done():
		return ctx.Err()
	}
	if !x.awake() {
		return errInjected
	}
	return x.outcome(ctx, unit)
}

func (x *run) outcome(ctx context.Context, unit int) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	d := x.args.dice("failure", unit)
	switch {
	case unit == x.args.Broken && !x.mended:
		x.life.failures[unit]++
		x.unitFailed, x.permanent = true, d.oneIn(2)
		if x.permanent {
			return worker.Permanent(errBroken)
		}
		return errBroken
	case d.oneIn(16) && x.life.failures[unit] < d.between(1, 2):
		x.life.failures[unit]++
		x.unitFailed = true
		if d.oneIn(4) {
			panic(errBroken)
		}
		return errBroken
	case ctx.Err() != nil:
		return ctx.Err()
	}
	earlier, again := x.life.finished[unit]
	x.advanced = x.advanced || !again
	if !again || !earlier.run.claim.began.After(x.claim.began) {
		x.life.finished[unit] = finish{x, time.Now()}
	}
	x.note(x.job, "%s finishes unit %d", x.name, unit)
	if x.args.rejects(unit) {
		return iteration.Reject(errors.New("the row is wrong"))
	}
	return nil
}
