package queue_test

import (
	"testing"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
)

func TestAWorkerWhoseLeaseWasRolledBackClaimsOnlyAsItRenews(t *testing.T) {
	rdb, ctx := redistest.Real(t, "--enable-debug-command", "local").Client(t), t.Context()
	s := newStage(t, rdb, "gap")
	exchange := func(request queue.Request) []job.Record {
		request.Plan = []queue.Turn{{Queue: "q", Quota: 1}}
		return must.Get(s.stream.Exchange(ctx, &request)).Jobs
	}
	loseLease := func() {
		exchange(queue.Request{})
		must.OK(t, rdb.Do(ctx, "DEBUG", "RELOAD", "NOSAVE").Err())
	}
	s.ready()
	must.OK(t, rdb.Save(ctx).Err())

	loseLease()
	if jobs := exchange(queue.Request{Want: 1, Quick: true}); len(jobs) != 0 {
		t.Error("a quick exchange claimed a job with no lease")
	}
	loseLease()
	if jobs := exchange(queue.Request{Want: 1}); len(jobs) != 1 {
		t.Error("a poll claimed nothing")
	}
}
