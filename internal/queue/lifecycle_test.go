package queue_test

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/saved"
	"github.com/baton/baton/internal/script"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
)

// A stage has one kind in a keyspace of its own, and plays its worker.
type stage struct {
	t      *testing.T
	store  *queue.Store
	kind   *job.Kind
	stream *queue.Stream
}

func newStage(t *testing.T, rdb redis.UniversalClient, prefix string) *stage {
	s := &stage{t: t, store: must.Get(queue.New(rdb, script.Options{Prefix: prefix}))}
	s.kind = &job.Kind{Lane: job.Lane{Kind: "k", Queue: "q"}, Rules: job.Rules{Limit: 2, Rate: 1, Per: 60_000}, Keep: 60_000}
	s.stream = s.store.Partitions[0].NewStream("worker", time.Hour, []*job.Kind{s.kind})
	must.OK(t, s.store.Partitions[0].Publish(t.Context(), []*job.Kind{s.kind}, true))
	return s
}

func (s *stage) spec(o job.EnqueueOptions) job.Spec {
	return must.Get(s.kind.SpecFromJSON([]byte("{}"), o))
}

func (s *stage) enqueue(o job.EnqueueOptions) string {
	return must.Get(s.store.Enqueue(s.t.Context(), []job.Spec{s.spec(o)}))[0].ID
}

func (s *stage) ready() string { return s.enqueue(job.EnqueueOptions{}) }

// claim enqueues a job and tries to claim it.
func (s *stage) claim() job.Held {
	id := s.ready()
	answer := must.Get(s.stream.Exchange(s.t.Context(), &queue.Request{Want: 1, Plan: []queue.Turn{{Queue: "q", Quota: 1}}}))
	return job.Held{ID: id, Claim: answer.Claim}
}

func (s *stage) end(held job.Held, ending job.Ending) string {
	outcome := job.Outcome{Held: held, Ending: ending, Attempts: 1, Delay: 60_000, Unit: &job.Unit{Key: "unit"}}
	must.Get(s.stream.Exchange(s.t.Context(), &queue.Request{Outcomes: []job.Outcome{outcome}}))
	return held.ID
}

func (s *stage) act(id string, action job.Action) string {
	must.OK(s.t, s.store.Act(s.t.Context(), id, queue.Command{Action: action}))
	return id
}

// waysInto makes a job in each state.
var waysInto = map[job.State]func(*stage) (id string){
	job.Pending:   func(*stage) string { return job.NewOutboxID(0) },
	job.Scheduled: func(s *stage) string { return s.enqueue(job.EnqueueOptions{Delay: time.Hour}) },
	job.Retrying:  func(s *stage) string { return s.end(s.claim(), job.EndFailed) },
	job.Blocked:   func(s *stage) string { return []string{s.ready(), s.ready(), s.ready()}[2] },
	job.Throttled: func(s *stage) string { return []job.Held{s.claim(), s.claim()}[1].ID },
	job.Ready:     (*stage).ready,
	job.Running:   func(s *stage) string { return s.claim().ID },
	job.Waiting: func(s *stage) string {
		held, child, commit := s.claim(), s.spec(job.EnqueueOptions{}), new(saved.Commit)
		s.store.Place(&child)
		commit.Spawn("", "step", []job.Spec{child}, true)
		must.Get(saved.NewWriter(s.store.Partitions[0]).Send(s.t.Context(), commit, held, 1))
		return s.end(held, job.EndWaiting)
	},
	job.Paused:    func(s *stage) string { return s.act(s.ready(), job.Pause) },
	job.Dead:      func(s *stage) string { return s.end(s.claim(), job.EndDead) },
	job.Completed: func(s *stage) string { return s.end(s.claim(), job.EndCompleted) },
	job.Cancelled: func(s *stage) string { return s.act(s.ready(), job.Cancel) },
}

func TestTheScriptsFollowTheTableOfStatesAndActions(t *testing.T) {
	rdb, ctx := redistest.Real(t).Client(t), t.Context()
	for _, state := range job.States() {
		if waysInto[state] == nil {
			t.Fatalf("waysInto cannot make a job that is %s", state)
		}
		for _, action := range job.Actions() {
			s := newStage(t, rdb, fmt.Sprint(state, "-", action))
			id := waysInto[state](s)
			before := must.Get(s.store.Job(ctx, id))
			listed := must.Get(s.store.Page(ctx, queue.List{State: state}, queue.Position{}, 10))
			if before.State != state || slices.Contains(queue.IDsAt(listed), id) == (state == job.Pending) {
				t.Fatalf("the job is %s, and the list of those that are %s has %v", before.State, state, listed)
			}

			err := s.store.Act(ctx, id, queue.Command{Action: action, At: time.Now().Add(24 * time.Hour)})
			if state.Allows(action) && err != nil || !state.Allows(action) && !errors.Is(err, queue.ErrWrongState) {
				t.Errorf("%s of a job that is %s: %v", action, state, err)
			}
			after, err := s.store.Job(ctx, id)
			changed := errors.Is(err, queue.ErrNotFound) || !reflect.DeepEqual(after, before)
			if changed != state.Allows(action) {
				t.Errorf("%s of a job that was %s left it %s (%v)", action, state, after.State, err)
			}
		}
	}
}
