// Package demo runs a small make-believe payroll company on an embedded Redis, for the dashboard to show.
package demo

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/alicebob/miniredis/v2"
	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/autoscale"
	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/monitor"
	"github.com/baton/baton/recurring"
	"github.com/baton/baton/worker"
)

const (
	replicas    = 2
	slots       = 10
	deployEvery = time.Minute
)

var rules = []monitor.Rule{
	{Name: "slow-reports", When: monitor.RunTime, Kind: buildReport.Name(), LongerThan: 15 * time.Second, Window: time.Minute},
	{When: monitor.FailureRate, AtLeast: 50},
	{When: monitor.QueueWait},
}

var silent = slog.New(slog.DiscardHandler) // the failures are all on purpose

// A Fleet is a running demo.
type Fleet struct {
	URL    string // of its Redis
	Client *worker.Client

	redis  *miniredis.Miniredis
	dir    string // holds the files to import
	ctx    context.Context
	cancel context.CancelFunc
	group  *errgroup.Group
}

// Start starts a demo, which runs until ctx ends. The caller stops it.
func Start(ctx context.Context) (*Fleet, error) {
	f := &Fleet{redis: miniredis.NewMiniRedis()}
	ctx, f.cancel = context.WithCancel(ctx)
	f.group, f.ctx = errgroup.WithContext(ctx)
	if err := f.start(f.ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("starting the demo: %w", err), f.Stop())
	}
	return f, nil
}

func (f *Fleet) start(ctx context.Context) (err error) {
	if err := f.redis.Start(); err != nil {
		return err
	}
	f.redis.ClockTTL(true)
	f.URL = "redis://" + f.redis.Addr()
	if f.Client, err = worker.Connect(ctx, f.URL); err != nil {
		return err
	}
	if f.dir, err = os.MkdirTemp("", "baton-demo-"); err != nil {
		return err
	}
	if err := errors.Join(writeUploads(f.dir), inventHistory(ctx, f.URL), seed(ctx, f.Client)); err != nil {
		return err
	}
	scaler, err := autoscale.New(f.Client, nil, autoscale.Config{Pool: pool, Min: replicas, Max: 12, Slots: slots, Within: within, Logger: silent})
	if err != nil {
		return err
	}
	f.group.Go(func() error { return scaler.Run(ctx) })
	f.group.Go(func() error { return traffic(ctx, f.Client) })
	f.group.Go(func() error { return f.deploy(ctx) })
	return nil
}

// Context ends when the demo does, which an error can cause. Stop returns that error.
func (f *Fleet) Context() context.Context { return f.ctx }

// Stop ends the demo and removes its files.
func (f *Fleet) Stop() error {
	f.cancel()
	err := f.group.Wait()
	if errors.Is(err, context.Canceled) {
		err = nil
	}
	if f.Client != nil {
		err = errors.Join(err, f.Client.Close())
	}
	f.redis.Close()
	return errors.Join(err, os.RemoveAll(f.dir))
}

// deploy replaces the workers again and again. Each lot outlasts the start of the next, as in a rollout.
func (f *Fleet) deploy(ctx context.Context) error {
	for release := 0; ; release++ {
		for i := range replicas {
			w := worker.New(f.Client, worker.Config{
				Name: fmt.Sprintf("worker-%d", release*replicas+i+1), Version: fmt.Sprintf("v2.14.%d", release),
				Concurrency: slots, Grace: 2 * time.Second, Logger: silent,
			})
			handle(w, checkpoint.Dir(f.dir))
			w.Add(recurring.Scheduler{Name: "demo", Tasks: tasks}, monitor.Monitor{Rules: rules, Every: 2 * time.Second})
			f.group.Go(func() error {
				ctx, stop := context.WithTimeout(ctx, deployEvery+time.Duration(i+1)*time.Second)
				defer stop()
				return w.Run(ctx)
			})
		}
		if err := sleep(ctx, deployEvery); err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
