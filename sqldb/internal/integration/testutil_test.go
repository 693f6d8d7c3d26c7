package integration_test

import (
	"context"
	"database/sql"
	"slices"
	"testing"
	"time"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/sqldb"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

func openDB(t *testing.T) (*sql.DB, *sqldb.DB[*sql.Tx]) {
	pool := must.Get(sql.Open("sqlite", ":memory:"))
	pool.SetMaxOpenConns(1)
	t.Cleanup(func() { pool.Close() })
	must.Get(pool.Exec("CREATE TABLE billing_runs (job text); CREATE TABLE invoices (account integer)"))
	db := sqldb.New(pool, sqldb.SQLite)
	must.OK(t, db.CreateTables(t.Context()))
	return pool, db
}

func TestDrainRelaysTheOutboxAlsoOfTheJobsThatItRuns(t *testing.T) {
	pool, db := openDB(t)
	env := testutil.New(t)
	env.Worker.Add(db)
	var ran []string
	Bill.Handle(env.Worker, func(ctx context.Context, job *worker.Job[BillArgs]) (err error) {
		ran = append(ran, job.ID)
		if len(ran) == 1 {
			_, err = startBilling(ctx, pool, db, job.Client())
		}
		return err
	})
	id := must.Get(startBilling(t.Context(), pool, db, env.Client))

	env.Drain()
	if len(ran) != 2 || ran[0] != id || env.Status(ran[1]).State != worker.Completed {
		t.Errorf("the jobs that ran are %v, want %s and another", ran, id)
	}
}

func TestEveryCrashRepeatsOnlyWhatIsOutsideATransaction(t *testing.T) {
	pool, db := openDB(t)
	env, mails := testutil.New(t), 0
	Bill.Handle(env.Worker, func(ctx context.Context, job *worker.Job[BillArgs]) error {
		_, err := iteration.EachTx(ctx, job, "invoices", db, iteration.Slice([]int{1, 2}), func(ctx context.Context, tx *sql.Tx, account int) error {
			mails++
			_, err := tx.ExecContext(ctx, "INSERT INTO invoices VALUES (?)", account)
			return err
		})
		return err
	})
	var mailsByRound []int
	env.EveryCrash(
		func() {
			mails = 0
			must.Get(pool.Exec("DELETE FROM invoices"))
		},
		func() (string, error) { return Bill.Enqueue(t.Context(), env.Client, BillArgs{}) },
		func(id string) {
			env.Expect(id, worker.Completed, 2, 0)
			var invoices int
			must.OK(t, pool.QueryRow("SELECT count(*) FROM invoices").Scan(&invoices))
			if invoices != 2 {
				t.Errorf("there are %d invoices", invoices)
			}
			mailsByRound = append(mailsByRound, mails)
		},
	)
	if slices.Max(mailsByRound) != 3 {
		t.Errorf("the rounds sent %v mails, and some should have repeated one", mailsByRound)
	}
}

func TestTheOutboxGoesByTheTestsClock(t *testing.T) {
	pool, db := openDB(t)
	env := testutil.New(t)
	env.Worker.Add(db)
	Bill.Handle(env.Worker, func(context.Context, *worker.Job[BillArgs]) error { return nil })
	for range 2 { // in the Drain that starts the service, and in a later one
		env.Advance(24 * time.Hour)
		tx := must.Get(pool.Begin())
		id := must.Get(Bill.Enqueue(t.Context(), db.Within(tx, env.Client), BillArgs{}, worker.After(time.Hour)))
		must.OK(t, tx.Commit())
		env.Expect(id, worker.Pending, 0, 0)
		env.Drain()
		env.Expect(id, worker.Scheduled, 0, 0)
		env.Advance(time.Hour)
		env.Drain()
		env.Expect(id, worker.Completed, 0, 0)
	}
}
