package main

import (
	"context"
	"time"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/worker"
)

// CleanArgs names two files in the store.
type CleanArgs struct {
	Input, Output string
	Encoding      string // of the input, if it is not UTF-8
}

// Clean reads a CSV file, reports its malformed rows and exports the rest.
var Clean = worker.Define[CleanArgs]("rows.clean", worker.MaxAttempts(3))

// handleClean is the whole job. Nothing in it knows about deploys or crashes.
func handleClean(w *worker.Worker, bucket checkpoint.Bucket, options ...iteration.Option) {
	Clean.Handle(w, func(ctx context.Context, job *worker.Job[CleanArgs]) error {
		rows := iteration.CSV[[]string](bucket, job.Args.Input, iteration.Encoding(job.Args.Encoding))
		header, err := rows.Header(ctx)
		if err != nil {
			return err
		}
		to := iteration.Destination{
			Bucket:     bucket,
			Name:       job.Args.Output,
			Format:     iteration.AsCSV{Header: header},
			SpillEvery: 150 * time.Millisecond, // for a lively progress bar; the default is 5 s
		}
		_, err = iteration.Export(ctx, job, "rows", rows, to,
			func(_ context.Context, row []string, out *iteration.Output[[]string]) error {
				return out.Write(row) // or iteration.Reject(problem), to report the row and carry on
			}, options...)
		return err
	})
}
