//go:build unix

// Package sql_test tests Baton on PostgreSQL and MariaDB, with real processes and signals.
package sql_test

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	_ "github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"github.com/baton/baton/internal/testkit/dbtest"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/sqltest"
	"github.com/baton/baton/internal/testkit/testenv"
	"github.com/baton/baton/sqldb"
)

var (
	started  sync.Map                                                                       // *dbtest.Server
	postgres = shared(dbtest.StartPostgres, "-c", "fsync=off", "-c", "max_connections=400") // a test keeps its pools until it ends
	mariadb  = shared(dbtest.StartMariaDB, "--innodb-flush-log-at-trx-commit=0")
)

func shared(start func(...string) (*dbtest.Server, error), args ...string) func() (*dbtest.Server, error) {
	return sync.OnceValues(func() (*dbtest.Server, error) {
		server, err := start(args...)
		if err == nil {
			started.Store(server, nil)
		}
		return server, err
	})
}

func TestMain(m *testing.M) {
	if settings := os.Getenv(childVariable); settings != "" {
		childMain(settings)
		return
	}
	m.Run()
	for server := range started.Range {
		server.(*dbtest.Server).Close()
	}
}

// A database is an empty one, and a way to reach it.
type database struct {
	Driver  string // of database/sql
	DSN     string
	Dialect sqldb.Dialect
	Native  bool // Baton uses pgx without database/sql
}

var databaseCount atomic.Int64

func newDatabase(t *testing.T, name string) database {
	t.Helper()
	if name == "sqlite" {
		return database{"sqlite", filepath.Join(t.TempDir(), "test.db") + "?_pragma=busy_timeout(10000)&_pragma=journal_mode(wal)&_pragma=synchronous(off)", sqldb.SQLite, false}
	}
	start, d := postgres, database{Driver: "pgx", Dialect: sqldb.Postgres, Native: name == "pgx"}
	if name == "pq" { // which has no COPY that Baton uses
		d.Driver = "postgres"
	}
	if name == "mariadb" {
		start, d = mariadb, database{Driver: "mysql", Dialect: sqldb.MySQL}
	}
	server, err := start()
	testenv.Check(t, err)
	d.DSN = server.DSN
	own := fmt.Sprint("test", databaseCount.Add(1))
	_, err = d.open(t).Exec("CREATE SCHEMA " + own)
	must.OK(t, err)
	d.DSN += "&search_path=" + own
	if name == "mariadb" {
		d.DSN = strings.Replace(server.DSN, "/test", "/"+own, 1)
	}
	return d
}

func (d database) open(t *testing.T) *sql.DB {
	t.Helper()
	pool, err := sql.Open(d.Driver, d.DSN)
	must.OK(t, err)
	t.Cleanup(func() { pool.Close() })
	return pool
}

func (d database) openNative(t *testing.T) *pgxpool.Pool {
	t.Helper()
	pool, err := pgxpool.New(context.Background(), d.DSN)
	must.OK(t, err)
	t.Cleanup(pool.Close)
	return pool
}

// onEach runs a test on several databases at once, each with Baton's tables.
func onEach(t *testing.T, names string, test func(*testing.T, database, *sql.DB)) {
	t.Parallel()
	var all sync.WaitGroup // they mostly wait, so they need not share the slots of t.Parallel
	defer all.Wait()
	for name := range strings.FieldsSeq(names) {
		all.Go(func() {
			t.Run(name, func(t *testing.T) {
				d := newDatabase(t, name)
				pool := d.open(t)
				pool.SetMaxIdleConns(10)
				must.OK(t, sqldb.New(pool, d.Dialect).CreateTables(t.Context()))
				test(t, d, pool)
			})
		})
	}
}

func number(t *testing.T, pool *sql.DB, query string) (n int64) {
	t.Helper()
	must.OK(t, pool.QueryRow(query).Scan(&n))
	return n
}

func TestConformance(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"postgres", "pq", "mariadb"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sqltest.Run(t, func(t *testing.T) *sqldb.DB[*sql.Tx] {
				d := newDatabase(t, name)
				return sqldb.New(d.open(t), d.Dialect)
			})
		})
	}
	t.Run("pgx", func(t *testing.T) {
		sqltest.Run(t, func(t *testing.T) *sqldb.DB[pgx.Tx] {
			pool := newDatabase(t, "pgx").openNative(t)
			db := sqldb.Pgx(pool) // a *sqldb.DB[pgx.Tx]
			return db
		})
	})
}
