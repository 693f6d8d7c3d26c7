package main

import (
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
)

func loadWithPsql(t *trial, task databaseTask) (time.Duration, error) {
	if !task.Upsert {
		return timePsql(t, task.Database, copyInto("employees", task.File))
	}
	var set []string
	for _, name := range employeeColumns[1:] {
		set = append(set, name+" = excluded."+name)
	}
	return timePsql(t, task.Database,
		"CREATE TEMPORARY TABLE arriving (LIKE employees)",
		copyInto("arriving", task.File),
		"INSERT INTO employees SELECT * FROM arriving ON CONFLICT (id) DO UPDATE SET "+strings.Join(set, ", "))
}

// pgloaderScript keeps the default size of a batch: smaller ones are no faster, even with bad rows.
const pgloaderScript = `LOAD CSV FROM '%s' WITH ENCODING utf-8 INTO %s TARGET TABLE employees
	WITH skip header = 1, fields optionally enclosed by '"', fields escaped by double-quote, fields terminated by ',';`

func loadWithPgloader(t *trial, task databaseTask) (time.Duration, error) {
	script := filepath.Join(task.File.Dir, "employees.load")
	if err := os.WriteFile(script, fmt.Appendf(nil, pgloaderScript, task.File.path(), task.Database.DSN), 0o600); err != nil {
		return 0, err
	}
	start := time.Now()
	_, err := t.output(exec.Command("pgloader", "--quiet", "--root-dir", task.File.Dir, script))
	return time.Since(start), err
}

func loadWithLoadData(t *trial, task databaseTask) (time.Duration, error) {
	pool, err := sql.Open(task.Database.Driver, task.Database.DSN)
	if err != nil {
		return 0, err
	}
	defer pool.Close()
	if err := pool.PingContext(t.ctx); err != nil {
		return 0, err
	}
	mysql.RegisterLocalFile(task.File.path())
	start := time.Now()
	_, err = pool.ExecContext(t.ctx, "LOAD DATA LOCAL INFILE '"+task.File.path()+`' INTO TABLE employees CHARACTER SET utf8mb4
		FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '"' ESCAPED BY '' IGNORE 1 LINES`)
	return time.Since(start), err
}

func loadWithSQLiteShell(t *trial, task databaseTask) (time.Duration, error) {
	path, _, _ := strings.Cut(task.Database.DSN, "?")
	start := time.Now()
	_, err := t.output(exec.Command("sqlite3", "-bail", path, fmt.Sprintf(".import --csv --skip 1 '%s' employees", task.File.path())))
	return time.Since(start), err
}
