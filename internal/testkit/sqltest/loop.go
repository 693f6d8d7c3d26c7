package sqltest

import (
	"context"
	"errors"
	"time"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

func loopTests[Tx any]() []test[Tx] {
	type f = fixture[Tx]
	return []test[Tx]{
		{"CrashesRepeatNoWriteAndLoseNoRowError", (*f).crashes},
		{"FailedUnitWritesNothingAndCanBeSkipped", (*f).failedUnit},
		{"MistakeInSQLIsNoRefusal", (*f).mistakeInSQL},
		{"RestartStartsAfresh", (*f).restart},
		{"WhatCannotBeExactIsRefused", (*f).inexact},
		{"MissingTablesAreNamed", (*f).missingTables},
		{"RowsAreSweptOnlyAfterTheirJob", (*f).sweep},
	}
}

// each enqueues a job with a loop over 1 to n, in batches of five.
func (f *fixture[Tx]) each(n int64, do func(context.Context, Tx, []int64) error, options ...iteration.Option) string {
	return f.submit(func(ctx context.Context, job *bareJob) error {
		_, err := iteration.EachTx(ctx, job, "rows", f.db, iteration.Batches(iteration.Range(1, n), 5), do, options...)
		return err
	})
}

// insertAll is a unit in which the database refuses every seventh row.
func (f *fixture[Tx]) insertAll(ctx context.Context, tx Tx, batch []int64) error {
	for i, n := range batch {
		err := iteration.TryRow(ctx, i, func() error {
			if n%7 == 0 {
				return f.insert(ctx, tx, n, -n)
			}
			return f.insert(ctx, tx, n)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// expectEnd checks the table, the counts and the report of a completed job.
func (f *fixture[Tx]) expectEnd(id string, n int64, failed ...int64) {
	f.Helper()
	f.Expect(id, worker.Completed, n-int64(len(failed)), int64(len(failed)))
	f.expectSeen(upTo(n, failed...))
	var reported []int64
	for _, e := range f.RowErrors(id, "rows") {
		reported = append(reported, e.Row)
	}
	f.expectSame("the report", reported, failed)
}

func (f *fixture[Tx]) retry(id string) {
	f.Helper()
	must.OK(f.T, f.Client.Retry(f.Context(), id))
	f.Drain()
}

func (f *fixture[Tx]) crashes() {
	id := f.submit(func(ctx context.Context, job *bareJob) error {
		source := iteration.SourceFunc[int64, iteration.RangeCursor](
			func(ctx context.Context, after *iteration.RangeCursor, yield func(iteration.Item[int64, iteration.RangeCursor]) bool) error {
				return iteration.Range(1, 40).Scan(ctx, after, func(item iteration.Item[int64, iteration.RangeCursor]) bool {
					if item.Value > 15 && item.Value <= 20 { // a whole batch
						item.Problems = []progress.RowError{{Message: "unreadable"}}
					}
					return yield(item)
				})
			})
		_, err := iteration.EachTx(ctx, job, "rows", f.db, iteration.Batches(source, 5), func(ctx context.Context, tx Tx, batch []int64) error {
			if err := f.insertAll(ctx, tx, batch); err != nil || batch[0] != 21 {
				return err
			}
			return iteration.Reject(errors.New("all of it"))
		})
		return err
	})
	for range 8 { // more than a job survives with no progress
		f.Crash(testutil.AfterUnit(1))
	}
	f.Drain()
	f.Expect(id, worker.Completed, 26, 14)
	f.expectSeen(upTo(40, 7, 14, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 28, 35))
	errs := f.RowErrors(id, "rows")
	if len(errs) != 15 || errs[0].Row != 7 || errs[0].Code != "refused" || f.Progress(id).Steps[0].Errors != 15 { // row 21 has two
		f.Fatalf("the report is %+v", errs)
	}
}

func (f *fixture[Tx]) failedUnit() {
	runs := 0
	id := f.each(15, func(ctx context.Context, tx Tx, batch []int64) error {
		if err := f.insertAll(ctx, tx, batch); err != nil || batch[0] != 6 {
			return err
		}
		runs++
		if runs == 1 {
			return errors.New("boom")
		}
		panic("bang")
	})
	f.Drain()
	f.expectDead(id, "boom")
	f.retry(id)
	f.expectDead(id, "bang")
	f.expectSeen(upTo(5))
	must.OK(f.T, f.Client.SkipUnit(f.Context(), id))
	f.Crash(testutil.AfterUnit(1))
	f.Drain()
	f.expectEnd(id, 15, 6, 7, 8, 9, 10, 14)
}

func (f *fixture[Tx]) mistakeInSQL() {
	id := f.each(5, func(ctx context.Context, tx Tx, _ []int64) error {
		return iteration.TryRow(ctx, 0, func() error {
			_, err := f.faults.Within(tx).Exec(ctx, "INSERT INTO nowhere VALUES (1)")
			return err
		})
	})
	f.Drain()
	f.expectDead(id, "nowhere")
	f.Expect(id, worker.Dead, 0, 0)
}

func (f *fixture[Tx]) restart() {
	id := f.each(10, f.insertAll)
	f.Drain()
	f.exec("DELETE FROM seen")
	must.OK(f.T, f.Client.Restart(f.Context(), id))
	f.Crash(testutil.AfterUnit(2))
	f.Drain()
	f.expectEnd(id, 10, 7)
}

func (f *fixture[Tx]) inexact() {
	parallel := f.each(10, f.insertAll, iteration.Parallel(2))
	staging := f.submit(func(ctx context.Context, job *bareJob) error {
		source := iteration.Unprocessed(iteration.Range(1, 3), progress.IDs[int64](job, "ids"), func(n int64) int64 { return n })
		_, err := iteration.EachTx(ctx, job, "rows", f.db, source, func(ctx context.Context, tx Tx, n int64) error { return f.insert(ctx, tx, n) })
		return err
	})
	f.Drain()
	f.expectDead(parallel, "cannot be Parallel")
	f.expectDead(staging, "cannot be part of a transaction")
	f.expectSeen(nil)
}

func (f *fixture[Tx]) missingTables() {
	f.exec("DROP TABLE baton_loops", "DROP TABLE baton_outbox")
	id := f.each(10, f.insertAll)
	f.Drain()
	f.expectDead(id, "Schema to your migrations")

	w := worker.New(f.Client, worker.Config{})
	w.Add(f.db)
	f.expectNoTables(w.Run(f.Context()))
	f.transact(false, func(client *worker.Client) {
		_, err := numbered.Enqueue(f.Context(), client, number{1})
		f.expectNoTables(err)
	})

	must.OK(f.T, f.db.CreateTables(f.Context()))
	f.retry(id)
	f.expectEnd(id, 10, 7)
}

func (f *fixture[Tx]) sweep() {
	const day = 24 * time.Hour
	f.each(10, f.insertAll)
	f.Drain()
	paused := f.each(10, func(context.Context, Tx, []int64) error { return nil })
	f.Interrupt(testutil.AfterUnit(1))
	must.OK(f.T, f.Client.Pause(f.Context(), paused))

	// Another application knows neither job, and must leave their rows alone.
	own := f.Env
	f.Env = f.newEnv(worker.Prefix("other"))
	for range 3 {
		f.Advance(10 * day)
		f.each(0, f.insertAll)
		f.Drain()
	}
	f.exec("DELETE FROM baton_loops WHERE prefix = 'other'")
	f.expectRows("baton_loops", 2)
	f.Env = own

	f.Advance(9 * day)
	f.Drain() // the completed job expires
	f.each(0, f.insertAll)
	f.Drain()
	f.expectRows("baton_row_errors", 1)
	f.Advance(2 * day)
	f.each(0, f.insertAll)
	f.Drain()
	f.expectRows("baton_row_errors", 0)
	f.expectRows("baton_loops", 3)

	for range 3 {
		f.Advance(100 * day)
		f.Drain()
		must.OK(f.T, f.tables.Sweep(f.Context(), f.store()))
	}
	f.expectRows("baton_loops", 1)
	must.OK(f.T, f.Client.Resume(f.Context(), paused))
	f.Drain()
	f.Expect(paused, worker.Completed, 10, 0)
}
