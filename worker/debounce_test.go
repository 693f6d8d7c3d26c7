package worker_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

var debounced = worker.Debounce(time.Minute, 5*time.Minute, "company")

// A burst is a debounced kind, and the numbers that its runs were given.
type burst struct {
	*testutil.Env
	t      *testing.T
	kind   *worker.Kind[task]
	ran    []int
	during func(context.Context, *taskJob) error // may be nil
}

func bursts(t *testing.T, test func(t *testing.T, b *burst), options ...worker.KindOption) {
	t.Helper()
	stepwise(t, worker.Config{}, func(t *testing.T, env *testutil.Env) {
		b := &burst{Env: env, t: t, kind: worker.Define[task]("reindex", append(options, debounced)...)}
		b.kind.Handle(env.Worker, func(ctx context.Context, job *taskJob) error {
			b.ran = append(b.ran, job.Args.N)
			if b.during == nil {
				return nil
			}
			return b.during(ctx, job)
		})
		test(t, b)
	})
}

func (b *burst) send(n int, options ...worker.EnqueueOption) string {
	b.t.Helper()
	return enqueue(b.t, b.Client, b.kind, task{N: n, Company: "acme"}, options...)
}

// after lets time pass, and requires the runs so far.
func (b *burst) after(d time.Duration, want ...int) {
	b.t.Helper()
	b.Drain()
	b.Advance(d)
	b.Drain()
	if !slices.Equal(b.ran, want) {
		b.t.Fatalf("ran %v, want %v", b.ran, want)
	}
}

// halfway makes the job with the number 1 stop partly done, until it is sent the signal "go".
func (b *burst) halfway() (id string) {
	b.during = func(ctx context.Context, job *taskJob) (err error) {
		if job.Args.N == 1 {
			_, err = iteration.Await[bool](ctx, job, "go", 24*time.Hour)
		}
		return err
	}
	id = b.send(1)
	b.after(time.Minute, 1)
	return id
}

// parent starts a job that has a debounced child for each number.
func (b *burst) parent(numbers ...int) (id string) {
	kind := worker.Define[task](fmt.Sprint("parent of ", numbers))
	kind.Handle(b.Worker, func(ctx context.Context, job *taskJob) error {
		_, err := iteration.FanOut(ctx, job, "children", iteration.Slice(numbers), func(_ context.Context, n int) (worker.Child, error) {
			return b.kind.Child(task{N: n, Company: "acme"}), nil
		})
		return err
	})
	id = enqueue(b.t, b.Client, kind, task{})
	b.Drain()
	return id
}

func TestABurstMakesOneRunWithTheLatestArgumentsOnceItIsQuiet(t *testing.T) {
	bursts(t, func(t *testing.T, b *burst) {
		first := b.send(1)
		enqueue(t, b.Client, b.kind, task{N: 9, Company: "globex"})
		b.after(40 * time.Second)
		byName := must.Get(b.Client.Enqueue(t.Context(), "reindex", []byte(`{"n":2,"company":"acme"}`)))
		many := enqueueMany(t, b.Client, b.kind, []task{{N: 3, Company: "acme"}, {N: 4, Company: "acme"}})
		if byName != first || !slices.Equal(many, []string{first, first}) {
			t.Fatalf("the IDs are %s, %s and %s", first, byName, many)
		}
		b.after(40*time.Second, 9)
		b.after(20*time.Second, 9, 4)
		if b.send(5) == first {
			t.Fatal("it was merged into a job that has ended")
		}
		b.after(time.Minute, 9, 4, 5)
	})
}

func TestEnqueuesThatNeverStopPutOffTheStartOnlyUntilTheLongestWait(t *testing.T) {
	bursts(t, func(_ *testing.T, b *burst) {
		for n := range 5 {
			b.send(n)
			b.after(50 * time.Second)
		}
		b.send(5)
		b.after(50*time.Second, 5)
	})
}

func TestEnqueuesWhileTheTwinRunsCauseOneMoreRunAfterIt(t *testing.T) {
	bursts(t, func(t *testing.T, b *burst) {
		b.during = func(_ context.Context, job *taskJob) error {
			b.during = nil
			second, third := b.send(2), b.send(3)
			b.Advance(time.Hour)
			if status := b.Status(second); second != third || status.State != worker.Waiting || status.Follows != job.ID {
				t.Errorf("the next are %s and %+v", third, status)
			}
			return nil
		}
		b.send(1)
		b.after(time.Minute, 1, 3)
		b.after(time.Hour, 1, 3)
	})
}

func TestATwinThatIsPartlyDoneKeepsItsArgumentsAndEndsFirst(t *testing.T) {
	bursts(t, func(t *testing.T, b *burst) {
		first := b.halfway()
		b.send(2)
		b.after(time.Hour, 1)
		must.OK(t, b.Client.Pause(t.Context(), first))
		must.OK(t, b.Client.Restart(t.Context(), first))
		b.send(3)
		b.after(time.Hour, 1, 1)
		b.Signal(first, "go", true)
		b.after(0, 1, 1, 1, 3)
	})
}

func TestTheNextJobKeepsItsQuietTimeWhenItsTwinEndsSooner(t *testing.T) {
	bursts(t, func(t *testing.T, b *burst) {
		first := b.halfway()
		b.send(2)
		must.OK(t, b.Client.Cancel(t.Context(), first))
		b.after(50*time.Second, 1)
		b.after(10*time.Second, 1, 2)
	})
}

func TestAfterTheNextJobIsCancelledAnotherStillWaitsForTheTwin(t *testing.T) {
	bursts(t, func(t *testing.T, b *burst) {
		first := b.halfway()
		must.OK(t, b.Client.Cancel(t.Context(), b.send(2)))
		b.send(3)
		b.after(time.Hour, 1)
		b.Signal(first, "go", true)
		b.after(0, 1, 1, 3)
	})
}

func TestAPausedTwinTakesTheArgumentsAndStaysPaused(t *testing.T) {
	bursts(t, func(t *testing.T, b *burst) {
		id := b.send(1)
		must.OK(t, b.Client.Pause(t.Context(), id))
		b.send(2, worker.Priority(3))
		b.after(time.Hour)
		must.OK(t, b.Client.Resume(t.Context(), id))
		b.after(0, 2)
	})
}

func TestATwinThatFailedWithNoProgressGivesWayToLaterArguments(t *testing.T) {
	bursts(t, func(t *testing.T, b *burst) {
		b.during = func(_ context.Context, job *taskJob) error {
			if job.Args.N == 2 {
				b.send(3) // before it fails, where 2 came after 1 had
			}
			if job.Args.N < 3 {
				return errors.New("bad arguments")
			}
			return nil
		}
		first := b.send(1)
		b.after(time.Minute, 1)
		second := b.send(2)
		b.after(time.Minute, 1, 2)
		b.after(time.Minute, 1, 2, 3)
		b.Expect(first, worker.Cancelled, 0, 0)
		b.Expect(second, worker.Cancelled, 0, 0)
		b.after(2*time.Hour, 1, 2, 3)
	}, worker.Backoff(func(int) time.Duration { return time.Hour }))
}

func TestATwinThatWaitsForAWorkerOrItsLimitIsPutOffToo(t *testing.T) {
	bursts(t, func(t *testing.T, b *burst) {
		holder := b.halfway()
		blocked := enqueue(t, b.Client, b.kind, task{N: 2, Company: "globex"})
		b.after(time.Minute, 1)
		b.Expect(blocked, worker.Blocked, 0, 0)
		enqueue(t, b.Client, b.kind, task{N: 3, Company: "globex"}, worker.Queue("unserved"))
		b.Signal(holder, "go", true)
		b.after(0, 1, 1)
		b.Expect(blocked, worker.Scheduled, 0, 0)
		must.OK(t, b.Client.PauseQueue(t.Context(), "unserved"))
		b.after(time.Minute, 1, 1)
		b.Expect(blocked, worker.Ready, 0, 0)
		enqueue(t, b.Client, b.kind, task{N: 4, Company: "globex"})
		b.after(time.Minute, 1, 1, 4)
	}, worker.LimitPer(1))
}

func TestATwinTakesLargeArgumentsHeadersAndTagsAndLeavesNothingOfTheEarlierOnes(t *testing.T) {
	bursts(t, func(t *testing.T, b *burst) {
		for n, size := range []int{10, 5000, 6000, 20, 7000, 30} {
			args, mark := task{N: n, Company: "acme", Text: strings.Repeat("x", size)}, fmt.Sprint(n)
			enqueue(t, b.Client, b.kind, args, worker.Tags(mark), worker.Header("n", mark))
			waiting := testutil.Enqueued(b.Env, b.kind)
			if len(waiting) != 1 || waiting[0].Args != args || waiting[0].Headers["n"] != mark || !slices.Equal(waiting[0].Tags, []string{mark}) {
				t.Fatalf("after %d bytes there is %.200v", size, waiting)
			}
		}
		b.after(time.Minute, 5)
		if left := jobKeys(t, bridge.Store(b.Client).Redis); left != nil {
			t.Fatalf("left %q", left)
		}
	})
}

func TestTenantsNeverShareATwin(t *testing.T) {
	stepwise(t, worker.Config{}, func(t *testing.T, env *testutil.Env) {
		var ran []int
		kind := worker.Define[task]("reindex", worker.Tenant("company"), worker.Debounce(time.Minute, time.Hour, "text"))
		record(env, kind, &ran)
		enqueueMany(t, env.Client, kind, []task{{1, "acme", "doc"}, {2, "globex", "doc"}})
		must.OK(t, env.Client.PauseTenant(t.Context(), "acme"))
		for _, args := range []task{{3, "acme", "doc"}, {4, "acme", "doc"}} {
			env.Advance(time.Minute)
			env.Drain()
			enqueue(t, env.Client, kind, args)
		}
		must.OK(t, env.Client.ResumeTenant(t.Context(), "acme"))
		env.Advance(time.Minute)
		env.Drain()
		if !slices.Equal(ran, []int{2, 4}) {
			t.Fatalf("ran %v", ran)
		}
	})
}

func TestARepeatedRequestDoesNotBringBackItsArguments(t *testing.T) {
	bursts(t, func(t *testing.T, b *burst) {
		once := worker.IdempotencyKey("second", time.Hour)
		first := b.send(1)
		b.send(2, once)
		b.send(3)
		id, err := b.kind.Enqueue(t.Context(), b.Client, task{N: 2, Company: "acme"}, once)
		if _, duplicate := errors.AsType[*worker.DuplicateError](err); !duplicate || id != first {
			t.Fatalf("got %s, %v", id, err)
		}
		b.after(time.Minute, 3)
	})
}

func TestChildrenAreDebouncedAndThoseThatWereMergedCountAsCancelled(t *testing.T) {
	bursts(t, func(t *testing.T, b *burst) {
		parent := b.parent(1, 2, 3)
		b.after(time.Minute, 3)
		if report := b.Progress(parent); report.State != worker.Completed || *report.Steps[0].Children != (progress.Joined{Started: 3, Completed: 1, Cancelled: 2}) {
			t.Fatalf("%+v with %+v", report, report.Steps[0].Children)
		}
	})
}

func TestCancellingAParentSparesOnlyAChildThatOthersHaveEnqueuedToo(t *testing.T) {
	bursts(t, func(t *testing.T, b *burst) {
		must.OK(t, b.Client.Cancel(t.Context(), b.parent(1)))
		b.after(time.Minute)

		parent := b.parent(2)
		b.send(3)
		must.OK(t, b.Client.Pause(t.Context(), parent))
		b.Drain()
		must.OK(t, b.Client.Cancel(t.Context(), parent))
		b.after(time.Minute, 3)

		must.OK(t, b.Client.Cancel(t.Context(), b.parent(4)))
		b.send(5) // before the cancel has reached the child
		b.after(time.Minute, 3, 5)
	})
}

func TestDebounceRefusesWhatWouldContradictIt(t *testing.T) {
	for want, options := range map[string][]worker.KindOption{
		"above zero":         {worker.Debounce(0, time.Hour)},
		"at least the quiet": {worker.Debounce(time.Hour, time.Minute)},
		"no field":           {worker.Debounce(time.Minute, time.Hour, "firm")},
		"Unique and":         {debounced, worker.Unique(worker.UntilEnded)},
		"DiscardOnConflict":  {debounced, worker.LimitPer(1), worker.DiscardOnConflict()},
		"lifetime":           {worker.Debounce(math.MaxInt64, math.MaxInt64)},
	} {
		func() {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("got %s, want %q", got, want)
				}
			}()
			worker.Define[task]("reindex", options...)
		}()
	}
	_, err := worker.Define[task]("reindex", debounced).Enqueue(t.Context(), testutil.New(t).Client, task{}, worker.After(time.Hour))
	if err == nil || !strings.Contains(err.Error(), "debounced") {
		t.Fatal(err)
	}
}

func TestAChildThatWouldWaitForItsAncestorsDebounceKeyIsRefused(t *testing.T) {
	env := testutil.New(t, testutil.WithConfig(worker.Config{Logger: quiet}))
	kind := worker.Define[task]("task", worker.Debounce(time.Second, time.Minute, "company"))
	kind.Handle(env.Worker, func(ctx context.Context, job *taskJob) error {
		_, err := iteration.FanOut(ctx, job, "again", iteration.Range(1, 1), func(context.Context, int64) (worker.Child, error) {
			return kind.Child(job.Args), nil
		})
		return err
	})
	id := enqueue(t, env.Client, kind, task{Company: "a"})
	env.Advance(time.Minute)
	env.Drain()
	if status := env.Status(id); !strings.Contains(status.Error, "debounce key") {
		t.Errorf("the job is %s: %s", status.State, status.Error)
	}
}
