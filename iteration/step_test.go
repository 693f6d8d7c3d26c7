package iteration_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/baton/baton/iteration"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

func TestFinishedStepReturnsItsStoredResult(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		calls, got := 0, int64(0)
		id := submit(t, env, func(ctx context.Context, job *bareJob) (err error) {
			if got, err = iteration.Step(ctx, job, "fetch", func(context.Context) (int64, error) { calls++; return 9007199254740993, nil }); err != nil {
				return err
			}
			return iteration.Do(ctx, job, "send", func(context.Context) error { return nil })
		})
		env.Crash(testutil.AtStep("send"))
		env.Drain()
		env.Expect(id, worker.Completed, 0, 0)
		if calls != 1 || got != 9007199254740993 {
			t.Fatalf("%d calls gave %d", calls, got)
		}
	})
}

func TestDeployThatChangesTheSteps(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		steps, ran := []string{"a", "b"}, []string(nil)
		id := submit(t, env, func(ctx context.Context, job *bareJob) error {
			for _, name := range steps {
				if err := iteration.Do(ctx, job, name, func(context.Context) error { ran = append(ran, name); return nil }); err != nil {
					return err
				}
			}
			return nil
		})
		env.Interrupt(testutil.AtStep("b"))

		steps = []string{"b", "a"}
		env.Drain()
		wantError(t, env, id, worker.Retrying, `had reached step "a"`, `now runs step "b"`)

		steps = []string{"a", "b", "added"}
		env.Advance(time.Second)
		env.Drain()
		env.Expect(id, worker.Completed, 0, 0)
		if !slices.Equal(ran, steps) {
			t.Fatalf("ran %v", ran)
		}
	})
}

func TestMisusedStepsAreErrors(t *testing.T) {
	nothing := func(context.Context) error { return nil }
	for want, body := range map[string]func(context.Context, *bareJob) error{
		`two steps named "a"`: func(ctx context.Context, job *bareJob) error {
			_ = iteration.Do(ctx, job, "a", nothing)
			_ = iteration.Do(ctx, job, "a", nothing)
			return nil
		},
		"while another was running": func(ctx context.Context, job *bareJob) error {
			return iteration.Do(ctx, job, "a", func(ctx context.Context) error { return iteration.Do(ctx, job, "b", nothing) })
		},
		"Parallel is 0": eachOf(1, collect(new([]int)), iteration.Parallel(0)),
	} {
		env := testutil.New(t)
		id := submit(t, env, body)
		env.Drain()
		wantError(t, env, id, worker.Dead, want)
	}
}

// cursors returns a source whose items are their own cursors, and notes where each scan began.
func cursors[C any](values []C, began *[]C) iteration.Source[C, C] {
	return iteration.SourceFunc[C, C](func(_ context.Context, after *C, yield func(iteration.Item[C, C]) bool) error {
		if after != nil {
			*began = append(*began, *after)
			return nil
		}
		for _, value := range values {
			if !yield(iteration.Item[C, C]{Value: value, Cursor: value}) {
				break
			}
		}
		return nil
	})
}

func loopOver[C any](ctx context.Context, job *bareJob, source iteration.Source[C, C]) error {
	_, err := iteration.Each(ctx, job, "loop", source, func(context.Context, C) error { return nil })
	return err
}

func TestLargeCursorComesBackUnchanged(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		var began []int64
		submit(t, env, func(ctx context.Context, job *bareJob) error {
			return loopOver(ctx, job, cursors([]int64{9007199254740993, 0}, &began))
		})
		env.Interrupt(testutil.AfterUnit(1))
		env.Drain()
		if !slices.Equal(began, []int64{9007199254740993}) {
			t.Fatalf("resumed after %v", began)
		}
	})
}

func TestCursorThatCannotRoundTripFailsAtOnce(t *testing.T) {
	type hidden struct{ offset int }
	for want, body := range map[string]func(context.Context, *bareJob) error{
		"would drop the field offset": func(ctx context.Context, job *bareJob) error { return loopOver(ctx, job, cursors([]hidden{{1}}, nil)) },
		"use a concrete type":         func(ctx context.Context, job *bareJob) error { return loopOver(ctx, job, cursors([]any{1}, nil)) },
		"valid UTF-8": func(ctx context.Context, job *bareJob) error {
			return loopOver(ctx, job, cursors([]string{"\xff"}, nil))
		},
	} {
		env := testutil.New(t)
		id := submit(t, env, body)
		env.Drain()
		env.Expect(id, worker.Dead, 0, 0)
		wantError(t, env, id, worker.Dead, want)
	}
}

func TestCursorThatNoLongerFitsIsKept(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		changed := false
		var began []int
		id := submit(t, env, func(ctx context.Context, job *bareJob) error {
			if changed {
				return loopOver(ctx, job, cursors([]string{"a"}, nil))
			}
			return loopOver(ctx, job, cursors([]int{7, 8}, &began))
		})
		env.Interrupt(testutil.AfterUnit(1))
		changed = true
		env.Drain()
		wantError(t, env, id, worker.Retrying, "does not fit this source")
		changed = false
		env.Advance(time.Second)
		env.Drain()
		if !slices.Equal(began, []int{7}) {
			t.Fatalf("resumed after %v", began)
		}
	})
}

func TestResultSetInsideAStepOutlastsItsRun(t *testing.T) {
	env := testutil.New(t)
	id := submit(t, env, func(ctx context.Context, job *bareJob) error {
		if err := iteration.Do(ctx, job, "answer", func(context.Context) error { return worker.SetResult(job, 42) }); err != nil {
			return err
		}
		return iteration.Do(ctx, job, "tell", func(context.Context) error { return nil })
	})
	env.Crash(testutil.AtStep("tell"))
	env.Drain()
	if result, err := worker.ResultOf[int](env.Status(id)); result != 42 {
		t.Fatalf("result %d, error %v", result, err)
	}
}
