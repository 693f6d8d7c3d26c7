package queue_test

import (
	"testing"
	"time"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/saved"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
)

func newStageWithoutLimits(t *testing.T) *stage {
	s := newStage(t, redistest.Real(t).Client(t), "cascade")
	s.kind.Rules = job.Rules{}
	must.OK(t, s.store.Partitions[0].Publish(t.Context(), []*job.Kind{s.kind}, true))
	return s
}

func (s *stage) claimNext() queue.Answer {
	return must.Get(s.stream.Exchange(s.t.Context(), &queue.Request{Want: 1, Plan: []queue.Turn{{Queue: "q", Quota: 1}}}))
}

// parentOfOne claims the job that is ready, and has it start a child.
func (s *stage) parentOfOne() (parent job.Held, child string) {
	ctx, p := s.t.Context(), s.store.Partitions[0]
	answer := s.claimNext()
	parent = job.Held{ID: answer.Jobs[0].ID, Claim: answer.Claim}
	spec, commit := s.spec(job.EnqueueOptions{Parent: job.NewParent(&answer.Jobs[0], nil)}), new(saved.Commit)
	s.store.Place(&spec)
	commit.Spawn("", "step", []job.Spec{spec}, true)
	must.Get(saved.NewWriter(p).Send(ctx, commit, parent, 1))
	s.relay()
	return parent, spec.ID
}

func (s *stage) sweep() {
	keep := queue.Retention{DeadAge: time.Hour, DeadCount: 100, CompletedBytes: 1 << 20}
	for more := true; more; {
		more = must.Get(s.store.Partitions[0].Sweep(s.t.Context(), keep)).More
	}
}

func (s *stage) relay() { must.Get(s.store.Partitions[0].Relay(s.t.Context())) }

func TestAResumeReachesBelowAChildThatIsCountedDeadWhileItIsOnItsWay(t *testing.T) {
	s := newStageWithoutLimits(t)
	s.ready()
	top, _ := s.parentOfOne()
	s.end(top, job.EndWaiting)
	middle, leaf := s.parentOfOne()
	s.end(middle, job.EndDead)

	s.act(top.ID, job.Pause)
	s.sweep()
	s.act(top.ID, job.Resume)
	for range 3 {
		s.relay() // the first brings the news of the death, and then the pause
		s.sweep()
	}
	if state := must.Get(s.store.Job(t.Context(), leaf)).State; state != job.Ready {
		t.Fatalf("the leaf is %s", state)
	}
}

func TestAParentsCancelPassesThroughAJobThatCompletesAllTheSame(t *testing.T) {
	for name, c := range map[string]struct {
		ofParent bool
		want     job.State
	}{"its parent's": {true, job.Cancelled}, "its own, which came too late": {false, job.Dead}} {
		t.Run(name, func(t *testing.T) {
			s := newStageWithoutLimits(t)
			s.ready()
			top, _ := s.parentOfOne()
			s.end(top, job.EndWaiting)
			middle, leaf := s.parentOfOne()
			s.end(job.Held{ID: leaf, Claim: s.claimNext().Claim}, job.EndDead)
			s.relay()

			cancelled := middle.ID
			if c.ofParent {
				cancelled = top.ID
			}
			s.act(cancelled, job.Cancel)
			s.sweep()
			s.relay()
			s.end(middle, job.EndCompleted)
			s.sweep()
			s.relay()
			if state := must.Get(s.store.Job(t.Context(), leaf)).State; state != c.want {
				t.Fatalf("the leaf is %s", state)
			}
		})
	}
}
