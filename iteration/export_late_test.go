package iteration_test

import (
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/testutil"
)

func TestALateSegmentIsRemovedThoughItsWorkerDies(t *testing.T) {
	env, to := testutil.New(t, testutil.WithRedis(redistest.Real(t).Client(t))), tempDestination(t, "squares.csv")
	store, segment := to.Bucket, ""
	beforeEach(to, "Write", func(name string) error {
		if strings.HasPrefix(name, ".baton/") {
			segment = name
		}
		return nil
	})
	submit(t, env, exportOf(3, to, writeSquare, iteration.CommitEveryUnit()))
	env.Crash(testutil.AfterUnit(2))
	env.Drain()

	must.Get(store.Write(t.Context(), segment, strings.NewReader("late"), checkpoint.WriteOptions{}))
	env.Advance(3 * time.Hour)
	env.Drain()
	wantExport(t, to, squaresOf(upTo(3)))
}
