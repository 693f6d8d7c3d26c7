package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// A library is the little that differs between job libraries written in Go.
type library interface {
	// add enqueues jobs in as few calls as the library allows.
	add(ctx context.Context, l load, jobs []jobArgs) error
	// work runs a worker until ctx ends, and then stops it gracefully. With a concurrency of 0 it
	// leaves every setting at its default.
	work(ctx context.Context, l load, handle func(jobArgs)) error
	// unfinished asks the server how many jobs have not succeeded, including any that failed.
	unfinished(ctx context.Context) (int, error)
}

// goSystem describes a library that runs in this process.
func goSystem(name string, serve func(*trial) (string, error), connect func(*trial, string) (library, error)) system {
	children["hold-"+name] = func(args []string) error {
		lib, err := connect(&trial{ctx: context.Background()}, args[0])
		if err != nil {
			return err
		}
		fmt.Println("ready")
		return lib.work(context.Background(), load{}, func(jobArgs) {
			fmt.Println("holding")
			select {}
		})
	}
	return system{
		name:  name,
		serve: serve,
		connect: func(t *trial, addr string) (driver, error) {
			lib, err := connect(t, addr)
			return goDriver{lib}, err
		},
		holder: func(addr string) *exec.Cmd { return child("hold-"+name, addr) },
	}
}

type goDriver struct{ library }

func (d goDriver) enqueue(ctx context.Context, l load) (time.Duration, error) {
	before, err := d.unfinished(ctx)
	if err != nil {
		return 0, err
	}
	var next atomic.Int64
	var callers errgroup.Group
	start := time.Now()
	for range l.Callers {
		callers.Go(func() error {
			jobs := make([]jobArgs, 0, l.Batch)
			for {
				first := int(next.Add(int64(l.Batch))) - l.Batch
				if first >= l.Jobs {
					return nil
				}
				jobs = jobs[:0]
				for n := first; n < min(first+l.Batch, l.Jobs); n++ {
					jobs = append(jobs, jobArgs{n, l.Records})
				}
				if err := d.add(ctx, l, jobs); err != nil {
					return err
				}
			}
		})
	}
	if err := callers.Wait(); err != nil {
		return 0, err
	}
	took := time.Since(start)
	after, err := d.unfinished(ctx)
	if err == nil && after-before != l.Jobs {
		err = fmt.Errorf("enqueued %d jobs, but the server gained %d", l.Jobs, after-before)
	}
	return took, err
}

func (d goDriver) drain(ctx context.Context, l load) (took time.Duration, err error) {
	if lib, ok := d.library.(interface{ prepare(context.Context) error }); ok {
		if err := lib.prepare(ctx); err != nil {
			return 0, err
		}
	}
	runs := make([]atomic.Int32, l.Jobs)
	var handled atomic.Int64
	// Stopping at the last job makes a library that records finishes in batches flush them at once.
	working, stop := context.WithCancel(ctx)
	defer stop()
	start := time.Now()
	wait := d.start(working, stop, l, func(job jobArgs) {
		if last := len(l.Records) - 1; len(job.Records) == last+1 && (last < 0 || job.Records[last] == l.Records[last]) {
			runs[job.N].Add(1)
		}
		if handled.Add(1) == int64(l.Jobs) {
			stop()
		}
	})
	<-working.Done()
	if n := handled.Load(); n < int64(l.Jobs) {
		return 0, errors.Join(fmt.Errorf("the worker ended after %d of %d jobs", n, l.Jobs), wait())
	}
	recording, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	err = await(recording, "the server to record every finish", time.Millisecond, func() (bool, error) {
		took = time.Since(start) // what counting costs is not the worker's doing
		left, err := d.unfinished(ctx)
		return left == 0, err
	})
	if err := errors.Join(err, wait()); err != nil {
		return 0, err
	}
	for n := range runs {
		if got := runs[n].Load(); got != 1 {
			return 0, fmt.Errorf("job %d ran %d times with its arguments intact, want once", n, got)
		}
	}
	return took, nil
}

func (d goDriver) pickup(ctx context.Context, l load) (waits []time.Duration, err error) {
	ctx, stop := context.WithCancel(ctx)
	started := make(chan time.Time, l.Jobs)
	wait := d.start(ctx, stop, l, func(jobArgs) { started <- time.Now() })
	defer func() {
		stop()
		err = errors.Join(err, wait())
	}()
	for n := range l.Jobs {
		// Long enough for the worker to fall idle, and in step with no poll.
		time.Sleep(3*time.Millisecond + rand.N(4*time.Millisecond))
		start := time.Now()
		if err := d.add(ctx, l, []jobArgs{{N: n}}); err != nil {
			return nil, err
		}
		select {
		case at := <-started:
			waits = append(waits, at.Sub(start))
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return waits, nil
}

// start runs a worker in the background, and calls ended when it returns.
func (d goDriver) start(ctx context.Context, ended func(), l load, handle func(jobArgs)) (wait func() error) {
	var worker errgroup.Group
	worker.Go(func() error {
		defer ended()
		return d.work(ctx, l, handle)
	})
	return worker.Wait
}
