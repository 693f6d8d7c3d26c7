package monitor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/goleak"

	"github.com/baton/baton/internal/alerts"
	"github.com/baton/baton/internal/health"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/recurring"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var quiet = slog.New(slog.DiscardHandler)

// A fleet has three processes' watchers, which share a notifier.
type fleet struct {
	*testutil.Env
	t        *testing.T
	rdb      redis.UniversalClient
	watchers []*watcher
	told     []Alert
	refusal  error
}

func onFleet(t *testing.T, rules []Rule, test func(*testing.T, *fleet)) {
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient) {
		f := &fleet{Env: testutil.New(t, testutil.WithRedis(rdb), testutil.WithConfig(worker.Config{Logger: quiet, Lease: time.Hour})), t: t, rdb: rdb}
		for range 3 {
			w, err := Monitor{Rules: rules, Logger: quiet, Notifiers: []Notifier{NotifierFunc(func(_ context.Context, alert Alert) error {
				if f.refusal == nil {
					f.told = append(f.told, alert)
				}
				return f.refusal
			})}}.newWatcher(f.Client)
			must.OK(t, err)
			f.watchers = append(f.watchers, w)
		}
		test(t, f)
	})
}

// expect has every process check twice, and compares what was told.
func (f *fleet) expect(want ...string) {
	f.t.Helper()
	for _, w := range slices.Repeat(f.watchers, 2) {
		must.OK(f.t, w.round(f.t.Context()))
	}
	if !slices.EqualFunc(f.told, want, func(a Alert, part string) bool { return strings.Contains(a.String(), part) }) {
		f.t.Fatalf("told %q, want %q", f.told, want)
	}
	f.told = nil
}

func (f *fleet) add(name string, n int, handle func(context.Context, *worker.Job[int]) error, options ...worker.KindOption) []string {
	kind := worker.Define[int](name, options...)
	if handle != nil {
		kind.Handle(f.Worker, handle)
	}
	ids, err := kind.EnqueueMany(f.t.Context(), f.Client, make([]int, n))
	must.OK(f.t, err)
	return ids
}

func fail(context.Context, *worker.Job[int]) error    { return errors.New("no") }
func succeed(context.Context, *worker.Job[int]) error { return nil }

func TestFailuresAndDeathsFireOnceAndRecoverOnce(t *testing.T) {
	onFleet(t, nil, func(t *testing.T, f *fleet) {
		f.add("fine", 3, succeed)
		ids := f.add("broken", 5, fail, worker.MaxAttempts(1))
		f.expect()
		f.Drain()
		f.expect("failure_rate: broken in queue default failed in 5 of 5", "dead_jobs: broken in queue default has 5 dead")
		f.Advance(12 * time.Minute)
		f.expect("failure_rate: broken in queue default has recovered, after 12m")
		for _, id := range ids {
			must.OK(t, f.Client.Delete(t.Context(), id))
		}
		f.expect("dead_jobs: broken in queue default has recovered")
	})
}

func TestAPauseIsNoRecovery(t *testing.T) {
	onFleet(t, nil, func(t *testing.T, f *fleet) {
		f.add("mail", 2, succeed)
		must.OK(t, recurring.Put(t.Context(), f.Client, recurring.Task{Key: "tidy", Kind: "mail", Schedule: "every 1 minutes"}))
		f.Advance(3 * time.Minute)
		f.expect("missed_task: recurring task tidy was due", "missed_task: the scheduler is not running", "no_worker: mail in queue default has no worker, with 2 ready")
		f.Advance(3 * time.Minute)
		f.expect("queue_wait: queue default has a job that has waited 6m")
		must.OK(t, f.Client.PauseQueue(t.Context(), worker.DefaultQueue))
		must.OK(t, recurring.Pause(t.Context(), f.Client, "tidy"))
		f.expect("the scheduler has recovered")
		must.OK(t, f.Client.ResumeQueue(t.Context(), worker.DefaultQueue))
		f.expect()
		f.Drain()
		must.OK(t, recurring.Remove(t.Context(), f.Client, "tidy"))
		f.expect("queue default has recovered", "tidy has recovered", "mail in queue default has recovered")
	})
}

func TestStalledAndRestartingJobs(t *testing.T) {
	rules := []Rule{{When: NoProgress}, {When: Interruptions}, {When: RunTime, LongerThan: 20 * time.Minute}, {Name: "elsewhere", When: NoProgress, Kind: "other"}}
	onFleet(t, rules, func(t *testing.T, f *fleet) {
		f.add("other", 0, succeed)
		inUnit, release := make(chan struct{}), make(chan struct{})
		id := f.add("slow", 1, func(ctx context.Context, job *worker.Job[int]) error {
			_, err := iteration.Each(ctx, job, "wait", iteration.Range(1, 1), func(context.Context, int64) error { close(inUnit); <-release; return nil })
			return err
		})[0]
		for range 3 {
			f.Interrupt(testutil.AtStep("wait"))
		}
		ctx, stop := context.WithCancel(t.Context())
		done := make(chan error)
		go func() { done <- f.Worker.Run(ctx) }()
		<-inUnit
		for began := false; !began; time.Sleep(10 * time.Millisecond) { // until a heartbeat says since when
			began = !must.Get(health.Look(ctx, f.Client)).Running[0].Began.IsZero()
		}
		f.expect("job " + id + " (slow) was interrupted 3 times")
		f.Advance(16 * time.Minute)
		f.expect("has made no progress for 16m")
		f.Advance(5 * time.Minute)
		f.expect("run_time: slow in queue default is taking 21m")
		close(release)
		stop()
		must.OK(t, <-done)
		f.expect("no_progress: job", "interruptions: job", "run_time: slow in queue default has recovered")
	})
}

func TestFailedNotificationIsRetriedInOrderByTheNextProcess(t *testing.T) {
	onFleet(t, nil, func(t *testing.T, f *fleet) {
		id := f.add("broken", 1, fail, worker.MaxAttempts(1))[0]
		f.Drain()
		f.refusal = errors.New("down")
		f.expect()
		must.OK(t, f.Client.Delete(t.Context(), id))
		f.expect()

		f.watchers, f.refusal = f.watchers[1:], nil
		must.OK(t, f.rdb.Del(t.Context(), "{baton:0}:alerts:turn:default", "{baton:0}:lasting:alerts:turn:default").Err()) // as when it lapses
		f.expect("has 1 dead", "has recovered")
	})
}

func TestOneRuleCannotFlood(t *testing.T) {
	onFleet(t, []Rule{{When: NoWorker}}, func(t *testing.T, f *fleet) {
		for i := range 25 {
			f.add(fmt.Sprint("kind", i), 1, nil)
		}
		f.Advance(2 * time.Minute)
		f.expect(append(slices.Repeat([]string{"has no worker"}, 20), "the rest are 5 more")...)
		if got := must.Get(health.Look(t.Context(), f.Client)).Conditions(); len(got) != 25 {
			t.Errorf("25 kinds have %d conditions", len(got))
		}
		f.add("a first in the alphabet", 1, nil)
		f.Advance(2 * time.Minute)
		f.expect()
	})
}

func TestLossOfRedisIsToldOnce(t *testing.T) {
	onFleet(t, nil, func(t *testing.T, f *fleet) {
		f.expect()
		fault := redistest.Fail(f.rdb, redistest.Always, redistest.Any)
		for _, w := range slices.Repeat(f.watchers, 10) {
			if w.round(t.Context()) == nil {
				t.Fatal("a check passed without Redis")
			}
		}
		fault.Clear()
		f.expect("Redis does not answer", "Redis has recovered")
		if history := must.Get(f.watchers[0].store.History(t.Context())); len(history) != 2 || history[0].Rule != "redis" {
			t.Errorf("the history is %v", history)
		}
	})
}

func TestAMonitorApartFromTheWorkersTellsOfRedisIfTheOneWhoseTurnItWasIsLost(t *testing.T) {
	onFleet(t, nil, func(t *testing.T, f *fleet) {
		f.expect()
		f.watchers = f.watchers[1:]
		f.watchers[0].apart = true
		fault := redistest.Fail(f.rdb, redistest.Always, redistest.Any)
		for _, w := range slices.Repeat(f.watchers, lastResortChecks) {
			_ = w.round(t.Context())
		}
		fault.Clear()
		f.expect("Redis does not answer", "Redis has recovered")
	})
}

func TestARuleThatNamesNothingSaysSo(t *testing.T) {
	rules := []Rule{{Name: "typo", When: QueueWait, Queue: "mial"}, {Name: "idle", When: DeadJobs, Queue: "mail", Kind: "send"}, {Name: "gone", When: DeadJobs, Kind: "sned"}}
	onFleet(t, rules, func(t *testing.T, f *fleet) {
		f.add("send", 0, succeed, worker.Queue("mail"))
		f.Drain()
		f.expect(`rule typo names the queue "mial"`, `rule gone names the kind "sned"`)
		f.add("other", 1, nil, worker.Queue("mial"))
		f.expect("rule typo has recovered")
	})
}

func TestADeployIsNoMisspelling(t *testing.T) {
	onFleet(t, []Rule{{When: QueueWait, Queue: "spare"}}, func(t *testing.T, f *fleet) {
		w := worker.New(f.Client, worker.Config{Logger: quiet, Queues: map[string]int{worker.DefaultQueue: 1, "spare": 1}})
		ctx, stop := context.WithCancel(t.Context())
		kind := worker.Define[int]("last")
		kind.Handle(w, func(context.Context, *worker.Job[int]) error { stop(); return nil })
		must.Get(kind.Enqueue(ctx, f.Client, 0))
		must.OK(t, w.Run(ctx))
		f.expect()
	})
}

func TestTheWorstAreNamedAndTheRestCounted(t *testing.T) {
	var found []health.Condition
	for i := range maxSubjects + 1 {
		found = append(found, health.Condition{Subject: fmt.Sprint(i), Level: health.Warning})
	}
	found = append(found, health.Condition{Subject: "last by name", Level: health.Problem})
	if got := alertsFor(Rule{}, found, nil, time.Now()); got[0].Subject != "last by name" {
		t.Errorf("got %v", got)
	}
}

func TestQueueWaitCountsJobsBehindALimitOrARate(t *testing.T) {
	onFleet(t, []Rule{{When: QueueWait, LongerThan: time.Minute}}, func(t *testing.T, f *fleet) {
		f.add("rated", 4, succeed, worker.RatePer(1, time.Hour))
		f.Drain()
		f.expect()
		f.Advance(2 * time.Minute)
		f.expect("rated in queue default has 3 jobs behind its rate, the first for 2m")
	})
}

func TestAnAlertIsToldAgainOnlyWhenItGrowsWorse(t *testing.T) {
	onFleet(t, []Rule{{When: FailureRate}}, func(t *testing.T, f *fleet) {
		kind := worker.Define[bool]("flaky", worker.MaxAttempts(1))
		kind.Handle(f.Worker, func(_ context.Context, job *worker.Job[bool]) error { return map[bool]error{true: io.EOF}[job.Args] })
		run := func(n int, fails bool) {
			must.Get(kind.EnqueueMany(t.Context(), f.Client, slices.Repeat([]bool{fails}, n)))
			f.Drain()
		}
		run(5, true)
		f.expect("failed in 5 of 5")
		run(5, true)
		f.expect("failed in 10 of 10")
		run(20, false)
		f.expect()
	})
}

func TestTheAlertOfARuleThatIsRemovedDoesNotRecover(t *testing.T) {
	onFleet(t, nil, func(t *testing.T, f *fleet) {
		f.add("broken", 1, fail, worker.MaxAttempts(1))
		f.Drain()
		f.expect("has 1 dead")
		f.watchers[0].Rules = []Rule{{Name: "memory", When: Memory}}
		f.expect("broken in queue default is no longer watched")
	})
}

func TestAMonitorThatDiesIsToldOfAndOneThatIsShutDownIsNot(t *testing.T) {
	onFleet(t, nil, func(t *testing.T, f *fleet) {
		for _, name := range []string{"killed", "retired"} {
			w := must.Get(Monitor{Name: name}.newWatcher(f.Client))
			must.OK(t, w.round(t.Context()))
			if name == "retired" {
				w.signOff(t.Context())
			}
		}
		f.Advance(15 * time.Second)
		f.expect()
		f.Advance(10 * time.Second)
		f.expect("unwatched: monitor killed has checked nothing for 2")
		must.OK(t, f.watchers[0].store.Forget(t.Context(), alerts.MonitorState{Name: "killed"}, time.Now()))
		f.expect("monitor killed has recovered")
	})
}

func TestTheFleetsProbeFailsOnAProblemAndAWorkersDoNot(t *testing.T) {
	env := testutil.New(t)
	answer := func(h http.Handler) string {
		response := httptest.NewRecorder()
		h.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/", nil))
		return fmt.Sprint(response.Code, " ", response.Body)
	}
	must.Get(worker.Define[int]("unhandled").Enqueue(t.Context(), env.Client, 1))
	before := answer(Fleet(env.Client))
	env.Advance(time.Minute)
	if got := before + answer(Fleet(env.Client)) + answer(Liveness(env.Worker)); got != "200 ok\n503 stranded\n200 ok\n" {
		t.Errorf("got %q", got)
	}
}

func TestWebhooks(t *testing.T) {
	bodies := make(chan map[string]any, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/moved-hunter2" {
			http.Redirect(w, r, "/", http.StatusFound)
			return
		}
		var body map[string]any
		text, _ := io.ReadAll(r.Body)
		_ = json.Unmarshal(text, &body)
		bodies <- body
	}))
	alert := Alert{ID: "1", Rule: "r", Message: "<!channel> & co"}
	must.OK(t, Webhook(server.URL).Notify(t.Context(), alert))
	if body := <-bodies; body["state"] != "firing" || body["id"] != "1" || body["message"] != alert.Message {
		t.Errorf("webhook got %v", body)
	}
	must.OK(t, Slack(server.URL).Notify(t.Context(), alert))
	if body := <-bodies; body["text"] != "🚨 r: &lt;!channel&gt; &amp; co" {
		t.Errorf("Slack got %v", body)
	}
	moved := Webhook(server.URL+"/moved-hunter2").Notify(t.Context(), alert)
	server.Close()
	for _, err := range []error{moved, Webhook(server.URL+"/hunter2").Notify(t.Context(), alert), Slack("http://\x00/hunter2").Notify(t.Context(), alert)} {
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got the error %v", err)
		}
	}
}

func TestProbes(t *testing.T) {
	rdb := redistest.Mini(t)
	client, err := worker.NewClient(rdb)
	must.OK(t, err)
	w := worker.New(client, worker.Config{Concurrency: 1, Lease: 2 * time.Second, Grace: 200 * time.Millisecond, Logger: quiet})
	kind, release := worker.Define[int]("deaf", worker.Timeout(time.Millisecond)), make(chan struct{})
	kind.Handle(w, func(context.Context, *worker.Job[int]) error { <-release; return nil })
	await := func(live, ready int) {
		t.Helper()
		code := func(h http.Handler) int {
			response := httptest.NewRecorder()
			h.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/", nil))
			return response.Code
		}
		for deadline := time.Now().Add(30 * time.Second); code(Liveness(w)) != live || code(Readiness(w)) != ready; time.Sleep(5 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("the probes never answered %d and %d", live, ready)
			}
		}
	}
	await(200, 503)
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error)
	fault := redistest.Fail(rdb, 0, redistest.Any)
	go func() { done <- w.Run(ctx) }()
	await(200, 200)
	fault.Arm(redistest.Always)
	await(200, 503)
	fault.Clear()
	_, err = kind.Enqueue(ctx, client, 1)
	must.OK(t, err)
	await(503, 200)
	close(release)
	stop()
	must.OK(t, <-done)
}

func TestARedisThatIsFullRaisesOneAlertEvenWhileItEvicts(t *testing.T) {
	rdb := redistest.Real(t, "--maxmemory-policy", "volatile-lru").Client(t)
	client, err := worker.NewClient(rdb)
	must.OK(t, err)
	var told []string
	w, err := Monitor{Notifiers: []Notifier{NotifierFunc(func(_ context.Context, a Alert) error {
		told = append(told, a.String())
		return nil
	})}}.newWatcher(client)
	must.OK(t, err)
	must.OK(t, rdb.ConfigSet(t.Context(), "maxmemory", "1").Err())
	for range 3 {
		must.OK(t, w.round(t.Context()))
	}
	if len(told) != 1 || !strings.HasPrefix(told[0], "memory: Redis at") {
		t.Errorf("told %q", told)
	}
}
