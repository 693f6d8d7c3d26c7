package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/sqldb"
	"github.com/baton/baton/worker"
)

const schema = `
CREATE TABLE IF NOT EXISTS uploads (job text PRIMARY KEY, file text NOT NULL, state text NOT NULL);
CREATE TABLE IF NOT EXISTS stock (sku text PRIMARY KEY, quantity integer NOT NULL);
CREATE TABLE IF NOT EXISTS staged_stock (job text, sku text, quantity integer NOT NULL, PRIMARY KEY (job, sku));`

// maxMistakes is how many bad rows it takes to stop reading a file.
const maxMistakes = 1000

// A Delivery is a CSV file of goods to add to the stock.
type Delivery struct {
	File string `json:"file"`
}

// A Line is one row of a delivery.
type Line struct {
	SKU      string
	Quantity int
}

// An Outcome is the result of an import. A file with mistakes is an outcome too, and no failure of the job.
type Outcome struct {
	Applied bool            `json:"applied"`
	Rows    iteration.Tally `json:"rows"`
	Problem string          `json:"problem,omitzero"` // with the file as a whole
}

var (
	cleanUp        = worker.Define[worker.Ended[Delivery]]("delivery.clean_up")
	importDelivery = worker.Define[Delivery]("delivery.import", worker.Finally(cleanUp))
)

type app struct {
	pool   *sql.DB
	db     *sqldb.DB[*sql.Tx]
	bucket checkpoint.Bucket
}

func newApp(ctx context.Context, pool *sql.DB, bucket checkpoint.Bucket) (*app, error) {
	a := &app{pool, sqldb.New(pool, sqldb.SQLite), bucket}
	if _, err := pool.ExecContext(ctx, schema); err != nil {
		return nil, err
	}
	return a, a.db.CreateTables(ctx)
}

func (a *app) register(w *worker.Worker) {
	importDelivery.Handle(w, a.importDelivery)
	cleanUp.Handle(w, a.cleanUp)
	w.Add(a.db)
}

// submit records an upload and its job together, so that neither can exist without the other.
func (a *app) submit(ctx context.Context, client *worker.Client, file string) (id string, err error) {
	tx, err := a.pool.BeginTx(ctx, nil)
	if err != nil {
		return "", err
	}
	defer tx.Rollback() //nolint:errcheck // it does nothing after Commit
	if id, err = importDelivery.Enqueue(ctx, a.db.Within(tx, client), Delivery{file}); err != nil {
		return "", err
	}
	if _, err := tx.ExecContext(ctx, "INSERT INTO uploads VALUES (?, ?, 'processing')", id, file); err != nil {
		return "", err
	}
	return id, tx.Commit()
}

func (a *app) importDelivery(ctx context.Context, job *worker.Job[Delivery]) error {
	// A job that was restarted may have staged rows before.
	err := iteration.Do(ctx, job, "clear", func(ctx context.Context) error { return a.unstage(ctx, job.ID) })
	if err != nil {
		return err
	}

	batches := iteration.Batches(iteration.CSV[Line](a.bucket, job.Args.File), 500)
	rows, err := iteration.EachTx(ctx, job, "validate", a.db, batches, func(ctx context.Context, tx *sql.Tx, lines []Line) error {
		for i, line := range lines {
			if err := iteration.TryRow(ctx, i, func() error { return stage(ctx, tx, job.ID, line) }); err != nil {
				return err
			}
		}
		return nil
	}, iteration.MaxFailedRows(maxMistakes))
	switch {
	case errors.Is(err, iteration.ErrBadFile):
		return worker.SetResult(job, Outcome{Rows: rows, Problem: err.Error()})
	case err != nil && !errors.Is(err, iteration.ErrTooManyFailedRows):
		return err
	}

	if rows.Failed == 0 {
		// Adding to the stock must not happen twice, so this is a loop of one exactly-once unit.
		_, err = iteration.EachTx(ctx, job, "apply", a.db, iteration.Slice([]int64{rows.Done}), func(ctx context.Context, tx *sql.Tx, want int64) error {
			return apply(ctx, tx, job.ID, want)
		})
		if err != nil {
			return err
		}
	}
	return worker.SetResult(job, Outcome{Applied: rows.Failed == 0, Rows: rows})
}

// stage leaves it to the table's primary key to refuse a SKU that comes twice.
func stage(ctx context.Context, tx *sql.Tx, job string, line Line) error {
	if line.SKU == "" {
		return iteration.Reject(progress.RowError{Column: "sku", Message: "it is empty"})
	}
	if line.Quantity < 1 {
		return iteration.Reject(progress.RowError{Column: "quantity", Value: fmt.Sprint(line.Quantity), Message: "it must be at least 1"})
	}
	_, err := tx.ExecContext(ctx, "INSERT INTO staged_stock VALUES (?, ?, ?)", job, line.SKU, line.Quantity)
	return err
}

func apply(ctx context.Context, tx *sql.Tx, job string, want int64) error {
	result, err := tx.ExecContext(ctx, `
		INSERT INTO stock SELECT sku, quantity FROM staged_stock WHERE job = ?
		ON CONFLICT (sku) DO UPDATE SET quantity = quantity + excluded.quantity`, job)
	if err != nil {
		return err
	}
	got, err := result.RowsAffected()
	if err == nil && got != want { // the job died, was cleaned up after, and has been retried
		return worker.Permanent(fmt.Errorf("only %d of %d rows are still staged: restart the job", got, want))
	}
	return err
}

// cleanUp runs however an import ends, even if it is cancelled while no worker has it.
func (a *app) cleanUp(ctx context.Context, job *worker.Job[worker.Ended[Delivery]]) error {
	if err := a.unstage(ctx, job.Args.ID); err != nil {
		return err
	}
	_, err := a.pool.ExecContext(ctx, "UPDATE uploads SET state = ? WHERE job = ?", string(job.Args.State), job.Args.ID)
	return err
}

func (a *app) unstage(ctx context.Context, job string) error {
	_, err := a.pool.ExecContext(ctx, "DELETE FROM staged_stock WHERE job = ?", job)
	return err
}
