package main

import (
	"context"
	"time"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/testutil"
)

// An outage is a time in which the store fails.
type outage struct {
	ends        time.Time
	afterEffect bool // writes take effect, and are reported as failed
	hit         func()
}

// openStore is for a worker that sweeps up after an export of another's.
func openStore(ctx context.Context, _ string) (checkpoint.Bucket, error) {
	return ctx.Value(processKey{}).(*process).store(), nil
}

// store returns the bucket as the process sees it.
func (p *process) store() checkpoint.Bucket {
	return testutil.FaultyBucket{
		Bucket: p.bucket,
		Before: func(ctx context.Context, c testutil.BucketCall) error { return p.reachStore(ctx, c, false) },
		After:  func(ctx context.Context, c testutil.BucketCall) error { return p.reachStore(ctx, c, true) },
	}
}

func (p *process) reachStore(ctx context.Context, c testutil.BucketCall, afterEffect bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	p.locked(func() {
		if c.Method == "Write" && !afterEffect && p.onUpload != nil {
			p.onUpload()
			p.onUpload = nil
		}
	})
	time.Sleep(4 * p.latency)
	if !p.awake() {
		return errInjected
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	o := &p.outage
	if time.Now().After(o.ends) || o.afterEffect != afterEffect {
		return nil
	}
	o.hit()
	p.trouble("meets a failing store in "+c.Method, 0)
	for claim := range p.claims {
		claim.storeFailed = claim.storeFailed || claim.process == p
	}
	return errInjected
}

func failStore(afterEffect bool) func(*round, dice, func()) {
	return func(r *round, d dice, hit func()) {
		r.outage = outage{time.Now().Add(d.upTo(pick(d, 300*time.Millisecond, 4*time.Second))), afterEffect, hit}
	}
}

// freezeInUpload lets a segment land long after its job has passed to another worker. The process may die at once.
func freezeInUpload(r *round, d dice, hit func()) {
	p := r.anyWorker(d)
	p.onUpload = func() {
		if p.dead || p.stopping {
			return
		}
		p.freeze(3*r.lease, hit)
		p.stopping = true // so that no other fault ends it first
		r.startWorker(d, p.version)
		r.later(time.Until(p.thaws)+d.upTo(12*p.latency), p.kill)
	}
}
