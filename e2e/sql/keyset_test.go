//go:build unix

package sql_test

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	_ "github.com/lib/pq"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/sqldb"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

func execute(t *testing.T, pool *sql.DB, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		_, err := pool.Exec(statement)
		must.OK(t, err)
	}
}

// visit reads the table items in pages of 2, and is interrupted after each of the first units.
func visit(t *testing.T, d database, order string, interruptions int) (ids []int, status *worker.Status) {
	t.Helper()
	db, env := sqldb.New(d.open(t), d.Dialect), testutil.New(t)
	kind := worker.Define[struct{}]("visit", worker.MaxAttempts(1))
	kind.Handle(env.Worker, func(ctx context.Context, job *worker.Job[struct{}]) error {
		query := iteration.Query{SQL: "SELECT id, k FROM items", OrderBy: strings.Split(order, ","), PageSize: 2}
		rows := iteration.Keyset(db, query, func(id *int) []any { return []any{id, new(any)} })
		_, err := iteration.Each(ctx, job, "rows", rows, func(_ context.Context, id int) error {
			ids = append(ids, id)
			if len(ids) > 50 {
				return fmt.Errorf("it goes round: %v", ids)
			}
			return nil
		})
		return err
	})
	id, err := kind.Enqueue(t.Context(), env.Client, struct{}{})
	must.OK(t, err)
	for range interruptions {
		env.Interrupt(testutil.AfterUnit(1))
	}
	env.Drain()
	return ids, env.Status(id)
}

// expectBothWays checks a table whose IDs from 1 to n are in the order of k.
func expectBothWays(t *testing.T, d database, n int) {
	t.Helper()
	for _, order := range []string{"k", "k,id", "k DESC", "k DESC,id"} {
		for _, interruptions := range []int{0, n - 1} {
			ids, status := visit(t, d, order, interruptions)
			if strings.Contains(order, "DESC") {
				slices.Reverse(ids)
			}
			if status.State != worker.Completed || len(slices.Compact(slices.Clone(ids))) != n || len(ids) != n || !slices.IsSorted(ids) {
				t.Errorf("by %s with %d interruptions, the job is %s after %v: %s", order, interruptions, status.State, ids, status.Error)
			}
		}
	}
}

func TestKeysetVisitsEveryRowOfARepeatedHour(t *testing.T) {
	t.Parallel()
	d := newDatabase(t, "mariadb")
	pool := d.open(t)
	pool.SetMaxOpenConns(1)
	change := time.Date(2024, 10, 27, 1, 0, 0, 0, time.UTC).Unix()
	execute(t, pool,
		"REPLACE INTO mysql.time_zone VALUES (9000, 'N')",
		"REPLACE INTO mysql.time_zone_name VALUES ('Changing', 9000)",
		"REPLACE INTO mysql.time_zone_transition_type VALUES (9000, 0, 3600, 0, 'W'), (9000, 1, 7200, 1, 'S')",
		fmt.Sprintf("REPLACE INTO mysql.time_zone_transition VALUES (9000, %d, 1), (9000, %d, 0)", change-200*86400, change),
		"SET time_zone = '+00:00'",
		"CREATE TABLE items (id integer PRIMARY KEY, k timestamp(6) NOT NULL)",
	)
	minutes := []int64{-1440, -200, -70, -50, -30, -20, -10, 0, 10, 30, 40, 50, 70, 200, 1440}
	for i, minute := range minutes {
		execute(t, pool, fmt.Sprintf("INSERT INTO items VALUES (%d, FROM_UNIXTIME(%d.000001))", i+1, change+60*minute))
	}
	d.DSN += "&time_zone=%27Changing%27"
	expectBothWays(t, d, len(minutes))
	execute(t, pool, "CREATE INDEX by_k ON items (k)")
	expectBothWays(t, d, len(minutes))
}

func TestKeysetOrdersByBytesWithEveryDriver(t *testing.T) {
	t.Parallel()
	d := newDatabase(t, "postgres")
	pool := d.open(t)
	execute(t, pool, "CREATE TABLE items (id integer PRIMARY KEY, k bytea NOT NULL)")
	keys := []string{"", "00", "01ff", "41", "5c", "5c78", "7f", "ff00"}
	for i, key := range keys {
		execute(t, pool, fmt.Sprintf(`INSERT INTO items VALUES (%d, '\x%s')`, i+1, key))
	}
	for _, d.Driver = range []string{"postgres", "pgx"} {
		expectBothWays(t, d, len(keys))
	}
}

func TestKeysetRefusesKeysThatMySQLSortsOnlyInPart(t *testing.T) {
	t.Parallel()
	d := newDatabase(t, "mariadb")
	pool := d.open(t)
	execute(t, pool, "CREATE TABLE items (id integer, k text CHARACTER SET utf8mb4 NOT NULL)")
	for _, id := range []int{5, 2, 6, 1, 4, 3} {
		execute(t, pool, fmt.Sprintf("INSERT INTO items VALUES (%d, CONCAT(REPEAT('x', 600), %[1]d))", id))
	}
	if ids, status := visit(t, d, "k,id", 0); len(ids) > 0 || !strings.Contains(status.Error, "raise max_sort_length") {
		t.Errorf("the job is %s after %v: %s", status.State, ids, status.Error)
	}
	roomy := d
	roomy.DSN += "&max_sort_length=2404"
	expectBothWays(t, roomy, 6)

	execute(t, pool, "UPDATE items SET k = REVERSE(k)") // as long, but they differ at once
	expectBothWays(t, d, 6)
}

func TestKeysetOrdersByEveryTypeOfPostgres(t *testing.T) {
	t.Parallel()
	for column, values := range map[string][]string{
		"blob":     {`\x00`, `\x5c`, `\xff`},
		"size":     {"small", "medium", "large"},
		"uuid":     {"00000000-0000-0000-0000-000000000001", "0a000000-0000-0000-0000-000000000000", "f0000000-0000-0000-0000-000000000000"},
		"date":     {"-infinity", "2024-03-01", "infinity"},
		"interval": {"23 hours", "1 day", "25 hours"},
	} {
		d := newDatabase(t, "postgres")
		pool := d.open(t)
		execute(t, pool, "CREATE DOMAIN blob AS bytea", "CREATE TYPE size AS ENUM ('small', 'medium', 'large')", "CREATE TABLE items (id integer, k "+column+")")
		for i, value := range values {
			execute(t, pool, fmt.Sprintf("INSERT INTO items VALUES (%d, '%s')", i+1, value))
		}
		for _, d.Driver = range []string{"postgres", "pgx"} {
			expectBothWays(t, d, len(values))
		}
	}
}
