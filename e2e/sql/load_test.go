//go:build unix

package sql_test

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/sqldb"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

func TestKillsLeaveALoadNoDuplicateAndNoGap(t *testing.T) {
	onEach(t, "postgres pgx mariadb sqlite", func(t *testing.T, d database, pool *sql.DB) {
		f := newFilling(t, d, pool, 30_000)
		f.child.Load = 40
		f.survive(12)
	})
}

func TestAWorkerThatFreezesInsideACopyIsReplaced(t *testing.T) {
	onEach(t, "pgx", func(t *testing.T, d database, pool *sql.DB) {
		const rows = 2_000_000
		f := newFilling(t, d, pool, rows)
		must.Get(pool.Exec("ALTER TABLE seen DROP CONSTRAINT seen_n_check"))
		f.child.Load, f.child.Idle = rows, 2*time.Second
		f.child.Database.DSN += "&application_name=freezing"
		frozen := f.child.start(t, "ready")
		must.Eventually(t, "it is caught inside a COPY", func() bool {
			must.OK(t, frozen.Signal(syscall.SIGCONT))
			time.Sleep(5 * time.Millisecond) // it is frozen otherwise, so that it cannot finish between a few looks
			must.OK(t, frozen.Signal(syscall.SIGSTOP))
			time.Sleep(50 * time.Millisecond)
			return number(t, pool, "SELECT COUNT(*) FROM pg_stat_activity WHERE application_name = 'freezing' AND state = 'active' AND wait_event = 'ClientRead' AND query LIKE '%COPY%'") > 0
		})
		f.finish()
		must.OK(t, frozen.Signal(syscall.SIGCONT))
		frozen.Stop(syscall.SIGTERM)
		f.Expect(f.id, worker.Completed, rows, 0)
		if count, sum := f.count(), number(t, pool, "SELECT SUM(n)::bigint FROM seen"); count != rows || sum != rows*(rows+1)/2 {
			t.Errorf("the table has %d rows that add up to %d", count, sum)
		}
	})
}

func TestAPauseDoesNotWaitForAStatementThatIsBlocked(t *testing.T) {
	onEach(t, "postgres pgx", func(t *testing.T, d database, pool *sql.DB) {
		f := newFilling(t, d, pool, 1000)
		f.child.Load = 100
		blocker := must.Get(pool.Begin())
		must.Get(blocker.Exec("LOCK TABLE seen"))
		f.child.start(t, "ready")
		must.Eventually(t, "the load waits", func() bool {
			return number(t, pool, "SELECT COUNT(*) FROM pg_locks WHERE relation = 'seen'::regclass AND NOT granted") > 0
		})
		must.OK(t, f.Client.Pause(t.Context(), f.id))
		must.Eventually(t, "the job is paused", func() bool { return f.Status(f.id).State == worker.Paused })
		must.OK(t, blocker.Rollback())
		must.OK(t, f.Client.Resume(t.Context(), f.id))
		must.Eventually(t, "the job has ended", func() bool { return f.Status(f.id).State.Ended() })
		f.expectExact()
		if f.Status(f.id).Errors > 0 {
			t.Errorf("the pause cost an error: %s", f.Status(f.id).Error)
		}
	})
}

type member struct{ ID, Team int64 }

// Each of these tables refuses or drops a member of team 0, in a way of its own.
func TestALoadFindsBadRowsInPostgreSQLsOtherTables(t *testing.T) {
	const plain = "CREATE TABLE members (id bigint PRIMARY KEY, team bigint); "
	for name, c := range map[string]struct{ schema, code string }{
		"row-level security": {plain + "ALTER TABLE members ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON members USING (team > 0)", "refused.policy"},
		"partitions": {"CREATE TABLE members (id bigint PRIMARY KEY, team bigint) PARTITION BY HASH (id); " +
			"CREATE TABLE even PARTITION OF members (CHECK (team > 0)) FOR VALUES WITH (MODULUS 2, REMAINDER 0); " +
			"CREATE TABLE odd PARTITION OF members (CHECK (team > 0)) FOR VALUES WITH (MODULUS 2, REMAINDER 1)", "refused.check"},
		"a domain": {"CREATE DOMAIN team AS integer CHECK (VALUE > 0); CREATE TABLE members (id bigint PRIMARY KEY, team team)", "refused.check"},
		"a deferred key": {"CREATE TABLE teams AS SELECT 1::bigint AS id; ALTER TABLE teams ADD PRIMARY KEY (id); " +
			"CREATE TABLE members (id bigint PRIMARY KEY, team bigint REFERENCES teams INITIALLY DEFERRED)", "refused.foreign_key"},
		"a trigger that drops it": {plain + "CREATE FUNCTION dropping() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN IF NEW.team = 0 THEN RETURN NULL; END IF; RETURN NEW; END'; " +
			"CREATE TRIGGER dropping BEFORE INSERT OR UPDATE ON members FOR EACH ROW EXECUTE FUNCTION dropping()", ""},
	} {
		t.Run(name, func(t *testing.T) {
			onEach(t, "postgres", func(t *testing.T, d database, pool *sql.DB) {
				var role string
				must.OK(t, pool.QueryRow("SELECT current_schema()").Scan(&role))
				must.Get(pool.Exec(strings.ReplaceAll(c.schema+"; CREATE ROLE @ LOGIN; GRANT USAGE ON SCHEMA @ TO @; GRANT ALL ON ALL TABLES IN SCHEMA @ TO @", "@", role)))
				d.DSN = strings.Replace(d.DSN, "//postgres@", "//"+role+"@", 1)
				db := sqldb.New(d.open(t), sqldb.Postgres)
				checkMembers(t, db, sqldb.Into{Table: "members"}, 50, iteration.Loaded{Inserted: 48}, c.code)
				checkMembers(t, db, sqldb.Into{Schema: role, Table: "members", Key: []string{"id"}, Update: true}, 60, iteration.Loaded{Inserted: 10, Updated: 48}, c.code)
			})
		})
	}
}

func checkMembers(t *testing.T, db *sqldb.DB[*sql.Tx], into sqldb.Into, rows int64, want iteration.Loaded, code string) {
	t.Helper()
	var got iteration.Loaded
	env := testutil.New(t)
	fill.Handle(env.Worker, func(ctx context.Context, job *worker.Job[struct{ Rows int64 }]) (err error) {
		got, err = iteration.Load(ctx, job, "rows", db, iteration.Range(1, rows), into, func(_ context.Context, n int64) (member, error) {
			return member{n, min((n-7)*(n-7)*(n-30)*(n-30), 1)}, nil
		})
		return worker.Permanent(err)
	})
	id := must.Get(fill.Enqueue(t.Context(), env.Client, struct{ Rows int64 }{}))
	env.Drain()
	var report, wantReport []string
	for _, e := range env.RowErrors(id, "rows") {
		report = append(report, fmt.Sprint(e.Row, e.Code))
	}
	want.Skipped = 2
	if code != "" {
		want.Skipped, want.Failed, wantReport = 0, 2, []string{"7" + code, "30" + code}
	}
	if got != want || !slices.Equal(report, wantReport) {
		t.Errorf("counted %+v and reported %q (%s), want %+v and %q", got, report, env.Status(id).Error, want, wantReport)
	}
}

func TestTryRowReportsWhatPgxRefusesByItself(t *testing.T) {
	onEach(t, "postgres", func(t *testing.T, _ database, pool *sql.DB) {
		must.Get(pool.Exec("CREATE TABLE seen (n integer)"))
		env := testutil.New(t)
		fill.Handle(env.Worker, func(ctx context.Context, job *worker.Job[struct{ Rows int64 }]) error {
			_, err := iteration.EachTx(ctx, job, "rows", sqldb.New(pool, sqldb.Postgres), iteration.Batches(iteration.Slice([]int64{3_000_000_000}), 1),
				func(ctx context.Context, tx *sql.Tx, batch []int64) error {
					return iteration.TryRow(ctx, 0, func() error {
						_, err := tx.ExecContext(ctx, "INSERT INTO seen VALUES ($1)", batch[0])
						return err
					})
				})
			return worker.Permanent(err)
		})
		id := must.Get(fill.Enqueue(t.Context(), env.Client, struct{ Rows int64 }{}))
		env.Drain()
		env.Expect(id, worker.Completed, 0, 1)
	})
}

func TestALoadUpdatesARowThatSomeoneElseInsertsMeanwhile(t *testing.T) {
	onEach(t, "postgres", func(t *testing.T, _ database, pool *sql.DB) {
		must.Get(pool.Exec("CREATE TABLE members (id bigint PRIMARY KEY, team bigint)"))
		other := must.Get(pool.Begin())
		must.Get(other.Exec("INSERT INTO members VALUES (7, 9)"))
		go func() {
			for waiting := false; !waiting && t.Context().Err() == nil; time.Sleep(10 * time.Millisecond) {
				_ = pool.QueryRow("SELECT EXISTS (SELECT FROM pg_locks WHERE locktype = 'transactionid' AND NOT granted)").Scan(&waiting)
			}
			_ = other.Commit() // the load would wait for ever
		}()
		env := testutil.New(t)
		fill.Handle(env.Worker, func(ctx context.Context, job *worker.Job[struct{ Rows int64 }]) error {
			into := sqldb.Into{Table: "members", Key: []string{"id"}, Update: true}
			_, err := iteration.Load(ctx, job, "rows", sqldb.New(pool, sqldb.Postgres), iteration.Range(7, 7), into,
				func(_ context.Context, n int64) (member, error) { return member{n, 1}, nil })
			return err
		})
		id := must.Get(fill.Enqueue(t.Context(), env.Client, struct{ Rows int64 }{}))
		env.Drain()
		env.Expect(id, worker.Completed, 1, 0)
		if team := number(t, pool, "SELECT team FROM members WHERE id = 7"); team != 1 {
			t.Errorf("the row has team %d", team)
		}
	})
}
