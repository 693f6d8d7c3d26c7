// Package sqlstore owns every table and statement that Baton has in a user's SQL database.
//
//	baton_loops       a row for each exactly-once loop of each generation of a job; see [Loop]
//	baton_row_errors  the row errors of each of its units that had some, and the keys of a keyed source
//	baton_seen        what a loop has met so far, to find duplicates and for a dry run; see [Seen]
//	baton_outbox      jobs that were enqueued in a transaction; see [DB.Relay]
//
// Rows carry the Redis prefix of their job, so that applications can share a database. Only a loop's
// unit opens a transaction. Every other statement commits by itself, so a frozen process holds no lock.
package sqlstore

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// A Session runs statements: it is a pool, or one transaction.
type Session interface {
	Exec(ctx context.Context, query string, args ...any) (affected int64, err error)
	// Query calls each for every row, and has freed its connection by the time it returns.
	Query(ctx context.Context, query string, args []any, each func(Row) error) error
}

// A Row is one row of a result.
type Row interface{ Scan(dest ...any) error }

// A Driver is a pool of connections whose transactions are of type Tx.
type Driver[Tx any] interface {
	Session
	// Begin starts a transaction that the server ends if it is idle for too long.
	Begin(ctx context.Context, idle time.Duration) (*Transaction[Tx], error)
	Within(tx Tx) Session
}

// A Transaction must be ended by one call of Commit or Rollback.
type Transaction[Tx any] struct {
	Tx       Tx
	Commit   func() error
	Rollback func()

	// These may be nil: see [Bulk].
	Copier   func() Copier
	Prepared Session
}

// A DB is a user's database. It is safe for concurrent use.
type DB[Tx any] struct {
	Driver  Driver[Tx]
	Dialect Dialect
	Idle    time.Duration
}

// CreateTables runs the schema.
func (db *DB[Tx]) CreateTables(ctx context.Context) error {
	for statement := range strings.SplitSeq(strings.TrimSuffix(db.Dialect.Schema(), ";\n"), ";\n") {
		if _, err := db.Driver.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// ErrNoTables means that the schema has not been run.
var ErrNoTables = errors.New("the database lacks Baton's tables: add the dialect's Schema to your migrations, or call CreateTables")

// tables runs statements on Baton's own tables. They are written with a ? for each argument.
type tables struct {
	session Session
	dialect Dialect
}

func (db *DB[Tx]) pool() tables        { return tables{db.Driver, db.Dialect} }
func (db *DB[Tx]) within(tx Tx) tables { return tables{db.Driver.Within(tx), db.Dialect} }

func (t tables) exec(ctx context.Context, query string, args ...any) (int64, error) {
	affected, err := t.session.Exec(ctx, t.dialect.bind(query, 0), args...)
	return affected, explain(err)
}

// query scans each row into dest, and then calls each.
func (t tables) query(ctx context.Context, query string, args, dest []any, each func()) error {
	return explain(t.session.Query(ctx, t.dialect.bind(query, 0), args, func(row Row) error {
		err := row.Scan(dest...)
		if err == nil {
			each()
		}
		return err
	}))
}

func explain(err error) error {
	if err != nil && IsMissingTable(err) {
		return fmt.Errorf("%w (%w)", ErrNoTables, err)
	}
	return err
}

// list returns n copies of item, with commas between them.
func list(item string, n int) string { return item + strings.Repeat(", "+item, n-1) }
