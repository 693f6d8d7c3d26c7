package integration_test

import (
	"context"
	"database/sql"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/worker"
)

func TestDeletingAJobThatCrashedJustAfterItsFirstTransactionRemovesItsRows(t *testing.T) {
	pool, db := openDB(t)
	server := redistest.Real(t)
	client, doomed := must.Get(worker.NewClient(server.Client(t))), server.Client(t)
	cut := redistest.Fail(doomed, 0, redistest.Any)
	config := worker.Config{Lease: 300 * time.Millisecond, Grace: 100 * time.Millisecond, Logger: slog.New(slog.DiscardHandler)}

	crashing, crashed := worker.New(must.Get(worker.NewClient(doomed)), config), make(chan struct{})
	Bill.Handle(crashing, func(ctx context.Context, job *worker.Job[BillArgs]) error {
		_, err := iteration.EachTx(ctx, job, "invoices", db, iteration.Range(1, 2), func(ctx context.Context, _ *sql.Tx, n int64) error {
			if n == 2 {
				cut.Arm(redistest.Always)
				close(crashed)
				<-ctx.Done()
			}
			return ctx.Err()
		})
		return err
	})
	survivor := worker.New(client, config)
	survivor.Add(db)
	worker.Define[struct{}]("other").Handle(survivor, func(context.Context, *worker.Job[struct{}]) error { return nil })
	id := must.Get(Bill.Enqueue(t.Context(), client, BillArgs{}))
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() { _ = crashing.Run(t.Context()) })
	<-crashed
	running.Go(func() { _ = survivor.Run(t.Context()) })

	must.Eventually(t, "the job is recovered", func() bool { return must.Get(client.Status(t.Context(), id)).Crashes > 0 })
	must.OK(t, client.Delete(t.Context(), id))
	must.Eventually(t, "its rows are removed", func() bool {
		var loops int
		must.OK(t, pool.QueryRow("SELECT count(*) FROM baton_loops").Scan(&loops))
		return loops == 0
	})
}
