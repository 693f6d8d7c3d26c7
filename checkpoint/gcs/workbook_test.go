package gcs_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/baton/baton/internal/testkit/gcstest"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

func TestAWorkbookResumesOnItsWayOutAndIn(t *testing.T) {
	type row struct {
		N    int64
		Text string
	}
	const rows = 20_000 // of text that does not pack, so that the file takes several ranged reads
	rowAt := func(n int64) row { return row{n, fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, n)))} }
	env, bucket := testutil.New(t), gcstest.Start(t).Bucket
	var read int64
	kind := worker.Define[exportArgs]("both ways")
	kind.Handle(env.Worker, func(ctx context.Context, job *worker.Job[exportArgs]) error {
		to := iteration.Destination{Bucket: bucket, Name: job.Args.Name}
		_, err := iteration.Export(ctx, job, "out", iteration.Range(1, rows), to, func(_ context.Context, n int64, out *iteration.Output[row]) error {
			return out.Write(rowAt(n))
		})
		if err != nil {
			return err
		}
		_, err = iteration.Each(ctx, job, "in", iteration.Table[row](bucket, job.Args.Name), func(_ context.Context, got row) error {
			read++
			if got != rowAt(read) {
				return worker.Permanent(fmt.Errorf("row %d is %v", read, got))
			}
			return nil
		})
		return err
	})
	id, err := kind.Enqueue(t.Context(), env.Client, exportArgs{"rows.xlsx"})
	must.OK(t, err)
	for range 5 {
		env.Interrupt(testutil.AfterUnit(7000))
	}
	env.Drain()
	if status := env.Status(id); status.State != worker.Completed || status.Interruptions != 5 || read != rows {
		t.Errorf("read %d rows, and the job is %+v", read, status)
	}
}
