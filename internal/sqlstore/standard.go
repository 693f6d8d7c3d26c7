package sqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"math"
	"time"
)

// Standard returns the Driver for database/sql.
func Standard(db *sql.DB, dialect Dialect) Driver[*sql.Tx] {
	return standard{standardSession{db}, db, dialect}
}

type standard struct {
	standardSession
	db      *sql.DB
	dialect Dialect
}

func (standard) Within(tx *sql.Tx) Session { return standardSession{tx} }

func (s standard) Begin(ctx context.Context, idle time.Duration) (*Transaction[*sql.Tx], error) {
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	release := func() { _ = conn.Close() } // it fails only if the connection is gone already
	if s.dialect == MySQL {
		// MySQL's only limits, between statements and within one, are the connection's, so they must be put back.
		release = func() { restoreWaitTimeout(ctx, conn) }
		_, err = conn.ExecContext(ctx, fmt.Sprintf("SET @baton_wait_timeout = @@session.wait_timeout, @baton_read_timeout = @@session.net_read_timeout, "+
			"SESSION wait_timeout = %d, SESSION net_read_timeout = %[1]d", int64(math.Ceil(idle.Seconds()))))
	}
	var tx *sql.Tx
	if err == nil {
		tx, err = conn.BeginTx(ctx, nil)
	}
	if err != nil {
		release()
		return nil, err
	}
	t := &Transaction[*sql.Tx]{
		Tx:       tx,
		Commit:   func() error { defer release(); return tx.Commit() },
		Rollback: func() { defer release(); _ = tx.Rollback() }, // if that fails, the server has done it
	}
	if s.dialect == Postgres {
		t.Copier = func() Copier { return standardCopier(conn) }
		return LimitIdle(ctx, t, s.Within(tx), idle)
	}
	t.Prepared = standardSession{&preparer{tx, map[string]*sql.Stmt{}}}
	return t, nil
}

func restoreWaitTimeout(ctx context.Context, conn *sql.Conn) {
	if _, err := conn.ExecContext(ctx, "SET SESSION wait_timeout = @baton_wait_timeout, SESSION net_read_timeout = @baton_read_timeout"); err != nil {
		_ = conn.Raw(func(any) error { return driver.ErrBadConn }) // keeps it out of the pool
	}
	_ = conn.Close()
}

// LimitIdle makes PostgreSQL end a transaction that is idle for too long.
func LimitIdle[Tx any](ctx context.Context, t *Transaction[Tx], s Session, idle time.Duration) (*Transaction[Tx], error) {
	if _, err := s.Exec(ctx, fmt.Sprintf("SET LOCAL idle_in_transaction_session_timeout = %d", idle.Milliseconds())); err != nil {
		t.Rollback()
		return nil, err
	}
	return t, nil
}

type standardSession struct {
	on interface {
		ExecContext(context.Context, string, ...any) (sql.Result, error)
		QueryContext(context.Context, string, ...any) (*sql.Rows, error)
	}
}

func (s standardSession) Exec(ctx context.Context, query string, args ...any) (int64, error) {
	result, err := s.on.ExecContext(ctx, query, args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (s standardSession) Query(ctx context.Context, query string, args []any, each func(Row) error) error {
	rows, err := s.on.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for err == nil && rows.Next() {
		err = each(rows)
	}
	return cmp.Or(err, rows.Err())
}
