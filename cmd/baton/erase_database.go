package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"strings"

	_ "github.com/go-sql-driver/mysql" // the drivers of --db
	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"github.com/baton/baton/sqldb"
)

// openDatabase connects to the database of a --db flag. The caller closes the pool.
func openDatabase(ctx context.Context, address string) (sqldb.AnyDB, *sql.DB, error) {
	driver, source, dialect := dataSource(address)
	if driver == "" { // the address may hold a password, so it is not repeated
		return nil, nil, usagef("--db must be like postgres://user@host/name, mysql://user@host/name or sqlite:path")
	}
	pool, err := sql.Open(driver, source)
	if err != nil {
		return nil, nil, fmt.Errorf("--db: %w", err)
	}
	if err := pool.PingContext(ctx); err != nil {
		return nil, nil, errors.Join(fmt.Errorf("--db: %w", err), pool.Close())
	}
	return sqldb.New(pool, dialect), pool, nil
}

// dataSource spells an address as its driver takes it. The driver is empty if there is none.
func dataSource(address string) (driver, source string, _ sqldb.Dialect) {
	if path, ok := strings.CutPrefix(address, "sqlite:"); ok && path != "" {
		file := (&url.URL{Path: strings.TrimPrefix(path, "//")}).EscapedPath()
		return "sqlite", "file:" + file + "?mode=rw&_pragma=busy_timeout(30000)", sqldb.SQLite // a mistyped path makes no file
	}
	switch u, err := url.Parse(address); {
	case err != nil || u.Opaque != "":
	case u.Scheme == "postgres" || u.Scheme == "postgresql":
		return "pgx", address, sqldb.Postgres
	case u.Scheme == "mysql" && u.Host != "":
		password, _ := u.User.Password()
		return "mysql", fmt.Sprintf("%s:%s@tcp(%s)%s?%s", u.User.Username(), password, u.Host, u.EscapedPath(), u.RawQuery), sqldb.MySQL
	}
	return "", "", ""
}
