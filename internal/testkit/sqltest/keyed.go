package sqltest

import (
	"context"
	"errors"
	"math"
	"strings"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

func keyedTests[Tx any]() []test[Tx] {
	type f = fixture[Tx]
	return []test[Tx]{
		{"ChangedListFailsAndKeyedGoesOnExactlyOnce", (*f).changedList},
		{"KeyedIsExactlyOnceIfRedisLosesTheStep", (*f).keyedWithoutRedis},
		{"BreakOutlastsACrash", (*f).breakAndCrash},
		{"RowErrorsAreWeighedOverCrashes", (*f).reportBytes},
		{"ErrorOfTryRowCannotBeDropped", (*f).droppedTryRow},
		{"KeysetTakesTheLargestPageSize", (*f).largestPage},
	}
}

func (f *fixture[Tx]) changedList() {
	list, keyed := upTo(12), false
	id := f.submit(func(ctx context.Context, job *bareJob) (err error) {
		insert := func(ctx context.Context, tx Tx, batch []int64) error { return f.insert(ctx, tx, batch...) }
		if keyed {
			source := iteration.Keyed(list, func(n int64) int64 { return n })
			_, err = iteration.EachTx(ctx, job, "rows", f.db, iteration.Batches(source, 2), insert)
		} else {
			_, err = iteration.EachTx(ctx, job, "rows", f.db, iteration.Batches(iteration.Slice(list), 2), insert)
		}
		return err
	})
	f.Crash(testutil.AfterUnit(2))
	list = []int64{13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 2}
	f.Drain()
	f.expectDead(id, "iteration.Keyed")
	f.expectSeen(upTo(4))

	keyed = true
	must.OK(f.T, f.Client.Retry(f.Context(), id))
	f.Crash(testutil.AfterUnit(2))
	list = upTo(14)
	f.Crash(testutil.AfterUnit(1))
	f.Drain()
	f.expectEnd(id, 14)
}

func (f *fixture[Tx]) keyedWithoutRedis() {
	id := f.submit(func(ctx context.Context, job *bareJob) error {
		source := iteration.Keyed(upTo(6), func(n int64) int64 { return n })
		_, err := iteration.EachTx(ctx, job, "rows", f.db, source, func(ctx context.Context, tx Tx, n int64) error { return f.insert(ctx, tx, n) })
		return err
	})
	restore := f.backUpRedis()
	f.Interrupt(testutil.AfterUnit(3))
	restore()
	f.Drain()
	f.expectEnd(id, 6)
}

func (f *fixture[Tx]) breakAndCrash() {
	id := f.each(20, func(ctx context.Context, tx Tx, batch []int64) error {
		if err := f.insert(ctx, tx, batch...); err != nil || batch[0] == 1 {
			return err
		}
		return iteration.Break
	})
	f.Crash(testutil.AfterUnit(2))
	f.Drain()
	f.expectEnd(id, 10)
}

func (f *fixture[Tx]) reportBytes() {
	id := f.each(100, func(context.Context, Tx, []int64) error {
		return iteration.Reject(errors.New(strings.Repeat("x", 900)))
	}, iteration.MaxReportBytes(12_000))
	for range 2 {
		f.Crash(testutil.AfterUnit(1))
	}
	f.Drain()
	f.expectDead(id, "MaxReportBytes")
	f.retry(id)
	f.Expect(id, worker.Dead, 0, 15)
	if errs := f.RowErrors(id, "rows"); len(errs) != 15 || errs[14].Code != "report_full" {
		f.Fatalf("the report has %d lines", len(errs))
	}
}

func (f *fixture[Tx]) droppedTryRow() {
	id := f.each(5, func(ctx context.Context, _ Tx, _ []int64) error {
		_ = iteration.TryRow(ctx, 0, func() error { return errors.New("boom") })
		return nil
	})
	f.Drain()
	f.expectDead(id, "boom")
}

func (f *fixture[Tx]) largestPage() {
	f.exec("INSERT INTO seen VALUES (1), (2), (3)")
	var visited []int64
	f.visit(&iteration.Query{SQL: "SELECT n FROM seen", OrderBy: []string{"n"}, PageSize: math.MaxInt}, &visited)
	f.Drain()
	f.expectSame("the visit", visited, upTo(3))
}
