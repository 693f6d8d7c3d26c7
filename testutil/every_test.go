package testutil_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

type orderJob = worker.Job[OrderArgs]

// A witness is a test that may fail, and keeps its log.
type witness struct {
	testing.TB
	failed bool
	log    string
}

func (w *witness) Failed() bool                    { return w.failed }
func (w *witness) Logf(format string, args ...any) { w.log += fmt.Sprintf(format, args...) }

func order(t *testing.T, env *testutil.Env) func() (string, error) {
	return func() (string, error) { return Order.Enqueue(t.Context(), env.Client, OrderArgs{Cents: 500}) }
}

func TestEveryCrashExposesWorkThatMustNotRepeat(t *testing.T) {
	nothing := func(context.Context) error { return nil }
	for where, handle := range map[string]func(ctx context.Context, job *orderJob, charge func() error) error{
		`before a commit that follows boundary 1, in step "charge"`: func(ctx context.Context, job *orderJob, charge func() error) error {
			return iteration.Do(ctx, job, "charge", func(context.Context) error { return charge() })
		},
		`at boundary 2, in loop "cards"`: func(ctx context.Context, job *orderJob, charge func() error) error {
			_, err := iteration.Each(ctx, job, "cards", iteration.Slice([]int{1}), func(context.Context, int) error { return charge() })
			return err
		},
		"before the end of a run was reported": func(ctx context.Context, job *orderJob, charge func() error) error {
			if err := iteration.Do(ctx, job, "check", nothing); err != nil {
				return err
			}
			return charge()
		},
	} {
		w, bank := &witness{TB: t}, new(Bank)
		env := testutil.New(w)
		Order.Handle(env.Worker, func(ctx context.Context, job *orderJob) error {
			return handle(ctx, job, func() error { return bank.Charge(rand.Text(), job.Args.Cents) })
		})
		check := func(string) { w.failed = bank.Cents != 500 }

		env.EveryBoundary(bank.Reset, order(t, env), check)
		if w.failed {
			t.Errorf("%s: an interruption repeated the charge", where)
		}
		env.EveryCrash(bank.Reset, order(t, env), check)
		if !w.failed || !strings.HasSuffix(w.log, "crash the job "+where) {
			t.Errorf("%s: charged %d cents, and logged %q", where, bank.Cents, w.log)
		}
	}
}

func TestEveryCrashLosesAWholeLoopAndThenSingleUnits(t *testing.T) {
	env, mailer := testutil.New(t), new(Mailer)
	Newsletter.Handle(env.Worker, mailer.Handle)
	var rounds []string
	env.EveryCrash(
		func() { mailer.Sent = nil },
		func() (string, error) {
			return Newsletter.Enqueue(t.Context(), env.Client, NewsletterArgs{Readers: []string{"a", "b", "c"}})
		},
		func(id string) {
			env.Expect(id, worker.Completed, 3, 0)
			rounds = append(rounds, strings.Join(mailer.Sent, ""))
		},
	)
	for _, want := range []string{"abc", "aabc", "ababc", "abcabc", "abbc", "abcc"} {
		if !slices.Contains(rounds, want) {
			t.Errorf("no round sent %s: %v", want, rounds)
		}
	}
}

func TestEveryCrashRunsAPlainJobTwice(t *testing.T) {
	env, runs := testutil.New(t), 0
	Order.Handle(env.Worker, func(context.Context, *orderJob) error {
		runs++
		return nil
	})
	var rounds []int
	env.EveryCrash(func() { runs = 0 }, order(t, env), func(string) { rounds = append(rounds, runs) })
	if !slices.Equal(slices.Compact(rounds), []int{2, 1}) {
		t.Errorf("the rounds ran it %v times", rounds)
	}
}

func TestAnExportIsExactAfterEveryCrash(t *testing.T) {
	env, dir := testutil.New(t), ""
	Order.Handle(env.Worker, func(ctx context.Context, job *orderJob) error {
		to := iteration.Destination{Bucket: checkpoint.Dir(dir), Name: "out.txt"}
		_, err := iteration.Export(ctx, job, "out", iteration.Slice([]string{"a", "b", "c"}), to,
			func(_ context.Context, text string, out *iteration.Output[[]byte]) error {
				return out.Write([]byte(text))
			})
		return err
	})
	env.EveryCrash(func() { dir = t.TempDir() }, order(t, env), func(id string) {
		env.Expect(id, worker.Completed, 3, 0)
		if text := must.Get(os.ReadFile(filepath.Join(dir, "out.txt"))); string(text) != "abc" {
			t.Errorf("the file is %q", text)
		}
		for segment, err := range checkpoint.Dir(dir).List(t.Context(), ".baton/") {
			must.OK(t, err)
			t.Errorf("%s is left", segment.Name)
		}
	})
}

func TestAFamilyIsWholeAfterEveryCrash(t *testing.T) {
	env, child := testutil.New(t), worker.Define[OrderArgs]("child")
	var children sync.Map
	child.Handle(env.Worker, func(ctx context.Context, job *orderJob) error {
		children.Store(job.ID, true)
		letters := iteration.Keyed([]string{"a", "b"}, func(letter string) string { return letter })
		_, err := iteration.Each(ctx, job, "letters", letters, func(context.Context, string) error { return nil }, iteration.Parallel(2))
		return err
	})
	var joined progress.Joined
	Order.Handle(env.Worker, func(ctx context.Context, job *orderJob) (err error) {
		joined, err = iteration.FanOut(ctx, job, "parts", iteration.Slice([]int{1, 2}), func(_ context.Context, n int) (worker.Child, error) {
			return child.Child(OrderArgs{Cents: n}), nil
		})
		return err
	})
	env.EveryCrash(children.Clear, order(t, env), func(id string) {
		env.Expect(id, worker.Completed, 4, 0)
		started := 0
		for range children.Range {
			started++
		}
		if started != 2 || joined.Completed != 2 {
			t.Errorf("%d children ran, and the parent joined %+v", started, joined)
		}
	})
}

func TestEveryCrashReachesThePointsAfterAWait(t *testing.T) {
	w, bank, snoozed := &witness{TB: t}, new(Bank), false
	env := testutil.New(w)
	Order.Handle(env.Worker, func(ctx context.Context, job *orderJob) error {
		if !snoozed {
			snoozed = true
			return worker.Snooze(time.Minute)
		}
		return iteration.Do(ctx, job, "charge", func(context.Context) error { return bank.Charge(rand.Text(), job.Args.Cents) })
	})
	reset := func() {
		bank.Reset()
		snoozed = false
	}
	env.EveryCrash(reset, order(t, env), func(string) {
		env.Advance(time.Hour)
		env.Drain()
		w.failed = bank.Cents != 500
	})
	if bank.Cents != 1000 {
		t.Errorf("the last round charged %d cents", bank.Cents)
	}
}

func TestEveryCrashRefusesAJobThatIsLeftWaiting(t *testing.T) {
	r := &recorder{TB: t}
	env, rated := testutil.New(r), worker.Define[OrderArgs]("rated", worker.RatePer(1, time.Hour))
	rated.Handle(env.Worker, func(context.Context, *orderJob) error { return nil })
	defer func() {
		if recover() != r || !strings.Contains(r.failure, "is still throttled") {
			t.Errorf("the failure is %q", r.failure)
		}
	}()
	env.EveryCrash(func() {}, func() (string, error) { return rated.Enqueue(t.Context(), env.Client, OrderArgs{}) }, func(string) {})
}
