//go:build unix

package sql_test

import (
	"context"
	"database/sql"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/sqldb"
	"github.com/baton/baton/worker"
)

var numbered = worker.Define[int]("numbered")

// enqueuer returns a function that enqueues a job in a transaction, and commits if its number is even.
func enqueuer(t *testing.T, d database, pool *sql.DB, client *worker.Client) func(n int) error {
	ctx := t.Context()
	if d.Native {
		native := d.openNative(t)
		db := sqldb.Pgx(native)
		return func(n int) error {
			tx, err := native.Begin(ctx)
			if err != nil {
				return err
			}
			if _, err := numbered.Enqueue(ctx, db.Within(tx, client), n); err != nil || n%2 == 1 {
				return errors.Join(err, tx.Rollback(ctx))
			}
			return tx.Commit(ctx)
		}
	}
	db := sqldb.New(pool, d.Dialect)
	return func(n int) error {
		tx, err := pool.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		if _, err := numbered.Enqueue(ctx, db.Within(tx, client), n); err != nil || n%2 == 1 {
			return errors.Join(err, tx.Rollback())
		}
		return tx.Commit()
	}
}

func TestKilledRelaysEnqueueExactlyTheCommittedJobs(t *testing.T) {
	onEach(t, "postgres pgx mariadb", func(t *testing.T, d database, pool *sql.DB) {
		const rounds, perRound = 50, 200
		redis := redistest.Real(t)
		rdb := redis.Client(t)
		client, err := worker.NewClient(rdb)
		must.OK(t, err)

		// Jobs run as they arrive and leave nothing behind, so a second copy would run too.
		var runs [rounds * perRound]atomic.Int32
		w := worker.New(client, worker.Config{})
		numbered.Handle(w, func(_ context.Context, job *worker.Job[int]) error { runs[job.Args].Add(1); return nil })
		var running sync.WaitGroup
		t.Cleanup(running.Wait)
		running.Go(func() {
			if err := w.Run(t.Context()); err != nil {
				t.Error(err)
			}
		})

		enqueue, relay, random := enqueuer(t, d, pool, client), child{Database: d, Redis: redis.URL()}, rand.New(rand.NewPCG(3, 4))
		receipts := func() bool { return len(rdb.Keys(t.Context(), "*receipts").Val()) > 0 }
		midway := 0
		for round := range rounds {
			first, second := relay.start(t, "ready"), relay.start(t, "ready")
			var writers sync.WaitGroup
			for writer := range 2 {
				writers.Go(func() {
					for i := range perRound / 2 {
						if err := enqueue(round*perRound + writer*perRound/2 + i); err != nil {
							t.Error(err)
						}
					}
				})
			}
			// Every other kill aims for the moment when Redis has jobs that are still in the outbox.
			deadline := time.Now().Add(time.Duration(random.Int64N(int64(80 * time.Millisecond))))
			for time.Now().Before(deadline) && (round%2 == 0 || !receipts()) {
				time.Sleep(100 * time.Microsecond)
			}
			must.OK(t, second.Signal(syscall.SIGKILL))
			first.Kill()
			second.Kill()
			writers.Wait()
			if receipts() {
				midway++
			}
		}
		t.Logf("%d of %d rounds ended with jobs in both the outbox and Redis", midway, rounds)

		relay.start(t, "ready")
		must.Eventually(t, "the outbox and Redis are empty", func() bool {
			if number(t, pool, "SELECT COUNT(*) FROM baton_outbox") > 0 {
				return false
			}
			jobs, err := bridge.Store(client).Partitions[0].AllJobs(t.Context())
			return err == nil && len(jobs) == 0
		})
		for n := range runs {
			if got, want := runs[n].Load(), int32(1-n%2); got != want {
				t.Fatalf("job %d ran %d times, want %d", n, got, want)
			}
		}
		if receipts() {
			t.Error("receipts were left in Redis")
		}
	})
}
