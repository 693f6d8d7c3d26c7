package iteration_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

type approval struct {
	Yes  bool   `json:"yes"`
	Note string `json:"note,omitzero"`
}

func (a approval) Validate() error {
	if !a.Yes && a.Note == "" {
		return errors.New("a refusal needs a note")
	}
	return nil
}

var approved = approval{Yes: true}

// awaiting is a handler that notes each answer which it gets, and then returns what next does.
func awaiting(answers *[]string, next func(context.Context, *bareJob) error) func(context.Context, *bareJob) error {
	return func(ctx context.Context, job *bareJob) error {
		answer, err := iteration.Await[approval](ctx, job, "confirm", time.Hour)
		switch {
		case errors.Is(err, iteration.ErrDeadline):
			*answers = append(*answers, "deadline")
		case err != nil:
			return err
		default:
			*answers = append(*answers, fmt.Sprint(answer))
		}
		if next == nil {
			return nil
		}
		return next(ctx, job)
	}
}

func wantAnswers(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("the handler got %q, want %q", got, want)
	}
}

func wantRefusal(t *testing.T, err, sentinel error, text string) {
	t.Helper()
	if !errors.Is(err, sentinel) || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want %v with %q", err, sentinel, text)
	}
}

func TestAJobWaitsForItsSignalAndSaysWhatItAwaits(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		var answers []string
		id := submit(t, env, awaiting(&answers, nil))
		env.Drain()
		env.Expect(id, worker.Waiting, 0, 0)
		awaits := env.Status(id).Awaits
		if awaits.Signal != "confirm" || string(awaits.Example) != `{"yes":false,"note":""}` || time.Until(awaits.Deadline).Round(time.Hour) != time.Hour {
			t.Fatalf("it awaits %+v", awaits)
		}

		env.Signal(id, "another", 1)
		env.Expect(id, worker.Waiting, 0, 0)
		env.Signal(id, "confirm", approved)
		env.Drain()
		wantAnswers(t, answers, "{true }")
		if status := env.Status(id); status.State != worker.Completed || status.Awaits != nil || status.Errors+status.Interruptions > 0 {
			t.Fatalf("%+v", status)
		}
	})
}

func TestAnEarlySignalIsKeptAndOneSentTwiceCountsOnce(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		var answers []string
		id := submit(t, env, awaiting(&answers, nil))
		sendAgain := func() {
			env.Signal(id, "confirm", json.RawMessage(` {"note": "\u0041", "yes": true}`))
			wantRefusal(t, env.Client.Signal(t.Context(), id, "confirm", approved), worker.ErrWrongState, "another value")
		}
		env.Signal(id, "confirm", approval{true, "A"})
		sendAgain()
		env.Drain()
		sendAgain()
		env.Drain()
		env.Expect(id, worker.Completed, 0, 0)
		wantAnswers(t, answers, "{true A}")
	})
}

func TestASignalOfTheWrongTypeIsRefusedAndARightOneStillCounts(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		var answers []string
		id := submit(t, env, awaiting(&answers, nil))
		env.Drain()
		for text, cause := range map[string]string{
			`true`: "a boolean", `null`: "a null", `{}`: `"yes": it is missing`, `{"yes":"hunter2"}`: `"yes": it holds text`,
			`{"yes":null}`: "a null", `{"yes":true,"ok":false}`: "no such field", `{"yes":true,"yes":false}`: "twice", `{hunter2`: "JSON",
		} {
			err := env.Client.Signal(t.Context(), id, "confirm", json.RawMessage(text))
			wantRefusal(t, err, worker.ErrBadSignal, cause)
			if strings.Contains(err.Error(), "hunter2") {
				t.Errorf("the error quotes the value: %v", err)
			}
		}
		env.Signal(id, "confirm", approved)
		env.Drain()
		wantAnswers(t, answers, "{true }")
	})
}

func TestAJobDropsAWrongSignalThatOnlyItCanJudgeAndSaysWhy(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		var answers []string
		id := submit(t, env, awaiting(&answers, nil))
		for _, wrong := range []struct {
			value any
			why   string
		}{{"yes", "it holds text"}, {approval{}, "needs a note"}} { // the first comes early
			env.Signal(id, "confirm", wrong.value)
			env.Drain()
			env.ExpectAwaits(id, "confirm")
			if refused := env.Status(id).Awaits.Refused; !strings.Contains(refused, wrong.why) {
				t.Fatalf("it says %q, want %q", refused, wrong.why)
			}
		}
		env.Signal(id, "confirm", approved)
		env.Drain()
		wantAnswers(t, answers, "{true }")
	})
}

func TestASignalBetweenTheHandlersLookAndItsOutcomeWakesTheJob(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		var answers []string
		id := submit(t, env, func(ctx context.Context, job *bareJob) error {
			err := awaiting(&answers, nil)(ctx, job)
			env.Signal(job.ID, "confirm", approved)
			return err
		})
		env.Drain()
		env.Expect(id, worker.Completed, 0, 0)
		wantAnswers(t, answers, "{true }")
	})
}

func TestADeadlineIsTheAnswerInEveryLaterRun(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		var answers []string
		id := submit(t, env, awaiting(&answers, func(context.Context, *bareJob) error { return worker.Snooze(time.Minute) }))
		env.Drain()
		env.Advance(59 * time.Minute)
		env.Drain()
		wantAnswers(t, answers)
		for range 2 {
			env.Advance(time.Minute)
			wantRefusal(t, env.Client.Signal(t.Context(), id, "confirm", approved), worker.ErrWrongState, "deadline has passed")
			env.Drain()
		}
		wantAnswers(t, answers, "deadline", "deadline")
	})
}

func TestASignalSentInTimeCountsHoweverLateTheJobRuns(t *testing.T) {
	env := testutil.New(t)
	var answers []string
	id := submit(t, env, awaiting(&answers, nil))
	env.Drain()
	env.Signal(id, "confirm", approved)
	env.Advance(2 * time.Hour)
	env.Drain()
	wantAnswers(t, answers, "{true }")
}

func TestAHandlerThatReturnsTheDeadlineIsDeadAtOnce(t *testing.T) {
	env := testutil.New(t)
	id := submit(t, env, func(ctx context.Context, job *bareJob) error {
		_, err := iteration.Await[none](ctx, job, "confirm", 0)
		return err
	})
	env.Drain()
	wantError(t, env, id, worker.Dead, `await "confirm": no signal came`)
}

func TestASignalWithNoValueAndNoDeadlineIsRememberedInLaterRuns(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		id := submit(t, env, func(ctx context.Context, job *bareJob) error {
			if _, err := iteration.Await[none](ctx, job, "go", math.MaxInt64); err != nil {
				return err
			}
			return iteration.Sleep(ctx, job, "nap", time.Hour)
		})
		env.Drain()
		env.Advance(50 * 365 * 24 * time.Hour)
		env.Drain()
		if awaits := env.Status(id).Awaits; !awaits.Deadline.IsZero() {
			t.Fatalf("it awaits %+v", awaits)
		}
		env.Signal(id, "go", nil)
		env.Drain()
		env.Advance(time.Hour)
		env.Drain()
		env.Expect(id, worker.Completed, 0, 0)
	})
}

func TestAHandlerThatDropsTheInterruptionStillWaits(t *testing.T) {
	env, went := testutil.New(t), false
	id := submit(t, env, func(ctx context.Context, job *bareJob) error {
		_, _ = iteration.Await[approval](ctx, job, "confirm", time.Hour)
		_ = iteration.Do(ctx, job, "pay", func(context.Context) error { went = true; return nil })
		return nil
	})
	env.Drain()
	env.ExpectAwaits(id, "confirm")
	if went {
		t.Fatal("the next step ran")
	}
}

func TestAPausedJobKeepsItsSignalOrItsDeadlineUntilItIsResumed(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		var answers []string
		enqueue := handle(env, awaiting(&answers, nil))
		for _, meanwhile := range []func(id string){
			func(id string) { env.Signal(id, "confirm", approved) },
			func(string) { env.Advance(time.Hour) },
		} {
			id := must.Get(enqueue())
			env.Drain()
			must.OK(t, env.Client.Pause(t.Context(), id))
			must.OK(t, env.Client.Resume(t.Context(), id))
			env.Expect(id, worker.Waiting, 0, 0)
			must.OK(t, env.Client.Pause(t.Context(), id))
			env.ExpectAwaits(id, "confirm")
			meanwhile(id)
			env.Drain()
			env.Expect(id, worker.Paused, 0, 0)
			must.OK(t, env.Client.Resume(t.Context(), id))
			env.Drain()
		}
		wantAnswers(t, answers, "{true }", "deadline")
	})
}

func TestARetryKeepsTheAnswerAndARestartAsksAgain(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		var answers []string
		id := submit(t, env, awaiting(&answers, func(context.Context, *bareJob) error { return worker.Permanent(errors.New("no")) }))
		env.Signal(id, "confirm", approval{true, "first"})
		env.Drain()
		env.Signal(id, "for later", 1) // it is dead
		must.OK(t, env.Client.Retry(t.Context(), id))
		env.Drain()
		must.OK(t, env.Client.Restart(t.Context(), id))
		env.Drain()
		env.ExpectAwaits(id, "confirm")
		env.Signal(id, "confirm", approval{true, "second"})
		env.Drain()
		wantAnswers(t, answers, "{true first}", "{true first}", "{true second}")
	})
}

func TestASignalIsRefusedByAJobThatCanNeverReadIt(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		enqueue := handle(env, func(context.Context, *bareJob) error { return nil })
		completed, cancelled, deleted := must.Get(enqueue()), must.Get(enqueue()), must.Get(enqueue())
		must.OK(t, env.Client.Cancel(t.Context(), cancelled))
		must.OK(t, env.Client.Delete(t.Context(), deleted))
		env.Drain()
		send := func(id string) error { return env.Client.Signal(t.Context(), id, "confirm", approved) }
		wantRefusal(t, send(completed), worker.ErrWrongState, "it is completed")
		wantRefusal(t, send(cancelled), worker.ErrWrongState, "it is cancelled")
		wantRefusal(t, send(deleted), worker.ErrNotFound, deleted)
		wantRefusal(t, send("nonsense"), worker.ErrNotFound, "nonsense")
	})
}

func TestSignalsAreBoundedInSizeAndThoseThatComeEarlyInAll(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		id := submit(t, env, awaiting(new([]string), nil))
		env.Drain()
		send := func(name string, value any) error { return env.Client.Signal(t.Context(), id, name, value) }
		wantRefusal(t, send("big", strings.Repeat("x", 64<<10)), worker.ErrBadSignal, "64 KiB")
		wantRefusal(t, send("", 1), worker.ErrBadSignal, "name is empty")
		wantRefusal(t, send("lossy", struct{ hidden int }{1}), worker.ErrBadSignal, "would drop")
		for i := range 16 {
			must.OK(t, send(fmt.Sprint(i), strings.Repeat("x", 64<<10-2)))
		}
		wantRefusal(t, send("one more", 1), worker.ErrWrongState, "1 MiB")
		must.OK(t, send("confirm", approved))
	})
}

func TestAnOperatorSeesWhoSentASignalAndNeverItsValue(t *testing.T) {
	env := testutil.New(t)
	id := submit(t, env, awaiting(new([]string), nil))
	env.Signal(id, "confirm", map[string]string{"yes": "hunter2"})
	env.Drain()
	must.OK(t, env.Client.Signal(worker.WithActor(t.Context(), "ada"), id, "confirm", approval{true, "hunter2"}))
	env.Drain()
	shown := string(must.Get(json.Marshal(must.Get(admin.New(env.Client).Job(t.Context(), id)))))
	if strings.Contains(shown, "hunter2") || !strings.Contains(shown, `"what":"signal","by":"ada","detail":"confirm"`) || !strings.Contains(shown, "signal refused") {
		t.Fatal(shown)
	}
}

func TestAKindChoosesWhetherAWaitingJobHoldsItsLimitKey(t *testing.T) {
	waits := map[worker.State]func(context.Context, *bareJob) error{
		worker.Waiting:   awaiting(new([]string), nil),
		worker.Scheduled: func(ctx context.Context, job *bareJob) error { return iteration.Sleep(ctx, job, "nap", time.Hour) },
	}
	for state, wait := range waits {
		for second, options := range map[worker.State][]worker.KindOption{worker.Blocked: nil, state: {worker.ReleaseLimitWhileWaiting()}} {
			onEach(t, func(t *testing.T, env *testutil.Env) {
				enqueue := handle(env, wait, append(options, worker.LimitPer(1))...)
				ids := []string{must.Get(enqueue()), must.Get(enqueue())}
				env.Drain()
				env.Expect(ids[0], state, 0, 0)
				env.Expect(ids[1], second, 0, 0)
				for _, id := range ids {
					env.Advance(time.Hour)
					env.Drain()
					env.Expect(id, worker.Completed, 0, 0)
				}
			})
		}
	}
}

func TestASleepEndsAtTheTimeThatItWasFirstGiven(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		until := time.Now().Add(time.Hour).Truncate(time.Second)
		id := submit(t, env, func(ctx context.Context, job *bareJob) error {
			return iteration.SleepUntil(ctx, job, "nap", until)
		})
		env.Drain()
		must.OK(t, env.Client.Pause(t.Context(), id))
		must.OK(t, env.Client.Resume(t.Context(), id))
		env.Advance(59 * time.Minute)
		env.Drain()
		if status := env.Status(id); status.State != worker.Scheduled || !status.Due.Equal(until) {
			t.Fatalf("%+v", status)
		}
		until = until.Add(time.Hour)
		env.Advance(time.Minute)
		env.Drain()
		env.Expect(id, worker.Completed, 0, 0)
	})
}

func TestReschedulingASleepingJobMovesTheEndOfItsSleep(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		id := submit(t, env, func(ctx context.Context, job *bareJob) error { return iteration.Sleep(ctx, job, "nap", time.Hour) })
		env.Drain()
		must.OK(t, env.Client.Reschedule(t.Context(), id, time.Time{}))
		env.Drain()
		env.Expect(id, worker.Completed, 0, 0)
	})
}

func TestWaitsSurviveEveryInterruptionAndEveryCrash(t *testing.T) {
	for _, signalled := range []bool{true, false} {
		env := testutil.New(t, testutil.WithConfig(worker.Config{Logger: slog.New(slog.DiscardHandler)}))
		var answers []string
		enqueue := handle(env, awaiting(&answers, func(ctx context.Context, job *bareJob) error {
			return iteration.Sleep(ctx, job, "nap", time.Minute)
		}))
		check := func(id string) {
			env.ExpectAwaits(id, "confirm")
			want := "deadline"
			if signalled {
				want = "{true }"
				env.Signal(id, "confirm", approved)
			}
			env.Advance(time.Hour)
			env.Drain()
			env.Expect(id, worker.Scheduled, 0, 0)
			env.Advance(time.Minute)
			env.Drain()
			env.Expect(id, worker.Completed, 0, 0)
			wantAnswers(t, slices.Compact(answers), want)
		}
		env.EveryBoundary(func() { answers = nil }, enqueue, check)
		env.EveryCrash(func() { answers = nil }, enqueue, check)
	}
}
