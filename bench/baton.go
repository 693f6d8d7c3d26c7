package main

import (
	"context"
	"log/slog"
	"os"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/worker"
)

var errorsOnly = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))

var batonSystem = goSystem(baton, serveRedis, func(t *trial, addr string) (library, error) {
	rdb := t.dial(addr)
	client, err := worker.NewClient(rdb)
	return batonLibrary{rdb, client}, err
})

type keyedArgs struct {
	N   int `json:"n"`
	Key int `json:"key"`
}

var (
	plainJob   = worker.Define[jobArgs]("bench")
	limitedJob = worker.Define[keyedArgs]("bench.limited", worker.LimitPer(1, "key"))
)

type batonLibrary struct {
	rdb    *redis.Client
	client *worker.Client
}

func (b batonLibrary) add(ctx context.Context, l load, jobs []jobArgs) (err error) {
	switch {
	case l.Keys > 0:
		keyed := make([]keyedArgs, len(jobs))
		for i, job := range jobs {
			keyed[i] = keyedArgs{job.N, job.N % l.Keys}
		}
		_, err = limitedJob.EnqueueMany(ctx, b.client, keyed)
	case l.Tenants > 0:
		owned := make([]tenantArgs, len(jobs))
		for i, job := range jobs {
			owned[i] = tenantArgs{job.N, 1 + job.N%l.Tenants}
		}
		_, err = tenantJob.EnqueueMany(ctx, b.client, owned)
	case l.Tag != "":
		_, err = plainJob.EnqueueMany(ctx, b.client, jobs, worker.Tags(l.Tag))
	case len(jobs) == 1:
		_, err = plainJob.Enqueue(ctx, b.client, jobs[0])
	default:
		_, err = plainJob.EnqueueMany(ctx, b.client, jobs)
	}
	return err
}

func (b batonLibrary) work(ctx context.Context, l load, handle func(jobArgs)) error {
	w := worker.New(b.client, worker.Config{Concurrency: l.Concurrency, Logger: errorsOnly})
	plainJob.Handle(w, func(_ context.Context, job *worker.Job[jobArgs]) error {
		handle(job.Args)
		return nil
	})
	limitedJob.Handle(w, func(_ context.Context, job *worker.Job[keyedArgs]) error {
		handle(jobArgs{N: job.Args.N})
		return nil
	})
	if l.Tenants > 0 {
		tenantJob.Handle(w, func(_ context.Context, job *worker.Job[tenantArgs]) error {
			handle(jobArgs{N: job.Args.N})
			return nil
		})
	}
	return w.Run(ctx)
}

// unfinished asks Redis itself rather than trust the code being measured. Every job has a record in
// this hash until it succeeds.
func (b batonLibrary) unfinished(ctx context.Context) (int, error) {
	n, err := b.rdb.HLen(ctx, "{baton:0}:jobs").Result()
	return int(n), err
}
