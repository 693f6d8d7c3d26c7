// Export writes a large table to a directory, Cloud Storage or S3. Stop it however you like, even with
// kill -9, and run it again: it carries on where it was.
//
//	go run ./examples/export [-redis URL] [-store URL] [-db FILE] [-rows N] [NAME]
//
// NAME is orders.csv.gz by default; try orders.xlsx for a workbook, orders.zip or orders.jsonl.zst. The job's
// progress must outlive the process, so this needs a real Redis.
package main

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"
	_ "modernc.org/sqlite"

	"github.com/baton/baton/checkpoint"
	_ "github.com/baton/baton/checkpoint/gcs" // lets -store take gs:// URLs
	_ "github.com/baton/baton/checkpoint/s3"  // and s3:// URLs
	"github.com/baton/baton/progress"
	"github.com/baton/baton/signals"
	"github.com/baton/baton/sqldb"
	"github.com/baton/baton/worker"
)

func main() {
	if err := run(signals.Watch(context.Background()), os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "export:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, stdout io.Writer) error {
	flags := flag.NewFlagSet("export [flags] [NAME]", flag.ExitOnError)
	redisURL := flags.String("redis", "redis://localhost:6379", "a Redis `URL`")
	storeURL := flags.String("store", "out", "a directory, or a gs:// or s3:// `URL`")
	file := flags.String("db", filepath.Join("out", "orders.db"), "a SQLite `file`, which is made up if it has no orders")
	rows := flags.Int("rows", 3_000_000, "how many orders to make up")
	if err := flags.Parse(args); err != nil {
		return err
	}

	client, err := worker.Connect(ctx, *redisURL, worker.Prefix("baton-export"))
	if err != nil {
		return err
	}
	defer client.Close()
	bucket, err := checkpoint.Open(ctx, *storeURL)
	if err != nil {
		return err
	}
	db, err := openOrders(ctx, *file, *rows)
	if err != nil {
		return fmt.Errorf("%s: %w", *file, err)
	}
	defer db.Close()

	name := cmp.Or(flags.Arg(0), "orders.csv.gz")
	id, err := ExportOrders.Enqueue(ctx, client, ExportArgs{Name: name})
	if unfinished, ok := errors.AsType[*worker.DuplicateError](err); ok {
		fmt.Fprintln(stdout, "resuming job", unfinished.ID)
	} else if err != nil {
		return err
	}

	w := worker.New(client, worker.Config{})
	handleExport(w, sqldb.New(db, sqldb.SQLite), bucket)
	working, stop := context.WithCancel(ctx)
	defer stop()
	group, working := errgroup.WithContext(working)
	group.Go(func() error { return w.Run(working) })
	group.Go(func() error {
		defer stop()
		return watch(working, client, id, stdout)
	})
	if err := group.Wait(); err != nil && ctx.Err() == nil {
		return err
	}
	return conclude(context.WithoutCancel(ctx), client, id, bucket.URL()+"/"+name, stdout)
}

// watch prints each commit of a job, until it has ended.
func watch(ctx context.Context, client *worker.Client, id string, stdout io.Writer) error {
	for printed := int64(0); ; time.Sleep(100 * time.Millisecond) {
		report, err := progress.Read(ctx, client, id)
		if err != nil || report.State.Ended() {
			return err
		}
		if report.Done > printed {
			printed = report.Done
			fmt.Fprintln(stdout, printed, "rows are safe")
		}
	}
}

func conclude(ctx context.Context, client *worker.Client, id, file string, stdout io.Writer) error {
	status, statusErr := client.Status(ctx, id)
	report, err := progress.Read(ctx, client, id)
	switch {
	case statusErr != nil || err != nil:
		return cmp.Or(statusErr, err)
	case status.State == worker.Completed:
		fmt.Fprintf(stdout, "wrote %d rows to %s\n", report.Done, file)
	case status.State.Ended():
		return fmt.Errorf("the job is %s: %s", status.State, status.Error)
	default:
		fmt.Fprintf(stdout, "stopped after %d rows: run it again to carry on\n", report.Done)
	}
	return nil
}

func openOrders(ctx context.Context, file string, rows int) (*sql.DB, error) {
	if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
		return nil, err
	}
	db, err := sql.Open("sqlite", file)
	if err != nil {
		return nil, err
	}
	_, err = db.ExecContext(ctx, `
		CREATE TABLE IF NOT EXISTS orders (id INTEGER PRIMARY KEY, customer TEXT, cents INTEGER, note TEXT);
		WITH RECURSIVE n(i) AS (SELECT 1 WHERE NOT EXISTS (SELECT * FROM orders) UNION ALL SELECT i + 1 FROM n LIMIT ?)
		INSERT INTO orders SELECT i, 'customer ' || (i % 9973), i * 7919 % 100000, iif(i % 10, NULL, 'gift, wrapped') FROM n`, rows)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}
