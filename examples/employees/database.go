package main

import (
	"context"
	"database/sql"
	"errors"
	"path/filepath"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"github.com/baton/baton/sqldb"
)

var schemas = map[sqldb.Dialect]string{
	sqldb.Postgres: `CREATE TABLE IF NOT EXISTS employees (
		id bigint PRIMARY KEY, name text NOT NULL, email text NOT NULL, department text NOT NULL,
		salary numeric NOT NULL CHECK (salary >= 0), hired_on date NOT NULL, active boolean NOT NULL, note text NOT NULL
	)`,
	sqldb.SQLite: `CREATE TABLE employees (
		id INTEGER PRIMARY KEY, name TEXT NOT NULL, email TEXT NOT NULL, department TEXT NOT NULL,
		salary REAL NOT NULL CHECK (salary >= 0), hired_on DATE NOT NULL, active INTEGER NOT NULL, note TEXT NOT NULL
	)`,
}

// openDatabase gives the PostgreSQL at a URL its tables or, with no URL, makes a SQLite in dir.
func openDatabase(ctx context.Context, url, dir string) (*sql.DB, *sqldb.DB[*sql.Tx], error) {
	driver, dialect := "pgx", sqldb.Postgres
	if url == "" {
		driver, dialect = "sqlite", sqldb.SQLite
		url = filepath.Join(dir, "employees.db") + "?_pragma=journal_mode(wal)&_pragma=busy_timeout(5000)"
	}
	pool, err := sql.Open(driver, url)
	if err != nil {
		return nil, nil, err
	}
	db := sqldb.New(pool, dialect)
	_, err = pool.ExecContext(ctx, schemas[dialect])
	if err == nil {
		err = db.CreateTables(ctx)
	}
	if err != nil {
		return nil, nil, errors.Join(err, pool.Close())
	}
	return pool, db, nil
}
