package main

import (
	"compress/gzip"
	"context"
	"encoding/csv"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/sqldb"
)

const dumpName = "dump.csv.gz"

func init() {
	const peer = "psql | gzip"
	register(comparison{
		name: "dump", work: "a PostgreSQL table of 8 columns to a gzip CSV file", unit: "rows/s", target: 2, against: peer,
		contenders: []contender{
			{baton, measureDump(onPgx("dump", dumpWithBaton))},
			{"database/sql", measureDump(onDatabaseSQL("dump database/sql", dumpWithBaton))},
			{peer, measureDump(dumpWithPsql)},
		},
	})
}

func measureDump(dump databaseWork) func(*trial) (float64, error) {
	return func(t *trial) (float64, error) {
		d, err := newPostgres(t)
		if err != nil {
			return 0, err
		}
		f := employeeFile{Rows: t.size(*importRows)}
		if err := f.write(t); err != nil {
			return 0, err
		}
		if _, err := d.createEmployees(t, f); err != nil {
			return 0, err
		}
		if _, err := t.output(psql(d, copyInto("employees", f), "VACUUM ANALYZE employees", "CHECKPOINT")); err != nil {
			return 0, err
		}
		took, err := dump(t, databaseTask{Database: d, File: f})
		if err != nil {
			return 0, err
		}
		return float64(f.Rows) / took.Seconds(), checkDump(f)
	}
}

func dumpWithBaton[Tx any](ctx context.Context, job *bareJob, db *sqldb.DB[Tx], task databaseTask) error {
	rows := iteration.Keyset(db, iteration.Query{SQL: "SELECT * FROM employees", OrderBy: []string{"id"}}, (*employee).fields)
	to := iteration.Destination{Bucket: checkpoint.Dir(task.File.Dir), Name: dumpName}
	_, err := iteration.Export(ctx, job, "rows", rows, to, func(_ context.Context, e employee, out *iteration.Output[employee]) error {
		return out.Write(e)
	})
	return err
}

func dumpWithPsql(t *trial, task databaseTask) (time.Duration, error) {
	file, err := os.Create(filepath.Join(task.File.Dir, dumpName))
	if err != nil {
		return 0, err
	}
	defer file.Close()
	read, compress := psql(task.Database, `\copy employees TO STDOUT (FORMAT csv, HEADER)`), exec.Command("gzip")
	pipe, err := compress.StdinPipe()
	if err != nil {
		return 0, err
	}
	read.Stdout, read.Stderr, compress.Stdout = pipe, os.Stderr, file

	start := time.Now()
	if err := t.launch(compress); err != nil {
		return 0, err
	}
	err = errors.Join(read.Run(), pipe.Close(), compress.Wait())
	return time.Since(start), err
}

func checkDump(f employeeFile) error {
	file, err := os.Open(filepath.Join(f.Dir, dumpName))
	if err != nil {
		return err
	}
	defer file.Close()
	content, err := gzip.NewReader(file)
	if err != nil {
		return err
	}
	r, arrived := csv.NewReader(content), f.rollCall()
	r.FieldsPerRecord = len(employeeColumns)
	if _, err := r.Read(); err != nil { // the header
		return err
	}
	for {
		cells, err := r.Read()
		if errors.Is(err, io.EOF) {
			return arrived.end()
		}
		if err != nil {
			return err
		}
		id, idErr := strconv.ParseInt(cells[0], 10, 64)
		salary, salaryErr := strconv.ParseFloat(cells[4], 64)
		hired, hiredErr := time.Parse(time.DateOnly, cells[5])
		active, activeErr := strconv.ParseBool(cells[6])
		e := employee{id, cells[1], cells[2], cells[3], salary, hired, active, cells[7]}
		if err := errors.Join(idErr, salaryErr, hiredErr, activeErr, arrived.add(e, nil)); err != nil {
			return err
		}
	}
}
