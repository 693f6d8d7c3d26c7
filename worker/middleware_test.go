package worker_test

import (
	"context"
	"errors"
	"maps"
	"testing"
	"time"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

type login struct{ Password string }

// behind returns an Env whose worker has one middleware.
func behind(t *testing.T, around func(ctx context.Context, job *worker.RawJob, next worker.Handler) error) *testutil.Env {
	middleware := func(next worker.Handler) worker.Handler {
		return func(ctx context.Context, job *worker.RawJob) error { return around(ctx, job, next) }
	}
	return testutil.New(t, testutil.WithConfig(worker.Config{Middleware: []worker.Middleware{middleware}}))
}

func TestAMiddlewareLearnsTheOutcomeThatTheJobGets(t *testing.T) {
	refused := errors.New("the password hunter2 was refused")
	for _, c := range []struct {
		name    string
		handle  func(context.Context, *worker.Job[login]) error
		outcome worker.Outcome
		failure string
		state   worker.State
	}{
		{"nil", func(context.Context, *worker.Job[login]) error { return nil }, worker.RunCompleted, "", worker.Completed},
		{"an error", func(context.Context, *worker.Job[login]) error { return refused }, worker.RunFailed, "the password [secret] was refused", worker.Retrying},
		{"a timeout", func(ctx context.Context, _ *worker.Job[login]) error {
			<-ctx.Done()
			return ctx.Err()
		}, worker.RunFailed, "timed out after 20ms\ncontext deadline exceeded", worker.Retrying},
		{"a snooze", func(context.Context, *worker.Job[login]) error { return worker.Snooze(time.Hour) }, worker.RunSnoozed, "", worker.Scheduled},
		{"a dropped failure", func(ctx context.Context, job *worker.Job[login]) error {
			_ = iteration.Do(ctx, job, "try", func(context.Context) error { return refused })
			return nil
		}, worker.RunFailed, `step "try": the password [secret] was refused`, worker.Retrying},
		{"a dropped interruption", func(ctx context.Context, job *worker.Job[login]) error {
			return errors.Join(job.Client().Pause(ctx, job.ID), iteration.Do(ctx, job, "a", func(context.Context) error { return nil }), job.Boundary(ctx))
		}, worker.RunInterrupted, "", worker.Paused},
	} {
		var outcome worker.Outcome
		var failure string
		env := behind(t, func(ctx context.Context, job *worker.RawJob, next worker.Handler) error {
			err := next(ctx, job)
			if errors.Is(err, worker.ErrInterrupted) {
				err = nil
			}
			outcome, failure = job.Outcome(err)
			return err
		})
		timeout := time.Hour
		if c.name == "a timeout" {
			timeout = 20 * time.Millisecond
		}
		kind := worker.Define[login]("login", worker.Secret("Password"), worker.Timeout(timeout))
		kind.Handle(env.Worker, c.handle)
		id := must.Get(kind.Enqueue(t.Context(), env.Client, login{"hunter2"}))
		env.Drain()
		if outcome != c.outcome || failure != c.failure {
			t.Errorf("%s: the outcome is %s with %q, want %s with %q", c.name, outcome, failure, c.outcome, c.failure)
		}
		if s := env.Status(id); s.State != c.state || s.Error != failure {
			t.Errorf("%s: the job is %s with %q, want %s with %q", c.name, s.State, s.Error, c.state, failure)
		}
	}
}

func TestAMiddlewareGetsCopiesOfTheHeadersAndMayCallItsHandlerTwice(t *testing.T) {
	var headers map[string]string
	env := behind(t, func(ctx context.Context, job *worker.RawJob, next worker.Handler) error {
		clear(job.Headers())
		headers = job.Headers()
		return errors.Join(next(ctx, job), next(ctx, job))
	})
	kind := worker.Define[map[string]int]("count")
	kind.Handle(env.Worker, func(_ context.Context, job *worker.Job[map[string]int]) error {
		if len(job.Args) != 1 {
			t.Errorf("the arguments are %v", job.Args)
		}
		job.Args["changed"] = 1
		return nil
	})
	must.Get(kind.Enqueue(t.Context(), env.Client, map[string]int{"n": 1}, worker.Header("a", "1"), worker.Header("b", "2")))
	env.Drain()
	if !maps.Equal(headers, map[string]string{"a": "1", "b": "2"}) {
		t.Errorf("the headers are %v", headers)
	}
}
