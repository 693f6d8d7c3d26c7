// Package sqldb connects Baton to an application's own SQL database: PostgreSQL, MySQL, MariaDB or SQLite.
// It imports no driver. One [DB] serves four purposes:
//
//   - iteration.Keyset pages through a query.
//   - iteration.Load fills a table, exactly once and in bulk.
//   - iteration.EachTx commits a loop's cursor in the transaction that does its work.
//   - [DB.Within] enqueues jobs in the caller's transaction, for workers to relay.
//
// All but the first need the tables of [Dialect.Schema].
package sqldb

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/sqlstore"
)

// A Dialect is a family of databases.
type Dialect string

// The dialects.
const (
	Postgres Dialect = "postgres"
	MySQL    Dialect = "mysql" // and MariaDB
	SQLite   Dialect = "sqlite"
)

// Schema returns the statements that create Baton's tables, for an application's migrations.
func (d Dialect) Schema() string { return sqlstore.Dialect(d).Schema() }

type tablesLink = bridge.Link[any] // to a *sqlstore.DB[Tx]

// A DB is a database whose transactions are of type Tx. It is safe for concurrent use.
type DB[Tx any] struct {
	tablesLink
	poll    time.Duration
	failure atomic.Pointer[error] // of the relay, once it has lasted
}

// Into says where iteration.Load writes, and what becomes of a row whose key exists. Names are taken as they are.
type Into struct {
	Schema string // empty for the connection's own
	Table  string

	// Key names the columns that tell which row is which, and needs a unique index. A row whose key exists is
	// skipped. With no Key every row is inserted, and the database refuses those that repeat a unique value.
	Key []string

	// Update makes a row whose key exists change the one that has it.
	Update bool
}

type settings struct{ idle, poll time.Duration }

// An Option configures a [DB].
type Option func(*settings)

// IdleLimit sets how long a transaction of iteration.Load or EachTx may wait between statements before the server
// ends it. That frees the locks of a frozen worker, so its job waits up to this long to resume. The default
// is 30 s. SQLite has no server, and no such limit.
func IdleLimit(d time.Duration) Option { return func(s *settings) { s.idle = d } }

// PollEvery sets how often each worker looks in an empty outbox, with one indexed query. The default is 250 ms.
func PollEvery(d time.Duration) Option { return func(s *settings) { s.poll = d } }

// New uses a database/sql pool, which stays the caller's to close. It does not talk to the database.
// It panics on an unknown dialect, or an option under a millisecond.
func New(db *sql.DB, dialect Dialect, options ...Option) *DB[*sql.Tx] {
	return newDB(sqlstore.Standard(db, sqlstore.Dialect(dialect)), dialect, options)
}

func newDB[Tx any](driver sqlstore.Driver[Tx], dialect Dialect, options []Option) *DB[Tx] {
	s := settings{idle: 30 * time.Second, poll: 250 * time.Millisecond}
	for _, option := range options {
		option(&s)
	}
	if dialect.Schema() == "" {
		panic(fmt.Sprintf("sqldb: the dialect is %q: it must be Postgres, MySQL or SQLite", dialect))
	}
	if min(s.idle, s.poll) < time.Millisecond {
		panic(fmt.Sprintf("sqldb: IdleLimit is %v and PollEvery is %v: each must be at least 1ms", s.idle, s.poll))
	}
	db := &sqlstore.DB[Tx]{Driver: driver, Dialect: sqlstore.Dialect(dialect), Idle: s.idle}
	return &DB[Tx]{tablesLink: bridge.To[any](db), poll: min(s.poll, math.MaxInt64/2)}
}

// CreateTables creates those of Baton's tables that are missing. It is for programs with no migrations.
func (db *DB[Tx]) CreateTables(ctx context.Context) error {
	if err := bridge.Database(db).CreateTables(ctx); err != nil {
		return fmt.Errorf("sqldb: creating Baton's tables: %w", err)
	}
	return nil
}
