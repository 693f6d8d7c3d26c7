package main

import (
	"context"
	"database/sql"
	"errors"
	"strings"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"github.com/baton/baton/sqldb"
)

const schema = `CREATE TABLE IF NOT EXISTS employees (
	company    text NOT NULL,
	number     text NOT NULL CHECK (length(number) <= 40),
	name       text NOT NULL CHECK (length(name) <= 200),
	email      text NOT NULL CHECK (length(email) <= 200),
	department text NOT NULL CHECK (length(department) <= 200),
	hired_on   date NOT NULL,
	salary     numeric(12, 2),
	PRIMARY KEY (company, number)
)`

// openDatabase opens the PostgreSQL at a URL or the SQLite at a path, and gives it its tables.
func openDatabase(ctx context.Context, at string) (*sql.DB, *sqldb.DB[*sql.Tx], error) {
	driver, dialect := "pgx", sqldb.Postgres
	if !strings.Contains(at, "://") {
		driver, dialect = "sqlite", sqldb.SQLite
		at += "?_pragma=busy_timeout(30000)&_pragma=journal_mode(wal)"
	}
	pool, err := sql.Open(driver, at)
	if err != nil {
		return nil, nil, err
	}
	db := sqldb.New(pool, dialect)
	_, err = pool.ExecContext(ctx, schema)
	if err == nil {
		err = db.CreateTables(ctx)
	}
	if err != nil {
		return nil, nil, errors.Join(err, pool.Close())
	}
	return pool, db, nil
}
