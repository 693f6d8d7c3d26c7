package sqldb_test

import (
	"context"
	"database/sql"
	"log"

	"github.com/baton/baton/sqldb"
	"github.com/baton/baton/worker"
)

var (
	pool    *sql.DB
	client  *worker.Client
	Welcome = worker.Define[string]("welcome")
)

// The job exists if, and only if, the transaction commits.
func ExampleDB_Within() {
	ctx := context.Background()
	db := sqldb.New(pool, sqldb.Postgres)
	w := worker.New(client, worker.Config{})
	w.Add(db) // relays enqueued jobs to Redis

	tx, err := pool.BeginTx(ctx, nil)
	check(err)
	_, err = tx.ExecContext(ctx, "INSERT INTO users (email) VALUES ($1)", "ada@example.com")
	check(err)
	_, err = Welcome.Enqueue(ctx, db.Within(tx, client), "ada@example.com")
	check(err)
	check(tx.Commit())
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
