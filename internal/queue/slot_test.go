package queue_test

import (
	"testing"
	"time"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
)

func TestAJobThatAFailedScriptGaveASlotIsNotClaimedTwice(t *testing.T) {
	rdb, ctx := redistest.Real(t).Client(t), t.Context()
	s := newStage(t, rdb, "slot")
	p := s.store.Partitions[0]
	s.kind.Rules = job.Rules{Limit: 2}
	must.OK(t, p.Publish(ctx, []*job.Kind{s.kind}, true))
	claims := func() int {
		return len(must.Get(s.stream.Exchange(ctx, &queue.Request{Want: 1, Plan: []queue.Turn{{Queue: "q", Quota: 1}}})).Jobs)
	}
	id, other := s.end(s.claim(), job.EndDead), s.claim()

	must.OK(t, rdb.Set(ctx, p.Key("gates"), "overwritten", 0).Err())
	if s.store.Act(ctx, id, queue.Command{Action: job.Retry}) == nil {
		t.Fatal("the first retry did not fail")
	}
	must.OK(t, rdb.Del(ctx, p.Key("gates")).Err())
	s.act(id, job.Retry)
	must.Get(p.Sweep(ctx, queue.Retention{DeadAge: time.Hour, DeadCount: 100, CompletedBytes: 1 << 20}))
	if claims() != 1 {
		t.Fatal("the job was not claimed")
	}
	s.end(other, job.EndCompleted)
	if claims() != 0 {
		t.Fatal("the job was claimed again while it ran")
	}
}
