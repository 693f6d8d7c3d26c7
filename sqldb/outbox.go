package sqldb

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/baton/baton/internal/sqlstore"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/worker"
)

const (
	sweepInterval = time.Hour
	quietFor      = time.Minute // after logging a failure
)

// Within returns a client whose enqueues are part of tx: their jobs exist if and only if it commits.
// In all else it is the client that was given. Some worker must have the DB as a service; see [DB.Run].
//
// An enqueue returns its job's ID at once, but Redis knows the job only when it has been relayed. That
// is also when [worker.After] starts to count, and when a duplicate is dropped, with no error.
func (db *DB[Tx]) Within(tx Tx, client *worker.Client) *worker.Client {
	diverted := *client
	store.Divert(&diverted, func(ctx context.Context, specs []store.Spec) ([]store.Enqueued, error) {
		return sqlstore.Of(db).Post(ctx, tx, store.Of(client), specs)
	})
	return &diverted
}

// Run makes a DB a [worker.Service], for [worker.Worker.Add]. It moves the jobs of committed transactions
// to Redis, each exactly once however many workers do so, and removes the rows of loops whose jobs have
// gone. If the tables are missing when it starts, it stops the worker. It outlasts any other failure.
func (db *DB[Tx]) Run(ctx context.Context, w *worker.Worker) error {
	tables, jobs := sqlstore.Of(db), store.Of(w.Client())
	var swept, logged time.Time
	for first := true; ctx.Err() == nil; first = false {
		more, err := tables.Relay(ctx, jobs)
		if first && errors.Is(err, sqlstore.ErrNoTables) {
			return fmt.Errorf("sqldb: %w", err)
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

// Relay moves the jobs that are in the outbox to Redis now. Workers do so by themselves, so it is for
// tests, whose workers run no services.
func (db *DB[Tx]) Relay(ctx context.Context, client *worker.Client) (err error) {
	for more := true; more && err == nil; {
		more, err = sqlstore.Of(db).Relay(ctx, store.Of(client))
	}
	return err
}
