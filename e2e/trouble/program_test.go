//go:build unix

package trouble

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/monitor"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/recurring"
	"github.com/baton/baton/worker"
)

var (
	endless  = worker.Define[int]("endless")
	hanging  = worker.Define[int]("hanging", worker.LimitPer(1))
	counting = worker.Define[int]("counting")
	prepared = worker.Define[int]("prepared")
	resuming = worker.Define[int]("resuming")
	plain    = worker.Define[int]("plain")
	quick    = worker.Define[int]("quick")
	failing  = worker.Define[int]("failing", worker.MaxAttempts(1000), worker.Backoff(func(int) time.Duration { return 200 * time.Millisecond }))
	approval = worker.Define[int]("approval", worker.LimitPer(1))
	parent   = worker.Define[int]("parent")
	limited  = worker.Define[int]("limited", worker.LimitPer(1))
	rated    = worker.Define[int]("rated", worker.RatePer(1, time.Minute))
	paced    = worker.Define[int]("paced")
	recount  = worker.Define[int]("recount")
	slow     = worker.Define[int]("slow")
)

// runWorker is the program of a worker process. SIGUSR1 mends whatever its handlers are stuck on.
func runWorker(url string, flags []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	mended, stopListening := signal.NotifyContext(context.Background(), syscall.SIGUSR1)
	defer stopListening()

	var config worker.Config
	if slices.Contains(flags, "one-slot") {
		config.Concurrency = 1
	}
	if slices.Contains(flags, "other-queue") {
		config.Queues = map[string]int{"other": 1}
	}
	w := worker.New(must.Get(worker.Connect(ctx, url)), config)
	handleTroubled(mended, w)
	handleHealthy(w)
	if slices.Contains(flags, "scheduler") {
		w.Add(recurring.Scheduler{})
	}
	if slices.Contains(flags, "monitor") {
		w.Add(monitor.Monitor{})
	}
	fmt.Println("started")
	return w.Run(ctx)
}

func handleTroubled(mended context.Context, w *worker.Worker) {
	hangAt := func(ctx context.Context, job *worker.Job[int]) error {
		return loop(ctx, job, 100, func(_ context.Context, n int64) error {
			if n == int64(job.Args) {
				<-mended.Done()
			}
			return nil
		})
	}
	hanging.Handle(w, hangAt)
	counting.Handle(w, func(ctx context.Context, job *worker.Job[int]) error {
		err := count(ctx, job, 20)
		<-mended.Done()
		return err
	})
	prepared.Handle(w, func(ctx context.Context, job *worker.Job[int]) error {
		err := iteration.Do(ctx, job, "download", func(ctx context.Context) error { return taking(12*time.Second)(ctx, 0) })
		if err != nil {
			return err
		}
		return hangAt(ctx, job)
	})
	resuming.Handle(w, func(ctx context.Context, job *worker.Job[int]) error {
		if job.Resumed {
			return hangAt(ctx, job)
		}
		return loop(ctx, job, 100, func(_ context.Context, n int64) error {
			if n == int64(job.Args) {
				return worker.Snooze(0)
			}
			return nil
		})
	})
	plain.Handle(w, func(context.Context, *worker.Job[int]) error {
		<-mended.Done()
		return nil
	})
	failing.Handle(w, func(context.Context, *worker.Job[int]) error {
		if mended.Err() == nil {
			return errors.New("connection refused")
		}
		return nil
	})
}

func handleHealthy(w *worker.Worker) {
	for _, kind := range []*worker.Kind[int]{endless, limited} {
		kind.Handle(w, func(ctx context.Context, job *worker.Job[int]) error {
			return loop(ctx, job, 1e6, taking(250*time.Millisecond))
		})
	}
	for _, kind := range []*worker.Kind[int]{quick, rated} {
		kind.Handle(w, func(context.Context, *worker.Job[int]) error { return nil })
	}
	recount.Handle(w, func(ctx context.Context, job *worker.Job[int]) error { return count(ctx, job, 1e6) })
	slow.Handle(w, func(ctx context.Context, job *worker.Job[int]) error {
		return loop(ctx, job, 10, taking(18*time.Second))
	})
	paced.Handle(w, func(ctx context.Context, job *worker.Job[int]) error {
		return loop(ctx, job, 10, taking(0), iteration.Rate(1, time.Minute))
	})
	approval.Handle(w, func(ctx context.Context, job *worker.Job[int]) error {
		if job.Args == 0 {
			return nil
		}
		_, err := iteration.Await[bool](ctx, job, "approval", time.Hour)
		return err
	})
	parent.Handle(w, func(ctx context.Context, job *worker.Job[int]) error {
		_, err := iteration.FanOut(ctx, job, "children", iteration.Range(1, 2), func(context.Context, int64) (worker.Child, error) {
			return endless.Child(0), nil
		})
		return err
	})
}

func loop(ctx context.Context, job worker.AnyJob, units int64, unit func(context.Context, int64) error, options ...iteration.Option) error {
	_, err := iteration.Each(ctx, job, "units", iteration.Range(1, units), unit, options...)
	return err
}

// count is a hand-written loop that keeps no position.
func count(ctx context.Context, job *worker.Job[int], n int) error {
	rows := progress.Rows(job, "rows")
	rows.Total(ctx, 1e6)
	for range n {
		time.Sleep(100 * time.Millisecond)
		rows.Done(ctx, 1)
		if err := job.Boundary(ctx); err != nil {
			return err
		}
	}
	return nil
}

func taking(d time.Duration) func(context.Context, int64) error {
	return func(context.Context, int64) error {
		time.Sleep(d)
		return nil
	}
}

func exit(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}
