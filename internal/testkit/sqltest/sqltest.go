// Package sqltest is one set of tests for all that Baton does in a SQL database. Package sqldb runs it on
// SQLite, and the e2e module on servers.
package sqltest

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/sqlstore"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/sqldb"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

// Run runs the tests. Each call of open must give a new, empty database.
func Run[Tx any](t *testing.T, open func(*testing.T) *sqldb.DB[Tx]) {
	for _, test := range slices.Concat(keysetTests[Tx](), loopTests[Tx](), keyedTests[Tx](), loadTests[Tx](), loadRandomTests[Tx](), loadValueTests[Tx](), distinctTests[Tx](), recoveryTests[Tx](), outboxTests[Tx]()) {
		t.Run(test.name, func(t *testing.T) {
			f := &fixture[Tx]{T: t, db: open(t), redis: redistest.Mini(t)}
			f.tables = bridge.Database(f.db)
			f.faults = &faults[Tx]{Driver: f.tables.Driver}
			f.tables.Driver = f.faults
			f.Env = f.newEnv()
			must.OK(f.T, f.db.CreateTables(t.Context()))
			f.exec("CREATE TABLE seen (n bigint NOT NULL CHECK (n >= 0))")
			test.run(f)
		})
	}
}

type test[Tx any] struct {
	name string
	run  func(*fixture[Tx])
}

// A fixture has Baton's tables, and one named seen that has no unique key.
type fixture[Tx any] struct {
	*testing.T
	*testutil.Env
	db     *sqldb.DB[Tx]
	tables *sqlstore.DB[Tx]
	faults *faults[Tx]
	redis  *redis.Client
	kinds  int
}

type (
	none    struct{}
	bareJob = worker.Job[none]
)

func (f *fixture[Tx]) newEnv(options ...worker.ClientOption) *testutil.Env {
	return testutil.New(f.T, testutil.WithRedis(f.redis), testutil.WithConfig(worker.Config{Logger: slog.New(slog.DiscardHandler)}, options...))
}

// submit enqueues a job that has one attempt.
func (f *fixture[Tx]) submit(handle func(context.Context, *bareJob) error) string {
	f.Helper()
	f.kinds++
	kind := worker.Define[none](fmt.Sprint("test", f.kinds), worker.MaxAttempts(1))
	kind.Handle(f.Worker, handle)
	id, err := kind.Enqueue(f.Context(), f.Client, none{})
	must.OK(f.T, err)
	return id
}

func (f *fixture[Tx]) expectDead(id, cause string) {
	f.Helper()
	if status := f.Status(id); status.State != worker.Dead || !strings.Contains(status.Error, cause) {
		f.Fatalf("the job is %s with the error %q, want dead with %q", status.State, status.Error, cause)
	}
}

func (f *fixture[Tx]) exec(statements ...string) {
	f.Helper()
	for _, statement := range statements {
		_, err := f.faults.Driver.Exec(f.Context(), statement)
		must.OK(f.T, err)
	}
}

func (f *fixture[Tx]) insert(ctx context.Context, tx Tx, numbers ...int64) error {
	for _, n := range numbers {
		if _, err := f.faults.Within(tx).Exec(ctx, fmt.Sprintf("INSERT INTO seen VALUES (%d)", n)); err != nil {
			return err
		}
	}
	return nil
}

func (f *fixture[Tx]) numbers(query string) (all []int64) {
	f.Helper()
	must.OK(f.T, f.faults.Driver.Query(f.Context(), query, nil, func(row sqlstore.Row) error {
		all = append(all, 0)
		return row.Scan(&all[len(all)-1])
	}))
	return all
}

func (f *fixture[Tx]) expectRows(table string, want int64) {
	f.Helper()
	if got := f.numbers("SELECT COUNT(*) FROM " + table)[0]; got != want {
		f.Fatalf("%s has %d rows, want %d", table, got, want)
	}
}

func (f *fixture[Tx]) expectSeen(want []int64) {
	f.Helper()
	f.expectSame("the table", f.numbers("SELECT n FROM seen ORDER BY n"), want)
}

func (f *fixture[Tx]) expectSame(what string, got, want []int64) {
	f.Helper()
	if !slices.Equal(got, want) {
		f.Fatalf("%s has %v, want %v", what, got, want)
	}
}

// upTo returns 1 to n, with exceptions.
func upTo(n int64, except ...int64) (numbers []int64) {
	for i := range n {
		if !slices.Contains(except, i+1) {
			numbers = append(numbers, i+1)
		}
	}
	return numbers
}

// faults stands between Baton and the database.
type faults[Tx any] struct {
	sqlstore.Driver[Tx]
	commit func(*sqlstore.Transaction[Tx]) error // in place of each COMMIT
	around func() error                          // before and after each statement outside a transaction
}

func (d *faults[Tx]) Begin(ctx context.Context, idle time.Duration) (*sqlstore.Transaction[Tx], error) {
	tx, err := d.Driver.Begin(ctx, idle)
	if err != nil || d.commit == nil {
		return tx, err
	}
	faulty := *tx
	faulty.Commit = func() error { return d.commit(tx) }
	return &faulty, nil
}

func (d *faults[Tx]) Exec(ctx context.Context, query string, args ...any) (affected int64, err error) {
	err = d.wrap(func() (err error) {
		affected, err = d.Driver.Exec(ctx, query, args...)
		return err
	})
	return affected, err
}

func (d *faults[Tx]) Query(ctx context.Context, query string, args []any, each func(sqlstore.Row) error) error {
	return d.wrap(func() error { return d.Driver.Query(ctx, query, args, each) })
}

func (d *faults[Tx]) wrap(statement func() error) error {
	for _, step := range []func() error{d.around, statement, d.around} {
		if step == nil {
			continue
		}
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
