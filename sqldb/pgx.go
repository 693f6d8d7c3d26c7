package sqldb

import (
	"cmp"
	"context"
	"time"

	"github.com/baton/baton/internal/sqlstore"
)

// These describe pgx by its methods, so that Baton need not import it.
type (
	// PgxTag is pgconn.CommandTag.
	PgxTag interface{ RowsAffected() int64 }

	// PgxRows is pgx.Rows.
	PgxRows interface {
		Next() bool
		Scan(dest ...any) error
		Err() error
		Close()
	}

	// PgxSession is what a pool and a transaction share.
	PgxSession[Tag PgxTag, Rows PgxRows] interface {
		Exec(ctx context.Context, query string, args ...any) (Tag, error)
		Query(ctx context.Context, query string, args ...any) (Rows, error)
	}

	// PgxTx is pgx.Tx.
	PgxTx[Tag PgxTag, Rows PgxRows] interface {
		PgxSession[Tag, Rows]
		Commit(ctx context.Context) error
		Rollback(ctx context.Context) error
	}

	// PgxPool is *pgxpool.Pool.
	PgxPool[Tx any, Tag PgxTag, Rows PgxRows] interface {
		PgxSession[Tag, Rows]
		Begin(ctx context.Context) (Tx, error)
	}
)

// Pgx is [New] for a *pgxpool.Pool, whose transactions are pgx.Tx. The type arguments are inferred.
func Pgx[Tx PgxTx[Tag, Rows], Tag PgxTag, Rows PgxRows](pool PgxPool[Tx, Tag, Rows], options ...Option) *DB[Tx] {
	return newDB(pgx[Tx, Tag, Rows]{pgxSession[Tag, Rows]{pool}, pool}, Postgres, options)
}

type pgx[Tx PgxTx[Tag, Rows], Tag PgxTag, Rows PgxRows] struct {
	pgxSession[Tag, Rows]
	pool PgxPool[Tx, Tag, Rows]
}

func (pgx[Tx, Tag, Rows]) Within(tx Tx) sqlstore.Session { return pgxSession[Tag, Rows]{tx} }

func (p pgx[Tx, Tag, Rows]) Begin(ctx context.Context, idle time.Duration) (*sqlstore.Transaction[Tx], error) {
	tx, err := p.pool.Begin(ctx)
	if err != nil {
		return nil, err
	}
	return sqlstore.LimitIdle(ctx, &sqlstore.Transaction[Tx]{
		Tx:       tx,
		Copier:   func() sqlstore.Copier { return sqlstore.CopierOf(tx) },
		Commit:   func() error { return tx.Commit(ctx) },
		Rollback: func() { _ = tx.Rollback(ctx) }, // if that fails, pgx closes the connection
	}, p.Within(tx), idle)
}

type pgxSession[Tag PgxTag, Rows PgxRows] struct{ on PgxSession[Tag, Rows] }

func (s pgxSession[Tag, Rows]) Exec(ctx context.Context, query string, args ...any) (int64, error) {
	tag, err := s.on.Exec(ctx, query, args...)
	if err != nil {
		return 0, err
	}
	return tag.RowsAffected(), nil
}

func (s pgxSession[Tag, Rows]) Query(ctx context.Context, query string, args []any, each func(sqlstore.Row) error) error {
	rows, err := s.on.Query(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for err == nil && rows.Next() {
		err = each(rows)
	}
	return cmp.Or(err, rows.Err())
}
