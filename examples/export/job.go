package main

import (
	"context"
	"database/sql"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/sqldb"
	"github.com/baton/baton/worker"
)

// An Order is a row of the table, and of the file.
type Order struct {
	ID       int64   `csv:"id" json:"id"`
	Customer string  `csv:"customer" json:"customer"`
	Cents    int64   `csv:"cents" json:"cents"`
	Note     *string `csv:"note" json:"note"`
}

// ExportArgs names the file, whose ending picks its format and compression.
type ExportArgs struct{ Name string }

// ExportOrders is unique, so that asking for a file again finds the job that is writing it.
var ExportOrders = worker.Define[ExportArgs]("orders.export", worker.Unique(worker.UntilEnded), worker.MaxAttempts(4))

func handleExport(w *worker.Worker, db *sqldb.DB[*sql.Tx], bucket checkpoint.Bucket) {
	ExportOrders.Handle(w, func(ctx context.Context, job *worker.Job[ExportArgs]) error {
		orders := iteration.Keyset(db,
			iteration.Query{SQL: "SELECT id, customer, cents, note FROM orders", OrderBy: []string{"id"}},
			func(o *Order) []any { return []any{&o.ID, &o.Customer, &o.Cents, &o.Note} })
		to := iteration.Destination{Bucket: bucket, Name: job.Args.Name}

		_, err := iteration.Export(ctx, job, "orders", orders, to,
			func(_ context.Context, o Order, out *iteration.Output[Order]) error {
				return out.Write(o)
			})
		return err
	})
}
