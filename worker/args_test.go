package worker_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

type (
	purgeV1 struct {
		Company string `json:"company"`
		Days    int    `json:"days"`
	}
	purgeV2 struct {
		Tenant string `json:"tenant"`
		Days   int    `json:"days"`
	}
	purgeV3 struct {
		Tenant string `json:"tenant"`
		Hours  int    `json:"hours"`
	}
)

var (
	toV2 = worker.Version(2, func(old purgeV1) (purgeV2, error) { return purgeV2{old.Company, old.Days}, nil })
	toV3 = worker.Version(3, func(old purgeV2) (purgeV3, error) { return purgeV3{old.Tenant, 24 * old.Days}, nil })
)

// release is one build of a program: a worker on the shared Redis.
func release(t *testing.T, rdb redis.UniversalClient) *testutil.Env {
	return testutil.New(t, testutil.WithRedis(rdb), testutil.WithConfig(worker.Config{Logger: quiet}))
}

// collect handles a kind by noting its arguments.
func collect[A any](env *testutil.Env, kind *worker.Kind[A]) *[]A {
	got := new([]A)
	kind.Handle(env.Worker, func(_ context.Context, job *worker.Job[A]) error {
		*got = append(*got, job.Args)
		return nil
	})
	return got
}

func put[A any](t *testing.T, env *testutil.Env, kind *worker.Kind[A], args A, options ...worker.EnqueueOption) string {
	t.Helper()
	id, err := kind.Enqueue(t.Context(), env.Client, args, options...)
	must.OK(t, err)
	return id
}

func definitionError(define func()) (err error) {
	defer func() { err, _ = recover().(error) }()
	define()
	return nil
}

func TestAStoredValueWithNoPlaceFailsTheJobUnlessRetired(t *testing.T) {
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient) {
		renamed := release(t, rdb)
		got := collect(renamed, worker.Define[purgeV2]("purge", worker.Backoff(func(int) time.Duration { return time.Hour })))
		id := put(t, renamed, worker.Define[purgeV1]("purge"), purgeV1{"acme", 3})
		put(t, renamed, worker.Define[purgeV1]("purge"), purgeV1{"", 4})
		renamed.Drain()
		if s := renamed.Status(id); s.State != worker.Retrying || !strings.Contains(s.Error, `"company"`) || !slices.Equal(*got, []purgeV2{{"", 4}}) {
			t.Fatalf("ran %v, and the job is %+v", *got, s)
		}

		retiring := release(t, rdb)
		got = collect(retiring, worker.Define[purgeV2]("purge", worker.Retired("company")))
		must.OK(t, retiring.Client.Retry(t.Context(), id))
		if retiring.Drain(); !slices.Equal(*got, []purgeV2{{"", 3}}) {
			t.Fatalf("ran %v", *got)
		}
	})
}

func TestArgumentsThatWouldChangeAreRefused(t *testing.T) {
	type hidden struct{ private int }
	wantError(t, definitionError(func() { worker.Define[hidden]("hidden").Child(hidden{private: 1}) }), "private")
	_, err := worker.Define[task]("task").Enqueue(t.Context(), testutil.New(t).Client, task{Company: "caf\xe9"})
	wantError(t, err, `"company"`, "UTF-8")
}

type transfer struct {
	Cents int `json:"cents"`
}

var errNoAmount = errors.New("the amount must be above zero")

func (a transfer) Validate() error {
	if a.Cents <= 0 {
		return errNoAmount
	}
	return nil
}

func TestValidateIsCalledAtEnqueueAndBeforeTheHandler(t *testing.T) {
	env, kind := testutil.New(t, testutil.WithConfig(worker.Config{Logger: quiet})), worker.Define[transfer]("transfer")
	got := collect(env, kind)
	if _, err := kind.EnqueueMany(t.Context(), env.Client, []transfer{{1}, {0}}); !errors.Is(err, errNoAmount) {
		t.Fatalf("got %v", err)
	}
	env.Drain()
	id, err := env.Client.Enqueue(t.Context(), "transfer", []byte(`{"cents":-5}`))
	must.OK(t, err)
	if env.Drain(); len(*got) > 0 || !strings.Contains(env.Status(id).Error, errNoAmount.Error()) {
		t.Fatalf("ran %v, and the job is %+v", *got, env.Status(id))
	}
}

func TestAWorkerUpgradesOlderJobsAndLeavesNewerOnes(t *testing.T) {
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient) {
		first := worker.Define[purgeV1]("purge", worker.LimitPer(1))
		second := worker.Define[purgeV2]("purge", worker.LimitPer(1), toV2)
		third := worker.Define[purgeV3]("purge", worker.LimitPer(1), toV3, toV2)
		old := release(t, rdb)
		ranOld := collect(old, second)
		newer := put(t, old, third, purgeV3{"ahead", 1})
		put(t, old, first, purgeV1{"a", 1})
		put(t, old, third, purgeV3{"in line", 2})
		put(t, old, second, purgeV2{"b", 2})
		old.Drain()
		if s := old.Status(newer); s.State != worker.Ready || s.Errors > 0 || s.Kind != "purge" || !slices.Equal(*ranOld, []purgeV2{{"a", 1}, {"b", 2}}) {
			t.Fatalf("ran %v, and the newer job is %+v", *ranOld, s)
		}

		current := release(t, rdb)
		ran := collect(current, third)
		put(t, current, first, purgeV1{"c", 2})
		current.Drain()
		slices.SortFunc(*ran, func(a, b purgeV3) int { return a.Hours - b.Hours })
		if !slices.Equal(*ran, []purgeV3{{"ahead", 1}, {"in line", 2}, {"c", 48}}) {
			t.Fatalf("ran %v", *ran)
		}
		_, err := current.Client.Enqueue(t.Context(), "purge", []byte(`{"tenant":"d","days":1}`))
		wantError(t, err, `no field "days"`)
	})
}

func TestAfterARollbackNewerJobsGiveUpTheirSlotsAndKeepTheLimit(t *testing.T) {
	t.Parallel()
	live(t, func(t *testing.T, c *worker.Client) {
		config := worker.Config{Logger: quiet, Lease: 800 * time.Millisecond}
		first := worker.Define[task]("task", worker.LimitPer(1), worker.Queue("q"))
		second := worker.Define[task]("task", worker.LimitPer(1), worker.Queue("q"), worker.Version(2, func(old task) (task, error) { return old, nil }))
		running := make(chan struct{}, 1)
		alone := func(context.Context, *taskJob) error {
			select {
			case running <- struct{}{}:
				time.Sleep(5 * time.Millisecond)
				<-running
			default:
				t.Error("two jobs ran at once")
			}
			return nil
		}
		stop := start(t, c, config, second, alone)
		reach(t, c, enqueue(t, c, second, task{}), worker.Completed)
		must.OK(t, c.PauseQueue(t.Context(), "q"))
		newer := enqueueMany(t, c, second, tasks(5))
		stop()
		must.OK(t, c.ResumeQueue(t.Context(), "q"))

		start(t, c, config, first, alone)
		reach(t, c, enqueue(t, c, first, task{}), worker.Completed)
		findings, err := admin.New(c).Check(t.Context())
		if must.OK(t, err); !strings.Contains(fmt.Sprint(findings), "no worker handles task") {
			t.Errorf("nothing says that the newer jobs wait: %v", findings)
		}
		start(t, c, config, second, alone)
		for _, id := range newer {
			reach(t, c, id, worker.Completed)
		}
	})
}

func TestAFinaliserGetsUpgradedArguments(t *testing.T) {
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient) {
		env := release(t, rdb)
		old := worker.Define[purgeV1]("purge", worker.Finally(worker.Define[worker.Ended[purgeV1]]("tell")))
		tell := worker.Define[worker.Ended[purgeV3]]("tell")
		purge := worker.Define[purgeV3]("purge", worker.Finally(tell), toV2, toV3)
		told := collect(env, tell)
		collect(env, purge)
		put(t, env, old, purgeV1{"old", 2})
		env.Drain()
		put(t, env, purge, purgeV3{"new", 5})
		env.Drain()
		if len(*told) != 2 || (*told)[0].Args != (purgeV3{"old", 48}) || (*told)[1].Args != (purgeV3{"new", 5}) {
			t.Fatalf("told %+v", *told)
		}
		wantError(t, definitionError(func() { worker.Define[purgeV3]("other", worker.Finally(tell)) }), "cannot be shared")
	})
}

func TestAJobOlderThanEveryUpgradeFailsAndSaysSo(t *testing.T) {
	env := release(t, redistest.Mini(t))
	ran := collect(env, worker.Define[purgeV3]("purge", toV3))
	id := put(t, env, worker.Define[purgeV1]("purge"), purgeV1{"acme", 1})
	if env.Drain(); len(*ran) > 0 || !strings.Contains(env.Status(id).Error, "restore its Version(2)") {
		t.Fatalf("ran %v, and the job is %+v", *ran, env.Status(id))
	}
}

func TestVersionsThatDoNotLeadToTheKindAreRefused(t *testing.T) {
	same := func(old purgeV3) (purgeV3, error) { return old, nil }
	for want, options := range map[string][]worker.KindOption{
		"it must return":  {toV2},
		"without gaps":    {toV3, worker.Version(5, same)},
		"from 2 to 100":   {worker.Version(1, same)},
		"hours":           {worker.Retired("hours")},
		"gaps or repeats": {toV3, toV3},
	} {
		err := definitionError(func() { worker.Define[purgeV3]("purge", options...) })
		wantError(t, err, want)
	}
}

func TestAnEnqueueByNameMustGiveNestedFields(t *testing.T) {
	type scope struct {
		Tenant string  `json:"tenant"`
		Within []scope `json:"within,omitempty"`
	}
	type args struct {
		Scope  scope             `json:"scope"`
		ByName map[string]*scope `json:"by_name,omitempty"`
	}
	env := testutil.New(t)
	worker.Define[args]("purge").Handle(env.Worker, func(context.Context, *worker.Job[args]) error { return nil })
	env.Drain()
	for text, lacks := range map[string]string{
		`{"scope":{"tenant":"a","within":[{"tenant":""}]},"by_name":{"b":null}}`: "",
		`{"scope":{}}`:              "scope.tenant",
		`{"scope":{"tenant":null}}`: "scope.tenant",
		`{"scope":{"tenant":"a","within":[{"tenant":"b","within":[{}]}]}}`: "scope.within.within.tenant",
		`{"scope":{"tenant":"a","within":[null]}}`:                         "scope.within",
		`{"scope":{"tenant":"a"},"by_name":{"b":{}}}`:                      "by_name.tenant",
	} {
		_, err := env.Client.Enqueue(t.Context(), "purge", []byte(text))
		if (err == nil) != (lacks == "") || err != nil && !strings.Contains(err.Error(), `"`+lacks+`"`) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestAnOlderWorkerDoesNotTakeANewSetForZeros(t *testing.T) {
	type sparing struct {
		Spare map[string]struct{}
	}
	env := testutil.New(t)
	worker.Define[struct{}]("purge").Handle(env.Worker, func(context.Context, *worker.Job[struct{}]) error { return nil })
	id, err := worker.Define[sparing]("purge").Enqueue(t.Context(), env.Client, sparing{map[string]struct{}{"invoices": {}}})
	must.OK(t, err)
	if env.Drain(); !strings.Contains(env.Status(id).Error, `"Spare"`) {
		t.Errorf("it is %+v", env.Status(id))
	}
}

func TestBinaryUniqueKeysStayApartAndBinaryHeadersAreRefused(t *testing.T) {
	env, kind := testutil.New(t), worker.Define[task]("task", worker.Unique(worker.UntilEnded))
	enqueue(t, env.Client, kind, task{}, worker.UniqueKey("M\xfcller"))
	enqueue(t, env.Client, kind, task{}, worker.UniqueKey("M\xf6ller"))
	if _, err := kind.Enqueue(t.Context(), env.Client, task{}, worker.Header("name", "\xfc")); err == nil || !strings.Contains(err.Error(), "UTF-8") {
		t.Errorf("a binary header: %v", err)
	}
}

func TestAnIdempotencyKeyHoldsWhenItsKindGainsOrLosesALimit(t *testing.T) {
	onPartitions(t, func(t *testing.T, env *testutil.Env) {
		kinds := []*worker.Kind[task]{worker.Define[task]("task"), worker.Define[task]("task", worker.LimitPer(1, "company"))}
		for i := range 20 {
			key := worker.IdempotencyKey(fmt.Sprint(i), time.Hour)
			first := enqueue(t, env.Client, kinds[i%2], task{Company: "acme"}, key)
			if second, err := kinds[1-i%2].Enqueue(t.Context(), env.Client, task{Company: "acme"}, key); second != first {
				t.Fatalf("key %d made a second job: %v", i, err)
			}
		}
	})
}

func TestAVersionChangesNeitherRatesNorDiscardsWhileNoWorkerIsUp(t *testing.T) {
	live(t, func(t *testing.T, c *worker.Client) {
		version := worker.Version(2, func(old task) (task, error) { return old, nil })
		discarding := worker.Define[task]("discarding", version, worker.LimitPer(1), worker.DiscardOnConflict())
		first := enqueue(t, c, discarding, task{})
		if second, err := discarding.Enqueue(t.Context(), c, task{}); second != first {
			t.Errorf("a second job was not discarded: %v", err)
		}
		rated := worker.Define[task]("rated", version, worker.LimitPer(1, "n"), worker.RatePer(3, 24*time.Hour))
		ids := enqueueMany(t, c, rated, tasks(3))
		start(t, c, worker.Config{}, rated, succeed)
		for _, id := range ids {
			reach(t, c, id, worker.Completed)
		}
	})
}

func TestAnEnqueueByNameIsATwinHoweverItSpellsItsValues(t *testing.T) {
	type charge struct {
		Amount float64   `json:"amount"`
		At     time.Time `json:"at"`
	}
	env, kind := testutil.New(t), worker.Define[charge]("charge", worker.Unique(worker.UntilEnded))
	kind.Handle(env.Worker, func(context.Context, *worker.Job[charge]) error { return nil })
	env.Drain()
	first := must.Get(kind.Enqueue(t.Context(), env.Client, charge{12.5, time.Date(2027, 3, 1, 9, 30, 0, 0, time.UTC)}))
	id, err := env.Client.Enqueue(t.Context(), "charge", []byte(`{"amount": 12.50, "at": "2027-03-01T09:30:00.000+00:00"}`))
	if _, isTwin := errors.AsType[*worker.DuplicateError](err); !isTwin || id != first {
		t.Fatalf("got %s, %v", id, err)
	}
}
