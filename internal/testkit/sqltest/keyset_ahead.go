package sqltest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/sqlstore"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

// createIDs makes the table items with the IDs from 1 to n, and returns a query of it in pages of 2.
func (f *fixture[Tx]) createIDs(n int64) iteration.Query {
	var rows []string
	for _, id := range upTo(n) {
		rows = append(rows, fmt.Sprintf("(%d)", id))
	}
	f.exec("CREATE TABLE items (id bigint PRIMARY KEY)", "INSERT INTO items VALUES "+strings.Join(rows, ", "))
	return iteration.Query{SQL: "SELECT id FROM items", OrderBy: []string{"id"}, PageSize: 2}
}

func onlyID(id *int64) []any { return []any{id} }

// A pageSpy is told of each page once it has been read, by their number from 1.
type pageSpy[Tx any] struct {
	sqlstore.Driver[Tx]
	pages atomic.Int64
	read  func(ctx context.Context, page int64) error
}

func (f *fixture[Tx]) afterEachPage(read func(ctx context.Context, page int64) error) {
	f.tables.Driver = &pageSpy[Tx]{Driver: f.faults, read: read}
}

func (s *pageSpy[Tx]) Query(ctx context.Context, query string, args []any, each func(sqlstore.Row) error) error {
	err := s.Driver.Query(ctx, query, args, each)
	if err != nil || !strings.HasPrefix(query, "SELECT page.*") {
		return err
	}
	return s.read(ctx, s.pages.Add(1))
}

// secondPage returns a function that waits until that has been read.
func (f *fixture[Tx]) secondPage() (await func()) {
	read := make(chan struct{})
	f.afterEachPage(func(_ context.Context, page int64) error {
		if page == 2 {
			close(read)
		}
		return nil
	})
	return func() {
		select {
		case <-read:
		case <-time.After(time.Minute):
			f.Error("the second page was not read while the first was handled")
		}
	}
}

func (f *fixture[Tx]) keysetFreshness() {
	query := f.createIDs(5)
	visit := func(doomed int64, first func()) (visited []int64) {
		f.submit(func(ctx context.Context, job *bareJob) error {
			_, err := iteration.Each(ctx, job, "rows", iteration.Keyset(f.db, query, onlyID), func(_ context.Context, id int64) error {
				visited = append(visited, id)
				if id == 2 {
					first()
					f.exec(fmt.Sprint("DELETE FROM items WHERE id = ", doomed))
				}
				return nil
			})
			return err
		})
		f.Drain()
		return visited
	}
	f.expectSame("the visit", visit(3, func() { time.Sleep(20 * time.Millisecond) }), upTo(5, 3))
	query.ReadAhead = true
	f.expectSame("the visit that reads ahead", visit(4, f.secondPage()), upTo(5, 3))
}

func (f *fixture[Tx]) keysetExport() {
	query := f.createIDs(5)
	query.ReadAhead = f.tables.Dialect == sqlstore.SQLite
	await := f.secondPage()
	var visited []int64
	id := f.submit(func(ctx context.Context, job *bareJob) error {
		to := iteration.Destination{Bucket: checkpoint.Dir(f.TempDir()), Name: "ids.csv"}
		_, err := iteration.Export(ctx, job, "rows", iteration.Keyset(f.db, query, onlyID), to, func(_ context.Context, id int64, out *iteration.Output[[]string]) error {
			await()
			visited = append(visited, id)
			return out.Write([]string{fmt.Sprint(id)})
		})
		return err
	})
	f.Drain()
	f.Expect(id, worker.Completed, 5, 0)
	f.expectSame("the visit", visited, upTo(5))
}

func (f *fixture[Tx]) keysetAheadOfTransactions() {
	query := f.createIDs(40)
	query.ReadAhead = true
	id := f.submit(func(ctx context.Context, job *bareJob) error {
		batches := iteration.Batches(iteration.Keyset(f.db, query, onlyID), 3)
		_, err := iteration.EachTx(ctx, job, "rows", f.db, batches, func(ctx context.Context, tx Tx, ids []int64) error { return f.insert(ctx, tx, ids...) })
		return err
	})
	f.Interrupt(testutil.AfterUnit(2))
	f.Crash(testutil.AfterUnit(3))
	f.Drain()
	f.Expect(id, worker.Completed, 40, 0)
	f.expectSeen(upTo(40))
}

func (f *fixture[Tx]) keysetFailureAhead() {
	query := f.createIDs(5)
	query.ReadAhead = true
	for cause, fail := range map[string]func() error{
		"no luck":  func() error { return errors.New("no luck") },
		"no nerve": func() error { panic("no nerve") },
	} {
		f.afterEachPage(func(_ context.Context, page int64) error {
			if page > 2 {
				return fail()
			}
			return nil
		})
		var visited []int64
		id := f.visit(&query, &visited)
		f.Drain()
		f.expectDead(id, cause)
		f.expectSame("the visit", visited, upTo(4))
	}
}

func (f *fixture[Tx]) keysetStopAhead() {
	query := f.createIDs(5)
	query.ReadAhead = true
	stuck, abandoned := make(chan struct{}), false
	f.afterEachPage(func(ctx context.Context, page int64) error {
		if page == 2 {
			close(stuck)
			<-ctx.Done()
			abandoned = true
		}
		return ctx.Err()
	})
	must.OK(f.T, iteration.Keyset(f.db, query, onlyID).Scan(f.Context(), nil, func(iteration.Item[int64, iteration.KeysetCursor]) bool {
		<-stuck
		return false
	}))
	if !abandoned {
		f.Error("the scan ended before its reader")
	}
}
