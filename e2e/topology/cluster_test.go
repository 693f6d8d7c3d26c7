package topology

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

func TestOneQueueSpreadsOverThreePrimaries(t *testing.T) {
	t.Parallel()
	const jobs = 12_000
	cluster := redistest.RealCluster(t, false)
	c, kind := connect(t, cluster.URL()), worker.Define[task]("spread", worker.Queue("a{b}c"))
	_, err := kind.EnqueueMany(t.Context(), c, make([]task, jobs))
	must.OK(t, err)
	var done atomic.Int64
	_, stop := start(t, c, func(w *worker.Worker) {
		kind.Handle(w, func(context.Context, *taskJob) error { done.Add(1); return nil })
	})
	must.Eventually(t, "every job has run", func() bool { return done.Load() == jobs })
	stop()

	var writes []float64
	var total float64
	for _, node := range cluster.Primaries() {
		n, err := strconv.ParseFloat(node.Client(t).InfoMap(t.Context(), "persistence").Item("Persistence", "rdb_changes_since_last_save"), 64)
		must.OK(t, err)
		writes, total = append(writes, n), total+n
	}
	for _, n := range writes {
		t.Logf("a node made %.1f%% of the writes", 100*n/total)
		if n/total > 0.45 {
			t.Fail()
		}
	}
}

func TestLimitsUniquenessAndJoinsAreExactOnACluster(t *testing.T) {
	t.Parallel()
	const keys, limit, children = 8, 2, 400
	url := redistest.RealCluster(t, false).URL()
	parent := worker.Define[task]("parent", worker.Unique(worker.UntilEnded, "key"))
	child := worker.Define[task]("child", worker.LimitPer(limit, "key"))

	var racing sync.WaitGroup
	var accepted atomic.Int64
	var id string
	for n := range 10 {
		c := connect(t, url)
		racing.Go(func() {
			got, err := parent.Enqueue(t.Context(), c, task{N: n, Key: "a{b}c"})
			if _, duplicate := errors.AsType[*worker.DuplicateError](err); err == nil && accepted.Add(1) == 1 {
				id = got
			} else if !duplicate {
				t.Errorf("a second enqueue returned %v", err)
			}
		})
	}
	racing.Wait()

	var running [keys]atomic.Int64
	var runs [children]atomic.Int64
	for range 3 {
		start(t, connect(t, url), func(w *worker.Worker) {
			parent.Handle(w, func(ctx context.Context, job *taskJob) error {
				joined, err := iteration.FanOut(ctx, job, "all", iteration.Range(0, children-1), func(_ context.Context, n int64) (worker.Child, error) {
					return child.Child(task{N: int(n), Key: fmt.Sprintf("a{%d}c", n%keys)}), nil
				})
				if err == nil && joined != (progress.Joined{Started: children, Completed: children}) {
					t.Errorf("joined %+v", joined)
				}
				return err
			})
			child.Handle(w, func(_ context.Context, job *taskJob) error {
				runs[job.Args.N].Add(1)
				defer running[job.Args.N%keys].Add(-1)
				if n := running[job.Args.N%keys].Add(1); n > limit {
					t.Errorf("%d jobs of key %s ran at once", n, job.Args.Key)
				}
				time.Sleep(5 * time.Millisecond)
				return nil
			})
		})
	}
	reach(t, connect(t, url), id, worker.Completed)
	for n := range runs {
		if got := runs[n].Load(); got != 1 {
			t.Errorf("child %d ran %d times", n, got)
		}
	}
}

func TestNodeThatIsDownStallsOnlyItsOwnPartitions(t *testing.T) {
	t.Parallel()
	cluster := redistest.RealCluster(t, false, "--cluster-require-full-coverage", "no", "--appendonly", "yes")
	c, kind := connect(t, cluster.URL()), worker.Define[task]("spread", kept)
	ids, err := kind.EnqueueMany(t.Context(), c, make([]task, 300))
	must.OK(t, err)
	_, down, err := cluster.Owner("{baton:0}") // the first partition has duties of its own
	must.OK(t, err)
	keys, err := down.Call("KEYS", "*:jobs").StringSlice()
	must.OK(t, err)
	stalled := map[int]bool{}
	for _, key := range keys {
		index, _ := strconv.Atoi(strings.FieldsFunc(key, func(r rune) bool { return r < '0' || r > '9' })[0])
		stalled[index] = true
	}
	down.Stop()

	late := connect(t, cluster.URL())
	w, _ := start(t, late, func(w *worker.Worker) { kind.Handle(w, succeed) })
	must.Eventually(t, "a job that can go anywhere is accepted", func() bool {
		id, err := kind.Enqueue(t.Context(), late, task{})
		if err == nil {
			ids = append(ids, id)
		}
		return err == nil
	})
	for _, id := range ids {
		if p, _ := bridge.Store(c).PartitionOf(id); !stalled[p.Index] {
			reach(t, c, id, worker.Completed)
		}
	}
	if len(stalled) != 4 || w.Healthy() == nil {
		t.Errorf("the stalled partitions are %v, and the health check says %v", stalled, w.Healthy())
	}

	must.OK(t, down.Restart())
	for _, id := range ids {
		reach(t, c, id, worker.Completed)
	}
}

func TestWorkerRefusesAClusterWithOneEvictingPrimary(t *testing.T) {
	t.Parallel()
	cluster := redistest.RealCluster(t, false)
	node := cluster.Primaries()[2]
	must.OK(t, node.Call("CONFIG", "SET", "maxmemory-policy", "allkeys-lfu").Err())
	w := worker.New(connect(t, cluster.URL()), worker.Config{})
	worker.Define[task]("evictable").Handle(w, succeed)
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	if err := w.Run(ctx); err == nil || !strings.Contains(err.Error(), "allkeys-lfu on "+node.Addr()) {
		t.Errorf("got %v", err)
	}
}
