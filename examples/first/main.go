// First is the README's first program. It loads staff.csv into SQLite and prints the rows that were refused.
// Stop it with Ctrl-C, and the next run carries on.
package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/signals"
	"github.com/baton/baton/sqldb"
	"github.com/baton/baton/worker"
	_ "modernc.org/sqlite"
)

type Upload struct{ File string }

type Employee struct {
	ID    int64
	Name  string
	Hired time.Time
}

var Import = worker.Define[Upload]("import", worker.Unique(worker.UntilEnded))

func main() {
	ctx, stop := context.WithCancel(signals.Watch(context.Background()))
	client, err := worker.Connect(ctx, os.Getenv("REDIS_URL"))
	check(err)
	pool, err := sql.Open("sqlite", "staff.db?_pragma=busy_timeout(5000)")
	check(err)
	_, err = pool.Exec(sqldb.SQLite.Schema() + "CREATE TABLE IF NOT EXISTS staff (id INTEGER PRIMARY KEY, name TEXT, hired DATE)")
	check(err)
	db := sqldb.New(pool, sqldb.SQLite)

	w := worker.New(client, worker.Config{})
	w.Add(db)
	Import.Handle(w, func(ctx context.Context, job *worker.Job[Upload]) error {
		file := iteration.Table[Employee](checkpoint.Dir("."), job.Args.File)
		_, err := iteration.Load(ctx, job, "load", db, file, sqldb.Into{Table: "staff", Key: []string{"id"}}, validate)
		return err
	})

	id, err := Import.Enqueue(ctx, client, Upload{File: "staff.csv"})
	if _, resuming := errors.AsType[*worker.DuplicateError](err); !resuming { // then id is the unfinished job's
		check(err)
	}
	go func() {
		_, _ = client.Wait(ctx, id)
		stop()
	}()
	check(w.Run(ctx)) // until the job ends, or Ctrl-C hands it back

	report, err := progress.Read(context.Background(), client, id)
	check(err)
	fmt.Printf("%s: %d rows done, %d refused\n", report.State, report.Done, report.Failed)
	check(progress.WriteReport(context.Background(), os.Stdout, client, id))
}

func validate(_ context.Context, e Employee) (Employee, error) {
	if e.Name == "" {
		return e, iteration.Reject(errors.New("an employee needs a name"))
	}
	return e, nil
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
