package integration_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"time"

	"github.com/alicebob/miniredis/v2"

	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/sqldb"
	"github.com/baton/baton/worker"
)

type (
	BillArgs struct{ Plan string }
	Account  struct{ ID, Cents int64 }
)

var Bill = worker.Define[BillArgs]("bill")

// A job that is enqueued in a transaction pages through one table, and writes to another exactly once.
func Example() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	client, pool, closeAll := connect(ctx)
	defer closeAll()
	w := worker.New(client, worker.Config{})

	db := sqldb.New(pool, sqldb.SQLite) // or sqldb.Postgres, or sqldb.MySQL
	w.Add(db)                           // relays enqueued jobs, and removes old rows
	check(db.CreateTables(ctx))

	Bill.Handle(w, func(ctx context.Context, job *worker.Job[BillArgs]) error {
		accounts := iteration.Keyset(db, iteration.Query{
			SQL:     "SELECT id, cents FROM accounts WHERE plan = ?",
			Args:    []any{job.Args.Plan},
			OrderBy: []string{"cents DESC", "id"},
		}, func(a *Account) []any { return []any{&a.ID, &a.Cents} })

		_, err := iteration.EachTx(ctx, job, "invoices", db, iteration.Batches(accounts, 500),
			func(ctx context.Context, tx *sql.Tx, batch []Account) error {
				for i, a := range batch {
					err := iteration.TryRow(ctx, i, func() error {
						_, err := tx.ExecContext(ctx, "INSERT INTO invoices VALUES (?, ?)", a.ID, a.Cents)
						return err
					})
					if err != nil {
						return err
					}
				}
				return nil
			})
		return err
	})

	id, err := startBilling(ctx, pool, db, client)
	check(err)
	go func() {
		defer stop()
		for ; ; time.Sleep(10 * time.Millisecond) { // Redis does not know the job until it has been relayed
			if report, err := progress.Read(ctx, client, id); err == nil && report.State.Ended() {
				fmt.Println(report.State, "with", report.Done, "invoices and", report.Failed, "refused")
				return
			}
		}
	}()
	check(w.Run(ctx))
	// Output: completed with 2 invoices and 1 refused
}

func startBilling(ctx context.Context, pool *sql.DB, db *sqldb.DB[*sql.Tx], client *worker.Client) (string, error) {
	tx, err := pool.BeginTx(ctx, nil)
	if err != nil {
		return "", err
	}
	defer tx.Rollback() //nolint:errcheck // it does nothing after Commit

	id, err := Bill.Enqueue(ctx, db.Within(tx, client), BillArgs{Plan: "team"})
	if err != nil {
		return "", err
	}
	if _, err := tx.ExecContext(ctx, "INSERT INTO billing_runs VALUES (?)", id); err != nil {
		return "", err
	}
	return id, tx.Commit()
}

func connect(ctx context.Context) (_ *worker.Client, _ *sql.DB, closeAll func()) {
	redis, err := miniredis.Run()
	check(err)
	client, err := worker.Connect(ctx, "redis://"+redis.Addr())
	check(err)
	pool, err := sql.Open("sqlite", ":memory:")
	check(err)
	pool.SetMaxOpenConns(1)
	_, err = pool.Exec(`
		CREATE TABLE billing_runs (job text);
		CREATE TABLE invoices (account integer, cents integer CHECK (cents > 0));
		CREATE TABLE accounts (id integer PRIMARY KEY, plan text, cents integer);
		INSERT INTO accounts VALUES (1, 'team', 4900), (2, 'solo', 900), (3, 'team', 0), (4, 'team', 4900)`)
	check(err)
	return client, pool, func() {
		pool.Close()
		client.Close()
		redis.Close()
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
