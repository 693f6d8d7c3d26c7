package sqlstore

import (
	"context"
	"database/sql"
	"io"
	"reflect"
)

// A Bulk is a transaction, with the quickest ways that it has to take many rows.
type Bulk struct {
	Session  Session
	Prepared Session // for statements that come again
	Copy     Copier  // nil unless the driver is pgx
}

// A Copier runs statements of which the last is a COPY FROM STDIN, and returns how many rows that wrote.
type Copier func(ctx context.Context, data io.Reader, statements string) (int64, error)

// CopierOf returns the Copier of a pgx transaction or of a connection of pgx's for database/sql, and nil for
// anything else. It goes by their methods' names, so that Baton need not import pgx, and users need not ask.
func CopierOf(conn any) Copier {
	pgConn := result(result(reflect.ValueOf(conn).MethodByName("Conn")).MethodByName("PgConn"))
	copyFrom := pgConn.MethodByName("CopyFrom")
	if !copyFrom.IsValid() {
		return nil
	}
	return func(ctx context.Context, data io.Reader, statements string) (int64, error) {
		results := copyFrom.Call([]reflect.Value{reflect.ValueOf(ctx), reflect.ValueOf(data), reflect.ValueOf(statements)})
		err, _ := reflect.TypeAssert[error](results[1])
		return results[0].Interface().(interface{ RowsAffected() int64 }).RowsAffected(), err
	}
}

// result calls a method that takes nothing and returns one value. For any other it returns a value with no methods.
func result(method reflect.Value) reflect.Value {
	if !method.IsValid() || method.Type().NumIn() != 0 || method.Type().NumOut() != 1 {
		return reflect.ValueOf(struct{}{})
	}
	return method.Call(nil)[0]
}

// standardCopier is CopierOf for the connection of a transaction, which may be touched only within Raw.
func standardCopier(conn *sql.Conn) Copier {
	var copier Copier
	_ = conn.Raw(func(raw any) error { // if the connection is gone, the next statement says so
		copier = CopierOf(raw)
		return nil
	})
	if copier == nil {
		return nil
	}
	return func(ctx context.Context, data io.Reader, statements string) (count int64, err error) {
		err = conn.Raw(func(any) (err error) {
			count, err = copier(ctx, data, statements)
			return err
		})
		return count, err
	}
}

// maxPrepared bounds what one transaction holds of a server's prepared statements.
const maxPrepared = 64

// A preparer prepares each statement once in a transaction, whose end closes them.
type preparer struct {
	tx         *sql.Tx
	statements map[string]*sql.Stmt
}

func (p *preparer) prepare(ctx context.Context, query string) (_ *sql.Stmt, err error) {
	if statement := p.statements[query]; statement != nil {
		return statement, nil
	}
	if len(p.statements) == maxPrepared {
		for _, statement := range p.statements {
			_ = statement.Close() // it has no result open
		}
		clear(p.statements)
	}
	statement, err := p.tx.PrepareContext(ctx, query)
	if err == nil {
		p.statements[query] = statement
	}
	return statement, err
}

func (p *preparer) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	statement, err := p.prepare(ctx, query)
	if err != nil {
		return nil, err
	}
	return statement.ExecContext(ctx, args...)
}

func (p *preparer) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	statement, err := p.prepare(ctx, query)
	if err != nil {
		return nil, err
	}
	return statement.QueryContext(ctx, args...)
}
