package admin_test

import (
	"testing"
	"time"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/worker"
)

func TestOtherKindsRunningJobsDoNotEmptyTheFirstPage(t *testing.T) {
	f := newFleet(t, redistest.Mini(t))
	f.add(worker.Define[task]("busy"), 1500)
	f.add(worker.Define[task]("wanted"), 1)
	stream := bridge.Store(f.client).Partitions[0].NewStream("w", time.Minute, []*job.Kind{{Lane: job.Lane{Kind: "busy"}}})
	for range 3 {
		must.Get(stream.Exchange(t.Context(), &queue.Request{Want: 500, Plan: []queue.Turn{{Queue: worker.DefaultQueue, Quota: 500}}}))
	}
	if page := must.Get(f.Jobs(t.Context(), admin.Filter{Kind: "wanted"}, "", 10)); len(page.Jobs) != 1 {
		t.Fatalf("the first page has %d jobs", len(page.Jobs))
	}
}

func TestJobsClaimedAheadAreNeitherCountedNorListedButAreActedOn(t *testing.T) {
	f := newFleet(t, redistest.Mini(t))
	f.add(worker.Define[task]("brief"), 5)
	p := bridge.Store(f.client).Partitions[0]
	must.Get(p.Heartbeat(t.Context(), &queue.WorkerInfo{ID: "w", Concurrency: 2}, time.Minute))
	stream := p.NewStream("w", time.Minute, []*job.Kind{{Lane: job.Lane{Kind: "brief"}}})
	must.Get(stream.Exchange(t.Context(), &queue.Request{Want: 5, Plan: []queue.Turn{{Queue: worker.DefaultQueue, Quota: 5}}}))

	running := admin.Filter{State: worker.Running}
	counted, listed := must.Get(f.Overview(t.Context())).Jobs[worker.Running], f.list(running, 1)
	if counted != 2 || len(listed) != 2 {
		t.Errorf("a worker with 2 slots has %d running jobs, and their list has %d", counted, len(listed))
	}
	if outcome := must.Get(f.ActOnAll(t.Context(), admin.Cancel, running)); outcome.Applied != 5 {
		t.Errorf("of 5 claimed jobs, %d were cancelled", outcome.Applied)
	}
}
