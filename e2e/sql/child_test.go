//go:build unix

package sql_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/sqlstore"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/testenv"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/signals"
	"github.com/baton/baton/sqldb"
	"github.com/baton/baton/worker"
)

const childVariable = "BATON_SQL_TEST_CHILD"

// A child is a worker process. It relays, and runs jobs of the kind fill.
type child struct {
	Database database
	Redis    string
	Dawdle   time.Duration // for each transaction
	FreezeAt int64         // it stops itself inside the transaction that has this row
	Load     int           // if set, it uses Load with batches of this size
	Idle     time.Duration
}

// fill inserts 1 to Rows into the table seen, which refuses multiples of 97.
var fill = worker.Define[struct{ Rows int64 }]("fill", worker.Backoff(func(int) time.Duration { return 0 }))

// start returns once the child has printed a word.
func (c child) start(t *testing.T, word string) *testenv.Process {
	t.Helper()
	settings, err := json.Marshal(c)
	must.OK(t, err)
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), childVariable+"="+string(settings))
	process, err := testenv.Start(cmd, word)
	must.OK(t, err)
	t.Cleanup(process.Kill)
	return process
}

func childMain(settings string) {
	var c child
	check(json.Unmarshal([]byte(settings), &c))
	ctx := signals.Watch(context.Background())
	options := []sqldb.Option{sqldb.PollEvery(20 * time.Millisecond)}
	if c.Idle > 0 {
		options = append(options, sqldb.IdleLimit(c.Idle))
	}
	if c.Database.Native {
		pool, err := pgxpool.New(ctx, c.Database.DSN)
		check(err)
		check(pool.Ping(ctx))
		check(serve(ctx, c, sqldb.Pgx(pool, options...)))
		return
	}
	pool, err := sql.Open(c.Database.Driver, c.Database.DSN)
	check(err)
	check(pool.Ping())
	check(serve(ctx, c, sqldb.New(pool, c.Database.Dialect, options...)))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func serve[Tx any](ctx context.Context, c child, db *sqldb.DB[Tx]) error {
	client, err := worker.Connect(ctx, c.Redis)
	if err != nil {
		return err
	}
	w := worker.New(client, worker.Config{Lease: 300 * time.Millisecond})
	w.Add(db)
	fill.Handle(w, func(ctx context.Context, job *worker.Job[struct{ Rows int64 }]) error {
		if c.Load > 0 {
			_, err := iteration.Load(ctx, job, "rows", db, iteration.Range(1, job.Args.Rows), sqldb.Into{Table: "seen"}, c.toRow, iteration.BatchSize(c.Load))
			return err
		}
		_, err := iteration.EachTx(ctx, job, "rows", db, iteration.Batches(iteration.Range(1, job.Args.Rows), 20),
			func(ctx context.Context, tx Tx, batch []int64) error {
				return c.insert(ctx, bridge.Database(db).Driver.Within(tx), batch)
			})
		return err
	})
	fmt.Println("ready")
	return w.Run(ctx)
}

func (c child) toRow(_ context.Context, n int64) (struct{ N int64 }, error) {
	if n%int64(c.Load) == 0 {
		time.Sleep(c.Dawdle)
	}
	return struct{ N int64 }{n}, nil
}

func (c child) insert(ctx context.Context, tx sqlstore.Session, batch []int64) (err error) {
	exec := func(values ...string) error {
		_, err := tx.Exec(ctx, "INSERT INTO seen VALUES "+strings.Join(values, ", "))
		return err
	}
	var plain []string
	for i, n := range batch {
		if value := fmt.Sprintf("(%d)", n); n%97 == 0 {
			err = errors.Join(err, iteration.TryRow(ctx, i, func() error { return exec(value) }))
		} else {
			plain = append(plain, value)
		}
	}
	err = errors.Join(err, exec(plain...))
	if batch[0] == c.FreezeAt {
		fmt.Println("freezing")
		check(syscall.Kill(os.Getpid(), syscall.SIGSTOP))
		time.Sleep(100 * time.Millisecond) // the signal may reach this thread late
	}
	time.Sleep(c.Dawdle)
	return err
}
