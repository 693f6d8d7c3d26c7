package main

import (
	"context"
	"database/sql"
	"strings"
	"time"

	"github.com/baton/baton/iteration"
	"github.com/baton/baton/sqldb"
	"github.com/baton/baton/worker"
)

type BackfillArgs struct {
	SliceSize int64 `json:"slice_size"`
}

var (
	// Backfill spreads the table over the fleet, a Slice of IDs to each child.
	Backfill = worker.Define[BackfillArgs]("users.backfill")
	Slice    = worker.Define[iteration.Span]("users.backfill.slice")
)

// Users fills in the column email_key.
type Users struct {
	DB   *sql.DB
	Work time.Duration // stands for the rest of what a row costs
}

type user struct {
	id    int64
	email string
}

func (u Users) Register(w *worker.Worker) {
	Backfill.Handle(w, u.backfill)
	Slice.Handle(w, u.slice)
}

func (u Users) backfill(ctx context.Context, job *worker.Job[BackfillArgs]) error {
	// As a step, the range stays the same however the table grows.
	ids, err := iteration.Step(ctx, job, "range", func(ctx context.Context) (ids iteration.Span, err error) {
		err = u.DB.QueryRowContext(ctx, "SELECT coalesce(min(id), 1), coalesce(max(id), 0) FROM users").Scan(&ids.First, &ids.Last)
		return ids, err
	})
	if err != nil {
		return err
	}
	joined, err := iteration.FanOut(ctx, job, "slices", iteration.Spans(ids.First, ids.Last, job.Args.SliceSize),
		func(_ context.Context, span iteration.Span) (worker.Child, error) { return Slice.Child(span), nil },
		iteration.MaxOutstanding(1000))
	if err != nil {
		return err
	}
	return worker.SetResult(job, joined)
}

func (u Users) slice(ctx context.Context, job *worker.Job[iteration.Span]) error {
	users := iteration.Keyset(sqldb.New(u.DB, sqldb.SQLite), iteration.Query{
		SQL:     "SELECT id, email FROM users WHERE id BETWEEN ? AND ?",
		Args:    []any{job.Args.First, job.Args.Last},
		OrderBy: []string{"id"},
	}, func(row *user) []any { return []any{&row.id, &row.email} })

	_, err := iteration.Each(ctx, job, "users", users, func(ctx context.Context, row user) error {
		time.Sleep(u.Work)
		_, err := u.DB.ExecContext(ctx, "UPDATE users SET email_key = ? WHERE id = ?", strings.ToLower(row.email), row.id)
		return err
	}, iteration.Throttle(u.replicaLags, 5*time.Second))
	return err
}

// replicaLags would read pg_stat_replication on PostgreSQL. SQLite has no replicas, so a table stands in.
func (u Users) replicaLags(ctx context.Context) (lags bool, err error) {
	err = u.DB.QueryRowContext(ctx, "SELECT lag_seconds > 10 FROM replication").Scan(&lags)
	return lags, err
}
