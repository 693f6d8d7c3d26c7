package sqldb

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/baton/baton/internal/bridge"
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
	return bridge.WithEnqueuer(client, func(ctx context.Context, specs []job.Spec) ([]queue.Enqueued, error) {
		return bridge.Database(db).Post(ctx, tx, bridge.Store(client), specs)
	})
}

// Run makes a DB a [worker.Service], for [worker.Worker.Add]. It moves the jobs of committed transactions
// to Redis, each exactly once however many workers do so, and removes the rows of loops whose jobs have
// gone. If the tables are missing when it starts, it stops the worker. It outlasts any other failure.
func (db *DB[Tx]) Run(ctx context.Context, w *worker.Worker) error {
	r := db.newRelay(w.Client())
	var logged time.Time
	relayed := time.Now()
	defer db.failure.Store(nil)
	ctx, stop := context.WithCancel(ctx)
	var removing sync.WaitGroup
	defer removing.Wait()
	defer stop()
	removing.Go(func() { db.removeDeleted(ctx, w) })
	for first := true; ctx.Err() == nil; first = false {
		result, err := r.relay(ctx)
		if first && errors.Is(err, sqlstore.ErrNoTables) {
			return fmt.Errorf("sqldb: %w", err)
		}
		if err == nil {
			relayed = time.Now()
			db.failure.Store(nil)
		} else if time.Since(relayed) > patience+db.poll {
			db.failure.Store(new(fmt.Errorf("the relay of the SQL outbox is failing: %w", err)))
		}
		if !result.More {
			err = errors.Join(err, r.sweepIfDue(ctx))
		}
		if err != nil && ctx.Err() == nil && time.Since(logged) > quietFor {
			logged = time.Now()
			w.Logger().Warn("could not relay or sweep Baton's SQL tables; it will be tried again", "error", err)
		}
		if !result.More {
			select {
			case <-time.After(db.poll/2 + rand.N(db.poll)): // so that workers do not keep in step
			case <-ctx.Done():
			}
		}
	}
	return nil
}

// Stepper implements [worker.SteppedService], so that package testutil does what [DB.Run] would.
func (db *DB[Tx]) Stepper(_ context.Context, w *worker.Worker) (step func(context.Context) (worked bool, err error), err error) {
	read := sqlstore.Deletions{}
	return func(ctx context.Context) (bool, error) {
		r := db.newRelay(w.Client()) // with no memory, since a test's clock may have moved far
		// Redis is not told that the outbox is empty. IDs carry the real time, so after an Advance it would
		// take every new one for too old to be pending.
		result, err := r.tables.Relay(ctx, r.jobs)
		if err == nil && !result.Found {
			err = errors.Join(r.tables.RemoveDeleted(ctx, r.jobs, read), r.sweepIfDue(ctx))
		}
		if err != nil {
			return false, fmt.Errorf("sqldb: %w", err)
		}
		return result.Found, nil
	}, nil
}

// A relay is the work that a DB does for one worker.
type relay[Tx any] struct {
	tables       *sqlstore.DB[Tx]
	jobs         *queue.Store
	noted, swept time.Time
}

func (db *DB[Tx]) newRelay(client *worker.Client) *relay[Tx] {
	return &relay[Tx]{tables: bridge.Database(db), jobs: bridge.Store(client)}
}

// relay moves some of the outbox to Redis, and now and then tells it that the outbox is empty.
func (r *relay[Tx]) relay(ctx context.Context) (sqlstore.Relayed, error) {
	result, err := r.tables.Relay(ctx, r.jobs)
	if err != nil || !result.All || time.Since(r.noted) <= patience {
		return result, err
	}
	r.noted = time.Now()
	return result, r.jobs.OutboxIsEmpty(ctx)
}

// sweepIfDue removes the rows of loops whose jobs have gone. It may have to wait for a loop's lock, and
// rather than hold up the outbox it then tries again in a minute.
func (r *relay[Tx]) sweepIfDue(ctx context.Context) error {
	if time.Since(r.swept) <= sweepInterval {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	err := r.tables.Sweep(ctx, r.jobs)
	r.swept = time.Now()
	if ctx.Err() != nil {
		r.swept = r.swept.Add(time.Minute - sweepInterval)
		return nil
	}
	return err
}

// Healthy returns an error while [DB.Run] keeps failing to relay. [worker.Worker.Healthy] calls it.
func (db *DB[Tx]) Healthy() error {
	if err := db.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// Relay moves the jobs that are in the outbox to Redis now. Workers do so by themselves, so it is for a test
// that has not added the DB to its worker, or that wants to see the jobs before they run.
func (db *DB[Tx]) Relay(ctx context.Context, client *worker.Client) error {
	r := db.newRelay(client)
	for {
		result, err := r.relay(ctx)
		if err != nil || result.All {
			return err
		}
	}
}
