// Package integration_test runs sqldb on SQLite. It lies apart from that package because go mod tidy
// would otherwise put SQLite in the go.sum of every program that imports iteration.
package integration_test

import (
	"database/sql"
	"path/filepath"
	"testing"

	"go.uber.org/goleak"
	_ "modernc.org/sqlite"

	"github.com/baton/baton/internal/testkit/sqltest"
	"github.com/baton/baton/sqldb"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestSQLite(t *testing.T) {
	sqltest.Run(t, func(t *testing.T) *sqldb.DB[*sql.Tx] {
		pool, err := sql.Open("sqlite", filepath.Join(t.TempDir(), "test.db")+"?_pragma=synchronous(off)&_pragma=busy_timeout(5000)&_pragma=foreign_keys(on)")
		if err != nil {
			t.Fatal(err)
		}
		pool.SetMaxOpenConns(1) // so that holding a connection for too long is a deadlock
		t.Cleanup(func() { pool.Close() })
		return sqldb.New(pool, sqldb.SQLite)
	})
}
