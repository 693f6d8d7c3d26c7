package store

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/testkit/redistest"
)

// A model drives the scripts with random calls, and checks what must hold between any two of them.
type model struct {
	t      *testing.T
	random *rand.Rand
	store  *Store
	part   *Partition
	kinds  []*Kind
	ids    []string

	stream  *Stream
	held    []Held
	commits map[Held]int64
	plain   map[Held]*Meta
	stale   []Held // the claims of crashed workers
}

func modelKinds() []*Kind {
	kind := func(name, queue string, rules Rules) *Kind {
		return &Kind{Lane: Lane{Kind: name, Queue: queue}, Rules: rules, LimitBy: []string{"key"}}
	}
	kinds := []*Kind{
		kind("plain", "a", Rules{}), kind("one", "a", Rules{Limit: 1}), kind("strict", "b", Rules{Limit: 2, Strict: true}),
		kind("left", "a", Rules{Limit: 2}), kind("right", "b", Rules{Limit: 2, Finally: &Finaliser{Lane: Lane{Kind: "plain", Queue: "a"}}}),
		kind("discard", "a", Rules{Limit: 1, Discard: true}), kind("rated", "b", Rules{Limit: 2, Rate: 2, Per: 60_000}), kind("unique", "b", Rules{}),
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
	o := EnqueueOptions{Priority: new(pick(m, 0, 0, 5)), Delay: pick(m, 0, 0, 0, time.Minute), Tags: pick(m, nil, nil, []string{"tag"})}
	args := fmt.Appendf(nil, `{"key":%d,"pad":%q}`, m.random.IntN(2), pick(m, "", "", strings.Repeat("x", 3000)))
	spec, err := pick(m, m.kinds...).SpecFromJSON(args, o)
	m.must(err)
	results, err := m.store.Enqueue(m.t.Context(), []Spec{spec})
	m.must(err)
	m.ids = append(m.ids, results[0].ID)
}

func (j Job) gate() string {
	if j.Meta == nil {
		return ""
	}
	return j.Gate
}

func (m *model) exchange(want int, outcomes ...Outcome) { m.send(&Request{Outcomes: outcomes}, want) }

func (m *model) send(req *Request, want int) {
	req.Want, req.Plan, req.Suspect = want, []Turn{{"a", want / 2}, {"b", want}, {"a", want}}, true
	answer, err := m.stream.Exchange(m.t.Context(), req)
	m.must(err)
	for _, job := range answer.Jobs {
		m.held = append(m.held, Held{job.ID, answer.Claim})
		if job.Plain() {
			m.plain[Held{job.ID, answer.Claim}] = job.Meta
		}
	}
}

func (m *model) end(ending Ending) {
	if len(m.held) > 0 {
		i := m.random.IntN(len(m.held))
		held := m.held[i]
		m.held = slices.Delete(m.held, i, i+1)
		if job := m.plain[held]; job != nil && ending == EndCompleted && m.commits[held] == 0 {
			m.send(&Request{Plain: []Done{{held, job.Gate}}, Quick: true}, m.random.IntN(3))
			return
		}
		m.exchange(m.random.IntN(3), Outcome{Held: held, Ending: ending, Attempts: 1, Delay: 60_000, Since: 1, Commits: m.commits[held], Result: pick(m, "", "1")})
	}
}

func (m *model) commit(held Held) Action {
	c := &Commit{Advanced: true}
	c.SaveState("cursor", []byte("1"))
	c.SaveStep(&Step{Name: "step"})
	m.commits[held]++
	answer, err := m.part.Commit(m.t.Context(), held, m.commits[held], c)
	m.must(err)
	return answer.Request
}

func (m *model) crash() {
	if m.stream != nil {
		m.must(m.part.Retire(m.t.Context(), m.stream.worker, true))
	}
	_, err := m.part.Recover(m.t.Context())
	m.must(err)
	m.stale, m.held, m.stream = append(m.stale, m.held...), nil, m.part.NewStream(NewStreamID(), time.Hour, m.kinds)
}

// haunt has a crashed worker wake up and write.
func (m *model) haunt() {
	held, before := pick(m, m.stale...), m.snapshot()
	ghost := m.part.NewStream(NewStreamID(), time.Hour, nil)
	if m.commit(held) != Lost {
		m.t.Fatal("a stale commit was accepted")
	}
	_, err := ghost.Exchange(m.t.Context(), &Request{Plain: []Done{{held, before[held.ID].gate()}}, Outcomes: []Outcome{{Held: held, Ending: EndDead}}})
	m.must(err)
	if job, ok := before[held.ID]; ok && job.Due == 0 && job.State != Throttled && job.State != Blocked {
		if after := m.snapshot()[held.ID]; after.Meta == nil || after.State != job.State || after.Claim != job.Claim || after.Runs != job.Runs {
			m.t.Fatalf("a stale outcome changed %+v", job.Meta)
		}
	}
}

func (m *model) act(id string, action Action) {
	if err := m.store.Act(m.t.Context(), id, Command{Action: action}); !errors.Is(err, ErrWrongState) && !errors.Is(err, ErrNotFound) {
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
		m.end(pick(m, EndCompleted, EndCompleted, EndCompleted, EndFailed, EndDead, EndInterrupted, EndSnoozed, EndYielded, EndUnstarted))
	case n < 68 && len(m.held) > 0:
		m.commit(pick(m, m.held...))
	case n < 71:
		m.crash()
	case n < 74 && m.stale != nil:
		m.haunt()
	case n < 77:
		m.store.Advance(40 * time.Second)
	default:
		m.act(pick(m, m.ids[max(0, len(m.ids)-20):]...), pick(m, Pause, Pause, Resume, Resume, Cancel, Delete, Retry, Restart, Reschedule))
	}
}

func (m *model) snapshot() map[string]Job {
	all, err := m.part.AllJobs(m.t.Context())
	m.must(err)
	jobs := map[string]Job{}
	for _, job := range all {
		jobs[job.ID] = job
	}
	return jobs
}

func (m *model) check() {
	holders, waiting, limits, unique := map[string]int{}, map[string]bool{}, map[string]int{}, map[string]bool{}
	for _, job := range m.snapshot() {
		if job.Unique != "" && !job.State.Ended() {
			if unique[job.Unique] {
				m.t.Fatalf("two live jobs have the unique key of %+v", job.Meta)
			}
			unique[job.Unique] = true
		}
		if job.Gate == "" {
			continue
		}
		limits[job.Gate], waiting[job.Gate] = int(job.Rules.Limit), waiting[job.Gate] || job.State == Blocked
		if job.Slot {
			holders[job.Gate]++
		}
		needs := job.State == Running || job.State == Ready || job.Progressed && job.Errors > 0 && job.State == Retrying
		if job.Slot && job.State.Ended() || !job.Slot && needs {
			m.t.Fatalf("wrong slot: %+v", job.Meta)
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
	counts := map[State]int64{}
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
			swept, err := m.part.Sweep(m.t.Context(), Retention{time.Hour, 1000, 1 << 20})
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
		for id, job := range m.snapshot() {
			if job.State == Paused {
				m.act(id, Resume)
			}
		}
		for m.exchange(50); len(m.held) > 0; {
			m.end(EndCompleted)
		}
		m.sweepNextWeek()
	}
	m.exchange(0)
	for range 3 { // what is swept in two steps
		m.sweepNextWeek()
	}
	for _, key := range m.store.Redis.Keys(m.t.Context(), m.part.base+"*").Val() {
		sort, _, _ := strings.Cut(strings.TrimPrefix(key, m.part.base), ":")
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
				s, err := New(rdb, Options{Prefix: fmt.Sprint("seed", seed)})
				m := &model{t: t, random: rand.New(rand.NewPCG(seed, 0)), store: s, kinds: modelKinds(), commits: map[Held]int64{}, plain: map[Held]*Meta{}}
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
