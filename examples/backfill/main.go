// Backfill fills in a column of a SQLite table, spread over worker processes.
//
//	go run ./examples/backfill [-workers 4] [-rows 2000] [-unit 5ms] [-redis URL]
//
// The job, in job.go, starts a child for each slice of IDs. A child pages through its slice by keyset,
// and steps aside while the database is busy.
package main

import (
	"bufio"
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/alicebob/miniredis/v2"
	_ "modernc.org/sqlite"

	"github.com/baton/baton/signals"
	"github.com/baton/baton/worker"
)

var (
	workers  = flag.Int("workers", 4, "how many worker processes to start, each with one slot")
	rows     = flag.Int("rows", 2000, "how many rows to make up")
	unit     = flag.Duration("unit", 5*time.Millisecond, "how long a row takes")
	redisURL = flag.String("redis", "", "a Redis `URL` (default an embedded one)")
	workOn   = flag.String("work-on", "", "be a worker for the database at this `path`")
)

func main() {
	flag.Parse()
	run := coordinate
	if *workOn != "" {
		run = work
	}
	if err := run(signals.Watch(context.Background())); err != nil {
		log.Fatal(err)
	}
}

func coordinate(ctx context.Context) error {
	if *workers < 1 || *rows < 1 {
		return errors.New("-workers and -rows must be at least 1")
	}
	dir, err := os.MkdirTemp("", "baton-backfill")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "users.db")
	db, err := create(path, *rows)
	if err != nil {
		return err
	}
	defer db.Close()
	if *redisURL == "" {
		embedded, err := miniredis.Run()
		if err != nil {
			return err
		}
		defer embedded.Close()
		*redisURL = "redis://" + embedded.Addr()
	}
	client, err := connect(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	for range *workers {
		stop, err := startWorker(path)
		if err != nil {
			return err
		}
		defer stop()
	}

	began := time.Now()
	id, err := Backfill.Enqueue(ctx, client, BackfillArgs{SliceSize: int64(*rows+39) / 40})
	if err != nil {
		return err
	}
	status, err := client.Wait(ctx, id)
	if err != nil {
		return err
	}
	if left, err := unfilled(db); err != nil || left > 0 {
		return errors.Join(err, fmt.Errorf("the job is %s, with %d rows not filled in: %s", status.State, left, status.Error))
	}
	fmt.Printf("%d rows on %d workers in %v\n", *rows, *workers, status.Ended.Sub(began).Round(time.Millisecond))
	return nil
}

func connect(ctx context.Context) (*worker.Client, error) {
	return worker.Connect(ctx, *redisURL, worker.Prefix("baton-backfill"))
}

// startWorker runs this program again. The child stops when its standard input closes, so it never outlives us.
func startWorker(path string) (stop func(), err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, "-work-on", path, "-redis", *redisURL, "-unit", unit.String())
	cmd.Stderr = os.Stderr
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return nil, err
	}
	_, err = bufio.NewReader(stdout).ReadString('\n')
	return func() {
		if err := errors.Join(stdin.Close(), cmd.Wait()); err != nil {
			log.Print("worker: ", err)
		}
	}, err
}

func work(ctx context.Context) error {
	db, err := open(*workOn)
	if err != nil {
		return err
	}
	defer db.Close()
	client, err := connect(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, stop := context.WithCancel(ctx)
	go func() {
		defer stop()
		_, _ = io.Copy(io.Discard, os.Stdin)
	}()
	w := worker.New(client, worker.Config{Concurrency: 1})
	Users{db, *unit}.Register(w)
	fmt.Println("ready")
	return w.Run(ctx)
}

func open(path string) (*sql.DB, error) {
	return sql.Open("sqlite", path+"?_pragma=busy_timeout(10000)&_pragma=journal_mode(WAL)&_pragma=synchronous(OFF)")
}

func create(path string, rows int) (*sql.DB, error) {
	db, err := open(path)
	if err != nil {
		return nil, err
	}
	_, err = db.Exec(`
		CREATE TABLE replication (lag_seconds INTEGER);
		INSERT INTO replication VALUES (0);
		CREATE TABLE users (id INTEGER PRIMARY KEY, email TEXT, email_key TEXT);
		WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n WHERE id < ?)
		INSERT INTO users (id, email) SELECT id, 'User' || id || '@Example.com' FROM n`, rows)
	return db, err
}

func unfilled(db *sql.DB) (rows int, err error) {
	err = db.QueryRow("SELECT count(*) FROM users WHERE email_key IS NOT lower(email)").Scan(&rows)
	return rows, err
}
