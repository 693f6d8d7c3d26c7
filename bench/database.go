package main

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"path/filepath"

	_ "github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"github.com/baton/baton/internal/testkit/dbtest"
	"github.com/baton/baton/sqldb"
)

// A database is a new one with its default settings, so it waits for the disk.
type database struct {
	Dialect sqldb.Dialect
	Driver  string // of database/sql
	DSN     string
}

func newPostgres(t *trial) (database, error) {
	server, err := dbtest.StartPostgres()
	if err != nil {
		return database{}, err
	}
	t.cleanup(server.Close)
	return database{sqldb.Postgres, "pgx", server.DSN}, nil
}

func newMariaDB(t *trial) (database, error) {
	server, err := dbtest.StartMariaDB("--innodb-log-file-size=96M") // its default
	if err != nil {
		return database{}, err
	}
	t.cleanup(server.Close)
	return database{sqldb.MySQL, "mysql", server.DSN}, nil
}

func newSQLite(t *trial) (database, error) {
	dir, err := t.tempDir()
	return database{sqldb.SQLite, "sqlite", filepath.Join(dir, "bench.db") + "?_pragma=busy_timeout(10000)"}, err
}

// behindProxy returns the way to a PostgreSQL that takes a round trip.
func (d database) behindProxy(t *trial) (database, error) {
	u, err := url.Parse(d.DSN)
	if err != nil {
		return d, err
	}
	u.Host, err = startProxy(t, u.Host)
	d.DSN = u.String()
	return d, err
}

// createEmployees makes the table for a file, and Baton's own, and then runs further statements.
func (d database) createEmployees(t *trial, f employeeFile, further ...string) (*sql.DB, error) {
	pool, err := sql.Open(d.Driver, d.DSN)
	if err != nil {
		return nil, err
	}
	t.cleanup(func() { _ = pool.Close() })
	if err := sqldb.New(pool, d.Dialect).CreateTables(t.ctx); err != nil {
		return nil, err
	}

	id := "bigint"
	if d.Dialect == sqldb.SQLite {
		id = "integer" // which makes it the row ID
	}
	table := "CREATE TABLE employees (id " + id + ` PRIMARY KEY, name text NOT NULL, email text NOT NULL, department text NOT NULL,
		salary numeric(12, 2) NOT NULL CHECK (salary >= 0), hired_on date NOT NULL, active boolean NOT NULL, note text`
	for i, name := range f.header()[len(employeeColumns):] {
		table += ", " + name + []string{" integer", " text"}[i%2]
	}
	table += ")"
	if d.Dialect == sqldb.MySQL {
		table += " CHARACTER SET utf8mb4"
	}
	statements := append([]string{table}, further...)
	if d.Dialect == sqldb.Postgres {
		statements = append(statements, "CHECKPOINT")
	}
	for _, statement := range statements {
		if _, err := pool.ExecContext(t.ctx, statement); err != nil {
			return nil, fmt.Errorf("%.40s: %w", statement, err)
		}
	}
	return pool, nil
}

// checkEmployees compares every cell of the table with the file.
func checkEmployees(ctx context.Context, pool *sql.DB, f employeeFile) error {
	rows, err := pool.QueryContext(ctx, "SELECT * FROM employees")
	if err != nil {
		return err
	}
	defer rows.Close()
	var e employee
	var note sql.NullString // an empty cell is NULL to some loaders
	fields, extra := e.fields(), make([]string, f.Extra)
	fields[len(fields)-1] = &note
	for i := range extra {
		fields = append(fields, &extra[i])
	}
	arrived := f.rollCall()
	for rows.Next() {
		if err := rows.Scan(fields...); err != nil {
			return err
		}
		e.Note = note.String
		if err := arrived.add(e, extra); err != nil {
			return err
		}
	}
	if err := rows.Err(); err != nil {
		return err
	}
	return arrived.end()
}
