//go:build !nopeers

package main

import (
	"context"
	"runtime"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
)

var riverSystem = goSystem("river", servePostgres, connectRiver)

type riverLibrary struct {
	pool   *pgxpool.Pool
	client *river.Client[pgx.Tx]
}

// Kind makes jobArgs a job of River's.
func (jobArgs) Kind() string { return "bench" }

func connectRiver(t *trial, addr string) (library, error) {
	config, err := pgxpool.ParseConfig("postgres://postgres@" + addr + "/postgres?sslmode=disable")
	if err != nil {
		return nil, err
	}
	config.MaxConns = int32(min(10*runtime.GOMAXPROCS(0), 50)) // like go-redis, within the server's limit
	pool, err := pgxpool.NewWithConfig(t.ctx, config)
	if err != nil {
		return nil, err
	}
	t.cleanup(pool.Close)
	migrator, err := rivermigrate.New(riverpgxv5.New(pool), &rivermigrate.Config{Logger: errorsOnly})
	if err != nil {
		return nil, err
	}
	if _, err := migrator.Migrate(t.ctx, rivermigrate.DirectionUp, nil); err != nil {
		return nil, err
	}
	// The cooldown also spaces out the notifications that an insert sends.
	client, err := river.NewClient(riverpgxv5.New(pool), &river.Config{FetchCooldown: river.FetchCooldownMin, Logger: errorsOnly})
	return riverLibrary{pool, client}, err
}

func (r riverLibrary) add(ctx context.Context, _ load, jobs []jobArgs) error {
	if len(jobs) == 1 {
		_, err := r.client.Insert(ctx, jobs[0], nil)
		return err
	}
	params := make([]river.InsertManyParams, len(jobs))
	for i, job := range jobs {
		params[i].Args = job
	}
	_, err := r.client.InsertManyFast(ctx, params)
	return err
}

// prepare does before a drain what autovacuum would in time, so that fetches get a good plan.
func (r riverLibrary) prepare(ctx context.Context) error {
	_, err := r.pool.Exec(ctx, "VACUUM ANALYZE river_job")
	return err
}

func (r riverLibrary) work(ctx context.Context, l load, handle func(jobArgs)) error {
	config := &river.Config{
		Logger:  errorsOnly,
		Queues:  map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: max(l.Concurrency, 1)}},
		Workers: river.NewWorkers(),
	}
	if l.Concurrency != 0 {
		config.FetchCooldown = river.FetchCooldownMin // "throughput is limited by this value"
		config.FetchPollInterval = 10 * time.Millisecond
	}
	river.AddWorker(config.Workers, river.WorkFunc(func(_ context.Context, job *river.Job[jobArgs]) error {
		handle(job.Args)
		return nil
	}))
	client, err := river.NewClient(riverpgxv5.New(r.pool), config)
	if err != nil {
		return err
	}
	if err := client.Start(context.WithoutCancel(ctx)); err != nil {
		return err
	}
	<-ctx.Done()
	return client.Stop(context.WithoutCancel(ctx))
}

func (r riverLibrary) unfinished(ctx context.Context) (n int, err error) {
	err = r.pool.QueryRow(ctx, "SELECT count(*) FROM river_job WHERE state <> 'completed'").Scan(&n)
	return n, err
}
