package worker_test

import (
	"context"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/worker"
)

// snapshot returns a function that takes a server back to this moment, as a failover can.
func snapshot(t *testing.T, rdb *redis.Client) (rollBack func()) {
	must.OK(t, rdb.Save(t.Context()).Err())
	return func() { must.OK(t, rdb.Do(t.Context(), "DEBUG", "RELOAD", "NOSAVE").Err()) }
}

func TestJobWhoseEndWasRolledBackRunsAgainEvenIfRepliesAreLost(t *testing.T) {
	server := redistest.Real(t, "--enable-debug-command", "local")
	rdb, watcher := server.Client(t), server.Client(t)
	redistest.Repeat(rdb, redistest.Always, redistest.Scripts)
	c, kind := clientOf(t, rdb), worker.Define[task]("undone", kept)
	started, finish := make(chan bool, 2), make(chan bool)
	start(t, c, worker.Config{Lease: 2 * time.Second}, kind, func(context.Context, *taskJob) error {
		started <- true
		<-finish
		return nil
	})
	id := enqueue(t, c, kind, task{})
	receive(t, started)
	rollBack := snapshot(t, watcher)
	close(finish)
	reach(t, c, id, worker.Completed)
	enqueue(t, c, kind, task{}) // its start shows that no copy of the report is still to come, and end the job again
	receive(t, started)

	rollBack()
	receive(t, started)
	reach(t, c, id, worker.Completed)
}
