package topology

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/worker"
)

// resumes breaks Redis under an idle worker, and logs how long after mend returns the worker takes to be
// healthy and to have run a job in every partition.
func resumes(t *testing.T, url string, damage, mend func()) {
	c, kind := connect(t, url), worker.Define[task]("steady", kept)
	w, _ := start(t, c, func(w *worker.Worker) { kind.Handle(w, succeed) })
	must.Eventually(t, "the worker is healthy", func() bool { return w.Healthy() == nil })
	if damage != nil {
		damage()
		must.Eventually(t, "the health check fails", func() bool { return w.Healthy() != nil })
	}
	mend()
	began := time.Now()
	var ids []string
	must.Eventually(t, "jobs are accepted", func() bool {
		var err error
		ids, err = kind.EnqueueMany(context.Background(), c, make([]task, 100))
		return err == nil
	})
	for _, id := range ids {
		reach(t, c, id, worker.Completed)
	}
	must.Eventually(t, "the worker is healthy again", func() bool { return w.Healthy() == nil })
	t.Logf("work resumed after %v", time.Since(began).Round(time.Millisecond))
}

func TestWorkResumesAfterARestartThatKeptNothing(t *testing.T) {
	t.Parallel()
	server := redistest.Real(t)
	resumes(t, server.URL(), server.Kill, func() { must.OK(t, server.Restart()) })
}

func TestWorkResumesAfterScriptFlush(t *testing.T) {
	t.Parallel()
	server := redistest.Real(t)
	resumes(t, server.URL(), nil, func() { must.OK(t, server.Call("SCRIPT", "FLUSH").Err()) })
}

func TestWorkResumesAfterASentinelFailover(t *testing.T) {
	t.Parallel()
	group := redistest.RealSentinel(t)
	old := group.Primary()
	resumes(t, group.URL()+"?max_retries=-1&dialer_retries=1", old.Kill, func() {
		must.Eventually(t, "the replica is promoted", func() bool { return group.Primary() != old })
	})
}

func TestWorkResumesAfterAClusterFailover(t *testing.T) {
	t.Parallel()
	cluster := redistest.RealCluster(t, true)
	old := cluster.Primaries()[0]
	resumes(t, cluster.URL(), old.Kill, func() {
		must.Eventually(t, "the replica is promoted", func() bool {
			primaries := cluster.Primaries()
			return len(primaries) == 3 && !slices.Contains(primaries, old)
		})
	})
}
