package queue_test

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/saved"
	"github.com/baton/baton/internal/script"
	"github.com/baton/baton/internal/testkit/redistest"
)

// A model drives the scripts with random calls, and checks what must hold between any two of them.
type model struct {
	t      *testing.T
	random *rand.Rand
	store  *queue.Store
	part   *queue.Partition
	kinds  []*job.Kind
	ids    []string

	worker  string
	stream  *queue.Stream
	held    []job.Held
	commits map[job.Held]int64
	plain   map[job.Held]*job.Meta
	stale   []job.Held // the claims of crashed workers
}

func modelKinds() []*job.Kind {
	kind := func(name, queue string, rules job.Rules) *job.Kind {
		return &job.Kind{Lane: job.Lane{Kind: name, Queue: queue}, Rules: rules, LimitBy: []string{"key"}}
	}
	kinds := []*job.Kind{
		kind("plain", "a", job.Rules{}), kind("one", "a", job.Rules{Limit: 1}), kind("strict", "b", job.Rules{Limit: 2, Strict: true}),
		kind("left", "a", job.Rules{Limit: 2}), kind("right", "b", job.Rules{Limit: 2, Finally: &job.Finaliser{Lane: job.Lane{Kind: "plain", Queue: "a"}}}),
		kind("discard", "a", job.Rules{Limit: 1, Discard: true}), kind("rated", "b", job.Rules{Limit: 2, Rate: 2, Per: 60_000}), kind("unique", "b", job.Rules{}),
	}
	kinds[3].Group, kinds[4].Group, kinds[7].Unique = "group", "group", true
	return kinds
}

func (m *model) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func pick[T any](m *model, from ...T) T { return from[m.random.IntN(len(from))] }

func (m *model) enqueue() {
	o := job.EnqueueOptions{Priority: new(pick(m, 0, 0, 5)), Delay: pick(m, 0, 0, 0, time.Minute), Tags: pick(m, nil, nil, []string{"tag"})}
	args := fmt.Appendf(nil, `{"key":%d,"pad":%q}`, m.random.IntN(2), pick(m, "", "", strings.Repeat("x", 3000)))
	spec, err := pick(m, m.kinds...).SpecFromJSON(args, o)
	m.must(err)
	results, err := m.store.Enqueue(m.t.Context(), []job.Spec{spec})
	m.must(err)
	m.ids = append(m.ids, results[0].ID)
}

func (m *model) exchange(want int, outcomes ...job.Outcome) {
	m.send(&queue.Request{Outcomes: outcomes}, want)
}

func (m *model) send(req *queue.Request, want int) {
	req.Want, req.Plan, req.Suspect = want, []queue.Turn{{Queue: "a", Quota: want / 2}, {Queue: "b", Quota: want}, {Queue: "a", Quota: want}}, true
	answer, err := m.stream.Exchange(m.t.Context(), req)
	m.must(err)
	for _, j := range answer.Jobs {
		m.held = append(m.held, job.Held{ID: j.ID, Claim: answer.Claim})
		if j.Plain() {
			m.plain[job.Held{ID: j.ID, Claim: answer.Claim}] = j.Meta
		}
	}
}

func (m *model) end(ending job.Ending) {
	if len(m.held) > 0 {
		i := m.random.IntN(len(m.held))
		held := m.held[i]
		m.held = slices.Delete(m.held, i, i+1)
		if j := m.plain[held]; j != nil && ending == job.EndCompleted && m.commits[held] == 0 {
			m.send(&queue.Request{Plain: []queue.Done{{Held: held, Meta: j}}, Quick: true}, m.random.IntN(3))
			return
		}
		m.exchange(m.random.IntN(3), job.Outcome{Held: held, Ending: ending, Attempts: 1, Delay: 60_000, Since: 1, Commits: m.commits[held], Result: pick(m, "", "1")})
	}
}

func (m *model) commit(held job.Held) job.Action {
	c := &saved.Commit{Advanced: true}
	c.SaveState("cursor", []byte("1"))
	c.SaveStep(&saved.Step{Name: "step"})
	m.commits[held]++
	answer, err := saved.NewWriter(m.part).Send(m.t.Context(), c, held, m.commits[held])
	m.must(err)
	return answer.Request
}

func (m *model) crash() {
	if m.stream != nil {
		m.must(m.part.Retire(m.t.Context(), m.worker, true))
	}
	_, err := m.part.Recover(m.t.Context())
	m.must(err)
	m.stale, m.held, m.worker = append(m.stale, m.held...), nil, script.NewToken()
	m.stream = m.part.NewStream(m.worker, time.Hour, m.kinds)
}

// haunt has a crashed worker wake up and write.
func (m *model) haunt() {
	held, before := pick(m, m.stale...), m.snapshot()
	ghost := m.part.NewStream(script.NewToken(), time.Hour, nil)
	if m.commit(held) != queue.Lost {
		m.t.Fatal("a stale commit was accepted")
	}
	_, err := ghost.Exchange(m.t.Context(), &queue.Request{Plain: []queue.Done{{Held: held, Meta: cmp.Or(before[held.ID].Meta, new(job.Meta))}}, Outcomes: []job.Outcome{{Held: held, Ending: job.EndDead}}})
	m.must(err)
	if j, ok := before[held.ID]; ok && j.Due == 0 && j.State != job.Throttled && j.State != job.Blocked {
		if after := m.snapshot()[held.ID]; after.Meta == nil || after.State != j.State || after.Claim != j.Claim || after.Runs != j.Runs {
			m.t.Fatalf("a stale outcome changed %+v", j.Meta)
		}
	}
}

func (m *model) act(id string, action job.Action) {
	if err := m.store.Act(m.t.Context(), id, queue.Command{Action: action}); !errors.Is(err, queue.ErrWrongState) && !errors.Is(err, queue.ErrNotFound) {
		m.must(err)
	}
}

func (m *model) step() {
	switch n := m.random.IntN(100); {
	case n < 25 || m.ids == nil:
		m.enqueue()
	case n < 35:
		m.exchange(1 + m.random.IntN(5))
	case n < 60:
		m.end(pick(m, job.EndCompleted, job.EndCompleted, job.EndCompleted, job.EndFailed, job.EndDead, job.EndInterrupted, job.EndSnoozed, job.EndYielded, job.EndUnstarted))
	case n < 68 && len(m.held) > 0:
		m.commit(pick(m, m.held...))
	case n < 71:
		m.crash()
	case n < 74 && m.stale != nil:
		m.haunt()
	case n < 77:
		m.store.Advance(40 * time.Second)
	default:
		m.act(pick(m, m.ids[max(0, len(m.ids)-20):]...), pick(m, append(job.Actions(), job.Pause, job.Resume)...))
	}
}

func (m *model) snapshot() map[string]queue.Job {
	all, err := m.part.AllJobs(m.t.Context())
	m.must(err)
	jobs := map[string]queue.Job{}
	for _, job := range all {
		jobs[job.ID] = job
	}
	return jobs
}

func (m *model) check() {
	holders, waiting, limits, unique := map[string]int{}, map[string]bool{}, map[string]int{}, map[string]bool{}
	for _, j := range m.snapshot() {
		if j.Unique != "" && !j.State.Ended() {
			if unique[j.Unique] {
				m.t.Fatalf("two live jobs have the unique key of %+v", j.Meta)
			}
			unique[j.Unique] = true
		}
		if j.Gate == "" {
			continue
		}
		limits[j.Gate], waiting[j.Gate] = int(j.Rules.Limit), waiting[j.Gate] || j.State == job.Blocked
		if j.Slot {
			holders[j.Gate]++
		}
		needs := j.State == job.Running || j.State == job.Ready || j.Progressed && j.Errors > 0 && j.State == job.Retrying
		if j.Slot && j.State.Ended() || !j.Slot && needs {
			m.t.Fatalf("wrong slot: %+v", j.Meta)
		}
	}
	m.checkCounts()
	for gate, limit := range limits {
		if holders[gate] > limit || waiting[gate] && holders[gate] < limit {
			m.t.Fatalf("%q has %d of %d holders; waiters: %v", gate, holders[gate], limit, waiting[gate])
		}
	}
}

// checkCounts requires the indexes to agree with the records.
func (m *model) checkCounts() {
	census, err := m.store.Census(m.t.Context(), 0)
	m.must(err)
	counts := map[job.State]int64{}
	for _, lane := range census.Lanes {
		for state, n := range lane.Jobs {
			counts[state] += n
		}
	}
	for _, job := range m.snapshot() {
		counts[job.State]--
	}
	for state, excess := range counts {
		if excess != 0 {
			m.t.Fatalf("the indexes have %d more %s jobs than the records", excess, state)
		}
	}
}

func (m *model) sweepNextWeek() {
	m.store.Advance(8 * 24 * time.Hour)
	for range 2 {
		for more := true; more; {
			swept, err := m.part.Sweep(m.t.Context(), queue.Retention{DeadAge: time.Hour, DeadCount: 1000, CompletedBytes: 1 << 20})
			m.must(err)
			more = swept.More
		}
	}
}

// windDown lets every job end and expire, with no help but resuming the paused.
func (m *model) windDown() {
	for round := 0; len(m.snapshot()) > 0; round++ {
		if round == 500 {
			m.t.Fatalf("%d jobs are stranded", len(m.snapshot()))
		}
		for id, j := range m.snapshot() {
			if j.State == job.Paused {
				m.act(id, job.Resume)
			}
		}
		for m.exchange(50); len(m.held) > 0; {
			m.end(job.EndCompleted)
		}
		m.sweepNextWeek()
	}
	m.exchange(0)
	for range 3 { // what is swept in two steps
		m.sweepNextWeek()
	}
	for _, key := range m.store.Redis.Keys(m.t.Context(), m.part.Key("")+"*").Val() {
		sort, _, _ := strings.Cut(strings.TrimPrefix(key, m.part.Key("")), ":")
		if !slices.Contains([]string{"meta", "kinds", "queues", "leases"}, sort) {
			m.t.Errorf("%q is left", key)
		}
	}
}

func TestRandomHistoriesKeepLimitsStrandNobodyAndLeaveNothing(t *testing.T) {
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient) {
		seeds, steps := uint64(12), 400
		if strings.HasSuffix(t.Name(), "miniredis") {
			seeds, steps = 1, 200
		}
		for seed := range seeds {
			t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
				s, err := queue.New(rdb, script.Options{Prefix: fmt.Sprint("seed", seed)})
				m := &model{t: t, random: rand.New(rand.NewPCG(seed, 0)), store: s, kinds: modelKinds(), commits: map[job.Held]int64{}, plain: map[job.Held]*job.Meta{}}
				m.must(err)
				m.part = s.Partitions[0]
				m.must(m.part.Publish(t.Context(), m.kinds, true))
				m.crash()
				for range steps {
					m.step()
					m.check()
				}
				m.windDown()
			})
		}
	})
}
