//go:build unix

package sql_test

import (
	"context"
	"database/sql"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/sqldb"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

// A filling is one job of the kind fill.
type filling struct {
	*testutil.Env
	t     *testing.T
	pool  *sql.DB
	child child
	id    string
	rows  int64
}

func newFilling(t *testing.T, d database, pool *sql.DB, rows int64) *filling {
	_, err := pool.Exec("CREATE TABLE seen (n bigint NOT NULL CHECK (n % 97 <> 0))")
	must.OK(t, err)
	redis := redistest.Real(t)
	f := &filling{Env: testutil.New(t, testutil.WithRedis(redis.Client(t))), t: t, pool: pool, child: child{Database: d, Redis: redis.URL()}, rows: rows}
	f.id, err = fill.Enqueue(t.Context(), f.Client, struct{ Rows int64 }{rows})
	must.OK(t, err)
	return f
}

func (f *filling) count() int64 { return number(f.t, f.pool, "SELECT COUNT(*) FROM seen") }

// finish lets a healthy worker complete the job.
func (f *filling) finish() {
	process := f.child.start(f.t, "ready")
	must.Eventually(f.t, "the job has ended", func() bool { return f.Status(f.id).State.Ended() })
	process.Stop(syscall.SIGTERM)
}

func (f *filling) expectExact() {
	f.t.Helper()
	refused := f.rows / 97
	f.Expect(f.id, worker.Completed, f.rows-refused, refused)
	if all, distinct := f.count(), number(f.t, f.pool, "SELECT COUNT(DISTINCT n) FROM seen"); all != f.rows-refused || distinct != all {
		f.t.Errorf("the table has %d rows, %d of them distinct, want %d", all, distinct, f.rows-refused)
	}
	errs := f.RowErrors(f.id, "rows")
	if int64(len(errs)) != refused {
		f.t.Fatalf("the report has %d lines, want %d", len(errs), refused)
	}
	for i, e := range errs {
		if want := (progress.RowError{Row: int64(i+1) * 97, Code: e.Code, Column: e.Column, Value: e.Value, Message: e.Message}); e != want || !strings.HasPrefix(e.Code, "refused") {
			f.t.Fatalf("line %d of the report is %+v, want %+v", i, e, want)
		}
	}
}

func TestFiftyKillsLeaveNoDuplicateAndNoGap(t *testing.T) {
	onEach(t, "postgres pgx mariadb sqlite", func(t *testing.T, d database, pool *sql.DB) {
		newFilling(t, d, pool, 40_000).survive(50)
	})
}

// survive kills so many workers in the middle of the job, and then lets it finish.
func (f *filling) survive(kills int) {
	t := f.t
	slow, random := f.child, rand.New(rand.NewPCG(1, 2))
	slow.Dawdle = 2 * time.Millisecond
	for range kills {
		before := f.count()
		process := slow.start(t, "ready")
		must.Eventually(t, "the job has advanced", func() bool { return f.count() > before+40 }) // past what the last victim had in flight
		time.Sleep(time.Duration(random.Int64N(int64(20 * time.Millisecond))))
		process.Kill()
	}
	f.finish()
	f.expectExact()
	if crashes := f.Status(f.id).Crashes; crashes < kills/2 { // on a loaded machine a short lease may go first
		t.Errorf("only %d of the kills hit the job", crashes)
	} else {
		t.Logf("the job crashed %d times", crashes)
	}
}

func TestFrozenWorkerLosesItsLocksAndItsTransaction(t *testing.T) {
	onEach(t, "postgres pgx mariadb", func(t *testing.T, d database, pool *sql.DB) {
		f := newFilling(t, d, pool, 1000)
		freezer := f.child
		freezer.FreezeAt, f.child.Idle, freezer.Idle = 181, 2*time.Second, 2*time.Second
		frozen := freezer.start(t, "freezing")
		f.finish()
		must.OK(t, frozen.Signal(syscall.SIGCONT))
		frozen.Stop(syscall.SIGTERM)
		f.expectExact()
	})
}

func TestIdleLimitDoesNotStayOnTheConnection(t *testing.T) {
	onEach(t, "postgres mariadb", func(t *testing.T, d database, pool *sql.DB) {
		query := "SELECT setting::bigint / 1000 FROM pg_settings WHERE name = 'idle_in_transaction_session_timeout'"
		if d.Dialect == sqldb.MySQL {
			query = "SELECT @@session.wait_timeout"
		}
		pool.SetMaxOpenConns(1)
		env, before, during := testutil.New(t), number(t, pool, query), 0
		fill.Handle(env.Worker, func(ctx context.Context, job *worker.Job[struct{ Rows int64 }]) error {
			_, err := iteration.EachTx(ctx, job, "rows", sqldb.New(pool, d.Dialect), iteration.Range(1, 2),
				func(_ context.Context, tx *sql.Tx, _ int64) error { return tx.QueryRow(query).Scan(&during) })
			return err
		})
		_, err := fill.Enqueue(t.Context(), env.Client, struct{ Rows int64 }{})
		must.OK(t, err)
		env.Drain()
		if after := number(t, pool, query); during != 30 || after != before {
			t.Errorf("the limit was %d s, then %d s in a unit, and then %d s", before, during, after)
		}
	})
}
