package sqldb

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/sqlstore"
	"github.com/baton/baton/worker"
)

const (
	sweepInterval = time.Hour
	quietFor      = time.Minute     // after logging a failure
	patience      = 2 * time.Second // before a failing relay is unhealthy, and between two notes that the outbox is empty
)

// Within returns a client whose enqueues are part of tx: their jobs exist if and only if it commits.
// In all else it is the client that was given. Some worker must have the DB as a service; see [DB.Run].
//
// An enqueue returns its job's ID at once, and the job is [worker.Pending] until it has been relayed. That
// is also when [worker.After] starts to count, and when a duplicate is dropped. Its ID then leads to its twin.
func (db *DB[Tx]) Within(tx Tx, client *worker.Client) *worker.Client {
	diverted := *client
	queue.Divert(&diverted, func(ctx context.Context, specs []job.Spec) ([]queue.Enqueued, error) {
		return sqlstore.Of(db).Post(ctx, tx, queue.Of(client), specs)
	})
	return &diverted
}

// Run makes a DB a [worker.Service], for [worker.Worker.Add]. It moves the jobs of committed transactions
// to Redis, each exactly once however many workers do so, and removes the rows of loops whose jobs have
// gone. If the tables are missing when it starts, it stops the worker. It outlasts any other failure.
func (db *DB[Tx]) Run(ctx context.Context, w *worker.Worker) error {
	tables, jobs := sqlstore.Of(db), queue.Of(w.Client())
	var swept, logged, noted time.Time
	relayed := time.Now()
	defer db.failure.Store(nil)
	for first := true; ctx.Err() == nil; first = false {
		result, err := tables.Relay(ctx, jobs)
		more := result.More
		if first && errors.Is(err, sqlstore.ErrNoTables) {
			return fmt.Errorf("sqldb: %w", err)
		}
		if err == nil && result.All && time.Since(noted) > patience {
			noted, err = time.Now(), jobs.OutboxIsEmpty(ctx)
		}
		if err == nil {
			relayed = time.Now()
			db.failure.Store(nil)
		} else if time.Since(relayed) > patience+db.poll {
			db.failure.Store(new(fmt.Errorf("the relay of the SQL outbox is failing: %w", err)))
		}
		if !more && time.Since(swept) > sweepInterval {
			// A sweep may wait for a loop's lock, and must not hold up the outbox for long.
			sweeping, cancel := context.WithTimeout(ctx, time.Second)
			if failure := tables.Sweep(sweeping, jobs); sweeping.Err() == nil {
				swept, err = time.Now(), errors.Join(err, failure)
			} else {
				swept = time.Now().Add(time.Minute - sweepInterval)
			}
			cancel()
		}
		if err != nil && ctx.Err() == nil && time.Since(logged) > quietFor {
			logged = time.Now()
			w.Logger().Warn("could not relay or sweep Baton's SQL tables; it will be tried again", "error", err)
		}
		if !more {
			select {
			case <-time.After(db.poll/2 + rand.N(db.poll)): // so that workers do not keep in step
			case <-ctx.Done():
			}
		}
	}
	return nil
}

// Healthy returns an error while [DB.Run] keeps failing to relay. [worker.Worker.Healthy] calls it.
func (db *DB[Tx]) Healthy() error {
	if err := db.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// Relay moves the jobs that are in the outbox to Redis now. Workers do so by themselves, so it is for
// tests, whose workers run no services.
func (db *DB[Tx]) Relay(ctx context.Context, client *worker.Client) error {
	for {
		result, err := sqlstore.Of(db).Relay(ctx, queue.Of(client))
		if err != nil {
			return err
		}
		if result.All {
			return queue.Of(client).OutboxIsEmpty(ctx)
		}
	}
}
