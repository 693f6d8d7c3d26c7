package main

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

func TestBackfillOutlastsACrashAndWaitsForTheReplica(t *testing.T) {
	db, err := create(filepath.Join(t.TempDir(), "users.db"), 100)
	must.OK(t, err)
	defer db.Close()

	env := testutil.New(t)
	Users{DB: db}.Register(env.Worker)
	id, err := Backfill.Enqueue(t.Context(), env.Client, BackfillArgs{SliceSize: 30})
	must.OK(t, err)

	env.Interrupt(testutil.AtStep("slices"))
	env.Crash(testutil.AfterUnit(50))

	must.Get(db.Exec("UPDATE replication SET lag_seconds = 60"))
	env.Drain()
	env.Expect(id, worker.Waiting, 30, 0)

	must.Get(db.Exec("UPDATE replication SET lag_seconds = 0"))
	env.Advance(6 * time.Second)
	env.Drain()
	env.Expect(id, worker.Completed, 100, 0)
	if left, err := unfilled(db); left != 0 || err != nil {
		t.Fatalf("%d rows are not filled in: %v", left, err)
	}
}
