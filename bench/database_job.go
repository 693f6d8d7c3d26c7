package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/baton/baton/sqldb"
)

// A databaseTask is what a contender is given.
type databaseTask struct {
	Database database
	File     employeeFile
	Redis    string

	Upsert, DryRun, Distinct bool
}

// A databaseWork does a task, and says how long that took.
type databaseWork func(*trial, databaseTask) (time.Duration, error)

// A databaseJob is the handler of a job that does a task.
type databaseJob[Tx any] func(context.Context, *bareJob, *sqldb.DB[Tx], databaseTask) error

func onPgx(name string, handle databaseJob[pgx.Tx]) databaseWork {
	return inWorkerProcess(name, func(task databaseTask) (time.Duration, error) {
		pool, err := pgxpool.New(context.Background(), task.Database.DSN)
		if err != nil {
			return 0, err
		}
		defer pool.Close()
		if err := pool.Ping(context.Background()); err != nil {
			return 0, err
		}
		return timeJob(task.Redis, func(ctx context.Context, job *bareJob) error { return handle(ctx, job, sqldb.Pgx(pool), task) })
	})
}

func onDatabaseSQL(name string, handle databaseJob[*sql.Tx]) databaseWork {
	return inWorkerProcess(name, func(task databaseTask) (time.Duration, error) {
		pool, err := sql.Open(task.Database.Driver, task.Database.DSN)
		if err != nil {
			return 0, err
		}
		defer pool.Close()
		if err := pool.PingContext(context.Background()); err != nil {
			return 0, err
		}
		db := sqldb.New(pool, task.Database.Dialect)
		return timeJob(task.Redis, func(ctx context.Context, job *bareJob) error { return handle(ctx, job, db, task) })
	})
}

type workerResult struct {
	Took time.Duration
	Note string
}

// inWorkerProcess gives work a Redis, and a process of its own so that the memory is its alone.
func inWorkerProcess(name string, work func(databaseTask) (time.Duration, error)) databaseWork {
	children[name] = func(args []string) error {
		var task databaseTask
		if err := json.Unmarshal([]byte(args[0]), &task); err != nil {
			return err
		}
		took, err := work(task)
		if err != nil {
			return err
		}
		return json.NewEncoder(os.Stdout).Encode(workerResult{took, peakMemory()})
	}
	return func(t *trial, task databaseTask) (time.Duration, error) {
		addr, err := serveRedis(t)
		if err != nil {
			return 0, err
		}
		task.Redis = "redis://" + addr
		encoded, _ := json.Marshal(task) // only numbers and text
		output, err := t.output(child(name, string(encoded)))
		if err != nil {
			return 0, err
		}
		var result workerResult
		err = json.Unmarshal(output, &result)
		t.note = result.Note
		return result.Took, err
	}
}

// peakMemory asks Linux, since SQLite's memory is outside Go's heap.
func peakMemory() string {
	status, _ := os.ReadFile("/proc/self/status") // other systems have none
	peak := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)
	if peak == nil {
		return ""
	}
	kibibytes, _ := strconv.Atoi(string(peak[1])) // only digits
	return fmt.Sprintf("peak memory %d MiB", kibibytes>>10)
}
