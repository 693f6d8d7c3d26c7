package admin_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/worker"
)

var (
	whole = worker.Define[task]("whole")
	part  = worker.Define[task]("part", worker.MaxAttempts(1))
)

// startFamily runs a parent of children numbered from 1, as far as it will go.
func (f fleet) startFamily(children int64, handle func(context.Context, *worker.Job[task]) error) (parent string) {
	part.Handle(f.Worker, handle)
	whole.Handle(f.Worker, func(ctx context.Context, job *worker.Job[task]) error {
		_, err := iteration.FanOut(ctx, job, "parts", iteration.Range(1, children), func(_ context.Context, n int64) (worker.Child, error) {
			return part.Child(task{N: int(n)}), nil
		})
		return err
	})
	parent = f.add(whole, 1)[0]
	f.Drain()
	return parent
}

// rejectOneOfThree goes through three rows.
func rejectOneOfThree(ctx context.Context, job *worker.Job[task], step string) error {
	_, err := iteration.Each(ctx, job, step, iteration.Range(1, 3), func(_ context.Context, n int64) error {
		if n == 2 {
			return iteration.Reject(errors.New("=too small"))
		}
		return nil
	})
	return err
}

func TestACancelledParentShowsEveryChildAndAllTheirRows(t *testing.T) {
	each(t, func(t *testing.T, f fleet) {
		cancel := false
		parent := f.startFamily(3, func(ctx context.Context, job *worker.Job[task]) error {
			if job.Args.N > 1 && !cancel {
				return worker.Snooze(time.Duration(job.Args.N) * time.Hour)
			}
			if cancel { // the child works on until the cancel reaches it
				must.Do(f.client.Cancel(ctx, f.Env.Status(job.ID).Parent))
			}
			if err := rejectOneOfThree(ctx, job, "rows"); err != nil || !cancel {
				return err
			}
			return worker.Snooze(time.Hour)
		})
		cancel = true
		f.Advance(2 * time.Hour)
		f.Drain()

		d := must.Get(f.Job(t.Context(), parent))
		var states []worker.State
		var done, failed int64
		for _, child := range d.Children {
			states, done, failed = append(states, child.State), done+child.Done, failed+child.Failed
		}
		if !slices.Equal(states, []worker.State{worker.Cancelled, worker.Cancelled, worker.Completed}) {
			t.Errorf("the children are %+v", d.Children)
		}
		if done <= 2 || d.Progress.Done != done || d.Progress.Failed != failed || d.ChildrenFailed != failed {
			t.Errorf("the children have %d done and %d rejected, and the parent %d and %d", done, failed, d.Progress.Done, d.Progress.Failed)
		}
		if joined := d.Progress.Steps[0].Children; joined.Completed != 1 || joined.Cancelled != 2 {
			t.Errorf("the step has %+v", joined)
		}
	})
}

func TestAChildThatDiedShowsAsItIsNow(t *testing.T) {
	each(t, func(t *testing.T, f fleet) {
		problem := errors.New("down")
		parent := f.startFamily(1, func(context.Context, *worker.Job[task]) error { return problem })
		child := func() admin.Child { return must.Get(f.Job(t.Context(), parent)).Children[0] }
		if got := child(); got.State != worker.Dead || got.Error != "down" || got.Gone {
			t.Errorf("at first it is %+v", got)
		}
		problem = nil
		must.Do(f.Act(t.Context(), admin.Retry, child().ID))
		if got := child(); got.State != worker.Ready || got.Error != "" || !got.Died {
			t.Errorf("after a retry it is %+v", got)
		}
		f.Drain()
		if got := child(); got.State != worker.Completed || got.Error != "" || !got.Died || !got.Gone {
			t.Errorf("in the end it is %+v", got)
		}
	})
}

func TestAParentsReportHasTheRowsThatItCountsAsRejected(t *testing.T) {
	each(t, func(t *testing.T, f fleet) {
		parent := f.startFamily(2, func(ctx context.Context, job *worker.Job[task]) error {
			if job.Args.N != 2 {
				return rejectOneOfThree(ctx, job, "rows")
			}
			_, err := iteration.FanOut(ctx, job, "pieces", iteration.Range(1, 1), func(context.Context, int64) (worker.Child, error) {
				return part.Child(task{}), nil
			})
			return err
		})
		var report strings.Builder
		must.Do(f.WriteReport(t.Context(), &report, parent))
		lines := strings.Split(strings.TrimSpace(strings.ReplaceAll(report.String(), "\r", "")), "\n")[1:]
		want := []string{`2,,,,"'=too small",parts/1/rows`, `2,,,,"'=too small",parts/2/pieces/1/rows`}
		if failed := must.Get(f.Job(t.Context(), parent)).Failed; failed != 2 || !slices.Equal(lines, want) {
			t.Errorf("%d rows were rejected, and the report has %q", failed, lines)
		}
	})
}

type writerFunc func([]byte)

func (write writerFunc) Write(p []byte) (int, error) {
	write(p)
	return len(p), nil
}

func TestAReportFailsIfAChildGoesWhileItsErrorsAreRead(t *testing.T) {
	rdb := redistest.Mini(t)
	f := newFleet(t, rdb)
	parent := f.startFamily(1, func(ctx context.Context, job *worker.Job[task]) error {
		return errors.Join(rejectOneOfThree(ctx, job, "first"), rejectOneOfThree(ctx, job, "second"))
	})
	err := f.WriteReport(t.Context(), writerFunc(func(lines []byte) {
		if strings.Contains(string(lines), "parts/1/first") {
			must.Do(rdb.Del(t.Context(), must.Get(rdb.Keys(t.Context(), "*errors:second*").Result())...).Err()) // as when it expires
		}
	}), parent)
	if err == nil || !strings.Contains(err.Error(), `"second" was removed`) {
		t.Errorf("a report that lacks a step ended with %v", err)
	}
}
