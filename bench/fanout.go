package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/baton/baton/internal/testkit/testenv"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

func init() {
	children["fan-out"] = fanOutWorker
	register(
		comparison{
			name: "fan-out", work: "the longest script for a parent of 100,000 children, with workers killed at random", unit: "ms", lowerIsBetter: true, limit: 10,
			contenders: alone(fanOutUnderKills),
		},
	)
}

var (
	parentJob = worker.Define[int64]("parent")
	childJob  = worker.Define[int64]("child")
)

func fanOutWorker(args []string) error {
	ctx := context.Background()
	client, err := worker.Connect(ctx, "redis://"+args[0])
	if err != nil {
		return err
	}
	w := worker.New(client, worker.Config{Concurrency: 50, Lease: time.Second, Logger: errorsOnly})
	childJob.Handle(w, func(_ context.Context, job *worker.Job[int64]) error { return worker.SetResult(job, job.Args) })
	parentJob.Handle(w, fanOutTo)
	fmt.Println("ready")
	return w.Run(ctx)
}

func fanOutTo(ctx context.Context, job *worker.Job[int64]) error {
	joined, err := iteration.FanOut(ctx, job, "children", iteration.Range(1, job.Args),
		func(_ context.Context, n int64) (worker.Child, error) { return childJob.Child(n), nil })
	if err != nil {
		return err
	}
	return worker.SetResult(job, joined)
}

func fanOutUnderKills(r rig) (float64, error) {
	n := int64(r.size(100_000))
	id, err := parentJob.Enqueue(r.ctx, r.client, n)
	if err != nil {
		return 0, err
	}
	longest, err := r.longestCall(func() (err error) {
		var workers [2]*testenv.Process
		for kills := -len(workers); ; kills++ {
			i := (kills + len(workers)) % len(workers)
			if workers[i] != nil {
				time.Sleep(100*time.Millisecond + rand.N(600*time.Millisecond))
				workers[i].Kill()
			}
			if workers[i], err = r.start(child("fan-out", r.rdb.Options().Addr), "ready"); err != nil {
				return err
			}
			if status, err := r.client.Status(r.ctx, id); err != nil || status.State.Ended() {
				r.note = strconv.Itoa(kills+1) + " kills"
				return err
			}
		}
	})
	return longest, errors.Join(err, r.checkJoin(id, n))
}

// awaitJoin waits for a parent to complete, and requires that so many children have.
func (r rig) awaitJoin(id string, n int64) error {
	status, err := r.awaitCompleted(id)
	if err != nil {
		return err
	}
	joined, err := worker.ResultOf[progress.Joined](status)
	if err == nil && joined != (progress.Joined{Started: n, Completed: n}) {
		err = fmt.Errorf("the parent joined %+v", joined)
	}
	return err
}

// checkJoin requires one child for each unit, and one result from each child.
func (r rig) checkJoin(id string, n int64) error {
	if err := r.awaitJoin(id, n); err != nil {
		return err
	}
	units := map[int64]bool{}
	for offset := 0; offset < int(n); offset += progress.MaxPage {
		page, err := progress.Children(r.ctx, r.client, id, "children", offset, progress.MaxPage)
		for _, child := range page {
			unit, _ := worker.ResultOf[int64](child)
			units[unit] = true
		}
		if err != nil {
			return err
		}
	}
	// A child with a result is kept, so one that was started twice would show here.
	stored, err := batonLibrary{r.rdb, r.client}.unfinished(r.ctx)
	if err == nil && (len(units) != int(n) || units[0] || stored != int(n)+1) {
		err = fmt.Errorf("%d units have results, from %d jobs", len(units), stored)
	}
	return err
}
