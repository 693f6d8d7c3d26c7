// Staged imports a delivery of goods into a SQLite database, all or nothing. It validates every row into
// a staging table, and then either applies them in one transaction or prints a report.
//
//	go run ./examples/staged examples/staged/testdata/delivery.csv
//	go run ./examples/staged examples/staged/testdata/mistakes.csv
package main

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/alicebob/miniredis/v2"
	_ "modernc.org/sqlite"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/signals"
	"github.com/baton/baton/worker"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: staged FILE.csv")
	}
	if err := run(signals.Watch(context.Background()), os.Stdout, os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

// run keeps both Redis and the database in memory.
func run(ctx context.Context, out io.Writer, path string) error {
	redis, err := miniredis.Run()
	if err != nil {
		return err
	}
	defer redis.Close()
	client, err := worker.Connect(ctx, "redis://"+redis.Addr())
	if err != nil {
		return err
	}
	defer client.Close()
	pool, err := openDatabase()
	if err != nil {
		return err
	}
	defer pool.Close()
	a, err := newApp(ctx, pool, checkpoint.Dir(filepath.Dir(path)))
	if err != nil {
		return err
	}
	id, err := a.submit(ctx, client, filepath.Base(path))
	if err != nil {
		return err
	}

	w := worker.New(client, worker.Config{})
	a.register(w)
	ctx, stop := context.WithCancel(ctx)
	stopped := make(chan error)
	go func() {
		err := w.Run(ctx)
		stop()
		stopped <- err
	}()
	err = a.report(ctx, out, client, id)
	stop()
	return cmp.Or(<-stopped, err)
}

func openDatabase() (*sql.DB, error) {
	pool, err := sql.Open("sqlite", ":memory:")
	if err == nil {
		pool.SetMaxOpenConns(1) // each connection would have a database of its own
	}
	return pool, err
}

// report follows the upload's row, as a customer's page would.
func (a *app) report(ctx context.Context, out io.Writer, client *worker.Client, id string) error {
	for state := "processing"; state == "processing"; time.Sleep(20 * time.Millisecond) {
		if err := a.pool.QueryRowContext(ctx, "SELECT state FROM uploads WHERE job = ?", id).Scan(&state); err != nil {
			return err
		}
	}
	status, err := client.Status(ctx, id)
	if err != nil {
		return err
	}
	if status.State != worker.Completed {
		return errors.New(status.Error)
	}
	outcome, err := worker.ResultOf[Outcome](status)
	switch {
	case err != nil:
		return err
	case outcome.Applied:
		_, err = fmt.Fprintf(out, "Applied all %d rows.\n", outcome.Rows.Done)
		return err
	case outcome.Problem != "":
		_, err = fmt.Fprintln(out, "Applied nothing:", outcome.Problem)
		return err
	}
	_, err = fmt.Fprintf(out, "Applied nothing, since %d rows have mistakes:\n", outcome.Rows.Failed)
	return cmp.Or(err, progress.WriteReport(ctx, out, client, id))
}
