package iteration_test

import (
	"context"
	"database/sql"
	"strings"
	"time"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/sqldb"
	"github.com/baton/baton/worker"
)

type Hire struct {
	Company string `csv:"-"`
	Number  int64
	Email   string
	Salary  float64
	HiredOn time.Time
	Note    *string `csv:",optional"`
}

type HiresUpload struct{ Company, File string }

var (
	ImportHires = worker.Define[HiresUpload]("hires.import")

	uploads  checkpoint.Bucket
	database *sqldb.DB[*sql.Tx]
	importer *worker.Worker
)

func ExampleLoad() {
	ImportHires.Handle(importer, func(ctx context.Context, job *worker.Job[HiresUpload]) error {
		rows := iteration.Table[Hire](uploads, job.Args.File)
		into := sqldb.Into{Table: "hires", Key: []string{"company", "number"}, Update: true}
		loaded, err := iteration.Load(ctx, job, "load", database, rows, into, func(_ context.Context, h Hire) (Hire, error) {
			if !strings.Contains(h.Email, "@") {
				return h, iteration.Reject(progress.RowError{Column: "email", Value: h.Email, Message: "this is no address"})
			}
			h.Company = job.Args.Company
			return h, nil
		})
		if err != nil {
			return err
		}
		return worker.SetResult(job, loaded) // rows inserted, updated, skipped and failed
	})
}

func asItIs(_ context.Context, h Hire) (Hire, error) { return h, nil }

// The file is loaded only if all of it can be.
func ExampleDryRun() {
	ImportHires.Handle(importer, func(ctx context.Context, job *worker.Job[HiresUpload]) error {
		file, into := iteration.Table[Hire](uploads, job.Args.File), sqldb.Into{Table: "hires"}
		rows := iteration.Distinct(file, "email", func(h Hire) string { return strings.ToLower(h.Email) })
		preview, err := iteration.Load(ctx, job, "check", database, rows, into, asItIs, iteration.DryRun())
		if err != nil || preview.Failed > 0 {
			return err
		}
		_, err = iteration.Load(ctx, job, "load", database, rows, into, asItIs)
		return err
	})
}

func ExampleTryBatch() {
	ImportHires.Handle(importer, func(ctx context.Context, job *worker.Job[HiresUpload]) error {
		_, err := iteration.EachTx(ctx, job, "accounts", database, iteration.Batches(iteration.Range(1, 100_000), 5000),
			func(ctx context.Context, tx *sql.Tx, ids []int64) error {
				return iteration.TryBatch(ctx, ids, func(part []int64) error {
					_, err := tx.ExecContext(ctx, "UPDATE accounts SET cents = cents - 500 WHERE id = ANY ($1)", part)
					return err
				})
			})
		return err
	})
}
