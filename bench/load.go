package main

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// A loadCase is a file, and the table that it goes into. The zero value is a clean file of -import-rows
// rows, an empty table in PostgreSQL, and psql to beat.
type loadCase struct {
	name, work string
	target     float64
	loaders    []loader // Baton, the one to beat, and any others

	task    databaseTask
	shrink  int // the file has so many times fewer rows
	serve   func(*trial) (database, error)
	prepare []string // statements, in which :rows is the size of the file
	distant bool
}

// A loader is one way to get a file into a table.
type loader struct {
	name string
	load databaseWork
	// adapt changes the task into one that this loader can do. It may be nil.
	adapt func(*databaseTask)
}

var (
	viaPgx         = loader{name: baton, load: onPgx("load", loadWithBaton)}
	viaDatabaseSQL = loader{name: baton, load: onDatabaseSQL("load database/sql", loadWithBaton)}
	viaTryRow      = loader{name: "TryRow", load: onPgx("load TryRow", loadOneAtATime)}
	viaPsql        = loader{name: "psql", load: loadWithPsql, adapt: func(task *databaseTask) { task.DryRun = false }}
	viaPsqlClean   = loader{name: "psql (clean)", load: loadWithPsql, adapt: func(task *databaseTask) { task.File.RefuseEvery = 0 }}
	// More rows would outlast a trial.
	viaPgloader = loader{name: "pgloader", load: loadWithPgloader, adapt: func(task *databaseTask) { task.File.Rows = min(task.File.Rows, 1_000_000) }}
)

func withFile(f employeeFile) databaseTask { return databaseTask{File: f} }

var loadCases = []loadCase{
	{
		name: "load", work: "a clean CSV file of 8 columns into PostgreSQL", target: 1.1,
		loaders: []loader{viaPgx, viaPsql, {name: "database/sql", load: viaDatabaseSQL.load}, viaPgloader},
	},
	{
		name: "load-refused", work: "1 row in 1,000 breaks the check", target: 0.45,
		task: withFile(employeeFile{RefuseEvery: 1000}), loaders: []loader{viaPgx, viaPsqlClean, viaPgloader},
	},
	{
		name: "load-upsert", work: "half of the keys exist, against a temporary table and one INSERT", target: 0.9,
		task: databaseTask{Upsert: true},
		prepare: []string{
			"INSERT INTO employees SELECT id, 'Former Name', 'former@example.com', 'Sales', 1, '2000-01-01', true, '' FROM generate_series(1, :rows, 2) id",
			"VACUUM ANALYZE employees",
		},
	},
	{name: "load-rtt", work: "a clean file, 1 ms from PostgreSQL", target: 0.9, distant: true},
	{
		name: "load-mysql", work: "a clean file into MariaDB", target: 0.5,
		serve: newMariaDB, loaders: []loader{viaDatabaseSQL, {name: "LOAD DATA", load: loadWithLoadData}},
	},
	{
		name: "load-sqlite", work: "a clean file into SQLite, by modernc.org/sqlite", target: 0.5,
		serve: newSQLite, loaders: []loader{viaDatabaseSQL, {name: ".import", load: loadWithSQLiteShell}},
	},

	// The loop was not written for these.
	{name: "load-wide", work: "100 columns, as records", task: withFile(employeeFile{Extra: 92}), shrink: 10},
	{name: "load-long", work: "a text of 20 kB in each row", task: withFile(employeeFile{NoteSize: 20_000}), shrink: 100},
	{
		name: "load-indexed", work: "a table with three more indexes and a foreign key", shrink: 4,
		prepare: []string{
			"CREATE TABLE departments (name text PRIMARY KEY)",
			"INSERT INTO departments VALUES ('Engineering'), ('Sales'), ('Support'), ('Finance'), ('Research, Europe'), ('Operations')",
			"ALTER TABLE employees ADD FOREIGN KEY (department) REFERENCES departments",
			"CREATE INDEX ON employees (email)",
			"CREATE INDEX ON employees (name)",
			"CREATE INDEX ON employees (department, hired_on)",
		},
	},
	{
		name: "load-tenth-refused", work: "1 row in 10 breaks the check, against a row at a time", shrink: 20,
		task: withFile(employeeFile{RefuseEvery: 10}), loaders: []loader{viaPgx, viaTryRow},
	},
	{
		name: "load-all-refused", work: "every row breaks the check, against a row at a time", target: 1, shrink: 50,
		task: withFile(employeeFile{RefuseEvery: 1}), loaders: []loader{viaPgx, viaTryRow},
	},
	{name: "load-small", work: "a file of 20 rows", task: withFile(employeeFile{Rows: 20}), loaders: []loader{viaPgx, viaTryRow, viaPsql}},
	{name: "load-dry", work: "a dry run, against a real load", task: databaseTask{DryRun: true}},
	{name: "load-distinct", work: "a load that looks for repeated addresses, against one that does not", task: databaseTask{Distinct: true}},
}

func init() {
	for _, c := range loadCases {
		if c.loaders == nil {
			c.loaders = []loader{viaPgx, viaPsql}
		}
		if c.serve == nil {
			c.serve = newPostgres
		}
		var contenders []contender
		for _, l := range c.loaders {
			contenders = append(contenders, contender{l.name, func(t *trial) (float64, error) { return c.measure(t, l) }})
		}
		register(comparison{name: c.name, work: c.work, unit: "rows/s", target: c.target, against: c.loaders[1].name, contenders: contenders})
	}
}

func (c loadCase) measure(t *trial, l loader) (_ float64, err error) {
	task := c.task
	task.File.Rows = cmp.Or(task.File.Rows, max(t.size(*importRows)/max(c.shrink, 1), 1))
	if l.adapt != nil {
		l.adapt(&task)
	}
	task.Database, err = c.serve(t)
	if err != nil {
		return 0, err
	}
	if err := task.File.write(t); err != nil {
		return 0, err
	}
	var prepare []string
	for _, statement := range c.prepare {
		prepare = append(prepare, strings.ReplaceAll(statement, ":rows", strconv.Itoa(task.File.Rows)))
	}
	pool, err := task.Database.createEmployees(t, task.File, prepare...)
	if err == nil && c.distant {
		task.Database, err = task.Database.behindProxy(t)
	}
	if err != nil {
		return 0, err
	}

	took, err := l.load(t, task)
	if err != nil {
		return 0, err
	}
	t.note = strings.TrimSuffix(fmt.Sprintf("%d rows in %v; %s", task.File.Rows, took.Round(100*time.Microsecond), t.note), "; ")
	want := task.File
	if task.DryRun {
		want.Rows = 0
	}
	return float64(task.File.Rows) / took.Seconds(), checkEmployees(t.ctx, pool, want)
}
