package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

// The interrupted job is slowed to last this long, whatever the size of the file.
const (
	jobTime  = 4 * time.Second
	turnTime = 400 * time.Millisecond // or this long for each worker, if that is more
)

type demo struct {
	options
	name   string // of this run's queue, and its folder in the store
	client *worker.Client
	bucket checkpoint.Bucket
	screen *screen

	input   string
	jobs    []string
	workers []*process
}

// A pass is one job over the input.
type pass struct {
	id, output string
	*progress.Report
}

func (d *demo) run(ctx context.Context) error {
	title, err := d.upload(ctx)
	if err != nil {
		return err
	}
	reference, err := d.uninterrupted(ctx)
	if err != nil {
		return err
	}
	d.screen.total = reference.Done + reference.Failed
	d.screen.heading("%s: %s", title, count(d.screen.total, "row"))
	relayed, err := d.relay(ctx, reference.Done)
	if err != nil {
		return err
	}
	return d.deliver(ctx, relayed, reference)
}

func (d *demo) enqueue(ctx context.Context, output string) (*pass, error) {
	p := &pass{output: d.name + "/" + output, Report: new(progress.Report)}
	id, err := Clean.Enqueue(ctx, d.client, CleanArgs{d.input, p.output, d.encoding}, worker.Queue(d.name))
	p.id, d.jobs = id, append(d.jobs, id)
	return p, err
}

func (d *demo) uninterrupted(ctx context.Context) (*pass, error) {
	p, err := d.enqueue(ctx, "reference.csv.gz")
	if err != nil {
		return nil, err
	}
	w, err := d.start(ctx, plan{})
	if err != nil {
		return nil, err
	}
	defer w.terminate()
	return p, d.follow(ctx, p, w, nil)
}

// relay runs the job on one worker after another, each of which gets an equal share of the good rows.
func (d *demo) relay(ctx context.Context, rows int64) (*pass, error) {
	p, err := d.enqueue(ctx, "rows.csv.gz")
	if err != nil {
		return nil, err
	}
	stops := d.deploys + d.kills
	// The kills are spread among the deploys.
	killed := func(n int) bool { return (2*n*d.kills+stops)/(2*stops) > (2*(n-1)*d.kills+stops)/(2*stops) }
	planFor := func(n int) plan {
		if stops == 0 {
			return plan{}
		}
		next := plan{PerRow: max(jobTime, time.Duration(stops+1)*turnTime) / time.Duration(max(rows, 10))}
		if n <= stops {
			next.Share = max(rows/int64(stops+1), 1)
			if killed(n) {
				next.Share = max(next.Share, 2) // a job that only ever crashes is declared dead
			}
		}
		return next
	}
	w, err := d.start(ctx, planFor(1))
	if err != nil {
		return nil, err
	}
	d.screen.event(green, "start", "worker 1 (pid %d) takes the job", w.pid())

	for n := 1; ; n++ {
		if err := d.follow(ctx, p, w, w.atShare); err != nil {
			return nil, err
		}
		if p.State == worker.Completed {
			d.screen.event(green, "done", "worker %d finishes the job", n)
			if n <= stops {
				d.screen.event(plain, "", "the file has too few rows for %s", count(int64(stops-n+1), "more hand-over"))
			}
			return p, nil
		}
		next, err := d.start(ctx, planFor(n+1))
		if err != nil {
			return nil, err
		}
		if err := d.handOver(ctx, p, n, w, next, killed(n)); err != nil {
			return nil, err
		}
		w = next
	}
}

func (d *demo) handOver(ctx context.Context, p *pass, n int, from, to *process, kill bool) error {
	began := time.Now()
	if kill {
		from.kill()
		d.screen.event(red, "kill -9", "worker %d dies with no warning; its lease lapses within %v", n, lease)
	} else {
		from.terminate()
		d.screen.event(yellow, "SIGTERM", "worker %d finishes its row, commits and exits", n)
	}
	if err := d.follow(ctx, p, to, to.working); err != nil {
		return err
	}
	after := "that row"
	if kill {
		after = "the last commit"
	}
	d.screen.event(green, "resume", "worker %d (pid %d) carries on after %s, %v later", n+1, to.pid(), after, time.Since(began).Round(time.Millisecond))
	return nil
}

// follow shows the job's progress until it has completed, or until is closed.
func (d *demo) follow(ctx context.Context, p *pass, w *process, until <-chan struct{}) (err error) {
	for reached := false; ; {
		if p.Report, err = progress.Read(ctx, d.client, p.id); err != nil {
			return err
		}
		d.screen.progress(p.Done, p.Failed)
		if p.State == worker.Dead || p.State == worker.Cancelled {
			status, err := d.client.Status(ctx, p.id)
			if err != nil {
				return err
			}
			return fmt.Errorf("the job is %s: %s", status.State, status.Error)
		}
		if reached || p.State == worker.Completed {
			return nil
		}
		select {
		case <-until:
			reached = true
		case <-time.After(50 * time.Millisecond):
		case <-w.exited:
			return errors.Join(context.Cause(ctx), fmt.Errorf("worker process %d ended by itself", w.pid()))
		}
	}
}

// tidy stops the workers and removes what this run put in Redis and the store.
func (d *demo) tidy(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	d.screen.clear()
	for _, w := range d.workers {
		w.terminate()
	}
	for _, id := range d.jobs {
		_ = d.client.Delete(ctx, id)
	}
	if clearer, ok := d.bucket.(checkpoint.Clearer); ok {
		_ = clearer.Clear(ctx, d.name+"/") // with old versions
		return
	}
	for obj, err := range d.bucket.List(ctx, d.name+"/") {
		if err == nil {
			_ = d.bucket.Delete(ctx, obj.Name)
		}
	}
}
